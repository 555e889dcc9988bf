import html
import re
from random import Random

import pandas as pd
import pytest
from sqlalchemy import insert

from analysis import contrasts, report
from analysis.flow import participant_flow
from analysis.trials import load_participants
from study.settings.design import Design
from study.storage import tables
from study.storage.database import transaction
from study.task.curricula import CONTRASTS, CURRICULA
from study.task.grid import CELLS, Cell
from tests.analysis.filling import SKILL, fill
from tests.analysis.yoking import add_model
from tests.studies import add_participant, curriculab, new_study

NASTY = "hf:<script>$x^$"
RECRUITER_ID, REPLY = "5f3c9a1e8b7d6c5a4e3f2d1c", "I live in Ely"


def words(page):
    """What a reader sees, which must never hold a value that was not computed."""
    markup = re.sub(r"<style>.*?</style>|</?wbr>", "", page.read_text(), flags=re.DOTALL)
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())
    assert not re.search(r"\b(nan|inf|none|null)\b(?! of)|<NA>", text, flags=re.IGNORECASE)
    return text


@pytest.fixture
def read(monkeypatch, tmp_path):
    """A study's report as text. Figures are drawn but not saved, which is most of the time."""
    monkeypatch.setattr(report, "save", lambda *_: "data:,")
    return lambda study, **options: words(report.write_report(study, tmp_path / "out", **options))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    study, rng = new_study(tmp_path_factory.mktemp("whole")), Random(1)
    with transaction(study.engine) as db:
        run = Design(rounds=2, feedback_ms=777).model_dump(mode="json")
        db.execute(insert(tables.designs), {"id": "run", "settings": run})
    people = fill(study, 6, design="run", questionnaire={"How?": REPLY})
    add_participant(study, design="run", median_rt_ms=100)
    add_model(study, "network", people)
    with transaction(study.engine) as db:
        identity = {"participant": people[0], "recruiter": "prolific", "recruiter_id": RECRUITER_ID}
        db.execute(insert(tables.identities), identity)
    add_model(study, NASTY, people[6:], lambda _: rng.choice([*CELLS, *[None] * 25]), sure=None)
    assert "index.html" in curriculab("report", "--study", study.folder)
    return study.folder / "report"


def test_the_first_screen_answers_with_the_numbers_in_effects_csv(whole):
    first_screen = words(whole / "index.html").partition("Curriculum effects")[0]
    row = pd.read_csv(whole / "effects.csv").iloc[0]
    assert (row.learner, row.rotation, row.cues, row.n) == ("human", "unrotated", "novel", 12)
    estimate, low, high = (round(100 * x) for x in (row.estimate, row.ci_low, row.ci_high))
    assert f"Aligned beats misaligned by {estimate} points [{low}, {high}]" in first_screen
    assert "network Novel cues At ceiling (100% correct)" in first_screen
    assert "Does each model? Accuracy is at ceiling or floor" in first_screen
    assert f"misaligned effect is {estimate} points [{low}, {high}] lower" in first_screen
    assert "Every model clearly differs" in first_screen


def test_a_half_finished_run_its_floor_and_its_invalid_answers_are_stated(whole):
    text = words(whole / "index.html")
    assert f"{NASTY} has been yoked to only 42 of the 48" in text
    assert re.search(rf"(49|50|51)% of {re.escape(NASTY)}'s answers could not be parsed", text)
    assert "Too few participants to compare aligned with misaligned" in text
    assert "Blocked and interleaved are both at floor" in text
    assert f"{NASTY} gives no probabilities" in text


def test_the_methods_describe_what_was_run_and_not_the_study_file(whole):
    text = words(whole / "index.html")
    assert "777 ms of feedback" in text
    assert "We left out 1 by rule (too fast)" in text
    assert "seed 7" in text
    assert "torch 2.13" in text


def test_the_page_is_self_contained_and_each_figure_is_also_a_file(whole):
    page = (whole / "index.html").read_text()
    assert "<script" not in page
    assert set(re.findall(r'(?:src|href)="(data:|#|.)', page)) == {"data:", "#"}
    for suffix in "svg", "png":
        assert len(list(whole.glob(f"figures/*.{suffix}"))) == page.count("<img") == 6


def test_no_file_of_a_report_holds_a_recruiters_id_or_free_text(whole):
    files = [path.read_bytes() for path in whole.rglob("*") if path.is_file()]
    assert len(files) > 20
    assert not re.search(f"{RECRUITER_ID}|{REPLY}|no idea".encode(), b"".join(files))


@pytest.mark.parametrize(("click", "limit"), [(lambda *_: (0.0, 3.4), "floor"), (None, "ceiling")])
def test_people_at_floor_or_ceiling_are_not_said_to_lack_an_effect(study, read, click, limit):
    people = [add_participant(study, c, click=click) for c in ("blocked", "interleaved") * 5]
    add_model(study, "network", people, lambda trial: None if click else trial.cell)
    first_screen = read(study).partition("Curriculum effects")[0]
    assert first_screen.count(f"Accuracy is at {limit}, so effects cannot be judged.") == 4
    assert "No clear" not in first_screen


