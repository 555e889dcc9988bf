import re
import shutil
import subprocess
from pathlib import Path

import pytest
from scipy.special import logit
from typer.testing import CliRunner

from analysis.contrasts import effects
from analysis.trials import load_trials
from curriculab.cli import app
from tests.analysis.filling import fill
from tests.analysis.yoking import add_model
from tests.studies import add_participant, require

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/mixed_model.R"


def test_the_lme4_example_keeps_the_reports_sample_and_finds_its_effect(study, monkeypatch):
    rscript = require(shutil.which("Rscript"), "R is not installed")
    add_model(study, "network", fill(study, 6, ["blocked", "interleaved"])[:3])
    add_participant(study, status="active")
    add_participant(study, median_rt_ms=100)
    export, model = (line.split() for line in re.findall(r"#     (.*)", EXAMPLE.read_text()))
    monkeypatch.chdir(study.folder)
    exported = CliRunner().invoke(app, export[1:])
    assert exported.exit_code == 0, exported.output
    done = subprocess.run([rscript, ROOT / model[1], *model[2:]], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "24 human participants, 768 trials" in done.stdout
    novel = effects(load_trials(study)).query("learner == 'human' and cues == 'novel'")
    log_odds = (logit(novel.mean_first) - logit(novel.mean_second)).mean()
    estimate = float(re.search(r"^blocked +(\S+)", done.stdout, re.MULTILINE)[1])
    assert estimate == pytest.approx(log_odds, rel=0.1)
    assert estimate > 0.3
