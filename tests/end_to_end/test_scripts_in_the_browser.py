"""Pages in a right-to-left script, and with long German words on a tablet."""

from server.words import Words, as_toml
from tests.end_to_end.player import quick_study
from tests.studies import Server

TABLET = {"width": 768, "height": 1024}
ARABIC = {
    "page.language": "ar",
    "page.direction": "rtl",
    "page.contact": "للاستفسار {contact}",
    "trial.study_heading": "ابحث!",
    "trial.study_prompt": "أين كنزي!",
    "ending.code": "رمزك:",
}
AGREEMENT = [
    "Stimme überhaupt nicht zu",
    "Höchstunwahrscheinlich",
    "Unterdurchschnittlich",
    "Unentschieden",
    "Überdurchschnittlich",
    "Höchstwahrscheinlich",
    "Stimme uneingeschränkt zu",
]

AS_DRAWN = """element => {
  const letters = [], walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    for (const {0: letter, index} of node.data.matchAll(/\\P{Cf}/gu)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + 1);
      letters.push([range.getBoundingClientRect().left, letter]);
    }
  }
  return letters.sort((a, b) => a[0] - b[0]).map(([, letter]) => letter).join("");
}"""
"""A line's characters from left to right."""

BROKEN_WORDS = """() => {
  const broken = [], element = document.querySelector("main .card");
  const card = element.getBoundingClientRect();
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    for (const {0: word, index} of node.data.matchAll(/\\p{L}+/gu)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      const [first, second] = range.getClientRects();
      if (second || first.left < card.left || first.right > card.right) broken.push(word);
    }
  }
  return broken;
}"""
"""Words that are split over two lines, or stick out of the card."""


def test_a_right_to_left_study(tmp_path, new_player):
    questions = [
        {"prompt": "العمر", "type": "number", "min": 18, "required": True},
        {"prompt": "الطول", "type": "number", "required": True},
        {"prompt": "المزاج", "type": "scale", "min": -2, "max": 2, "labels": ["سيئ", "جيد"]},
    ]
    study = quick_study(
        tmp_path,
        contact="+44 20 7946",
        questionnaire={"questions": questions},
        recruitment={"plain": {"completed": "12-34"}},
    )
    (tmp_path / "words.toml").write_text(as_toml(Words(ARABIC)), encoding="utf-8")
    player = new_player(study)
    page = player.page

    def drawn(selector):
        return page.locator(selector).first.evaluate(AS_DRAWN)

    with Server(study, "--workers", "1") as server:
        player.start(server.url)
        player.cue()
        assert drawn(".caption")[0] == drawn(".phase")[0] == "!"
        cue, island = (page.locator(f".scene .{n}").bounding_box() for n in ("cue", "arena"))
        assert cue["x"] < island["x"]  # as in every language

        player.skip_to(26)
        page.reload()
        page.get_by_label("سيئ").check()
        assert drawn(".scale .option") == "-2"
        player.finish("٢٥", "۱٫۷۵")  # noqa: RUF001
        player.sees("12-34")
        assert drawn("code") == "12-34" and drawn(".card > .aside").startswith("+44 20 7946")
    assert list(player.record().questionnaire.values()) == [25, 1.75, -2]


def test_no_german_word_breaks_on_a_tablet(tmp_path, new_player):
    scale = {"type": "scale", "min": 1}
    questions = [
        scale | {"prompt": "Alle Punkte", "max": 7, "labels": AGREEMENT},
        scale | {"prompt": "Nur die Enden", "max": 11, "labels": AGREEMENT[1::4]},
    ]
    study = quick_study(tmp_path, questionnaire={"questions": questions})
    (tmp_path / "words.toml").write_text('[page]\nlanguage = "de"')
    cells = ["Datenschutzbeauftragte", " ".join(AGREEMENT * 3)]
    (tmp_path / "consent.md").write_text(f"| Wer | Was |\n|---|---|\n| {' | '.join(cells)} |")
    player = new_player(study, viewport=TABLET)
    page = player.page
    with Server(study, "--workers", "1") as server:
        page.goto(server.url)
        player.sees(cells[0])
        in_the_consent = page.evaluate(BROKEN_WORDS)
        player.start(server.url)
        player.skip_to(26)
        page.reload()
        for question, label in ("Alle Punkte", AGREEMENT[2]), ("Nur die Enden", AGREEMENT[5]):
            page.get_by_role("group", name=question).get_by_text(label).click()
        assert in_the_consent + page.evaluate(BROKEN_WORDS) == []
        player.finish()
        player.sees("Thank you for playing")
    assert list(player.record().questionnaire.values()) == [3, 11]
