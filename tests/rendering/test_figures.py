"""PDF, PNG and portable SVG, read back as pixels and as text."""

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pdf
import pytest
import zoo
from PIL import Image

from tokenseam import EncodingVisualizer, SequenceBPE, compare, render_logprobs

BARE = {"header": False, "legend": False, "notes": False}


@pytest.fixture
def pixels(tmp_path):
    def draw(view, mode="RGB", **options):
        view.save(tmp_path / "figure.png", **{"dpi": 144, **options})
        return np.asarray(Image.open(tmp_path / "figure.png").convert(mode)).astype(int)

    return draw


@pytest.fixture
def pdf_text(tmp_path):
    def read(view, **options):
        view.save(tmp_path / "figure.pdf", **options)
        return pdf.text_of(tmp_path / "figure.pdf")

    return read


def gpt2(text, *annotations, **options):
    return zoo.visualizer("gpt2").render(text, annotations, **{**BARE, **options})


def columns_of(image, color):
    return np.flatnonzero((np.abs(image - color).sum(axis=2) < 30).any(axis=0))


def groups(columns):
    return 1 + int((np.diff(columns) > 1).sum()) if len(columns) else 0


@pytest.mark.usefixtures("noto_fonts")
def test_pdf_text_can_be_selected_and_is_never_source(pdf_text):
    text = '#read("notes.txt") *bold* $x^2$ <a> @b // \\ ]] #import "@preview/x:1.0.0"'
    assert pdf_text(gpt2(text)) == text
    assert "#panic() ]" in pdf_text(gpt2("a", (0, 1, "#panic() ]")))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.pdf", "a.png", "a.svg"])
def test_another_process_writes_the_same_bytes(tmp_path, name):
    text = "Tel Aviv שלום 💩"
    command = [sys.executable, "-m", "tokenseam", "show", text, "-t", "hebrew-bpe", "--portable"]
    subprocess.run([*command, "--dark", "--font-size", "14", "-o", tmp_path / name], check=True)
    view = EncodingVisualizer("hebrew-bpe").render(text)
    view.save(tmp_path / f"b{name}", portable=True, dark=True, font_size=14)
    assert (tmp_path / name).read_bytes() == (tmp_path / f"b{name}").read_bytes()


def test_a_portable_svg_needs_no_browser_and_no_font(tmp_path):
    gpt2("a 💩").save(tmp_path / "a.svg", portable=True)
    tags = {one.tag.partition("}")[2] for one in ElementTree.parse(tmp_path / "a.svg").iter()}
    assert "path" in tags
    assert not tags & {"foreignObject", "text", "script", "style"}


@pytest.mark.usefixtures("noto_fonts")
def test_it_is_cropped_and_wraps_at_the_width(pixels):
    short, long = pixels(gpt2("a cat")), pixels(gpt2("x" * 300 + " a cat" * 40), width=200)
    assert short.shape[1] < 80
    assert long.shape[1] == 400
    assert long.shape[0] > 10 * short.shape[0]
    assert (long[:, -3:] == 255).all()
    assert pixels(gpt2("a cat"), dpi=288).shape[1] == pytest.approx(2 * short.shape[1], abs=1)


def test_an_id_stands_over_the_word_of_a_token_that_starts_on_the_line_above(pdf_text):
    view = zoo.visualizer("xlmr").render("one\nword", show_ids=True, **BARE)
    text = pdf_text(view)
    assert text.index("↵") < text.index("2565")


def test_backgrounds(pixels):
    assert pixels(gpt2("a"))[0, 0].tolist() == [255, 255, 255]
    assert pixels(gpt2("a"), dark=True)[0, 0].max() < 40
    assert pixels(gpt2("a"), "RGBA", transparent=True)[0, 0, 3] == 0


@pytest.mark.parametrize(("text", "ticks"), [("💩", 3), ("ם", 2), ("a", 0)])
def test_a_tick_for_each_token(pixels, text, ticks):
    image = pixels(gpt2(text, colors={"split": "#00ff00"}), font_size=40)
    assert groups(columns_of(image, (0, 255, 0))) == ticks


def test_cuts_show_in_greyscale(pixels):
    top_row = pixels(gpt2("one two three four"), "L")[12, 8:-8]
    assert groups(np.flatnonzero(top_row < 225)) == 2
    assert groups(np.flatnonzero((top_row >= 230) & (top_row < 250))) >= 2


@pytest.mark.parametrize("phrase", ["שלום", "GPT-2", "2019"])
def test_a_label_is_under_its_bar_in_mixed_directions(pixels, phrase):
    text = "אמר שלום אל GPT-2 בשנת 2019 והלך"
    start = text.index(phrase)
    view = gpt2(text, (start, start + len(phrase), "AB"), label_colors={"AB": "#00ff00"})
    red, green, _ = np.moveaxis(pixels(view, font_size=24).astype(int), 2, 0)
    is_green = green - red > 150  # A label's text is darker than its bar.
    first_row = np.flatnonzero(is_green.any(axis=1))[0]
    bar, label = (np.flatnonzero(one.any(axis=0)) for one in np.split(is_green, [first_row + 6]))
    assert bar[0] - 2 <= label[0] < label[-1] <= bar[-1] + 2


