import io
from itertools import pairwise

import nbformat
import numpy as np
import pytest
from PIL import Image
from reader import copy_all, copy_selection, count_found, sticking_out

from tokenseam import compare

TOKENIZERS = ["gpt2", "bert-base-uncased", "xlm-roberta-base"]
BARE = {"header": False, "legend": False, "notes": False}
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
    return [row.querySelector('.ts-name span').textContent, characters];
})"""


@pytest.fixture
def page(reused_page):
    return reused_page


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


def test_an_untrusted_notebook_keeps_rows_and_pins(browser, lab, request):
    page = browser.new_page()
    request.addfinalizer(page.close)
    views = compare(TOKENIZERS, TEXTS["hebrew"], width=48), compare(TOKENIZERS, "שלום עולם")
    outputs = [nbformat.v4.new_output("display_data", {"text/html": v.to_html()}) for v in views]
    page.set_viewport_size({"width": 1280, "height": 1400})
    lab.open(page, "comparison-untrusted", [nbformat.v4.new_code_cell(outputs=outputs)])
    page.locator(".ts-rows").nth(1).wait_for()
    assert page.locator(".tokenseam style").count() == 0
    assert find_pins(page).sum() > 50
    page.locator(".tokenseam").last.evaluate("view => view.remove()")
    assert_rows_line_up(page, TEXTS["hebrew"])
    assert_names_are_level(page)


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
@pytest.mark.parametrize(
    ("text", "side", "disputed"),
    [("שלום עולם", 2, [[1, 2, 3, 6, 7, 8], []]), ("unbelievably", 1, [[], [3, 6, 7, 10, 11]])],
)
def test_a_pin_is_painted_at_each_disputed_cut_and_nowhere_else(page, text, side, disputed, form):
    view = compare(["gpt2", "hebrew-bpe"], text, header=False, legend=False)
    show(page, view, form)
    is_pin = find_pins(page)
    for (_, characters), cuts in zip(page.evaluate(READ_ROWS), disputed, strict=True):
        top = round(characters[0][3])
        painted = np.flatnonzero(is_pin[max(0, top - 4) : top + 10].any(axis=0))
        found = painted[np.diff(painted, prepend=-9) > 1] + 1
        expected = sorted(characters[cut][side] for cut in cuts)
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
    assert page.locator(".ts-name span").first.text_content() == name
    assert page.locator(".ts-note").first.text_content().startswith(f"Warning: {name}")


def assert_names_are_level(page, rows=".ts-row"):
    """A name is beside its row's first line, or just above it and further from the row before."""
    boxes = page.locator(rows).evaluate_all(
        """rows => rows.map(row => {
            const runs = [...row.querySelectorAll('.even-token, .odd-token, .non-token')];
            const name = row.querySelector('.ts-name span').getBoundingClientRect();
            const top = (row.querySelector('.ts-caption') ?? runs[0]).getClientRects()[0].top;
            return [name, top, runs[0].getClientRects()[0], runs.at(-1).getBoundingClientRect()];
        })"""
    )
    assert len(boxes) > 2
    for (*_, before), (name, top, first, _) in pairwise(boxes):
        if name["bottom"] <= top + 2:
            assert top - name["bottom"] < (name["top"] - before["bottom"]) / 2
        else:
            assert name["top"] + name["bottom"] == pytest.approx(
                first["top"] + first["bottom"], abs=8
            )


@pytest.mark.parametrize("options", [{}, {"show_ids": True}, {"annotations": [(0, 3, "X")]}])
def test_a_name_belongs_to_its_row_at_any_width(page, options):
    show(page, compare(TOKENIZERS, TEXTS["latin"], add_special_tokens=False, **options))
    for width in (320, 640, 700, 1000):
        page.set_viewport_size({"width": width, "height": 700})
        assert_names_are_level(page)


def test_names_stay_on_their_rows_in_a_long_comparison_and_in_print(page):
    page.set_viewport_size({"width": 700, "height": 700})
    show(page, compare(["gpt2", "hebrew-bpe"], "წვიმდა მთელი ღამე, და ნავი წავიდა. " * 120))
    assert page.locator(".ts-lazy").count() > 50
    page.locator(".ts-group").nth(50).scroll_into_view_if_needed()
    middle = ".ts-group:nth-of-type(n + 50):nth-of-type(-n + 52) .ts-row"
    assert_names_are_level(page, middle)
    page.emulate_media(media="print")
    assert_names_are_level(page, middle)


def test_a_printed_page_never_parts_the_rows_of_a_stretch(page):
    show(page, compare(TOKENIZERS, TEXTS["latin"] * 3, header=False))
    # Columns are cut as pages are.
    page.add_style_tag(content="body { columns: 700px; column-fill: auto; height: 310px }")
    lefts = page.locator(".ts-name").evaluate_all(
        "names => names.map(name => name.getBoundingClientRect().left)"
    )
    assert len(set(lefts)) > 2
    assert lefts[0::3] == lefts[1::3] == lefts[2::3]


COPIED = {
    **TEXTS,
    "lines": "One line, which is long enough to be cut up.\n\n\tAnd  another.\nEnd",
    "short": "one\ntwo",
}


@pytest.mark.parametrize("script", COPIED)
def test_copying_gives_the_text_once(page, script):
    text = COPIED[script].strip()
    show(page, compare(TOKENIZERS, text, [(0, 3, "X")], width=30, **BARE))
    assert copy_all(page).strip("\n") == text


