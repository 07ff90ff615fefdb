"""The picture is calm, and all of it can be read."""

import io
from itertools import pairwise

import pytest
import zoo
from dom import parse
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.image import imread

from tokenseam import EncodingVisualizer, compare, render_logprobs

RUNS = ".tokenized-text :is(.even-token, .odd-token)"
# Each text's size, and its contrast with all the backgrounds behind it.
LEGIBILITY = """(root, paper) => {
    const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
    const paint = (color, opacity) => {
        Object.assign(canvas, {fillStyle: color, globalAlpha: opacity}).fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
            .map(c => c / 255).map(c => c < 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const nodes = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), found = [];
    for (let node; node = nodes.nextNode();) {
        if (!/\\w/.test(node.data) || !node.parentElement.checkVisibility()) continue;
        const styles = [];
        for (let e = node.parentElement; e !== document.body; e = e.parentElement) {
            styles.unshift(getComputedStyle(e));
        }
        let opacity = 1, behind = paint(paper, 1);
        for (const style of styles) behind = paint(style.backgroundColor, opacity *= style.opacity);
        const ink = paint(styles.at(-1).color, opacity);
        const contrast = Math.max(ink / behind, behind / ink);
        found.push([node.data, parseFloat(styles.at(-1).fontSize), contrast]);
    }
    return found;
}"""
# The neighbours on the screen that are in different tokens, and yet cannot be told apart.
HIDDEN_CUTS = """runs => {
    const pieces = runs.flatMap(run => [...run.getClientRects()].map(box => ({run, box})));
    const shade = run => getComputedStyle(run).backgroundColor;
    const tokens = run => run.querySelector('[title]').title.match(/^#\\d+/gm);
    return pieces.flatMap(left => pieces.filter(right =>
        left.box.width && right.box.width && Math.abs(left.box.right - right.box.left) < 0.1
        && !tokens(left.run).some(token => tokens(right.run).includes(token))
        && shade(left.run) === shade(right.run) && getComputedStyle(right.run).boxShadow === 'none'
    ).map(right => [left.run.textContent, right.run.textContent]));
}"""


@pytest.fixture
def page(reused_page):
    return reused_page


@pytest.fixture(scope="module")
def kept_page(browser):
    with browser.new_page() as page:
        yield page


def load(page, view, host=""):
    page.set_content(f"<!doctype html><meta charset=utf-8>{host}{view.to_html()}")


def marked_views():
    gpt2, text = zoo.visualizer("gpt2"), "a b c d e f g h i j k l m n"
    labels = [(2 * at, 2 * at + 1, f"L{at}") for at in range(12)]
    yield gpt2.render(text, {"gold": labels, "predicted": labels[:6]}, show_ids=True)
    yield zoo.visualizer("bert").render(f"{text} a☃\u200b é", max_length=6)
    yield gpt2.render(text, max_length=6, stride=2)
    yield gpt2.render("a b c d e", scores=[-9, -1, 0, 4, 9], max_length=3)
    yield EncodingVisualizer(zoo.HUB["smollm2"]).render([{"role": "user", "content": "Hi"}])
    yield gpt2.render_batch(
        {"input_ids": [48, 25, 3763, 50256], "labels": [-100, -100, 3763, -100]}
    )
    yield render_logprobs([{"token": "Yes", "logprob": -9}])
    yield compare(["gpt2", "hebrew-bpe"], "Otters שלום", max_tokens=4)


@pytest.mark.parametrize(("ink", "paper"), [("#212121", "#fff"), ("#e6edf3", "#111")])
def test_all_text_is_legible(page, ink, paper):
    for view in marked_views():
        load(page, view, f"<body style='color:{ink};background:{paper}'>")
        texts = page.locator(".tokenseam").evaluate(LEGIBILITY, paper)
        assert len(texts) > 3
        assert [text for text in texts if text[1] < 11 or text[2] < 4.5] == []


def test_both_shades_are_of_one_hue(page):
    load(page, zoo.visualizer("gpt2").render("Tokenizers"))
    pixels = imread(io.BytesIO(page.screenshot()))
    corners = [run.bounding_box() for run in page.locator(RUNS).all()]
    even, odd = (pixels[int(box["y"]) + 2, int(box["x"]) + 8] for box in corners)
    assert even[2] - even[0] > 0.08
    assert even[0] - odd[0] > 0.12