@pytest.mark.parametrize(
    ("before", "number"), [("שלום ", "12345"), ("say שלום ", "3.141"), ("عام ", "١٢٣٤٥")]
)
def test_what_stands_between_digits_leaves_them_in_order(pixels, before, number):
    start, colors = len(before), {"A": "#00ff00", "B": "#ff00ff"}
    labels = [(start, start + 1, "A"), (start + 4, start + 5, "B")]
    image = pixels(gpt2(before + number, *labels, label_colors=colors), font_size=40)
    assert columns_of(image, (0, 255, 0)).mean() < columns_of(image, (255, 0, 255)).mean()


def test_a_special_token_stays_whole_in_a_right_to_left_line(pixels):
    view = gpt2("שלום you<|endoftext|>", colors={"special": "#00ff00"})
    assert groups(columns_of(pixels(view, font_size=24), (0, 255, 0))) == 1


def test_a_label_does_not_part_a_token_from_its_id(pixels):
    def width_of_shade(*annotations):
        view = gpt2(" otter", *annotations, show_ids=True, colors={"even": "#00ff00"})
        columns = columns_of(pixels(view), (0, 255, 0))
        return columns[-1] - columns[0]

    assert width_of_shade((1, 2, "A")) == pytest.approx(width_of_shade(), abs=1)


@pytest.mark.parametrize(
    "view",
    [
        lambda: gpt2("-" * 64 + "👩‍👩‍👧", (0, 1, "A LABEL THAT IS WIDER THAN ALL"), show_ids=True),
        lambda: zoo.visualizer("gpt2").vocabulary("=" * 30),
        lambda: compare({"x" * 60: zoo.load("gpt2"), "bert": zoo.load("bert")}, "a cat"),
    ],
)
def test_nothing_runs_off_a_narrow_figure(pixels, view):
    assert (pixels(view(), width=100)[:, [0, -2, -1]] == 255).all()


def test_a_chip_has_its_marks_in_greyscale(pixels):
    def ink(score):
        view = zoo.visualizer("gpt2").render_ids([64, 65, 50256], scores=[-1, 1, score], **BARE)
        return pixels(view, "L")

    assert np.abs(ink(0.001) - ink(-0.001)).max() > 80


def test_a_long_label_stays_inside(pdf_text):
    assert "A RATHER LONG LABEL" in pdf_text(gpt2("a b", (2, 3, "A RATHER LONG LABEL")))


def test_arabic_stays_joined_across_cuts(pixels):
    clear = dict.fromkeys(["even", "odd", "split"], "#0000")
    ink = pixels(gpt2("سيكتب", colors=clear), "L", font_size=40) < 128
    assert len(zoo.library_ids("gpt2", "سيكتب")) > 3
    assert groups(np.flatnonzero(ink.any(axis=0))) == 1


def test_ids_chips_and_notes_are_written(pdf_text):
    text = pdf_text(zoo.visualizer("bert").render("otters 🦦", show_ids=True))
    for expected in ("22279", "2015", "101", "[CLS]", "5 tokens", "Warning: The model sees"):
        assert expected in text


@pytest.mark.parametrize(
    "view",
    [
        lambda: gpt2(""),
        lambda: gpt2("\n\n\0\t\u202e\u200b\u00a0\u2028\u0301\r\n"),
        lambda: gpt2("a 💩", scores=[0.1, -0.4, 0.9, None], legend=True),
        lambda: zoo.visualizer("bert").render("a b c d e f", pair="g", max_length=12, stride=0),
        lambda: zoo.visualizer("bert").render("a b c d e f", max_length=4, max_tokens=6),
        lambda: zoo.visualizer("gpt2").render_ids([240, 50256]),
        lambda: EncodingVisualizer(SequenceBPE.train([[1, 2] * 9], 4, progress=False)).render(
            [1, 2]
        ),
    ],
)
@pytest.mark.filterwarnings("error")
@pytest.mark.usefixtures("noto_fonts")
def test_every_kind_of_input_is_drawn_with_no_missing_glyph(pixels, view):
    assert pixels(view()).shape[0] >= 20


