import io
import json
import re
from importlib.resources import files
from xml.etree import ElementTree

import awkward
import dom
import numpy as np
import pytest
import zoo
from hypothesis import given, settings
from matplotlib.image import imread

from tokenseam import EncodingVisualizer, SequenceBPE, compare, diff

PASSAGES = json.loads((files("tokenseam") / "samples.json").read_bytes())["passages"]
MIXED = "Tel Aviv 👩🏽‍🚀 🇯🇵\nالسلام عليكم\nשָׁלוֹם עולם"
GITHUB = {"light": "#ffffff", "dark": "#0d1117"}
SHOWN = ".ts-svg-shown"
FONTS = "Arial,Helvetica,'Liberation Sans',Roboto,sans-serif"

# The box around everything that is drawn, as shares of the picture's width and height.
EXTENT = """shown => {
    const picture = document.querySelector('rect').getBoundingClientRect();
    const boxes = [...shown.querySelectorAll('*')].map(e => e.getBoundingClientRect());
    const all = side => boxes.filter(box => box.width).map(box => box[side]);
    return {
        left: Math.min(...all('left')) / picture.width,
        right: Math.max(...all('right')) / picture.width,
        bottom: Math.max(...all('bottom')) / picture.height,
        scale: new DOMMatrix(getComputedStyle(shown).transform).a,
    };
}"""

PAINT = """root => [...root.querySelectorAll(':not(style)')].map(e => {
    const style = getComputedStyle(e);
    return [e.textContent, style.backgroundColor, style.backgroundImage, style.borderBottomStyle];
})"""


@pytest.fixture
def save(tmp_path):
    def save(view):
        view.save(tmp_path / "view.svg")
        return tmp_path / "view.svg"

    return save


def pixels_of(png):
    return imread(io.BytesIO(png))[..., :3]


def corners_of_ink(pixels):
    inked = np.argwhere(pixels.min(axis=-1) < 0.8)
    return np.append(inked.min(axis=0), inked.max(axis=0))


def through_img(page, visit, svg, style="", scheme="light"):
    host = svg.with_suffix(".html")
    host.write_text(
        f'<!DOCTYPE html><body style="margin:0;color-scheme:{scheme};background:{GITHUB[scheme]}">'
        f'<img src="{svg.name}" style="{style}">'
    )
    visit(host)
    return pixels_of(page.locator("img").screenshot())


def extent(page, svg):
    page.goto(svg.as_uri())
    found = page.locator(SHOWN).evaluate(EXTENT)
    assert found["left"] >= 0
    assert max(found["right"], found["bottom"]) <= 1
    return found


def test_in_an_img_each_shade_is_painted_where_its_characters_are(page, visit, save):
    colors = {"even": "#00ff00", "odd": "#0000ff"}
    view = zoo.visualizer("gpt2").render(MIXED, colors=colors)
    svg = save(view)
    page.goto(svg.as_uri())
    runs = page.locator(f"{SHOWN} :is(.even-token, .odd-token):not(.multi-token)")
    boxes = [(run.get_attribute("class"), run.bounding_box()) for run in runs.all()]
    assert len(boxes) > 6
    pixels = through_img(page, visit, svg)
    for classes, box in boxes:
        x, y = int(box["x"] + box["width"] / 2), int(box["y"] + 1)
        assert pixels[y, x].round().tolist() == ([0, 0, 1] if "odd" in classes else [0, 1, 0])


