"""Hold the array code against obvious code, and every family against its library."""

import itertools

import awkward
import numpy as np
import pytest
import regex
import zoo
from dom import parse, with_stand_ins
from hypothesis import given
from hypothesis import strategies as st

from tokenseam._base.characters import code_points, grapheme_starts

pytestmark = pytest.mark.filterwarnings("ignore:This sequence already has </s>")


def naive_coverage(text, token_bytes):
    """Walk the text one byte at a time."""
    owners = iter([index for index, spelled in enumerate(token_bytes) for _ in spelled])
    return [tuple(sorted({next(owners) for _ in char.encode()})) for char in text]


def check_against_oracle(family, text):
    alignment = zoo.visualizer(family).align(text)
    token_bytes = [zoo.gpt2_bytes()[i] for i in zoo.library_ids(family, text)]
    expected = naive_coverage(text, token_bytes)
    assert [alignment.tokens_at(i) for i in range(len(text))] == expected
    covered = [[] for _ in token_bytes]
    for position, tokens in enumerate(expected):
        for index in tokens:
            covered[index].append(position)
    assert [(t.bytes, t.start, t.end) for t in alignment.tokens] == [
        (spelled, own[0], own[-1] + 1) for spelled, own in zip(token_bytes, covered, strict=True)
    ]


def check_view(family, text):
    visualizer = zoo.visualizer(family)
    alignment = visualizer.align(text)
    assert list(alignment.ids) == zoo.library_ids(family, text)
    assert not any("could not be aligned" in note for note in alignment.notes)

    view = parse(visualizer.render(text, max_tokens=None, table=False))
    runs = [(run, run.tokens) for run in view.runs]
    assert "".join(run.text for run, _ in runs) == with_stand_ins(text)
    ends = list(itertools.accumulate(len(run.text) for run, _ in runs))
    assert set(ends) <= {found.end() for found in regex.finditer(r"\X", text)}
    for (run, tokens), end in zip(runs, ends, strict=True):
        covering = {t for i in range(end - len(run.text), end) for t in alignment.tokens_at(i)}
        assert covering == {
            t for t in tokens if alignment.tokens[t].start < alignment.tokens[t].end
        }
        assert ("multi-token" in run.classes) == (len(tokens) > 1)
        assert ("non-token" in run.classes) == (not tokens)
    shaded = [(set(tokens), "odd-token" in run.classes) for run, tokens in runs if tokens]
    for (one, is_odd), (other, is_next_odd) in itertools.pairwise(shaded):
        assert one.isdisjoint(other) == (is_odd != is_next_odd)
    shown = {t for _, tokens in runs for t in tokens}
    shown |= {t for chip in view.find("ts-chip") for t in chip.tokens}
    assert shown == set(range(len(alignment.ids)))


@pytest.mark.parametrize("family", ["gpt2", "tiktoken"])
@given(awkward.texts)
def test_alignment_equals_the_byte_oracle(family, text):
    check_against_oracle(family, text)


@pytest.mark.parametrize("family", zoo.FAMILIES)
@given(awkward.texts)
def test_ids_equal_the_library_and_runs_rejoin(family, text):
    check_view(family, text)


def unspaced(text):
    return "".join(text.replace("▁", " ").split())


@pytest.mark.parametrize("family", ["bert", "mbert", "t5", "xlmr"])
@given(awkward.texts)
def test_a_span_holds_what_its_token_spells_and_no_more(family, text):
    normalize = zoo.load(family).normalizer.normalize_str
    tokens = zoo.visualizer(family).align(text).tokens
    grapheme_of = [n for n, found in enumerate(regex.findall(r"\X", text)) for _ in found]
    own = [token for token in tokens if token.start < token.end]
    for one, following in itertools.pairwise(own):
        assert one.start <= following.start
        assert one.end <= following.end
        assert len(set(grapheme_of[following.start : one.end])) <= 1
    for token in (token for token in own if token.kind == "text"):
        span = text[token.start : token.end]
        spelled = unspaced(token.bytes.decode())
        # Precompiled normalizers treat a grapheme and its parts differently.
        forms = unspaced(normalize(f"|{span}")[1:]) + unspaced("".join(map(normalize, span)))
        assert set(spelled) <= set(forms)
        # Nor is the span too wide: the token spells all of a grapheme that it has to itself.
        shared = {
            grapheme_of[position]
            for other in own
            if other != token
            for position in range(other.start, other.end)
        }
        for grapheme in set(grapheme_of[token.start : token.end]) - shared:
            alone = "".join(c for c, n in zip(text, grapheme_of, strict=True) if n == grapheme)
            assert unspaced(normalize(f"|{alone}")[1:]) in spelled


@pytest.mark.parametrize("family", ["bert", "mbert", "smollm2"])
@given(awkward.texts.filter(lambda text: "[" not in text and "<" not in text))
def test_a_dropped_character_makes_no_difference(family, text):
    alignment = zoo.visualizer(family).align(text)
    kept = "".join(c for i, c in enumerate(text) if alignment.tokens_at(i) or c.isspace())
    spelled = [
        b"".join(t.bytes for t in zoo.visualizer(family).align(s).tokens) for s in (text, kept)
    ]
    assert spelled[0] == spelled[1]


@given(awkward.texts | st.text("a\r\n\u0301\u200d👩🇯क्\u0600\u1112\u1161한\u11ab\u1cf5"))
def test_graphemes_equal_the_regex_library(text):
    starts = np.flatnonzero(grapheme_starts(code_points(text))).tolist()
    assert starts == [found.start() for found in regex.finditer(r"\X", text)]


def udhr(data_dir):
    files = sorted((data_dir / "udhr" / "full").glob("*.txt"))
    assert len(files) > 30
    return [file.read_text(encoding="utf-8") for file in files]


def test_every_language_equals_the_byte_oracle(data_dir):
    for text in udhr(data_dir):
        check_against_oracle("gpt2", text)


@pytest.mark.parametrize("family", zoo.FAMILIES)
def test_every_language_in_every_family(data_dir, family):
    for text in udhr(data_dir):
        alignment = zoo.visualizer(family).align(text)
        assert list(alignment.ids) == zoo.library_ids(family, text)
        assert not any("could not be aligned" in note for note in alignment.notes)
        check_view(family, text[:1200])


@pytest.mark.parametrize("family", ["gpt2", "xlmr", "bert"])
def test_no_emoji_is_drawn_in_parts(data_dir, family):
    lines = (data_dir / "unicode" / "emoji-test.txt").read_text(encoding="utf-8").splitlines()
    codes = [line.split(";")[0].split() for line in lines if line and not line.startswith("#")]
    emoji = ["".join(chr(int(code, 16)) for code in sequence) for sequence in codes]
    assert len(emoji) > 5000
    text = "\n".join(emoji)
    view = parse(zoo.visualizer(family).render(text, max_tokens=None))
    # Not only the runs: a mark inside an emoji would break it too.
    pieces = [c for run in view.runs for e in run.walk() for c in e.children if isinstance(c, str)]
    assert [part for piece in pieces for part in piece.split("\n") if part] == emoji
