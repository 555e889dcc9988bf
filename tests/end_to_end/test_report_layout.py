from analysis import report
from tests.analysis.filling import fill
from tests.analysis.whole_report import whole_report
from tests.analysis.yoking import add_model

RIGHTMOST = "all => Math.max(...all.map(each => each.getBoundingClientRect().right))"


def test_verdicts_stay_in_view_on_a_phone_and_everything_prints_on_a4(chromium, tmp_path_factory):
    with chromium.new_page() as page:
        page.goto((whole_report(tmp_path_factory.getbasetemp()) / "index.html").as_uri())
        for width in 390, 800, 1280:
            page.set_viewport_size({"width": width, "height": 900})
            assert page.locator(".contrasts td").evaluate_all(RIGHTMOST) <= width
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("document.documentElement.scrollHeight") < 5000
        assert page.locator(".folded:visible").count() == 0

        page.emulate_media(media="print")
        page.set_viewport_size({"width": 672, "height": 900})  # A4, less its margins
        assert page.locator(".folded:visible").count() == page.locator("details").count() > 0
        assert page.locator("td, img").evaluate_all(RIGHTMOST) <= 673


def test_the_guides_seven_models_all_fit_on_a_laptop(chromium, study, tmp_path, monkeypatch):
    people = fill(study, 2)
    fitted = [f"{name}-fitted" for name in ("exemplar", "additive", "rule", "network-frozen")]
    for name in "network", "network-frozen", "hf:HuggingFaceTB/SmolLM2-135M", *fitted:
        add_model(study, name, people)
    monkeypatch.setattr(report, "_draw", lambda *_: {})
    with chromium.new_page(viewport={"width": 1024, "height": 900}) as page:
        page.goto(report.write_report(study, tmp_path / "out").page.as_uri())
        assert page.locator("#first-screen td").evaluate_all(RIGHTMOST) <= 1024
        assert page.locator("#first-screen tbody").first.bounding_box()["height"] < 100
