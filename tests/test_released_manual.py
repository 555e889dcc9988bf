"""What the manual of 0.2.0 showed must go on working: commands, settings and Python names.

manual.json holds that manual's code and each command's options, and every-setting.toml gives a
value to each key of its study file.
"""

import json
import re
import shlex
import sys
import tomllib
from pathlib import Path
from pkgutil import resolve_name
from tempfile import mkdtemp

import pytest
import typer
from typer.testing import CliRunner

from analysis.output import OUTPUTS
from curriculab.cli import app
from server.rehearsal.crowd import own_server
from study.settings import Settings
from tests.analysis.filling import fill
from tests.model_runner.language.stand_ins import KEY, StandIn, tiny_model
from tests.model_runner.tiny import TINY
from tests.server.actors import Lab
from tests.studies import add_participant, new_study

RELEASED = Path(__file__).with_name("released") / "0.2.0-under-way"
MANUAL = json.loads((RELEASED / "manual.json").read_text(encoding="utf-8"))

BLOCKS = {
    "contrast": "blocked-interleaved",
    "rotation": "unrotated",
    "cues": "novel",
    "expect": "positive",
}
SMALLER = {
    "predict": "--schedules 5 --seed 1 --workers 1",
    "recover": "--participants 4 --seed 1 --workers 1",
    "run": "--limit 1 --seed 1 --workers 1",
    "fit": "--limit 1 --seed 1 --workers 1",
    "train": "--seed 1",
    "replicate": "--seeds 1 --episodes 1 --workers 1",
    "power": "--sizes 10",
    "rehearse": "--participants 1",
    "serve": "--port 0",
    "withdraw": "--yes",
}
"""Added to each command, so that it takes moments."""

RUN_ELSEWHERE = {
    "prolific": "server/test_prolific_listing.py and test_prolific_paying.py",
    "payments --prolific-export": "server/test_payments.py",
    "--cluster slurm": "model_runner/test_jobs.py",
    "replicate --out": "model_runner/test_replication_report.py",
    "import FILE.json": "end_to_end/test_saving_in_the_browser.py",
}
"""These are slow, or need a recruiter, a cluster or a browser. The tests named here run them."""


def blocks(*languages):
    return [block for block in MANUAL["blocks"] if block["language"] in languages]


def command_lines():
    """The manual's commands, less those that a sentence names without their arguments."""
    lines = (line for block in blocks("sh", "inline") for line in block["text"].splitlines())
    found = (re.match(r"curriculab ([^#>]*)", line) for line in lines)
    whole = [each[1].strip() for each in found if each]
    return [line for line in dict.fromkeys(whole) if line not in ("run", "replicate")]


@pytest.mark.parametrize("name", MANUAL["options"])
def test_every_command_keeps_its_options(name):
    command = typer.main.get_command(app)
    for word in name.split():
        command = command.commands[word]
    options = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    assert set(MANUAL["options"][name]) <= options


def test_every_command_runs(tmp_path, monkeypatch):
    design = {"curricula": ["blocked", "interleaved"], "rotations": ["unrotated"]}
    design["curriculum"] = {"threes": {"cells": "cross", "order": 3}}
    study = new_study(
        tmp_path / "hunt",
        design=design,
        analysis={"hypotheses": [BLOCKS]},
        network=TINY,
        language={"finetuning": {"blocks": 2, "steps_per_block": 1}},
        learners={"mine": {"kind": "models.py:Lookup", "recall": 0.8}},
    )
    fill(study, 6, curricula=design["curricula"], rotations=design["rotations"])
    (study.folder / "models.py").write_bytes((RELEASED / "models.py").read_bytes())
    (study.folder / "elsewhere.csv").write_bytes((RELEASED / "trials.csv").read_bytes())
    monkeypatch.chdir(study.folder)
    monkeypatch.setattr("analysis.output.save", lambda *_: "")  # saving takes most of the time
    monkeypatch.setattr("analysis.report._draw", lambda *_: {})
    monkeypatch.setattr("server.serving.run_server", lambda _app, listener, _: listener.close())
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with StandIn() as service, own_server(study) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", service.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        placeholders = {
            r"hf:\S+": f"hf:{tiny_model(tmp_path / 'model')}",
            r"--study (?!snapshot)\S+": "--study .",
            r"^(rehearse --participants \d+)( --url \S+)?": rf"\1 --url {url}",
            r"init \S+": lambda _: f"init {mkdtemp(dir=tmp_path)}",
            r"^export --free-text$": "export --free-text --out trials.csv",
            r"PARTICIPANT_ID": Lab(study).visitor().start().id,
            r" ID$": f" {add_participant(study, seed=1)}",
        }
        for line in command_lines():
            if any(part in line for part in RUN_ELSEWHERE):
                continue
            for pattern, value in placeholders.items():
                line = re.sub(pattern, value, line)
            words = shlex.split(f"{line} {SMALLER.get(line.split()[0], '')}")
            result = CliRunner().invoke(app, words)
            assert result.exit_code == (line == "check"), (line, result.output, result.exception)
    folders = {"predict": "prediction", "recover": "recovery", "replicate": "smol"}
    for command in "report", "predict", "recover", "replicate", "power":
        assert Path(folders.get(command, command), OUTPUTS[command][0]).exists(), command


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path, value


