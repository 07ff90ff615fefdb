import io

import nbformat
import numpy as np
import pytest
from jupyterlab import running_lab
from PIL import Image

from tokenseam import compare

TOKENIZERS = ["gpt2", "bert-base-uncased", "xlm-roberta-base"]
TEXTS = {
    "latin": "Zoë counted unbelievably many lanterns <mask> on the far bank and rowed on. " * 3,
    "hebrew": "ירד גשם כל הלילה. בבוקר GPT-2 והילדים שטו לבית הספר בסירה. " * 3,
    "arabic": "هطل المطر طوال الليل. وفي الصباح ذهب الأطفال إلى المدرسة بالقارب. " * 2,
    "chinese": "雨下了一整夜。早上，孩子们坐船去上学。" * 3,
}
# The name of each row, and each of its characters with the place where it is drawn.
READ_ROWS = """() => [...document.querySelectorAll('.ts-row')].map(row => {
    const characters = [];
    for (const run of row.querySelectorAll('.even-token, .odd-token, .non-token')) {
        const nodes = document.createTreeWalker(run, NodeFilter.SHOW_TEXT);
        while (nodes.nextNode()) {
            for (let i = 0; i < nodes.currentNode.length; i++) {
                const range = new Range();
                range.setStart(nodes.currentNode, i);
                range.setEnd(nodes.currentNode, i + 1);
                const box = range.getBoundingClientRect();
                characters.push([nodes.currentNode.data[i], box.left, box.right, box.top]);
            }
        }
    }
    return [row.querySelector('.ts-name').textContent, characters];
})"""


def show(page, view, form="page"):
    if form == "page":
        page.set_content(view.to_html(page=True))
    else:
        page.set_content("<!DOCTYPE html>" + view.to_html(stylesheet=False))


@pytest.mark.parametrize("form", ["page", "no style sheet"])
@pytest.mark.parametrize("script", TEXTS)
def test_the_same_characters_are_under_each_other(page, script, form):
    show(page, compare(TOKENIZERS, TEXTS[script], [(0, 3, "X")], width=48), form)
    assert_rows_line_up(page, TEXTS[script])


def test_an_untrusted_notebook_keeps_rows_and_pins(page, tmp_path):
    html = compare(TOKENIZERS, TEXTS["hebrew"], width=48).to_html()
    output = nbformat.v4.new_output("display_data", {"text/html": html})
    page.set_viewport_size({"width": 1280, "height": 1000})
    with running_lab(tmp_path) as lab:
        lab.open(page, "untrusted", [nbformat.v4.new_code_cell(outputs=[output])])
        page.locator(".ts-row").first.wait_for()
        assert page.locator(".tokenseam style").count() == 0
        assert_rows_line_up(page, TEXTS["hebrew"])
        assert find_pins(page).sum() > 500


def find_pins(page):
    pixels = np.array(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), int)
    return np.abs(pixels - (0xD6, 0x24, 0x9F)).max(axis=2) < 4


def assert_rows_line_up(page, text):
    rows = page.evaluate(READ_ROWS)
    assert len(rows) >= 9
    assert [name for name, _ in rows] == TOKENIZERS * (len(rows) // 3)
    for offset in range(3):
        assert "".join(c[0] for _, row in rows[offset::3] for c in row) == text
    for at in range(0, len(rows), 3):
        places = np.array([[c[1:] for c in row] for _, row in rows[at : at + 3]])
        assert np.ptp(places[:, :, 0], axis=0).max() < 2
        assert (np.diff(places[:, :, 2], axis=0) > 20).all()


def test_every_stretch_of_a_right_to_left_line_starts_on_the_right(page):
    show(page, compare(TOKENIZERS, "שלום " + "one two three " * 6, width=30))
    directions = page.eval_on_selector_all(
        ".tokenized-text > div", "blocks => blocks.map(b => getComputedStyle(b).direction)"
    )
    assert len(directions) >= 9
    assert set(directions) == {"rtl"}


@pytest.mark.parametrize("form", ["page", "no style sheet"])
@pytest.mark.parametrize(("text", "side"), [("שלום עולם", 2), ("unbelievably", 1)])
def test_a_pin_is_painted_at_each_disputed_cut_and_nowhere_else(page, text, side, form):
    view = compare(["gpt2", "hebrew-bpe"], text, header=False, legend=False)
    show(page, view, form)
    is_pin = find_pins(page)
    for (_, characters), row in zip(page.evaluate(READ_ROWS), view._drawing.rows, strict=True):
        top = round(characters[0][3])
        painted = np.flatnonzero(is_pin[max(0, top - 4) : top + 10].any(axis=0))
        found = painted[np.diff(painted, prepend=-9) > 1] + 1
        expected = sorted(characters[cut][side] for cut in row.disputed_cuts)
        assert found.tolist() == pytest.approx(expected, abs=1.5)
    assert is_pin.any()


def test_pins_leave_arabic_as_wide_as_plain_text(page):
    text = "وفي الصباح ذهب الأطفال"
    show(page, compare(["gpt2", "xlm-roberta-base"], text, add_special_tokens=False))
    assert page.locator(".ts-disputed").count() > 5
    drawn, plain = page.eval_on_selector(
        ".tokenized-text > div",
        """(block, text) => {
            const width = () => {
                const range = new Range();
                range.selectNodeContents(block);
                return range.getBoundingClientRect().width;
            };
            const drawn = width();
            block.textContent = text;
            return [drawn, width()];
        }""",
        text,
    )
    assert drawn == pytest.approx(plain, abs=1)


@pytest.mark.parametrize("text", [TEXTS["latin"], "x" * 200])
def test_a_phone_needs_no_sideways_scrolling(page, text):
    page.set_viewport_size({"width": 380, "height": 700})
    show(page, compare([*TOKENIZERS, "sentence-transformers/all-MiniLM-L6-v2"], text))
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_names_stay_text(page):
    name = '<img src=x>"&amp;'
    show(page, compare({name: "google-t5/t5-small", "b": "gpt2"}, "<b>{x}</b>", table=True))
    assert page.locator("img").count() == 0
    assert page.locator(".ts-name").first.text_content() == name
    assert page.locator(".ts-note").first.text_content().startswith(name)
