"""The HTML contract, checked on the markup. What needs a browser is in test_browser.py."""

import pickle
import re

import pytest
import zoo
from dom import parse
from tokenizers import Tokenizer, models

from tokenseam import EncodingVisualizer


def draw(text, *args, family="gpt2", **options):
    return parse(zoo.visualizer(family).render(text, *args, **options))


def test_a_split_character_lists_its_tokens():
    _, space, emoji = draw("a 💩").runs
    assert "multi-token" in emoji.classes
    assert "--ts-n:3" in emoji.attrs["style"]
    assert emoji.title.splitlines() == [
        "3 tokens",
        "#1\tid 12520\tĠðŁ\t20 F0 9F",
        "#2\tid 240\tĴ\t92",
        "#3\tid 102\t©\tA9",
    ]
    assert "ts-on" in space.classes


def test_tooltips_count_on_past_a_thousand():
    runs = draw(" a" * 2100).runs
    assert [run.title.split()[0] for run in runs] == [f"#{index}" for index in range(2100)]


def test_all_tokens_of_japanese_can_be_read():
    view = draw("猫が眠る")
    assert {token for run in view.runs for token in run.tokens} == set(range(7))
    assert "\ufffd" not in view.text + "".join(run.title for run in view.runs)


def test_special_tokens_are_chips_outside_the_runs():
    view = draw("Otters nap.", family="bert")
    assert [chip.text for chip in view.find("special-token")] == ["[CLS]", "[SEP]"]
    assert "".join(run.text for run in view.runs) == "Otters nap."
    assert not draw("Otters nap.", family="bert", add_special_tokens=False).find("special-token")


def test_an_added_and_a_typed_start_token_are_both_drawn():
    added, typed, _ = draw("<s>Hi", family="roberta").find("special-token")
    assert (added.text, added.tokens, typed.text, typed.tokens) == ("<s>", (0,), "<s>", (1,))


def test_unknown_dropped_and_truncated_text_differ():
    [unknown] = draw("{日本}", family="t5").find("unknown-token")
    [dropped] = draw("a\u200bb", family="bert").find("non-token")
    truncated = draw("word " * 1000, family="minilm").find("tokenized-text")[0].find("ts-truncated")
    assert unknown.text == "{日本}"
    assert "dropped: U+200B zero width space" in dropped.title
    assert (truncated[0].tokens, len(truncated)) == ((127,), 874)
    assert len({run.attrs["style"] for run in (unknown, dropped, truncated[0])}) == 3


def test_the_limit_has_a_mark():
    [marker] = draw("word " * 1000, family="minilm").find("ts-truncated-marker")
    assert marker.text.startswith("✂")
    assert "128 tokens" in marker.title


def test_an_accent_dropped_from_a_grapheme_is_shown():
    view = draw("cafe\u0301", family="bert")
    assert "dropped: U+0301 combining acute accent" in view.runs[0].title
    assert "changed by the normalizer" in view.find("ts-legend")[0].text


def test_the_tooltip_shows_what_the_normalizer_made():
    assert "“ ½” is read as “ 1⁄2”" in draw("add ½ cup", family="xlmr").runs[1].title


def test_a_ligature_across_a_cut_is_one_run():
    assert [(run.text, len(run.tokens)) for run in draw("السلام").runs][2] == ("لا", 2)


@pytest.mark.slow
@pytest.mark.parametrize("family", zoo.FAMILIES)
@pytest.mark.parametrize("text", ["", "   "])
def test_blank_text(family, text):
    assert "".join(run.text for run in draw(text, family=family).runs) == text


def test_the_header_counts():
    assert draw("בני אדם 💩").find("ts-header")[0].text == (
        "13 tokens · 9 characters · 5 split characters · gpt2"
    )
    assert (
        draw("🇯🇵", family="xlmr")
        .find("ts-header")[0]
        .text.endswith("characters · 1 split grapheme · xlmr")
    )


def test_the_legend_has_only_the_marks_in_use():
    def meanings(text):
        legends = draw(text).find("ts-legend")
        return [item.children[-1].text for legend in legends for item in legend.children]

    assert meanings("plain words") == []
    split, line_break = meanings("נ\n")
    assert split.startswith("one character cut into several tokens")
    assert line_break == "line break"


@pytest.mark.parametrize(
    ("option", "part"),
    [("header", "ts-header"), ("legend", "ts-legend"), ("notes", "ts-note"), ("table", "ts-fold")],
)
def test_parts_can_be_turned_off(option, part):
    assert draw("a\u200bb", family="bert").find(part)
    assert not draw("a\u200bb", family="bert", **{option: False}).find(part)


def test_the_table_lists_the_tokens_and_is_capped():
    def rows(view):
        return [[cell.text for cell in e.children] for e in view.walk() if e.tag == "tr"]

    assert rows(draw("a <"))[2] == ["1", "1279", "Ġ<", "20 3C", "1:3", "text", "“ <”"]
    long = draw("a " * 1000)
    assert len(rows(long)) < 1000
    assert f"and {1002 - len(rows(long))} more tokens" in long.find("ts-fold")[0].text