@pytest.mark.parametrize(
    "text",
    [(RELEASED / "every-setting.toml").read_text(encoding="utf-8")]
    + [block["text"] for block in blocks("toml") if "[page]" not in block["text"]],
    ids=lambda text: text.split()[0],
)
def test_every_setting_is_still_read(text):
    written = tomllib.loads(text)
    read = dict(leaves(Settings.model_validate(written).model_dump(mode="json")))
    for key, value in leaves(written):
        assert value == read.get(key, read.get((*key, "prompt"))), (
            key
        )  # a question may be just text


def test_the_words_are_still_read(study):
    [words] = [block["text"] for block in blocks("toml") if "[page]" in block["text"]]
    (study.folder / "words.toml").write_text(words, encoding="utf-8")
    assert "is valid" in CliRunner().invoke(app, ["words", "--study", str(study.folder)]).output


def test_every_python_example_and_name_works(tmp_path, monkeypatch):
    study = new_study(tmp_path / "my-study", network=TINY)
    fill(study, 5, curricula=["blocked", "interleaved"], rotations=["unrotated"])
    participant = add_participant(study)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["example", "my-study", participant, "40"])
    for block in blocks("python"):
        exec(block["text"], {"participant": participant})
    assert (tmp_path / "inside.png").exists()

    def call(name, *args, **options):
        return resolve_name(f"analysis.{name}")(*args, **options)

    wanted = dict.fromkeys(["everyone", "probabilities", "replies"], True)
    trials = call("trials.load_trials", "my-study", simulated=False, **wanted)
    settings = study.settings
    tables = [
        *(call(f"accuracy.{name}", trials, by=["round"]) for name in ("accuracy", "mean_accuracy")),
        *(
            call(f"contrasts.{name}", trials, settings=settings)
            for name in ("effects", "interactions", "differences", "levels")
        ),
        call("hypotheses.hypotheses", trials, settings),
        call("ranking.ranking", call("ranking.held_out", trials, fitted=[])),
        *(
            call(f"agreement.{name}", trials)
            for name in ("kappas", "likelihoods", "error_consistency", "likelihood")
        ),
        call("strategies.strategy_shares", call("strategies.strategies", trials)),
        call("flow.participant_flow", call("trials.load_participants", "my-study")),
        call("flow.coverage", trials),
        call("power.power", call("power.planned", 0.15, 0.4, 0.3), [10]),
    ]
    assert all(len(table.columns) for table in tables)
    groups = [[0.8, 0.7, 0.9], [0.2, 0.4, 0.3]]
    assert call("inference.contrast", groups).estimate == pytest.approx(0.5)
    assert call("inference.mean", groups[0]).estimate == pytest.approx(0.8)
    assert call("inference.equivalence", groups, [1, -1], 0.1) > 0.5
    assert call("inference.hedges_g", groups) > 3
    assert call("inference.quasi_binomial", [[8, 7, 9], [2, 4, 3]], [[10] * 3] * 2).p < 0.05
    assert list(call("inference.holm", [0.01, 0.04])) == pytest.approx([0.02, 0.04])
