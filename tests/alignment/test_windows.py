"""Length limits and windows, against what transformers does."""

import copy

import pytest
import zoo
from dom import parse
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from tokenseam import EncodingVisualizer

TEXT = "Otters hold hands unbelievably often while they sleep, so that nobody drifts away."
WORDS = st.sampled_from(["otters", "a", "unbelievably", "naïve", "1999", ",", "日本語"])


def codes(result):
    return [finding.code for finding in result.findings]


def library_windows(tokenizer, text, pair, max_length, stride):
    """The span of each window's share of the last text, and each window's number of tokens."""
    result = tokenizer(
        text,
        pair,
        max_length=max_length,
        stride=stride,
        truncation="only_second" if pair else True,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    shift, sequence = (len(text), 1) if pair else (0, 0)
    spans = []
    for window, offsets in enumerate(result["offset_mapping"]):
        sequences = result.sequence_ids(window)
        own = [span for span, of in zip(offsets, sequences, strict=True) if of == sequence]
        spans.append((own[0][0] + shift, own[-1][1] + shift))
    return spans, list(map(len, result["input_ids"]))


@pytest.fixture(scope="module", params=["left", "right"])
def bert(request):
    tokenizer = copy.deepcopy(zoo.load("auto-bert"))
    tokenizer.truncation_side = request.param
    return tokenizer, EncodingVisualizer(tokenizer)


@settings(max_examples=60)
@given(st.lists(WORDS, min_size=1, max_size=20), st.integers(1, 9), st.data(), st.booleans())
def test_windows_equal_return_overflowing_tokens(bert, words, room, data, is_pair):
    tokenizer, visualizer = bert
    text, pair = ("who naps?", " ".join(words)) if is_pair else (" ".join(words), None)
    repeated = len(tokenizer("who naps?", "a")["input_ids"]) - 1 if is_pair else 2
    options = {"max_length": room + repeated, "stride": data.draw(st.integers(0, room - 1))}
    spans, sizes = library_windows(tokenizer, text, pair, **options)
    assert list(visualizer.align(text, pair=pair, **options).windows) == spans
    html = visualizer.render(text, pair=pair, **options).to_html()
    for number, size in enumerate(sizes, 1):
        assert f"window {number} starts: {size} tokens" in html


def test_windows_are_numbered_and_nothing_is_faded():
    view = zoo.visualizer("bert").render("a b c d e f", max_length=6, stride=2)
    assert repr(view).splitlines()[1] == "⟨[CLS]⟩⟨1▸⟩a b ⟨2▸⟩c d⟨◂1⟩ e f⟨◂2⟩⟨[SEP]⟩"
    runs = parse(view).runs
    assert [run.text for run in runs if "ts-overlap" in run.classes] == ["c", "d"]
    assert not any("ts-truncated" in run.classes for run in runs)
    assert "2 windows" in repr(view).splitlines()[0]


def test_max_length_sets_or_lifts_the_limit():
    def faded(family, text, **options):
        runs = parse(zoo.visualizer(family).render(text, **options)).runs
        return [run.text for run in runs if "ts-truncated" in run.classes]

    assert faded("bert", "a b c d", max_length=4) == ["c", "d"]
    assert len(faded("minilm", "a " * 200)) == 74
    assert faded("minilm", "a " * 200, max_length=None) == []
    assert zoo.visualizer("minilm").align("a " * 200, max_length=None).findings == ()
    assert zoo.visualizer("bert").align("a b c d", max_length=4).windows == ()


def test_a_limit_that_nobody_asked_for_fades_nothing():
    view = zoo.visualizer("auto-bert").render("a " * 600)
    assert codes(view) == ["over-limit"]
    assert "✂" in repr(view)
    assert not any("ts-truncated" in run.classes for run in parse(view).runs)


def test_a_saved_stride_shows_its_windows():
    tokenizer = Tokenizer.from_str(zoo.load("bert").to_str())
    tokenizer.enable_truncation(8, stride=2)
    first = tokenizer.encode(TEXT)
    expected = [(one.offsets[1][0], one.offsets[-2][1]) for one in [first, *first.overflowing]]
    assert list(EncodingVisualizer(tokenizer).align(TEXT).windows) == expected


def test_edges_in_words_and_characters_are_named():
    in_word = zoo.visualizer("bert").align("a unbelievably", max_length=5, stride=0)
    assert codes(in_word) == ["windows", "window-cuts-word"]
    assert "window 1 ends in “unbelievably”" in in_word.notes[1]
    in_character = zoo.visualizer("gpt2").align("a💩", max_length=2, stride=0)
    assert codes(in_character) == ["windows", "window-cuts-character"]
    assert codes(zoo.visualizer("bert").align("a b c d", max_length=4, stride=0)) == ["windows"]


def test_annotations_that_no_window_holds():
    def notes(stride):
        annotations = [(2, 7, "ACROSS"), (0, 3, "INSIDE")]
        view = zoo.visualizer("bert").render("a b c d e", annotations, max_length=5, stride=stride)
        return [one.message for one in view.findings if one.code == "annotation-in-no-window"]

    [note] = notes(stride=1)
    assert "ACROSS" in note
    assert "INSIDE" not in note
    assert notes(stride=2) == []


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"stride": 2}, ValueError, "Give a number as max_length"),
        ({"max_length": 6, "stride": 4}, ValueError, "Raise max_length to 7"),
        ({"max_length": 0}, ValueError, "max_length"),
        ({"max_length": 8, "stride": -1}, ValueError, "stride"),
        ({"max_length": "8"}, (TypeError, ValueError), '"auto"'),
    ],
)
def test_bad_limits(options, error, message):
    with pytest.raises(error, match=message):
        zoo.visualizer("bert").align(TEXT, **options)


def test_the_shell_takes_both_options(run):
    result = run("show", "a b c d e f", "-t", "bert-base-uncased", "--max-length", 6, "--stride", 2)
    assert "a b ⟨2▸⟩c d⟨◂1⟩ e f" in result.output


@pytest.mark.parametrize(("pair", "max_length"), [(TEXT, 12), (None, 1)])
def test_no_place_is_marked_where_truncation_cuts_more_than_one_stretch(pair, max_length):
    view = zoo.visualizer("bert").render(TEXT, pair=pair, max_length=max_length)
    tokens = len(zoo.load("bert").encode(TEXT, pair))
    assert codes(view) == ["over-limit"]
    assert view.findings[0].message.endswith(f"This input has {tokens - max_length} more.")
    assert "✂" not in repr(view)
