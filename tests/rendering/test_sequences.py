"""A BPE over integers, through the same renderer."""

import numpy as np
import pytest
import zoo
from dom import parse

from tokenseam import EncodingVisualizer, SequenceBPE, compare, measure

MELODY = [60, 62, 64, 60, 62, 64, -7, 2**63]


@pytest.fixture(scope="module")
def model():
    return SequenceBPE.train([MELODY], 7)


def groups(view):
    return [run.text.split() for run in parse(view).runs]


def test_symbols_are_grouped_into_tokens(model):
    view = EncodingVisualizer(model).render(MELODY)
    assert groups(view) == [["60", "62", "64"], ["60", "62", "64"], ["-7"], [str(2**63)]]
    assert ["odd-token" in run.classes for run in parse(view).runs] == [False, True, False, True]
    assert parse(view).runs[0].title.split() == [
        "#0",
        "id",
        str(model.encode(MELODY)[0]),
        "60",
        "62",
        "64",
    ]
    assert repr(view).splitlines()[:2] == [
        "4 tokens · 8 symbols · SequenceBPE",
        f"60 62 64│60 62 64│-7│{2**63}",
    ]


def test_alignment(model):
    alignment = EncodingVisualizer(model).align(iter(MELODY))
    assert (alignment.text, list(alignment.ids)) == (tuple(MELODY), model.encode(MELODY))
    assert (alignment.tokens_at(4), alignment.tokens[1].start) == ((1,), 3)
    assert alignment.labels([(0, 6, "A")]) == ["B-A", "I-A", "O", "O"]


@pytest.mark.parametrize(
    "names",
    [
        {60: "C4", 62: "<b>"},
        lambda n: {60: "C4", 62: "<b>"}.get(n, n),
        [*range(60), "C4", 61, "<b>"],
    ],
)
def test_symbol_names(model, names):
    view = EncodingVisualizer(model).render(np.array(MELODY[:3]), symbol_names=names)
    assert groups(view) == [["C4", "<b>", "64"]]
    assert "C4 <b> 64" in parse(view).runs[0].title


def test_bytes_show_as_hex():
    visualizer = EncodingVisualizer(SequenceBPE.train([b"\x00\xff" * 2], 257))
    assert groups(visualizer.render(b"\x00\xff\n")) == [["00", "FF"], ["0A"]]
    assert visualizer.align(b"\x00\xff").tokens[0].bytes == b"\x00\xff"


def test_annotations_scores_and_ids(model):
    visualizer = EncodingVisualizer(model)
    view = parse(visualizer.render(MELODY, [(3, 6, "motif")], scores=[1, 2, 3, 4]))
    [run] = view.find("annotation")[0].find("odd-token")
    assert run.title.endswith("score 2")
    assert (
        visualizer.render_ids(model.encode(MELODY)).to_html() == visualizer.render(MELODY).to_html()
    )


def test_comparing_models(model):
    view = compare({"small": SequenceBPE.train([MELODY], 6), "large": model}, iter(MELODY[:3]))
    assert [len(group) for group in groups(view)] == [2, 1, 3]
    assert "symbols per token" in parse(view).find("ts-name")[0].title
    assert "60 62 64" in repr(view)


def test_empty_and_bad_input(model):
    assert groups(EncodingVisualizer(model).render([])) == []
    with pytest.raises(ValueError, match="61"):
        EncodingVisualizer(model).render([60, 61])
    with pytest.raises(TypeError):
        EncodingVisualizer(model).render("text")
    with pytest.raises(TypeError, match="tokenizer of text"):
        measure([model], {"corpus": ["text"]})
    with pytest.raises(ValueError, match="symbol_names does not apply"):
        zoo.visualizer("gpt2").render("a", symbol_names={})
