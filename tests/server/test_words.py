"""words.toml: its keys, its mistakes, and what is kept of it."""

import re
import tomllib
from pathlib import Path

import pytest

from curriculab.commands.words import words as words_command
from server.words import DEFAULTS, PLACEHOLDER, Words, load_words, missing_words
from study.errors import UserError
from study.settings.recruitment import Outcome
from tests.server.actors import Lab
from tests.studies import new_study

ROOT = Path(__file__).parents[2]
FRONTEND = ROOT / "experiment_frontend" / "src"


def write(study, text):
    (study.folder / "words.toml").write_text(text, encoding="utf-8")


def test_the_code_uses_every_key_and_no_other():
    files = [*FRONTEND.rglob("*.ts"), FRONTEND / "index.html", *(ROOT / "server").rglob("*.py")]
    source = "".join(file.read_text() for file in files)
    tables = "|".join({key.partition(".")[0] for key in DEFAULTS})
    used = set(re.findall(rf"""["']((?:{tables})\.(?!md|html)\w+)["']""", source))
    used |= {f"outcomes.{outcome}{part}" for outcome in Outcome for part in ("", "_heading")}
    used |= {f"prolific.{outcome}" for outcome in Outcome if outcome is not Outcome.COMPLETED}
    assert used == set(DEFAULTS)


def test_the_page_has_no_words_of_its_own():
    for file in FRONTEND.rglob("*.ts"):
        code = re.sub(
            r"/\*.*?\*/|//[^\n]*|new Error\([^\n]*", "", file.read_text(), flags=re.DOTALL
        )
        assert set(re.findall(r"""["`]([A-Z][a-z]+)[ "`?!]""", code)) <= {"Enter", "Bearer"}, file


def test_the_german_example_is_complete(study):
    write(study, (ROOT / "examples" / "words-de.toml").read_text())
    assert missing_words(study) == Words({}, {})
    same = [key for key, text in load_words(study).texts.items() if text == DEFAULTS[key]]
    assert same == ["page.direction"]


def test_the_german_example_serves_any_built_in_animals_and_other_questions(tmp_path):
    design = {"animals": ["cow", "dog", "dove", "hippo", "spider"]}
    study = new_study(tmp_path, design=design, title="Inselspiel", questionnaire={"questions": []})
    write(study, (ROOT / "examples" / "words-de.toml").read_text())
    assert missing_words(study) == Words({}, {"Inselspiel": "Inselspiel"})
    assert Lab(study).visitor().arrive().welcome["study"]["names"]["cow"] == "Kuh"


def test_the_command_writes_the_defaults_and_never_overwrites(study, capsys):
    words_command(study.folder)
    assert load_words(study) == Words() and missing_words(study) == Words({}, {})
    write(study, edited := '\ufeff[consent]\r\nagree = "Ja"\r\n')
    capsys.readouterr()
    words_command(study.folder)
    lacking = tomllib.loads(capsys.readouterr().out.partition("\n")[2])
    assert lacking["consent"] == {"decline": "No, thank you"} and lacking["study"]["cat"] == "cat"
    assert (study.folder / "words.toml").read_bytes() == edited.encode()
    assert load_words(study).texts == DEFAULTS | {"consent.agree": "Ja"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[consent]\nagre = "Ja"', "consent.agre is not a setting. Did you mean agree?"),
        ('[consent]\nagree = " "', "consent.agree"),
        ("[consent]\nagree = „Ja“", "straight"),
        ('[page]\nround = "Runde {Runde}"', "cannot fill in {Runde}; it can use {round}, {rounds}"),
        ('[page]\nround = "{round.__class__}"', "cannot fill in"),
        ('[page]\nlanguage = "Deutsch"', "page.language"),
    ],
)
def test_a_mistake_is_named(study, text, cause):
    write(study, text)
    with pytest.raises(UserError, match=re.escape(cause)):
        load_words(study)


def test_the_command_names_a_translation_of_a_text_that_does_not_exist(study):
    write(study, '[study]\n"kat" = "Katze"\n"dog" = "Hund"')
    with pytest.raises(UserError, match=r"^\[study\] in words.toml translates 'kat', [^\n]*$"):
        words_command(study.folder)


def test_a_value_that_looks_like_a_placeholder_stays_text():
    said = Words().say("refusals.unreadable", detail=r"{trial} \1")
    assert PLACEHOLDER.findall(said) == ["trial"] and said.endswith(r"\1")


def test_the_page_carries_users_text_as_text(tmp_path):
    markup = '"></title><script>{{ 7 * 7 }}</script>'
    study = new_study(tmp_path, title=markup, contact=markup)
    write(study, f"[page]\nneeds_javascript = '{markup.replace('{', '').replace('}', '')}'")
    for address in "/", "/index.html":
        page = Lab(study).app.test_client().get(address).text
        assert "<script>" not in page and page.count("{{ 7 * 7 }}") == 2


def test_each_wording_that_somebody_saw_is_kept_with_them(lab, capsys, monkeypatch):
    early, person = lab.visitor().complete(), lab.visitor().start()
    write(lab.study, '[outcomes]\ncompleted = "Fertig."\n[study]\n"cat" = "Katze"')
    later = lab.restarted()
    assert person.follow(later).arrive().play().finish().run["ending"]["message"][:7] == "Fertig."
    early.follow(later).arrive()
    assert len(person.row.wordings) == 2 and early.row.wordings == person.row.wordings[:1]

    (lab.study.folder / "words.toml").unlink()
    monkeypatch.setattr("curriculab.commands.words.load", lambda _: lab.study)
    words_command(shown_to=person.id)
    first, second = map(tomllib.loads, re.split(r"\n# .*\n", capsys.readouterr().out))
    assert (first["study"]["cat"], second["study"]["cat"]) == ("cat", "Katze")
    assert second["outcomes"]["completed"] == "Fertig."
