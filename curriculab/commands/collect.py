"""Commands that bring participants in: `serve` and `rehearse`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from curriculab.terminal import StudyOption, load, progress_bars, suggest
from study.errors import UserError


def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. The default is this machine only.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=64, help="Server processes.")] = 2,
    folder: StudyOption = Path(),
) -> None:
    """Serve the task and the dashboard, until you press Ctrl+C."""
    from server.admin.launch_check import problems, require_safe_disk
    from server.app import create_app
    from server.dashboard.access import known_browser_key
    from server.participants.links import preview_query
    from server.serving import listen, run_server

    study = load(folder)
    require_safe_disk(study)
    app, listener = create_app(study), listen(host, port)
    site = app.config["SITE"]
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    print(f"Serving {study.settings.title}. Press Ctrl+C to stop.")
    print(f"  Try it yourself (never counted): {url}{preview_query(site)}")
    print(f"  For participants: {url}")
    print(f"  Dashboard: {url}dashboard/ (the password is in secrets.toml)")
    print(f"  If you are locked out of it: {url}dashboard/login?known={known_browser_key(site)}")
    if any(problems(study).values()):
        print(f"It is not ready for real participants: `{suggest('check', folder)}` says why.")
    sys.stdout.flush()
    run_server(app, listener, workers)


def rehearse(
    participants: Annotated[
        int, typer.Option(min=1, max=100_000, help="Simulated participants who finish.")
    ] = 48,
    url: Annotated[
        str | None,
        typer.Option(help="A running server of this study.", show_default="start one"),
    ] = None,
    dropout: Annotated[
        float, typer.Option(min=0, max=0.9, help="The share who leave part-way and are replaced.")
    ] = 0,
    faults: Annotated[
        float, typer.Option(min=0, max=0.9, help="The share of requests lost or sent twice.")
    ] = 0,
    at_once: Annotated[int, typer.Option(min=1, max=1000, help="How many play together.")] = 8,
    replace: Annotated[
        bool, typer.Option("--replace", help="First erase the simulated participants so far.")
    ] = False,
    folder: StudyOption = Path(),
) -> None:
    """Send simulated participants through the server. They never count as people."""
    from server.rehearsal import cleanup, crowd

    study = load(folder)
    if replace:
        print(f"Erased {cleanup.erase_simulated(study)} simulated participants.")
    cleanup.require_same_design(study)
    plan = crowd.Crowd(participants, at_once, dropout, faults)
    with nullcontext(url) if url else crowd.own_server(study) as address, progress_bars() as bars:
        visits = crowd.rehearse(study, address, plan, bars)
    answers = sum(len(visit.acknowledged) for visit in visits)
    print(
        f"{participants} simulated participants finished and {len(visits) - participants} dropped"
        f" out. The server acknowledged {answers:,} answers."
    )
    if not url:  # another server's database may not be this folder's
        lost, extra = crowd.discrepancies(study, visits)
        if lost or extra:
            raise UserError(f"The database lacks {lost} of them, and holds {extra} others.")
        print("The database holds each of them, once.")
    print(f"Next: `{suggest('run network-frozen', folder)}`, then `{suggest('report', folder)}`.")


COMMANDS = (serve, rehearse)