@pytest.mark.parametrize("text", ["السلام عليكم", "שָׁלוֹם עולם", "👩🏽‍🚀 🇯🇵 💩"])
def test_in_an_img_the_letters_are_those_of_uncut_text(page, visit, save, text):
    """So Arabic is joined, Hebrew runs from the right and an emoji is one shape."""
    clear = dict.fromkeys(["even", "odd", "split"], "#ffffff")
    svg = save(zoo.visualizer("gpt2").render(text, header=False, legend=False, colors=clear))
    cut = through_img(page, visit, svg)

    def difference_from(plain):
        page.set_content(
            f'<body style="margin:14px"><div style="width:{cut.shape[1] - 28}px;color:#1f2328;'
            f'font:18px/36px {FONTS}">'
            f'<div style="width:fit-content" dir="auto">{plain}</div></div>'
        )
        whole = pixels_of(page.screenshot())[: cut.shape[0], : cut.shape[1]]
        # The ink in each column, smoothed, since a span's edge can move a letter by a pixel.
        ink = [np.convolve((1 - p).sum(axis=(0, 2)), np.hanning(7)) for p in (cut, whole)]
        return np.abs(ink[0] - ink[1]).sum() / ink[1].sum()

    broken = "".join(f'<span style="display:inline-block">{char}</span>' for char in text)
    assert difference_from(text) < 0.2 < difference_from(f'<div dir="ltr">{broken}</div>')


@pytest.mark.parametrize("scheme", GITHUB)
def test_the_picture_takes_the_colours_of_a_light_or_a_dark_page(page, visit, save, scheme):
    page.emulate_media(color_scheme=scheme)
    svg = save(compare(["gpt2", "hebrew-bpe"], MIXED))
    brightness = through_img(page, visit, svg, scheme=scheme).mean(axis=-1)
    assert (np.median(brightness) < 0.5) == (scheme == "dark")
    assert (np.abs(brightness[:90] - np.median(brightness)) > 0.6).sum() > 200


def test_a_comparison_keeps_its_layout_on_a_phone(page, visit, save):
    svg = save(compare(["gpt2", "hebrew-bpe"], MIXED))
    full = through_img(page, visit, svg)
    small = through_img(page, visit, svg, f"width:{full.shape[1] / 2}px")
    assert 2 * corners_of_ink(small) == pytest.approx(corners_of_ink(full), abs=6)


def test_long_text_wraps_and_about_fills_the_picture(page, save):
    texts = {passage["code"]: passage["text"] for passage in PASSAGES}
    for code in ("en", "ru", "he", "ar", "hi", "ta", "th", "ja"):
        found = extent(page, save(zoo.visualizer("gpt2").render(f"{texts[code]} " * 8)))
        assert found["bottom"] > 0.65, code
        assert found["scale"] > 0.8, code


@pytest.mark.parametrize(
    "draw",
    [
        lambda: zoo.visualizer("gpt2").render(""),
        lambda: zoo.visualizer("gpt2").render("x" * 900),
        lambda: zoo.visualizer("bert").render("a\n\n\tb\u200b 💩 " * 9, max_tokens=20),
        lambda: zoo.visualizer("gpt2").render("a " * 50, [(n, 99, "W" * 40) for n in (96, 98)]),
        lambda: zoo.visualizer("gpt2").render("א " * 48, [(94, 95, "W" * 40)]),
        lambda: compare({"W" * 120: "gpt2", "b": "roberta-base"}, "Tel Aviv " * 20, [(0, 8, "L")]),
    ],
)
def test_nothing_is_cut_off(page, save, draw):
    assert extent(page, save(draw()))["bottom"] > 0.4


def scored():
    return zoo.visualizer("gpt2").render("The otter 💩", scores=[0.1, 2, 5, 9, None, 3])


def with_two_annotation_sets():
    sets = {"gold": [(0, 8, "LOC")], "predicted": [(4, 7, "PERSON")]}
    return zoo.visualizer("gpt2").render("Tel Aviv is by the sea", sets)


def chat():
    visualizer = EncodingVisualizer(zoo.HUB["smollm2"])
    return visualizer.render([{"role": "user", "content": "Hello"}], add_generation_prompt=True)


def melody():
    notes = [0, 1, 2, 0, 1, 2, 2, 1] * 8
    visualizer = EncodingVisualizer(SequenceBPE.train([notes], 6))
    return visualizer.render(notes, symbol_names={0: "do", 1: "re", 2: "mi"})


