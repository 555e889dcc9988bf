"""Whatever the README and docs/ show must work: commands, settings, Python and links."""

import re
import shlex
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import pytest
import typer
from typer.testing import CliRunner

from curriculab.cli import app
from model_runner.registry import LEARNERS
from server.words import load_words
from study.settings import Settings
from study.settings.reading import checked_settings
from study.settings.reference import reference_page
from tests.analysis.filling import fill
from tests.manual import PAGES, ROOT, blocks, commands, name_of, prose, shell_lines
from tests.model_runner.tiny import TINY
from tests.studies import new_study

DOCS = ROOT / "docs"
PROGRAM = typer.main.get_command(app)
BLOCKS_AND_INTERLEAVING = {"curricula": ["blocked", "interleaved"], "rotations": ["unrotated"]}

SMALLER = {
    "delete-run": "--yes",
    "fit": "--limit 2 --workers 1",
    "power": "--sizes 10",
    "predict": "--schedules 5 --workers 1",
    "recover": "--participants 4 --workers 1",
    "rehearse": "--participants 8",
    "run": "--workers 1",
    "serve": "--port 0",
}
"""Added to each command, so that it takes moments."""

every_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


@pytest.fixture
def quick(monkeypatch):
    """Figures are not saved, which takes most of a command's time, and `serve` ends at once."""
    monkeypatch.setattr("analysis.output.save", lambda *_: "")
    monkeypatch.setattr("analysis.report._draw", lambda *_: {})
    monkeypatch.setattr("server.serving.run_server", lambda _app, listener, _: listener.close())
    monkeypatch.setattr("signal.signal", lambda *_: None)


def run(words):
    result = CliRunner().invoke(app, [*words, *SMALLER.get(words[0], "").split()])
    assert result.exit_code == 0, (words, result.output, result.exception)
    return result.output


def parse(words, whole=True):
    """Raise if the real parser would. A sentence may name a command without all its arguments."""
    command = PROGRAM
    while words and hasattr(command, "commands") and words[0] != "--help":
        command, words = command.commands[words[0]], words[1:]
    if whole and "--help" not in words:
        command.make_context("curriculab", list(words))
    known = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    assert {word for word in words if word.startswith("--")} <= known | {"--help"}, words


@pytest.mark.parametrize("line", ["export trials.csv", "reprot", "run", "run rule --limit some"])
def test_a_wrong_command_would_be_noticed(line):
    with pytest.raises(Exception, match=r"extra argument|reprot|[Mm]issing|integer"):
        parse(line.split())


@every_page
def test_every_command_parses(page):
    for words in commands(page):
        parse(words)
    for code in re.findall(r"`([^`]+)`", prose(page)):
        first, *others = code.split()
        if first == "curriculab":
            parse(others, whole=False)
        elif first in PROGRAM.commands and " --" in code:
            parse([first, *others], whole=False)