def test_copying_gives_the_row_that_is_drawn_furthest(page):
    text = TEXTS["hebrew"].strip()
    show(page, compare(["gpt2", "hebrew-bpe"], text, max_tokens=100, **BARE))
    assert copy_all(page).partition("\n")[0] == text


def test_the_texts_of_a_pair_are_copied_on_separate_lines(page):
    text = TEXTS["latin"].strip()
    show(page, compare(TOKENIZERS, text, pair=text, **BARE))
    assert copy_all(page).strip("\n") == f"{text}\n{text}"


def test_a_selection_can_start_in_any_row(page):
    text = "one two three four five six seven eight nine"
    show(page, compare(TOKENIZERS, text, width=16, add_special_tokens=False, **BARE))
    runs = page.locator(".ts-r2 :is(.even-token, .odd-token)")
    first, last = runs.first.bounding_box(), runs.last.bounding_box()
    page.mouse.move(first["x"] + 1, first["y"] + 9)
    page.mouse.down()
    page.mouse.move(last["x"] + last["width"] - 1, last["y"] + 9, steps=3)
    page.mouse.up()
    assert copy_selection(page) == text


@pytest.mark.parametrize(
    ("text", "word"),
    [
        (
            "昨日はインターナショナルスクールのコンピューターを見に行きました。" * 2,
            "インターナショナル",
        ),
        ("We met at the well-known Dalhousie University. " * 2, "Dalhousie"),
    ],
)
def test_a_search_finds_a_word_in_every_row_wherever_stretches_end(page, text, word):
    for width in range(20, 44, 5):
        show(page, compare(TOKENIZERS, text, width=width, **BARE))
        page.add_style_tag(content=".ts-stretch { user-select: text !important }")
        assert count_found(page, word) == 2 * len(TOKENIZERS)


def test_a_row_says_where_it_stops(page):
    show(page, compare(["gpt2", "hebrew-bpe"], "שלום עולם " * 20, max_tokens=45))
    [stop] = page.locator(".ts-stop").all()
    left_out = int(stop.inner_text().removeprefix("… ").removesuffix(" more tokens"))
    assert 40 < int(page.locator(".ts-count").first.inner_text()) - left_out <= 45
    rows = page.locator(".ts-row", has_text="gpt2")
    assert rows.count() < page.locator(".ts-row", has_text="hebrew-bpe").count()
    assert rows.last.locator(".ts-stop").is_visible()


def test_pins_are_faint_only_where_they_crowd(page):
    text = "ירד גשם כל הלילה בירושלים and then the sun was out over the top of the old Deutschland"
    show(page, compare(["gpt2", "xlm-roberta-base"], text, width=99, add_special_tokens=False))
    is_faint = page.locator(".ts-r0 .ts-disputed").evaluate_all(
        "pins => pins.map(pin => getComputedStyle(pin).boxShadow.startsWith('rgba'))"
    )
    assert all(is_faint[:10])
    assert not is_faint[-1]


SENTENCE = "The committee postponed its decision until 2025, citing unforeseeable costs."


def test_another_rows_chip_opens_no_gap_inside_a_token(page):
    show(page, compare(["gpt2", "bert-base-cased"], SENTENCE, max_length=14, width=200))
    [(_, characters), _] = page.evaluate(READ_ROWS)
    inside = SENTENCE.index("fore") + 2  # Where BERT's limit falls.
    assert characters[inside][1] == pytest.approx(characters[inside - 1][2], abs=0.5)


def test_long_names_do_not_make_rows_wrap(page):
    page.set_viewport_size({"width": 800, "height": 600})
    show(page, compare(["gpt2", "bert-base-multilingual-cased"], SENTENCE * 2), "no style sheet")
    assert {len({top for *_, top in row}) for _, row in page.evaluate(READ_ROWS)} == {1}


def test_bars_start_together_on_a_phone(page):
    page.set_viewport_size({"width": 380, "height": 600})
    show(page, compare(["gpt2", "bert-base-multilingual-cased"], "Hi"))
    assert len({bar.bounding_box()["x"] for bar in page.locator(".ts-bar").all()}) == 1


def test_a_copy_of_a_grid_keeps_its_counts_apart(page):
    show(page, compare(["gpt2", "bert-base-cased"], {"English": "Good morning"}))
    assert "English 2 4" in copy_all(page)


def test_a_narrow_box_in_a_wide_window_cuts_nothing_off(page):
    names = [*TOKENIZERS, "sentence-transformers/all-MiniLM-L6-v2"]
    view = compare(names, "किताब 💩 " * 9 + TEXTS["latin"], [(0, 5, "W" * 40)], max_tokens=90)
    page.set_content(f"<!DOCTYPE html><div style='width:288px'>{view.to_html()}</div>")
    assert sticking_out(page) == []
    name, stretch = (page.locator(s).first.bounding_box() for s in (".ts-name", ".ts-stretch"))
    assert name["x"] == stretch["x"]


def test_a_host_that_fits_itself_to_the_view_does_not_collapse_it(page):
    view = compare(TOKENIZERS, TEXTS["latin"], **BARE)
    page.set_content(f"<!DOCTYPE html><div style='display:flex'>{view.to_html()}</div>")
    assert page.locator(".tokenseam").bounding_box()["width"] > 700
    page.set_viewport_size({"width": 320, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
