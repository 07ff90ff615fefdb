"""What Chromium makes of a view."""

import io
import json
import re

import numpy as np
import pytest
import zoo
from matplotlib.image import imread
from reader import copy_all, count_found, sticking_out
from tooltip import hover_and_read

from tokenseam import EncodingVisualizer, SequenceBPE, diff

RUNS = ".tokenized-text :is(.even-token, .odd-token, .non-token)"
BOXES = "elements => elements.map(element => element.getBoundingClientRect().toJSON())"


@pytest.fixture
def page(reused_page):
    return reused_page


def load(page, text, *args, family="gpt2", sheet=True, host="", **options):
    view = zoo.visualizer(family).render(text, *args, **options)
    page.set_content(f"<!doctype html><meta charset=utf-8>{host}{view.to_html(stylesheet=sheet)}")


def boxes(page, selector):
    return page.locator(selector).evaluate_all(BOXES)


def style(locator, name):
    return locator.evaluate("(element, name) => getComputedStyle(element)[name]", name)


def test_hovering_a_split_character_on_a_saved_page(page, tmp_path):
    zoo.visualizer("gpt2").render("בני אדם 💩").save(file := tmp_path / "view.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    tooltip = hover_and_read(page, page.locator(".multi-token").last)
    assert re.findall(r"id (\d+)", tooltip) == ["12520", "240", "102"]
    assert requests == [file.as_uri()]


@pytest.mark.parametrize("corner", ["top:0;left:0", "bottom:0;right:0"])
def test_no_box_or_window_edge_clips_a_tooltip(page, corner):
    host = f"<div style='position:absolute;{corner};overflow:hidden;height:36px'>"
    load(page, "👩🏽‍🚀", host=host, header=False, legend=False, table=False)
    assert hover_and_read(page, page.locator(".multi-token")).startswith("10 tokens")


@pytest.mark.parametrize(
    "text", ["ok 👩🏽‍🚀", "किताब", "שָׁלוֹם", "السلام", "ಕ್ಷಮೆ ශ්‍රී ஸ்ரீ", "ខ្មែរ น้ำ 🇯🇵"]
)
def test_text_is_shaped_as_plain_text_is(page, text):
    load(page, text, [(1, 3, "X")])
    page.locator(".tokenized-text").evaluate(
        "(root, text) => root.appendChild(document.createElement('span')).textContent = text", text
    )
    runs, [plain] = boxes(page, RUNS), boxes(page, ".tokenized-text > span")
    width = max(box["right"] for box in runs) - min(box["left"] for box in runs)
    assert width == pytest.approx(plain["width"], abs=1)
    assert min(box["width"] for box in runs) > 1


@pytest.mark.parametrize("text", ["don’t", "it’s l’école", "a ї b", "אדם וו", "💩", "日本"])
def test_a_split_character_shows_a_tick_for_each_token_however_narrow(page, text):
    load(page, text, colors={"split": "#0f0"}, host="<style>span{color:#0000}</style>")
    for run in page.locator(".multi-token").all():
        box = run.bounding_box()
        pixels = imread(io.BytesIO(page.screenshot(clip=box)))
        is_tick = (pixels[..., 0] < 0.45) & (pixels[..., 1] > 0.9)
        across, down = (
            np.count_nonzero(np.diff(is_tick.any(axis), prepend=0) > 0) for axis in (0, 1)
        )
        assert across * down == int(run.locator("[title]").get_attribute("title").split()[0])


@pytest.mark.parametrize("sheet", [True, False])
def test_the_legend_promises_ticks_only_where_they_are_drawn(page, sheet):
    load(page, "💩", sheet=sheet)
    assert ("(here 2)" in page.locator(".ts-legend").inner_text()) == sheet


def test_every_run_of_every_language_can_be_hovered(page, data_dir):
    articles = json.loads((data_dir / "udhr" / "article1.json").read_text(encoding="utf-8"))
    load(page, "\n".join(article["text"] for article in articles.values()))
    hidden = "runs => runs.filter(run => run.offsetWidth < 1).map(run => run.textContent)"
    assert page.locator(RUNS).evaluate_all(hidden) == []


@pytest.mark.parametrize("sheet", [True, False])
def test_invisible_characters_can_be_seen_and_lines_stay(page, sheet):
    load(page, "one\n\ntwo\tthree\r\n\xa0x\u200by\0z\u200d\u200b\u0301", sheet=sheet)
    runs = boxes(page, RUNS)
    assert min(box["width"] for box in runs) > 3
    assert len({round(box["top"] / 10) for box in runs}) == 4
    assert boxes(page, ".tokenized-text")[0]["height"] == pytest.approx(4 * 36, abs=4)


def test_a_mark_names_its_character(page):
    load(page, "a\u200bb")
    assert "U+200B zero width space" in hover_and_read(page, page.locator(RUNS).nth(1))


def test_each_line_takes_its_own_direction_despite_chips_and_labels(page):
    load(page, "שלום\nhello", [(0, 4, "WORD")], family="xlmr")
    lines = page.locator(".tokenized-text > div").all()
    assert [style(line, "direction") for line in lines] == ["rtl", "ltr"]


def test_a_forced_direction(page):
    load(page, "GPT-2 הוא מודל שפה.", direction="rtl")
    runs = boxes(page, RUNS)
    [text], [header] = boxes(page, ".tokenized-text"), boxes(page, ".ts-header > span")
    assert max(box["right"] for box in runs) == pytest.approx(text["right"], abs=1)
    assert runs[-1]["left"] < header["left"]
    assert runs[-1]["left"] == min(box["left"] for box in runs)


def test_an_override_reverses_nothing_outside_its_line_or_label(page):
    load(page, "a\u202eb\none two three", [(4, 7, "a\u202eb")])
    lefts = [box["left"] for box in boxes(page, f".tokenized-text > div:last-child {RUNS[16:]}")]
    assert lefts == sorted(set(lefts))
    assert "\u202e" not in page.locator(".ts-label").inner_text()


@pytest.mark.parametrize("text", ["Prose wraps to fit. " * 35, "x" * 700, " " * 700])
def test_text_wraps(page, text):
    load(page, text)
    assert page.evaluate("document.documentElement.scrollWidth") <= 900
    assert boxes(page, ".tokenized-text")[0]["height"] > 100


@pytest.mark.parametrize("text", ["one שלום עולם two " * 6, "אחת New York שתיים " * 6])
def test_labels_start_at_their_bars_and_never_collide(page, text):
    words = list(re.finditer(r"\w+", text))
    annotations = [(*word.span(), f"LABEL-{i}") for i, word in enumerate(words)]
    load(page, text, annotations)
    for width in range(300, 460, 13):
        page.set_viewport_size({"width": width, "height": 700})
        labels, runs = boxes(page, ".ts-label"), boxes(page, RUNS)
        [line] = boxes(page, ".tokenized-text")
        firsts = boxes(page, f".ts-label + {RUNS[16:]}")
        for word, label, first in zip(words, labels, firsts, strict=True):
            side = "left" if word[0].isascii() else "right"
            # A label moves only as far as it must, to stay inside the line.
            end = "right" if side == "left" else "left"
            if label[end] != pytest.approx(line[end], abs=1):
                assert label[side] == pytest.approx(first[side], abs=1)
            assert line["left"] - 1 < label["left"] < label["right"] < line["right"] + 1
            assert 0 < label["top"] - first["bottom"] < 150
            assert sum(overlap(label, other) for other in labels + runs) == 1


def overlap(a, b):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return across > 0 and min(a["bottom"], b["bottom"]) > max(a["top"], b["top"])


@pytest.mark.parametrize("show_ids", [False, True])
def test_every_name_is_level_with_its_row(page, show_ids):
    load(page, {f"row {number}": "word" for number in range(20)}, show_ids=show_ids)
    names, runs = boxes(page, ".ts-name > :first-child"), boxes(page, RUNS)
    assert len(names) == 20
    for name, run in zip(names, runs, strict=True):
        assert run["top"] < name["top"] < name["bottom"] < run["bottom"] + 1


def test_a_card_keeps_hebrew_beside_its_names_and_inside_its_quotation_marks(page):
    page.set_content(diff("gpt2", "hebrew-bpe").to_html())
    card = page.locator(".ts-card", has_text="Hebrew").first
    name, run = (card.locator(one).first.bounding_box() for one in (".ts-name", RUNS))
    assert 0 < run["x"] - name["x"] < 100
    assert style(card.locator("b").first, "direction") == "ltr"


def test_the_host_page_is_unchanged(page):
    host = "<p class='token annotation even-token multi-token tokenized-text' title=t>host</p>"
    everything = "p => [...getComputedStyle(p)].map(n => getComputedStyle(p).getPropertyValue(n))"
    page.set_content(f"<!doctype html>{host}")
    before = page.locator("p").evaluate(everything)
    load(page, "a 💩", [(0, 1, "A")], host=host)
    assert page.locator("p").evaluate(everything) == before


@pytest.mark.parametrize(
    "name",
    [
        *("even-token", "odd-token", "non-token", "multi-token", "unknown-token", "special-token"),
        *("annotation", "tokenized-text", "tokenseam"),
    ],
)
def test_a_users_rule_wins_on_a_page(page, name):
    html = zoo.visualizer("bert").render("a b\u200b 한 💩", [(0, 1, "A")]).to_html(page=True)
    rule = f"<style>.{name}{{background:rgb(1,2,3);border-bottom:7px solid;font-size:31px}}</style>"
    page.set_content(html.replace("</head>", f"{rule}</head>"))
    elements = page.locator(f".{name}").all()
    names = ("backgroundColor", "borderBottomWidth", "fontSize")
    assert {tuple(style(e, n) for n in names) for e in elements} == {
        ("rgb(1, 2, 3)", "7px", "31px")
    }


def test_the_table_opens_from_the_keyboard(page):
    load(page, "a 💩")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.get_by_role("cell", name="20 F0 9F").is_visible()


def test_right_to_left_symbol_names_keep_their_order(page):
    visualizer = EncodingVisualizer(SequenceBPE.train([[1, 2, -5]], 3))
    page.set_content(visualizer.render([1, 2, -5], symbol_names={1: "רה", 2: "מי"}).to_html())
    lefts = [box["left"] for box in boxes(page, RUNS)]
    assert lefts == sorted(lefts)


BARE = {"header": False, "legend": False, "notes": False, "table": False}


def test_a_search_finds_words_across_labels(page):
    load(page, "She is at Dalhousie University", [(10, 19, "ORG"), (13, 30, "X")], **BARE)
    for phrase in ("Dalhousie", "at Dalhousie University"):
        assert count_found(page, phrase) == 1


@pytest.mark.parametrize("sheet", [True, False])
def test_a_marker_inside_a_word_stops_no_search_and_keeps_its_tooltip(page, sheet):
    load(page, "Dalhousie", max_length=2, stride=0, sheet=sheet, **BARE)
    assert count_found(page, "Dalhousie") == 1
    marker = page.locator(".ts-chip", has_text="◂1")
    marker.hover()
    assert "window 1 ends" in page.locator("[title]:hover").get_attribute("title")
    if sheet:
        assert "window 1 ends" in hover_and_read(page, marker)


@pytest.mark.parametrize(
    ("repeats", "options"),
    [(60, {}), (130, {}), (400, {}), (2, {"show_ids": True}), (2, {"max_length": 16, "stride": 4})],
)
def test_copying_gives_the_text(page, repeats, options):
    text = "Дождь шёл всю ночь, и лодка ушла. " * repeats + "\n\n\tКонец"
    load(page, text, [(0, 5, "X")], **BARE, **options)
    assert copy_all(page).strip("\n") == text


@pytest.mark.parametrize("text", ["one two three " * 9, "אחת שתיים שלוש " * 9])
def test_a_long_label_stays_inside_the_view(page, text):
    words = list(re.finditer(r"\w+", text))[:9]
    page.set_viewport_size({"width": 320, "height": 700})
    load(page, text, [(*word.span(), "W" * 5 * (i + 1)) for i, word in enumerate(words)])
    assert sticking_out(page) == []


@pytest.mark.parametrize(
    ("window", "host"), [(320, ""), (900, "<div style='width:320px;height:600px;contain:strict'>")]
)
def test_a_wide_tooltip_is_whole_in_a_narrow_window_or_panel(page, window, host):
    page.set_viewport_size({"width": window, "height": 700})
    load(page, "An uncharacteristically " + "=" * 32, host=host)
    for run in page.locator(RUNS).all():
        assert "id " in hover_and_read(page, run)


@pytest.mark.parametrize(("text", "side"), [("שלום\n\nעולם", "right"), ("one\n\ntwo", "left")])
def test_a_blank_line_follows_the_direction_of_the_text(page, text, side):
    load(page, text)
    [whole], (_, blank) = boxes(page, ".tokenized-text"), boxes(page, ".tokenized-text .ts-newline")
    assert blank[side] == pytest.approx(whole[side], abs=1)


def test_ids_leave_the_letters_of_mixed_directions_in_their_order(page):
    def order(**options):
        load(page, "הוא New York  שלום", family="bert", add_special_tokens=False, **options)
        return np.argsort([box["left"] for box in boxes(page, RUNS)]).tolist()

    assert order(show_ids=True) == order()


def test_whitespace_with_an_id_stays_between_the_phrases_that_it_separates(page):
    def order(**options):
        load(page, "א New\tא", **options)
        return np.argsort([box["left"] for box in boxes(page, RUNS)]).tolist()

    assert order(show_ids=True) == order()


@pytest.mark.parametrize(("text", "markers"), [("a b", ["1▸", "◂1"]), ("א ב", ["◂1", "1▸"])])
def test_the_arrows_of_a_window_point_into_it(page, text, markers):
    load(page, f"{text} {text}", family="bert", max_length=2, stride=0, add_special_tokens=False)
    assert page.locator(".ts-chip").all_text_contents()[:2] == markers


# The characters of the runs, from the leftmost to the rightmost.
VISUAL_ORDER = """runs => runs.flatMap(run => {
    const nodes = document.createTreeWalker(run, NodeFilter.SHOW_TEXT), found = [];
    for (let node; node = nodes.nextNode();) {
        for (let i = 0; i < node.length; i++) {
            const range = new Range();
            range.setStart(node, i);
            range.setEnd(node, i + 1);
            found.push([range.getBoundingClientRect().left, node.data[i]]);
        }
    }
    return found;
}).sort((a, b) => a[0] - b[0]).map(([, character]) => character).join("")"""


@pytest.mark.parametrize(
    "text",
    ["שלום 12345 או", "12,345 שלום 67", "a שלום 3.14% 25 או b", "عام ١٩٤٨ م", "a ١٩٤٨ b", "א b 12"],
)
def test_a_label_that_starts_inside_a_number_leaves_the_order_alone(page, text):
    load(page, text)
    plain = page.locator(RUNS).evaluate_all(VISUAL_ORDER)
    for digit in re.finditer(r"(?<=[\d.,])\d", text):
        load(page, text, [(digit.start(), digit.end(), "MID")])
        assert page.locator(RUNS).evaluate_all(VISUAL_ORDER) == plain


@pytest.mark.parametrize("text", ["שלום<|endoftext|>", "שלום, you?<|endoftext|>א"])
def test_a_special_token_stays_whole_in_a_right_to_left_line(page, text):
    load(page, text, header=False, legend=False, notes=False, table=False)
    assert "<|endoftext|>" in page.locator(RUNS).evaluate_all(VISUAL_ORDER)
    assert copy_all(page).strip("\n") == text


def test_chips_stay_outside_a_number_that_a_label_starts_in(page):
    load(page, "12345 שלום 67890", [(2, 3, "A"), (13, 14, "B")], family="bert")
    opening, closing = boxes(page, ".tokenized-text .ts-chip")
    assert all(closing["left"] < run["left"] < opening["left"] for run in boxes(page, RUNS))
