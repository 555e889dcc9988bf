"""`check` on studies that are translated wholly, or only in part."""

from pathlib import Path

import pytest

from server.admin.launch_check import cautions, problems
from server.words import DEFAULTS, Words, as_toml, starter_file
from tests.server.actors import Lab
from tests.studies import new_study

GERMAN = (Path(__file__).parents[2] / "examples" / "words-de.toml").read_text()
ENGLISH = "Thank you for taking part. The treasures followed a rule, which we hoped you would find."
DEBRIEFS = {
    "de": "Was wir untersuchen: Es gab also eine Regel, die man in der Aufgabe finden will.",
    "nl": "Het is de vraag of u de regel was opgevallen, of dat u die niet had gezien. Dat is al.",
    "da": "Tak for din tid. Der var to regler, og vi vil have at vide, om du fandt dem.",
    "fr": "Merci ! Or, il y a un an, on a vu que le but du jeu est de trouver la règle.",
    "pl": "To badanie sprawdza, by tak rzec, czy to ty odkryjesz regułę. Dziękujemy za to.",
    "ja": "ご参加ありがとうございました。宝の場所には規則がありました。",
}


def translated(folder, words=GERMAN, debrief=DEBRIEFS["de"], **sections):
    study = new_study(folder, contact="lab@example.org", recruitment={"plain": {}}, **sections)
    (folder / "words.toml").write_text(words)
    (folder / "consent.md").write_text("# Einwilligung\n\nDie Teilnahme ist freiwillig.")
    if debrief:
        (folder / "debrief.md").write_text(debrief)
    return study


def found(study):
    return [line for lines in problems(study, quick=True).values() for line in lines]


@pytest.mark.parametrize("language", DEBRIEFS)
def test_no_other_language_is_taken_for_english(tmp_path, language):
    study = translated(tmp_path, debrief=DEBRIEFS[language])
    assert found(study) == [] and "English" not in str(cautions(study))


@pytest.mark.parametrize("debrief", [None, ENGLISH, "# Debrief\nThank you."])
def test_an_english_debrief_in_a_german_study_is_a_problem(tmp_path, debrief):
    [problem] = found(translated(tmp_path, debrief=debrief))
    assert problem.startswith("debrief.md is in English")


def test_a_bilingual_debrief_is_only_noted(tmp_path):
    study = translated(tmp_path, debrief=f"{DEBRIEFS['de']}\n\n{ENGLISH}")
    assert found(study) == [] and "Part of debrief.md" in str(cautions(study))


def test_a_german_debrief_among_english_instructions_is_noted(tmp_path):
    study = translated(tmp_path, words="[page]", debrief=DEBRIEFS["de"] * 3)
    assert found(study) == [] and "debrief.md does not seem to be in Eng" in str(cautions(study))


def test_english_lines_and_questions_are_problems(tmp_path):
    words = GERMAN.replace('next = "Weiter"', "").replace("Nein, danke", "No, thank you")
    words = words.replace('"cat" = "Katze"', "").replace('"Fisch"', '"fish"')
    questions = {"questions": ["Wie alt sind Sie?", "How old are you?"]}
    lines, texts = found(translated(tmp_path, words, questionnaire=questions))
    assert "read consent.decline, instructions.next in English" in lines
    assert "read 'cat', 'How old are you?' from study.toml" in texts


def test_a_misspelt_line_is_a_problem_that_does_not_stop_the_server(tmp_path):
    study = translated(tmp_path, words='[study]\n"kat" = "Katze"', debrief=ENGLISH)
    [problem] = found(study)
    assert "translates 'kat', which study.toml does not hold" in problem
    assert Lab(study).visitor().start().run["stage"] == "task"


def test_the_starter_file_is_no_problem_in_english(tmp_path, study):
    assert found(translated(tmp_path / "s", starter_file(study.settings), debrief=None)) == []


@pytest.mark.parametrize("direction", ["ltr", "rtl"])
def test_a_right_to_left_script_needs_its_direction(tmp_path, direction):
    texts = dict.fromkeys(DEFAULTS, "مرحبا!") | {"page.language": "ar", "page.direction": direction}
    said = str(found(translated(tmp_path, as_toml(Words(texts)))))
    assert ('Set direction = "rtl"' in said) == (direction == "ltr")
