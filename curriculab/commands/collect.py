"""Commands that bring participants in: `serve` and `rehearse`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from curriculab.api import Study
from curriculab.terminal import StudyOption, load, options_from, suggest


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


@options_from(Study.rehearse)
def rehearse(study: Study, **options: Any) -> None:
    print(study.rehearse(**options))
    run, report = (suggest(command, study.folder) for command in ("run network-frozen", "report"))
    print(f"Next: `{run}`, then `{report}`.")


COMMANDS = (serve, rehearse)
