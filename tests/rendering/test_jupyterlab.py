"""A view in a real JupyterLab, with a real kernel."""

import pytest
import zoo
from nbformat.v4 import new_code_cell, new_output
from tooltip import hover_and_read

TEXT = "בני אדם 💩\npay $3 now or $4 later \\(x\\)\u200b"
ANNOTATIONS = [(0, 7, "$a$ and $b$")]
MATHS = {"text/html": "<div class=control>$x$</div>"}


def check_nothing_is_typeset(page):
    page.locator(".control mjx-container").wait_for()
    assert page.locator(".tokenseam mjx-container").count() == 0
    assert "pay $3 now or $4 later \\(x\\)" in page.locator(".tokenized-text").first.text_content()


def test_trusted(lab, page):
    source = (
        "from tokenseam import EncodingVisualizer\n"
        f"EncodingVisualizer('gpt2')({TEXT!r}, {ANNOTATIONS!r})\n"
        f"display({MATHS!r}, raw=True)"
    )
    lab.open(page, "view-trusted", [new_code_cell(source)])
    lab.run_cell(page, 0)
    check_nothing_is_typeset(page)
    assert "#10\tid 12520\tĠðŁ\t20 F0 9F" in hover_and_read(page, page.locator(".multi-token").last)


def test_untrusted(lab, page):
    html = zoo.visualizer("gpt2").render(TEXT, ANNOTATIONS).to_html()
    scored = zoo.visualizer("gpt2").render("💩", scores=[1, 2, 3]).to_html()
    shown = {"text/html": html}, MATHS, {"text/html": scored}
    outputs = [new_output("display_data", data) for data in shown]
    lab.open(page, "view-untrusted", [new_code_cell("", outputs=outputs)])
    check_nothing_is_typeset(page)
    assert page.locator(".tokenseam style").count() == 0

    text = page.locator(".tokenized-text").first

    def styles(selector, name):
        script = "(all, name) => all.map(element => getComputedStyle(element)[name])"
        return set(text.locator(selector).evaluate_all(script, name))

    assert styles(".odd-token", "backgroundColor").isdisjoint(
        styles(".even-token", "backgroundColor")
    )
    assert styles(".multi-token", "borderBottomStyle") == {"dotted"}
    assert styles(".annotation", "borderBottomWidth") == {"2px"}
    label, first = (page.locator(s).first.bounding_box() for s in (".ts-label", ".even-token"))
    assert 0 < label["y"] - (first["y"] + first["height"]) < 20
    assert label["x"] + label["width"] == pytest.approx(first["x"] + first["width"], abs=1)

    text.locator(".multi-token").last.hover()
    under_pointer = page.locator(".tokenized-text [title]:hover")
    assert "#10\tid 12520\tĠðŁ\t20 F0 9F" in under_pointer.get_attribute("title")
    check_a_sheet_from_another_tab_takes_no_mark_away(page)


def check_a_sheet_from_another_tab_takes_no_mark_away(page):
    """The tabs of JupyterLab are one document, so a trusted view styles an untrusted one too."""
    marks = """runs => runs.map(run => {
        const style = getComputedStyle(run);
        const stripes = style.backgroundImage == 'none' ? '' : style.backgroundSize;
        return [style.borderBottom, style.backgroundImage, stripes];
    })"""
    runs = page.locator(".jp-Notebook :is(.multi-token, .ts-on)")
    alone = runs.evaluate_all(marks)
    assert any("gradient" in image for _, image, _ in alone)
    trusted = zoo.visualizer("gpt2").render("💩").to_html()
    page.evaluate("html => document.body.insertAdjacentHTML('beforeend', html)", trusted)
    assert runs.evaluate_all(marks) == alone
    assert "one for each tick" not in page.locator(".jp-Notebook .ts-legend").first.inner_text()