@every_page
def test_every_benchmark_and_source_file_exists(page):
    text = page.read_text(encoding="utf-8")
    modules = re.findall(r"python -m ((?:benchmarks|study)[.\w]+)", text)
    paths = [f"{module.replace('.', '/')}.py" for module in modules]
    folders = "analysis|benchmarks|curriculab|examples|model_runner|server|study|tests"
    paths += re.findall(rf"[` ]((?:{folders})/[\w/]*(?:\.py|\.toml|/))[` \n]", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []


@every_page
def test_every_toml_block_is_read(page, request):
    for _, text in blocks(page, "toml"):
        if text.startswith("[page]"):
            study = request.getfixturevalue("study")
            (study.folder / "words.toml").write_text(text, encoding="utf-8")
            load_words(study)
        elif page.name == "sessions.md":  # its blocks add to a design that has a stage already
            checked_settings(tomllib.loads(f"[[design.stages]]\n{text}"), Settings, page.name)
        else:
            checked_settings(tomllib.loads(text), Settings, page.name)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "experiment_frontend/README.md"], ids=name_of
)
def test_every_link_leads_somewhere(page):
    broken = [
        f"{name_of(path)}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {path for path, _ in links(ROOT / "README.md")}
    assert [page.name for page in DOCS.glob("*.md") if page not in listed] == []


def test_every_page_that_the_code_names_exists():
    folders = "analysis", "benchmarks", "curriculab", "examples", "model_runner", "server", "study"
    files = (file for folder in folders for file in (ROOT / folder).rglob("*.*"))
    texts = (f.read_text("utf-8") for f in files if f.suffix in (".py", ".html", ".md", ".ipynb"))
    named = {page for text in texts for page in re.findall(r"docs/[\w/-]+\.md", text)}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_page_of_settings_is_up_to_date():
    written = (DOCS / "settings.md").read_text(encoding="utf-8")
    assert written == reference_page(), "Run: python -m study.settings.reference > docs/settings.md"


def test_the_rivals_parameters_are_as_listed():
    rows = re.findall(
        r"\| `(\w+)` \| `(\w+)` \| (\S+) \| (\S+) to (\S+)", prose(DOCS / "rivals.md")
    )
    assert {(model, name): tuple(map(float, values)) for model, name, *values in rows} == {
        (model, name): (each.default, each.low, each.high)
        for model, place in LEARNERS.items()
        if ".cognitive." in place
        for name, each in resolve_name(place).parameters().items()
    }


def test_every_listed_function_exists():
    rows = re.findall(r"^\| `(analysis\.\w+)` \| (.*)", prose(DOCS / "python.md"), re.MULTILINE)
    assert rows
    for module, cell in rows:
        for name in re.findall(r"`(\w+)`", cell):
            assert callable(resolve_name(f"{module}:{name}"))


@pytest.mark.usefixtures("quick")
def test_the_python_blocks_run(tmp_path, monkeypatch):
    study = new_study(tmp_path / "hunt", design=BLOCKS_AND_INTERLEAVING)
    fill(study, 2, **BLOCKS_AND_INTERLEAVING)
    monkeypatch.chdir(tmp_path)
    for page in PAGES:
        names = {}
        for _, text in blocks(page, "python"):
            exec(compile(text, name_of(page), "exec"), names)
    assert (tmp_path / "try-it/report/index.html").exists()


@pytest.mark.usefixtures("quick")
def test_the_how_to_pages_commands_run(tmp_path, monkeypatch):
    """`choose` is slow. It has tests of its own, as do recruiters, SLURM and language models."""
    design = BLOCKS_AND_INTERLEAVING | {"curriculum": {"threes": {"cells": "cross", "order": 3}}}
    hypothesis = {"contrast": "blocked-interleaved", "rotation": "unrotated", "cues": "novel"}
    analysis = {"hypotheses": [hypothesis | {"expect": "positive"}]}
    network = TINY | {"yoked": {"steps": 1, "draws": 1}}
    study = new_study(tmp_path / "hunt", design=design, analysis=analysis, network=network)
    fill(study, 5, **BLOCKS_AND_INTERLEAVING)
    monkeypatch.chdir(study.folder)
    pages = "study-file", "planning", "fitting", "models", "changing-the-network", "choosing"
    for words in (each for name in pages for each in commands(DOCS / f"{name}.md")):
        if not {"slurm", "choose"} & set(words):
            seed = ["--seed", "1"] if words[0] in ("predict", "recover", "run", "fit") else []
            run([("." if word == "pilot" else word) for word in words] + seed)
    for written in "preregistration.md", "recovery", "report", "prediction/sweep.csv":
        assert Path(written).exists()


def change_settings(text):
    """Change the lines of study.toml that the tutorial shows, as its reader would."""
    file = Path("study.toml")
    settings = file.read_text(encoding="utf-8")
    for line in re.findall(r"^\w+ = .*", text, re.MULTILINE):
        settings, count = re.subn(rf"(?m)^{line.split()[0]} = .*", line, settings)
        assert count == 1, line
    file.write_text(f"{settings}[network.yoked]\ndraws = 1\nsteps = 1\n", encoding="utf-8")


@pytest.mark.usefixtures("quick")
def test_the_tutorial_goes_from_init_to_an_archive_that_reproduces(tmp_path, monkeypatch):
    page, said = DOCS / "tutorial.md", {}
    (tmp_path / "clone").mkdir()
    monkeypatch.chdir(tmp_path / "clone")
    _set_up, *steps = blocks(page, "sh", "toml")
    for language, text in steps:
        if language == "toml":
            change_settings(text)
            continue
        for program, *words in shell_lines(text):
            if program == "cd":
                monkeypatch.chdir(*words)
            else:
                assert program == "curriculab", shlex.join([program, *words])
                said[words[0]] = run(words)
    assert [*said][-2:] == ["archive", "reproduce"]
    assert "base pay of 3.00" in said["predict"]
    assert "It holds the predictions of: decay, network" in said["preregister"]
    assert "Try it yourself" in said["serve"]
    assert "The plan was for" in said["report"]
    named = re.findall(r"`([\w/]+\.(?:html|md|toml|db))`", prose(page))
    assert [name for name in named if not Path(name).exists()] == []