def test_past_max_tokens_the_view_says_what_it_left_out():
    view = draw("ab 💩 cd", [(0, 7, "A"), (5, 7, "B")], max_tokens=4, notes=False)
    assert "".join(run.text for run in view.runs) == "ab 💩"
    assert "5 tokens · 7 characters" in view.find("ts-header")[0].text
    assert (
        "the last 1 token, 3 characters, and all or part of 2 annotations."
        in view.find("ts-note")[0].text
    )


def test_max_tokens_never_cuts_a_character():
    view = draw("ab💩c", max_tokens=2)
    assert [run.text for run in view.runs] == ["ab"]
    assert "the last 4 tokens, 2 characters" in view.find("ts-note")[0].text


def test_a_long_line_is_cut_into_blocks_of_one_direction():
    text = "שלום " + "word " * 12_000
    view = draw(text, max_tokens=None)
    blocks = view.find("tokenized-text")[0].children
    assert len(blocks) > 10
    assert {block.attrs["dir"] for block in blocks} == {"rtl"}
    assert "".join(run.text for run in view.runs) == text
    assert view.runs[-2].tokens == (len(zoo.library_ids("gpt2", text)) - 2,)


def test_a_fragment_is_one_line_and_the_same_every_time():
    text = "a\n\nb\r\n\u2028\x0b\x85 c"
    html = zoo.visualizer("gpt2").render(text, [(0, 5, "two\nlines")]).to_html()
    assert len(html.splitlines()) == 1
    assert html == EncodingVisualizer("gpt2").render(text, [(0, 5, "two\nlines")]).to_html()


def test_every_selector_is_scoped():
    [sheet] = [element.text for element in draw("a").walk() if element.tag == "style"]
    selectors = [s for s in re.findall(r"([^{}]+)\{", sheet) if not s.startswith("@")]
    while any("(" in selector for selector in selectors):
        selectors = [re.sub(r"\([^()]*\)", "", selector) for selector in selectors]
    assert len(selectors) > 10
    assert all(part.startswith(".tokenseam") for s in selectors for part in s.split(","))


def test_fragments_can_leave_the_sheet_out():
    assert "<style" not in zoo.visualizer("gpt2").render("a").to_html(stylesheet=False)


def test_the_call_returns_a_page_when_asked():
    expected = zoo.visualizer("gpt2").render("a b").to_html(page=True)
    assert EncodingVisualizer("gpt2", False)("a b") == expected
    assert EncodingVisualizer("gpt2")("a b", None, False) == expected
    assert expected.startswith("<!DOCTYPE html>")
    head, body = expected.split("</head>")
    assert '<meta charset="utf-8">' in head
    assert "style" not in body


def test_saving(tmp_path):
    view = zoo.visualizer("gpt2").render("שלום")
    view.save(tmp_path / "page.HTML")
    view.save(tmp_path / "part.html", page=False)
    assert (tmp_path / "page.HTML").read_text(encoding="utf-8") == view.to_html(page=True)
    assert (tmp_path / "part.html").read_text(encoding="utf-8") == view.to_html()
    with pytest.raises(ValueError, match=r"\.html"):
        view.save(tmp_path / "view.docx")
    with pytest.raises(FileNotFoundError, match="Cannot write"):
        view.save(tmp_path / "missing" / "view.html")
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("given", "written"),
    [("Tomato", "#ff6347"), ("#F00", "#f00"), ("rgba(0, 128, 255, 0.5)", "#0080ff80")],
)
def test_colours(given, written):
    assert written in draw("a b", colors={"odd": given}).runs[1].attrs["style"]
    [bar] = draw("a", [(0, 1, "A")], label_colors={"A": given}).find("annotation")
    assert written in bar.attrs["style"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"colors": {"odd": "red;position:fixed"}}, ValueError, "is not a colour"),
        ({"colors": {"third": "red"}}, ValueError, "even, odd"),
        ({"colors": ["red", "blue"]}, TypeError, "dict"),
        ({"direction": "up"}, ValueError, "auto, ltr or rtl"),
        ({"max_tokens": 0}, ValueError, "None to draw everything"),
        ({"max_tokens": "9"}, TypeError, "whole number"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        draw("a", **options)


def test_spaces_survive_nbconvert():
    from nbconvert import HTMLExporter
    from nbformat.v4 import new_code_cell, new_notebook, new_output

    html = zoo.visualizer("smollm2").render("a     b").to_html()
    cell = new_code_cell(outputs=[new_output("display_data", {"text/html": html})])
    exported, _ = HTMLExporter(template_name="basic").from_notebook_node(new_notebook(cells=[cell]))
    assert [run.text for run in parse(exported).runs] == ["a", "    ", " b"]


def test_a_long_token_is_not_listed_again_on_each_of_its_lines():
    text = "a\n" * 500
    tokenizer = Tokenizer(models.WordLevel({text: 0, "?": 1}, "?"))
    first, *others = parse(EncodingVisualizer(tokenizer).render(text)).runs
    assert first.title.startswith("#0")
    assert {run.title.splitlines()[0] for run in others} == {"listed where this stretch starts"}


def test_a_view_that_was_shown_can_be_pickled():
    view = zoo.visualizer("bert").render("a\u200bb ☃")
    shown = repr(view)
    assert repr(pickle.loads(pickle.dumps(view))) == shown