def merges():
    return zoo.visualizer("gpt2").explain("unbelievably tokenized שלום")


@pytest.mark.parametrize("draw", [scored, with_two_annotation_sets, chat, melody, merges])
def test_the_picture_shows_what_the_html_shows(page, save, draw):
    view = draw()
    page.set_content(view.to_html())
    page.evaluate("document.querySelectorAll('details').forEach(part => part.remove())")
    expected = page.locator(".tokenseam").evaluate(PAINT)
    found = extent(page, save(view))
    assert page.locator(f"{SHOWN} .tokenseam").evaluate(PAINT) == expected
    assert min(found["scale"], found["bottom"]) > 0.7


def lefts_and_rights(page, selector):
    boxes = [one.bounding_box() for one in page.locator(f"{SHOWN} {selector}").all()]
    return [(round(box["x"]), round(box["x"] + box["width"])) for box in boxes]


def test_the_counts_of_a_grid_line_up_clear_of_their_bars(page, save):
    texts = {"short": "a", "middling": "a " * 40, "long": "a " * 1000}
    assert extent(page, save(compare(["gpt2", "hebrew-bpe"], texts)))["scale"] > 0.9
    counts = lefts_and_rights(page, ".ts-cell:nth-of-type(3) > :has(+ .ts-bar)")
    bars = lefts_and_rights(page, ".ts-cell:nth-of-type(3) > .ts-bar")
    [end], [start] = {right for _, right in counts}, {left for left, _ in bars}
    assert start - end > 4


def test_cards_stand_side_by_side(page, save):
    found = extent(page, save(diff("gpt2", "hebrew-bpe")))
    assert min(found["scale"], found["bottom"]) > 0.8
    assert len(set(lefts_and_rights(page, ".ts-card"))) == 2


def test_a_wider_font_than_expected_shrinks_the_view(page, save):
    svg = save(zoo.visualizer("gpt2").render("little lilies fill it " * 30))
    assert extent(page, svg)["scale"] == pytest.approx(1)
    svg.write_bytes(svg.read_bytes().replace(FONTS.encode(), b"monospace"))
    assert extent(page, svg)["scale"] < 0.9


@settings(max_examples=40)
@given(awkward.texts, awkward.texts)
def test_any_strings_give_xml_with_the_text_and_no_script_or_request(tmp_path_factory, text, name):
    text, name = text + "]]>\uffff", name + "<script>\ufffe\ud800"
    path = tmp_path_factory.getbasetemp() / "any.svg"
    EncodingVisualizer("hebrew-bpe", name=name).render(text, [(0, 1, name)]).save(path)
    root = ElementTree.parse(path).getroot()
    tags = {element.tag.partition("}")[2] for element in root.iter()}
    assert tags.isdisjoint({"script", "link", "img", "image", "a", "use", "details"})
    assert not re.search(r"url\(|@import", root.findtext("{*}style"))
    shown = root.find(f".//*[@class='{SHOWN[1:]}']")
    runs = [e for e in shown.iter() if dom.RUN_CLASSES & set(e.get("class", "").split())]
    expected = re.sub("[\ufffe\uffff]", "\ufffd", dom.with_stand_ins(text))
    assert "".join(part for run in runs for part in run.itertext()) == expected


def test_the_same_view_gives_the_same_bytes(save):
    first, second = (save(compare(["gpt2", "hebrew-bpe"], MIXED)).read_bytes() for _ in range(2))
    assert first == second


@pytest.mark.parametrize("name", ["view.gif", "view", "view.svg.txt"])
def test_an_unknown_suffix_is_an_error_and_leaves_no_file(tmp_path, name):
    with pytest.raises(ValueError, match=r"format of .*view.*\.html.*\.svg.*\.css"):
        zoo.visualizer("gpt2").render("a").save(tmp_path / name)
    assert not list(tmp_path.iterdir())