def test_a_missing_glyph_is_named(tmp_path):
    with pytest.warns(UserWarning, match=r"No installed font has U\+10FFFD") as caught:
        gpt2("a\U0010fffd").save(tmp_path / "a.png")
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.pdf", {"font": "Libertinus Serf"}, "not installed.*Libertinus Serif"),
        ("a.pdf", {"width": 0}, "width is 0"),
        ("a.png", {"dpi": "high"}, "dpi is 'high'"),
        ("a.png", {"dpi": 2400, "font_size": 144, "width": 5000}, "Lower dpi"),
        ("a.svg", {"dark": True}, "portable=True"),
        ("a.html", {"portable": True}, "only to a figure"),
    ],
)
def test_bad_options(tmp_path, name, options, message):
    with pytest.raises(ValueError, match=message):
        gpt2("a rather long line").save(tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == []


def test_what_cannot_be_a_figure_says_so(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="max_tokens=10000"):
        gpt2("a " * 10_001).save(tmp_path / "a.pdf")
    monkeypatch.setitem(sys.modules, "typst", None)
    with pytest.raises(ImportError, match=r"tokenseam\[figure\]"):
        gpt2("a").save(tmp_path / "a.pdf")


def test_a_batch(pdf_text):
    batch = {
        "input_ids": [[64, 3797, 50256, 50256], [64, 3290, 13, 50256]],
        "attention_mask": [[1, 1, 0, 0], [1, 1, 1, 1]],
        "labels": [[-100, -100, -100, -100], [-100, 3290, 13, 50256]],
    }
    text = pdf_text(zoo.visualizer("gpt2").render_batch(batch))
    for expected in ("a cat", "a dog.", "×2", "Warning:", "masked"):
        assert expected in text


def test_a_generation(pdf_text):
    tokens = [{"token": "Yes", "logprob": -0.1}, {"token": ", otters", "logprob": -3.0}]
    text = pdf_text(render_logprobs(tokens))
    assert ", otters" in text
    assert "perplexity" in text


def test_a_comparisons_words_line_up_and_its_disputed_cuts_are_pinned(pixels, pdf_text):
    both = {name: zoo.load(name) for name in ("gpt2", "bert")}
    view = compare(both, "an unbelievably odd otter", [(16, 19, "A")], label_colors={"A": "#0f0"})
    assert groups(columns_of(pixels(view), (0, 255, 0))) == 1  # Both bars are in one place.
    bare = compare(both, "an unbelievably odd otter", **BARE)
    assert len(columns_of(pixels(bare, dpi=288), (0xD6, 0x24, 0x9F))) > 0
    cut = pdf_text(compare(both, "a b c d e f", max_tokens=3))
    assert "3 more tokens" in cut
    assert cut.startswith("gpt2 6 a b c")


def test_a_carriage_return_ends_a_line(pixels):
    with_return, with_feed = (pixels(gpt2(f"שלום{end}{end}עולם")) for end in "\r\n")
    assert with_return.shape[0] == with_feed.shape[0] > 2 * pixels(gpt2("שלום")).shape[0]


def test_a_name_that_has_room_stays_on_one_line(pdf_text):
    names = {"xlm-roberta-base": "hebrew-bpe", "b": "hebrew-bpe"}
    view = compare(names, "Enough words to leave room beside them for a name", **BARE)
    assert "xlm-roberta-base" in pdf_text(view)


def test_a_long_name_stays_whole_where_there_is_room(pdf_text):
    view = compare(["bert-base-multilingual-cased", "gpt2"], "Otters", header=False, legend=False)
    assert "bert-base-multilingual-cased" in pdf_text(view, font_size=18)


@pytest.mark.parametrize("width", [200, 320, 480])
@pytest.mark.usefixtures("noto_fonts")
def test_stretches_fit_the_figure_so_that_no_row_wraps(tmp_path, width):
    text = "Two old boats go out on low smooth ocean foam to look for otters, too. " * 2
    view = compare({"Q": "gpt2", "Z": "gpt2"}, text, header=False, legend=False)
    view.save(tmp_path / "figure.pdf", width=width)
    names, words = (pdf.boxes_of(tmp_path / "figure.pdf", word) for word in ("Q", "o"))
    assert len({round(box[1]) for box in words}) == 2 * len(names)


def test_a_short_right_to_left_text_stands_beside_its_name(tmp_path):
    compare({"one": "hebrew-bpe", "two": "gpt2"}, "שלום").save(tmp_path / "figure.pdf")
    assert pdf.right_edge_of(tmp_path / "figure.pdf") > 250
    assert max(box[0] for box in pdf.boxes_of(tmp_path / "figure.pdf", "ש")) < 160


def test_a_figure_names_each_set_once(pdf_text):
    sets = {"gold": [(0, 3, "A"), (4, 7, "B")], "predicted": [(0, 3, "C"), (4, 7, "B")]}
    text = pdf_text(zoo.visualizer("gpt2").render("one two", sets))
    assert (text.count("gold"), text.count("predicted")) == (1, 1)
    assert "1 of 2 spans agree" in text


@pytest.mark.parametrize("name", ["gpt2", "bert"])
def test_a_row_of_spaces_wraps(pixels, name):
    render = zoo.visualizer(name).render
    short, long = (
        pixels(render(f"a{' ' * spaces}b", header=False, legend=False), width=200)
        for spaces in (200, 1000)
    )
    assert long.shape[0] > 3 * short.shape[0]