def test_an_effect_that_runs_the_other_way_is_in_the_headline(study, read, monkeypatch):
    monkeypatch.setitem(SKILL, "blocked", 0.05)
    monkeypatch.setitem(SKILL, "interleaved", 0.8)
    fill(study, 5, rotations=["unrotated"])
    text = read(study)
    assert "In part: 1 of 2 contrasts, and 1 the other way." in text
    assert "Interleaved beats blocked by" in text
    assert "Groups are as small as 5" in text


def test_forgetting_on_the_probes_is_in_the_headline(tmp_path, read):
    study, rng = new_study(tmp_path / "study", "forgetting"), Random(1)

    def click(forgets):
        return lambda t, at: (0, 3.4) if rng.random() < (forgets if t.group == "A" else 0.2) else at

    for curriculum, forgets in [("blocked", 1), ("interleaved", 0.1)] * 6:
        add_participant(study, curriculum, "rotated", click=click(forgets))
    text = read(study)
    assert "No clear effect on novel cues. On study cues, an effect runs the other way." in text
    assert "Study cues, rotated Interleaved beats blocked by" in text


def test_the_methods_give_each_models_own_description(study, read):
    person = add_participant(study)
    add_model(study, "mine", [person], identity={"context": 0.5}, description="It is a table.")
    add_model(study, "other", [person], identity={"architecture": "mlp"})
    text = read(study)
    assert "We yoked mine to 1 participant. It is a table. We yoked other to 1" in text
    assert "language model" not in text


def test_a_fifth_curriculum_needs_only_its_entry_and_its_contrast(study, read, monkeypatch):
    monkeypatch.setitem(CURRICULA, "half-blocked", CURRICULA["blocked"])
    monkeypatch.setattr(contrasts, "CONTRASTS", (*CONTRASTS, ("aligned", "half-blocked")))
    monkeypatch.setitem(SKILL, "half-blocked", 0.2)
    fill(study, 5, ["aligned", "half-blocked"], ["rotated"])
    text = read(study)
    assert "Yes, on the rotated task." in text
    assert "Aligned beats half-blocked by" in text
    assert "aligned − half-blocked" in text


def test_simulated_participants_are_never_called_people(study, read, monkeypatch):
    add_participant(study)
    bots = fill(study, 5, ["aligned", "misaligned"], ["rotated"], source="simulated")
    add_model(study, "network", bots, lambda trial: Cell(trial.cell.x, 0))
    drawn = []
    monkeypatch.setattr(report, "save", lambda figure, *_: drawn.append(figure) or "data:,")
    text = read(study, simulated=True)
    assert "10 simulated participants analysed" in text
    assert not re.search("people|person|human", text, flags=re.IGNORECASE)
    assert len(drawn) == 6
    assert all("simulated" in figure.texts[0].get_text() for figure in drawn)


def test_a_study_with_nobody_usable_says_so_and_leaves_no_old_figure(study, read, tmp_path):
    assert "Nobody has taken part yet" in read(study)
    add_participant(study, status="active")
    (tmp_path / "out/figures/effects.svg").touch()
    text = read(study)
    assert "No usable participant has finished yet" in text
    assert "Did not finish 1" in text
    assert not list((tmp_path / "out/figures").iterdir())
    assert pd.read_csv(tmp_path / "out/effects.csv").empty


def test_one_participant_supports_no_claim(tmp_path, read):
    study = new_study(tmp_path / "study", design={"rounds": 1})
    add_model(study, "silent", [add_participant(study)], lambda _: None, sure=None)
    add_model(study, "unused", [])
    text = read(study)
    assert "There is no pair of curricula to compare." in text
    assert "No contrast has a participant on both sides" in text
    assert "unused has been run in this study, but on none of these" in text
    assert "beats" not in text


def test_a_huge_effect_in_a_handful_supports_no_claim_and_empty_conditions_are_named(study, read):
    fill(study, 1, ["aligned"], ["unrotated"])
    fill(study, 3, ["misaligned", "blocked"], ["unrotated"])
    add_participant(study, "interleaved", status="active")
    text = read(study)
    assert "No usable participant is in unrotated interleaved." in text
    assert "Too few participants to say." in text
    assert "beats" not in text
    assert "– 4 – – – – – – too few" in text


def test_pooling_different_designs_is_stated(study, read):
    add_participant(study)
    assert "different designs" not in read(study)
    add_participant(study, hit_radius=1.0)
    assert "different designs" in read(study)


def test_the_flow_counts_everyone_once(study):
    for status in tables.Status:
        add_participant(study, status=status)
    add_participant(study, status="active", automated=True)
    add_participant(study, automated=True, median_rt_ms=1)
    flow = participant_flow(load_participants(study))
    assert dict(zip(flow.outcome, flow.n, strict=True)) == {
        "did not start the task": 1,
        "failed the comprehension check": 1,
        "withdrew": 1,
        "did not finish": 2,
        "excluded: automated browser": 1,
        "analysed": 1,
    }
