"""Whatever string a user supplies stays text."""

import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from dom import parse
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models

from tokenseam import EncodingVisualizer, SequenceBPE, compare

PARTS = [
    *(
        "<x-evil>",
        "</span>",
        "</div>",
        "</style>",
        "</title>",
        "<slot>",
        "<!--",
        "]]>",
        "<![CDATA[",
    ),
    *('" evil="1', "' evil='1", " evil=1", '">', "&lt;", "&#60;", "&", "\\", "%d", "%s", "%"),
    *("{{ 7*191 }}", "{% if %}", "{0}", "${x}", ";position:sticky", "url(x)", "red", "\t", "\n"),
    *"\u202e\u2066\u2069\0\x1b\x85\uffffאa",
]
strings = st.lists(st.sampled_from(PARTS), min_size=1, max_size=5).map("".join)
BIDI_CONTROLS = set("\u202e\u2066\u2069")


def views(text, label, name, piece):
    tokenizer = Tokenizer(models.BPE({"?": 0, "a": 1}, [], unk_token="?"))
    tokenizer.add_tokens([piece])
    tokenizer.add_special_tokens([f"[{piece}]"])
    text += f"{piece}[{piece}]"
    annotations = {name: [(0, len(text) - 1, label)]}
    visualizer = EncodingVisualizer(tokenizer, name=name)
    yield visualizer.render(text, annotations, scores=visualizer.align(text).ids)
    yield visualizer.render_ids(visualizer.align(text).ids)
    yield compare({name: tokenizer, "other": "hebrew-bpe"}, text, annotations, table=True)
    yield EncodingVisualizer(SequenceBPE.train([[1]], 1)).render([1], symbol_names={1: label})


def check(elements):
    for tag, attributes in elements:
        assert "evil" not in tag
        assert not any("evil" in name or name.startswith("on") for name in attributes)
        assert "sticky" not in attributes.get("style", "") + attributes.get("class", "")
        assert BIDI_CONTROLS.isdisjoint(attributes.get("title", ""))


@settings(max_examples=60)
@given(strings, strings, strings, strings)
def test_html_and_terminal(text, label, name, piece):
    for view in views(text, label, name, piece):
        for html in (view.to_html(), view.to_html(page=True)):
            root = parse(html)
            check((element.tag, element.attrs) for element in root.walk())
            assert len(root.find("tokenseam")) == 1
            assert "1337" not in root.text
            for part in root.find("ts-label", "ts-header", "ts-note", "ts-fold", "ts-chip"):
                assert BIDI_CONTROLS.isdisjoint(part.text)
        assert set(repr(view)).isdisjoint(BIDI_CONTROLS | set("\0\x1b\x85"))


@settings(max_examples=40)
@given(strings, strings, strings, strings)
def test_svg(text, label, name, piece):
    with tempfile.TemporaryDirectory() as folder:
        for view in views(text, label, name, piece):
            view.save(path := Path(folder) / "view.svg")
            check((element.tag, element.attrib) for element in ElementTree.parse(path).iter())


@given(strings.filter(lambda color: color.strip() != "red"))
def test_colours(color):
    for option in ({"colors": {"odd": color}}, {"label_colors": {"A": color}}):
        with pytest.raises(ValueError, match="is not a colour"):
            EncodingVisualizer("hebrew-bpe").render("a", **option)