def test_plain_text_has_its_count_first_and_no_zero_library_or_legend():
    view = zoo.visualizer("gpt2").render("Plain words", table=False)
    [header] = parse(view).find("ts-header")
    assert header.text == "3 tokens · 11 characters · gpt2"
    assert header.title == "encoded with tokenizers"
    assert not parse(view).find("ts-legend")
    assert repr(view) == f"{header.text}\nPl│ain│ words"


def hidden_cuts(page, text, **options):
    load(page, EncodingVisualizer("hebrew-bpe").render(text, **options))
    return page.locator(RUNS).evaluate_all(HIDDEN_CUTS)


def test_a_number_among_hebrew_words_hides_no_cut(page):
    assert hidden_cuts(page, "נולדתי בשנת 1948 בעיר חיפה") == []
    page.add_style_tag(content="span{box-shadow:none!important}")
    assert page.locator(RUNS).evaluate_all(HIDDEN_CUTS) == [[" בעיר", " 194"]]


WORDS = ["שלום", "נולדתי", "1948", "3.14", "Tel", "Aviv", "unbelievably", "x,", "בן!", "12%", "\n"]
WORDS += ["(Aviv)", "(שלום)", "[Tel Aviv]", "(בן Tel)"]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(WORDS), max_size=7), st.sampled_from(["auto", "ltr", "rtl"]))
def test_no_mixture_of_directions_hides_a_cut(kept_page, words, direction):
    assert hidden_cuts(kept_page, " ".join(words), direction=direction) == []


def test_only_the_lines_with_labels_get_room_for_them(page):
    load(page, zoo.visualizer("gpt2").render("word " * 90, [(200, 204, "A"), (200, 209, "B")]))
    tops = page.locator(RUNS).evaluate_all("runs => runs.map(r => r.getBoundingClientRect().top)")
    lines = sorted(set(map(round, tops)))
    steps = [after - before for before, after in pairwise(lines)]
    assert sorted(steps) == [36] * (len(steps) - 1) + [76]


def test_lanes_have_their_room_in_a_page_with_no_doctype(page):
    sets = {"gold": [(0, 4, "A")], "predicted": [(0, 4, "B")]}
    page.set_content(zoo.visualizer("gpt2").render("word word", sets).to_html())
    label, legend = (page.locator(one).last.bounding_box() for one in (".ts-label", ".ts-legend"))
    assert label["y"] + label["height"] <= legend["y"]


def test_a_heat_map_is_grey_past_the_limit_and_keeps_its_scores(page):
    gpt2, read = zoo.visualizer("gpt2"), "(run, name) => getComputedStyle(run)[name]"
    load(page, gpt2.render("a b", scores=[1, 1], max_length=1))
    within, past = page.locator(RUNS).all()
    assert past.evaluate(read, "boxShadow").startswith(within.evaluate(read, "backgroundColor"))
    assert past.evaluate(read, "backgroundColor").startswith("rgba(136, 136, 136")
    assert past.evaluate(read, "color") != within.evaluate(read, "color")


def test_the_header_of_several_texts_counts_their_disagreements():
    sets = {"gold": [[(0, 1, "A")]] * 3, "predicted": [[(0, 1, "A")], [(0, 1, "B")], []]}
    view = zoo.visualizer("gpt2").render(["a b"] * 3, sets, rows=[0])
    assert "1 of 3 spans agree" in repr(view)


@pytest.mark.parametrize("options", [{}, {"show_ids": True}])
def test_a_sets_name_is_level_with_its_labels_and_clear_of_the_text(page, options):
    sets = {"gold": [(0, 4, "A")], "predicted": [(5, 9, "B")]}
    load(page, zoo.visualizer("gpt2").render("word word", sets, **options))
    pairs = zip(page.locator(".ts-lane").all(), page.locator(".ts-label").all(), strict=True)
    for name, label in ((one.bounding_box(), other.bounding_box()) for one, other in pairs):
        assert name["y"] + name["height"] / 2 == pytest.approx(label["y"] + 7, abs=3)
        assert 0 <= name["x"] < name["x"] + name["width"] <= label["x"]


def test_the_legend_and_the_table_explain_windows():
    view = zoo.visualizer("bert").render("a b c d e", max_length=5, stride=1)
    root = parse(view)
    assert "1▸ ◂1where window 1 starts and ends" in root.find("ts-legend")[0].text
    headings, *rows = ([c.text for c in e.children] for e in root.walk() if e.tag == "tr")
    windows = [row[headings.index("windows")] for row in rows]
    assert windows == ["all", "1", "1", "1–2", "2", "2", "all"]
    assert "1–2" in repr(view)
