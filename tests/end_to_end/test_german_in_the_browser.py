"""A whole study in German, from SONA's link to its credit, with every type of question."""

import io
import re
from pathlib import Path

from PIL import Image, ImageDraw
from playwright.sync_api import expect

from server.participants.wording import words_shown_to
from server.words import DEFAULTS, PLACEHOLDER, load_words
from study.settings import Settings
from study.storage import tables
from tests.end_to_end.player import quick_study
from tests.studies import Server

GERMAN = Path(__file__).parents[2] / "examples" / "words-de.toml"
MARKUP = '<img src="x"> & "Weiter"'
SONA = "http://127.0.0.1:1"  # the browser's request is answered in the test
ITEMS = [
    {"prompt": "Größe in m", "type": "number", "min": 1, "max": 3, "required": True},
    {"prompt": "Hand", "type": "choice", "options": ["links", "rechts"], "required": True},
    {"prompt": "Wie schwer?", "type": "scale", "min": 0, "max": 6, "labels": ["leicht", "schwer"]},
]
ALL_THAT_IS_READ = """[document.title, document.body.innerText,
  ...[...document.querySelectorAll("[aria-label], [title]")].map((e) => e.ariaLabel ?? e.title)
].join("\\n")"""


def german_study(folder):
    study = quick_study(
        folder,
        design={"rounds": 2},
        contact="labor@example.org",
        recruitment={"sona": {"site": SONA, "experiment_id": "7", "credit_token": "abc"}},
        payment={"currency": "EUR", "max_bonus": 2.5},
        questionnaire={"questions": [*Settings().questionnaire.questions, *ITEMS]},
    )
    words = GERMAN.read_text().replace('next = "Weiter"', f"next = '{MARKUP}'")
    (folder / "words.toml").write_text(words.replace('"Weitergraben"', f"'{MARKUP}'"))
    (folder / "consent.md").write_text("# Einwilligung\n\nDie Teilnahme ist freiwillig.")
    (folder / "debrief.md").write_text("Es gab eine Regel.")
    (folder / "animals").mkdir()
    fish = Image.new("RGBA", (200, 200))
    ImageDraw.Draw(fish).polygon([(0, 199), (100, 0), (199, 199)], fill="purple")
    fish.save(folder / "animals" / "fish.png")
    return study


def english_in(text, words):
    """The parts of default texts, and the study file's untranslated texts, that `text` holds."""
    defaults = [default for key, default in DEFAULTS.items() if default != words.texts[key]]
    parts = [part.strip() for default in defaults for part in PLACEHOLDER.split(default)[::2]]
    parts = [part for part in parts if len(part) > 4] + list(words.translations)
    return [part for part in parts if re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text)]


def test_a_whole_study_in_german(tmp_path, new_player):
    study = german_study(tmp_path)
    words, player, read = load_words(study), new_player(study), []
    page = player.page
    page.route(f"{SONA}/**", lambda route: route.fulfill(body="credited"))

    def sees(text):
        player.sees(text)
        read.append(page.evaluate(ALL_THAT_IS_READ))
        assert page.locator("img").count() == 0

    def problem(field):
        player.press("Abschließen")
        return field.evaluate(
            "field => field === document.activeElement && field.validationMessage"
        )

    with Server(study) as server:
        page.goto(server.url)
        sees("In Ihrem Link fehlt die nötige Kennung")
        assert page.locator("html").get_attribute("lang") == "de" and page.title() == "Schatzsuche"

        player.consent(f"{server.url}?survey_code=4711", "Ich möchte teilnehmen")
        sees(re.compile(r"bis zu 2,50\s€. Es gibt 50 Durchgänge"))
        sees("Sie haben 2 Versuche. Bestehen Sie nicht, endet die Studie")
        player.press(MARKUP)
        for question in study.settings.comprehension.questions:
            page.get_by_label(words.translate(question.answer)).check()
        sees("Kurze Verständnisfragen")
        player.press("Antworten prüfen")
        sees("Bereit?")
        fish = page.get_by_role("img", name="Fisch, rot").screenshot()
        drawn = Image.open(io.BytesIO(fish)).convert("RGB")
        red = dict(map(reversed, drawn.getcolors(100_000)))[0xDC, 0x2A, 0x1A]
        assert 0.4 < red / (drawn.width * drawn.height) < 0.55  # the PNG's triangle, in its ink

        player.press("Losgraben")
        player.dig()
        sees("Wo ist mein Schatz?")
        player.press("Teilnahme widerrufen")
        sees("werden nicht automatisch vergütet")
        player.press("Weiter teilnehmen")
        player.skip_to(25)
        page.reload()
        sees("Willkommen zurück")
        player.press(MARKUP)
        sees("Was vermuten Sie?")
        player.dig()
        sees("Das war Runde 1 von 2")
        player.press(MARKUP)
        player.skip_to(51)
        page.reload()

        sees("Bitte beantworten Sie die Fragen mit *")
        height = page.get_by_label("Größe in m")
        assert problem(height) == "Bitte beantworten Sie diese Frage."
        height.fill("175")
        assert problem(height) == "Die Zahl darf höchstens 3 sein."
        height.fill("1,75")
        assert problem(page.get_by_label("links")) == "Bitte beantworten Sie diese Frage."
        page.get_by_label("rechts").check()
        page.get_by_label("leicht").check()
        page.reload()
        expect(page.get_by_label("leicht")).to_be_checked()
        player.press("Abschließen")

        found = sum(row.correct for row in player.stored(tables.responses))
        bonus = f"{found * 0.05:.2f}".replace(".", ",")
        sees(f"Sie sind in {found} von 50 Durchgängen fündig")
        sees(re.compile(rf"Bonus von {bonus}\s€"))
        sees("Ihre Versuchspersonenstunden erhalten Sie erst")
        page.wait_for_url(f"{SONA}/webstudy_credit.aspx?*survey_code=4711")

    assert english_in("\n".join(read), words) == []
    assert english_in("Round 1, blue cat", words) == ["Round", "blue", "cat"]
    record = player.record()
    assert list(record.questionnaire.values()) == ["", "", 1.75, "rechts", 0] and record.saw_ending
    with study.engine.connect() as db:
        [shown] = words_shown_to(db, player.participant)
    assert shown.texts == words.texts and shown.translate("fish") == "Fisch"
