"""Pictures, inks and the consent form, as participants would see them."""

from dataclasses import replace
from io import BytesIO

import pytest
from PIL import Image
from resvg_py import svg_to_bytes

from server import app
from server.admin.launch_check import cautions, problems
from server.documents import load_document
from server.stimuli.pictures import BUILT_IN, Picture
from server.stimuli.shapes import picture_problems
from study.errors import UserError
from study.settings.design import Design
from tests.server.actors import Lab
from tests.studies import new_study

DOG = (BUILT_IN / "dog.svg").read_text()
BLOB = '<path d="M1 9 5 1 9 9 5 6z"/>'
INKS = list(Design().inks)


def svg(inside, size='viewBox="0 0 10 10"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{inside}</svg>'.encode()


def png(drawing=DOG, mode="RGBA", **options):
    image, file = Image.open(BytesIO(svg_to_bytes(drawing, width=300, **options))), BytesIO()
    image.convert(mode).save(file, "PNG")
    return file.getvalue()


def blank_png(side):
    Image.new("1", (side, side)).save(file := BytesIO(), "PNG")
    return file.getvalue()


def with_picture(study, name, content):
    (study.folder / "animals").mkdir(exist_ok=True)
    (study.folder / "animals" / name).write_bytes(content)
    return study


def found(study, heading="Task and pictures"):
    return " ".join(problems(replace(study), quick=True)[heading])


def test_any_two_built_in_animals_can_be_used_together():
    pictures = [Picture(path, path.read_bytes()) for path in BUILT_IN.iterdir()]
    assert (len(pictures), list(picture_problems(pictures))) == (12, [])


@pytest.mark.parametrize(
    ("suffix", "content", "complaint"),
    [
        ("svg", svg('<rect width="10" height="10" fill="white"/>' + BLOB), "background"),
        ("svg", svg('<rect x="1" y="1" width="8" height="8" fill="white"/>' + BLOB), "background"),
        ("svg", svg('<circle cx="5" cy="5" r="5" fill="white"/>' + BLOB), "background"),
        ("svg", svg('<rect width="10" height="10" opacity=".3"/>' + BLOB), "background"),
        ("svg", svg(BLOB, 'viewBox="0 0 10 10" style="background: white"'), "background"),
        ("svg", svg(BLOB).replace(b"xmlns", b"id"), "xmlns"),
        ("svg", svg(BLOB, ""), "viewBox"),
        ("svg", svg(BLOB)[:-3], "cannot be drawn"),
        ("svg", svg(""), "nothing"),
        ("svg", svg(BLOB, 'viewBox="0 0 500 500"'), "too small"),
        ("svg", svg(f'<g opacity=".1">{BLOB}</g>'), "faint"),
        ("svg", svg('<image href="cat.png" width="9" height="9"/>'), "links to cat.png"),
        ("svg", svg("<text>cat</text>"), "outlines"),
        ("svg", svg("<g>" * 5000 + BLOB + "</g>" * 5000), "nested"),
        ("png", png(mode="RGB", background="white"), "background"),
        ("png", png()[:500], "not a whole PNG"),
        ("png", DOG.encode(), "not a whole PNG"),
        ("png", blank_png(4001), "pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_picture_that_would_not_be_drawn_as_meant_is_named(tmp_path, suffix, content, complaint):
    (said,) = picture_problems([Picture(tmp_path / f"cat.{suffix}", content)])
    assert f"cat.{suffix} " in said and complaint in said


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("svg", svg(BLOB, 'viewBox="0 0 10 10" style="enable-background:new 0 0 10 10"')),
        ("svg", svg(BLOB, 'width="10px" height="10px"')),
        ("svg", svg(BLOB, 'width="210mm" height="297mm" viewBox="0 0 10 10"')),
        ("svg", svg(f'<g fill="white">{BLOB}</g><circle cx="5" cy="4" r="1"/>')),
        ("svg", svg('<circle cx="5" cy="5" r="5"/>')),
        ("svg", svg('<rect x="1" y="1" width="8" height="8"/>')),
        ("png", png(mode="LA")),
        ("png", png(mode="P")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ordinary_pictures_pass(tmp_path, suffix, content):
    assert list(picture_problems([Picture(tmp_path / f"cat.{suffix}", content)])) == []


def test_check_and_serve_both_refuse_two_animals_of_one_shape(study):
    with_picture(study, "cat.png", png((BUILT_IN / "fish.svg").read_text()))
    assert "nearly the same shape" in found(study)
    with pytest.raises(UserError, match=r"cat\.png and .*fish\.svg"):
        Lab(study)


@pytest.mark.parametrize(
    "content",
    [svg('<rect width="10" height="10" fill="white"/>' + BLOB), svg(BLOB).replace(b"xmlns", b"id")],
    ids=["background", "no xmlns"],
)
def test_check_and_serve_both_refuse_a_faulty_picture(study, content):
    assert "cat.svg" in found(with_picture(study, "cat.svg", content))
    with pytest.raises(UserError, match=r"cat\.svg"):
        Lab(study)


def test_a_study_that_was_launched_with_a_faulty_picture_can_still_be_finished(study, monkeypatch):
    with_picture(study, "cat.svg", svg(""))
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(app, "stimulus_problems", lambda _: [])
        person = Lab(study).visitor().start()
    assert person.follow(Lab(study)).play().row.answered == 50
    assert "nothing" in found(study)


def test_an_animal_needs_one_picture_which_may_be_a_png(tmp_path):
    study = new_study(tmp_path, design={"animals": ["cat", "fish", "cow", "otter", "sea lion"]})
    assert "animals/sea lion.svg or .png" in found(study)
    person = Lab(with_picture(study, "Sea Lion.PNG", png())).visitor().start()
    reply = person.client.get(person.welcome["study"]["animals"]["sea lion"])
    assert (reply.data, reply.mimetype) == (png(), "image/png")
    with pytest.raises(UserError, match=r"differs \(sea lion\)"):
        Lab(with_picture(study, "Sea Lion.PNG", png(mode="LA")))
    assert "Remove one" in found(with_picture(study, "sea lion.svg", DOG.encode()))


@pytest.mark.parametrize(
    ("ink", "complaint"), [("#2260e9", "blue (#2260e8) and red"), ("#fffdf7", "and the card")]
)
def test_inks_that_cannot_be_told_apart_are_refused(tmp_path, ink, complaint):
    study = new_study(tmp_path, design={"inks": [INKS[0], ink, *INKS[2:]]})
    assert complaint in found(study)
    with pytest.raises(UserError, match="cannot be told apart"):
        Lab(study)


def test_inks_that_only_the_colour_blind_confuse_are_pointed_out(study, tmp_path):
    inks = [INKS[0], "#d62728", INKS[2], "#2ca02c", INKS[4]]
    risky = new_study(tmp_path / "risky", design={"inks": inks})
    (caution,) = cautions(risky)
    assert "red (#d62728) and green" in caution and "deuteranopia" in caution
    assert (found(risky), cautions(study)) == ("", [])


def consent(study, text):
    (study.folder / "consent.md").write_bytes(text.encode())
    return load_document(study, "consent")


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("---\ntitle: Form\nauthors:\n  - Lab\n---\n\nHello", "<p>Hello</p>"),
        ("\ufeff---\r\ntitle: Form\r\n...\r\nHello", "<p>Hello</p>"),
        ("---\nNote: this\nis prose.\n\n---", "<hr><p>Note: thisis prose.</p><hr>"),
        ("<!-- REPLACE_ME\n\nlater -->\nHello<!-- v2 -->", "<p>Hello</p>"),
        ("<U>Read</U> **all**<br/>", "<p><U>Read</U> <strong>all</strong><br/></p>"),
        ("Age < 18 or <lab@example.org>", '<p>Age &lt; 18 or <a href="mailto:lab@example.org">'),
    ],
)
def test_a_consent_form_is_shown_as_its_author_meant(study, text, html):
    document = consent(study, text)
    assert document.html.replace("\n", "").startswith(html)
    assert "consent.md" not in found(study, "Consent and contact")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (r"{\rtf1\ansi Hello}", "is RTF"),
        ("<!DOCTYPE html><p>Hello", "is HTML"),
        ("Hello <!-- the rest", "never closes"),
    ],
)
def test_a_consent_form_that_cannot_be_shown_is_not_served(study, text, complaint):
    (study.folder / "consent.md").write_text(text)
    assert complaint in found(study, "Consent and contact")
    with pytest.raises(UserError, match=complaint):
        Lab(study)


def test_other_html_stays_text_and_is_named(study):
    assert "<u" not in consent(study, '<u onclick="x">a ![logo](logo.png)').html
    said = found(study, "Consent and contact")
    assert '<u onclick="x">' in said and "logo.png" in said
