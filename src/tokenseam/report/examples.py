"""Find the words and characters that cost most, and keep them to be drawn with no tokenizer."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import as_ints, edges_of, lengths_of
from tokenseam._base.quoting import may_quote, word_spans
from tokenseam.alignment.aligner import align_text
from tokenseam.alignment.documents import place_documents
from tokenseam.alignment.matching import Coverage, Stretch
from tokenseam.alignment.model import Alignment, Token
from tokenseam.alignment.normalization import Trace
from tokenseam.alignment.placement import Placement, TokenTable
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Entry
from tokenseam.rendering.options import Options
from tokenseam.rendering.picture import Picture

_MOST_EXAMPLES = 5
_TEXT_ALONE = Options(header=False, legend=False, notes=False, table=False)


@dataclass(frozen=True)
class Example:
    """A word or a character that takes more than one token, or a cause of lost text.

    Attributes:
        text: The word or character. It is empty for a cause that is no one character.
        occurrences: How often it took more than one token in the sample, or lost text in all.
        extra_tokens: The tokens beyond one for each of those occurrences, in all; 0 if lost.
        context: `text` with what its tokens most often also hold, such as the space before it.
        tokens: The tokens of `context`, or `None` if they were not stored.
        skipped: The positions in `context` of the characters that are in no token.
        unaligned: The positions at which the cuts are not known.
        readings: What the normalizer makes of each character; empty if it changes none.
        keeps_spaces: False if a space in no token only separates words.
        rewritten: The positions that the normalizer changes beyond case and composition.
        cause: How text is lost, in words that follow `text`, such as `is dropped`.
    """

    text: str
    occurrences: int
    extra_tokens: int
    context: str
    tokens: tuple[Token, ...] | None = field(default=None, repr=False)
    skipped: tuple[int, ...] = field(default=(), repr=False)
    unaligned: tuple[int, ...] = field(default=(), repr=False)
    readings: tuple[str, ...] = field(default=(), repr=False)
    keeps_spaces: bool = field(default=True, repr=False)
    rewritten: tuple[int, ...] = field(default=(), repr=False)
    cause: str = ""

    def __post_init__(self) -> None:
        size, tokens = len(self.context), self.tokens or ()
        if not (
            all(token.start <= token.end <= size for token in tokens)
            and all(one.start <= following.start for one, following in pairwise(tokens))
            and all(
                position < size for position in (*self.skipped, *self.unaligned, *self.rewritten)
            )
            and len(self.readings) in (0, size)
        ):
            raise ValueError("the positions do not fit the context")


Examples = tuple[Example, ...]


def with_tokens(example: Example, placement: Placement) -> Example:
    """Return the example with all that a drawing needs from the placement of its context."""
    trace = placement.trace or Trace.unchanged(placement.text)
    readings = tuple(trace.normalized[a:b] for a, b in pairwise(trace.edges.tolist()))
    return replace(
        example,
        tokens=tuple(Alignment(placement).tokens),
        skipped=tuple(np.flatnonzero(placement.coverage.stop == 0).tolist()),
        unaligned=tuple(np.flatnonzero(placement.is_unaligned).tolist()),
        readings=() if readings == tuple(placement.text) else readings,
        keeps_spaces=trace.keeps_spaces,
        rewritten=tuple(np.flatnonzero(trace.is_rewritten).tolist()),
    )


def picture_of(example: Example) -> Picture | None:
    """Return the picture of the example's context, if its tokens were stored."""
    if example.tokens is None:
        return None
    text, tokens = example.context, example.tokens
    ids = [token.id for token in tokens]
    entries = [Entry(token.piece, token.bytes, token.kind) for token in tokens]
    table = TokenTable(as_ints(ids), np.arange(len(ids)), ids, entries)
    readings = example.readings or tuple(text)
    trace = Trace.unchanged(text)._replace(
        normalized="".join(readings),
        edges=edges_of(lengths_of(readings)),
        is_changed=np.array([a != b for a, b in zip(readings, text, strict=True)], bool),
        is_rewritten=np.isin(np.arange(len(text)), example.rewritten),
        keeps_spaces=example.keeps_spaces,
    )
    placement = Placement(text, table, np.zeros(len(ids), bool), _coverage(example), trace)
    return Picture(placement, [], _TEXT_ALONE, name="", library="")


def _coverage(example: Example) -> Coverage:
    first, stop = np.zeros((2, len(example.context)), np.int64)
    for index, token in enumerate(example.tokens or ()):
        span = slice(token.start, token.end)
        first[span] = np.where(stop[span] > 0, first[span], index)
        stop[span] = index + 1
    skipped = list(example.skipped)
    first[skipped] = stop[skipped] = 0
    unaligned = (Stretch(range(i, i + 1), range(first[i], stop[i])) for i in example.unaligned)
    return Coverage(first, stop, tuple(unaligned))


class _Sighting(NamedTuple):
    placement: Placement
    tokens: range
    times: int


def find_examples(backend: Backend, sample: dict[str, int]) -> tuple[Examples, Examples]:
    """Return the costliest words and the costliest characters of documents with these repeats."""
    if not sample:
        return (), ()
    words, characters = _Ranking(backend), _Ranking(backend)
    repeats = iter(sample.values())
    for placed in place_documents(backend, list(sample)):
        placement = placed.placement
        text, is_split = placement.text, placement.is_split
        for span, times in zip(placed.documents(), repeats, strict=False):
            found = [(span.start + a, span.start + b) for a, b in word_spans(text[span])]
            words.offer(placement, found, times)
            split = (np.flatnonzero(is_split[span]) + span.start).tolist()
            characters.offer(placement, [(at, at + 1) for at in split], times)
    return words.costliest(), characters.costliest()


class _Ranking:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._extra_tokens: Counter[str] = Counter()
        self._sightings: dict[str, list[_Sighting]] = defaultdict(list)

    def offer(self, placement: Placement, spans: list[tuple[int, int]], times: int) -> None:
        coverage = placement.coverage
        for start, end in spans:
            first, stop = coverage.first[start:end].tolist(), coverage.stop[start:end].tolist()
            last = max(stop)
            # A dropped character is in no token.
            tokens = range(min(compress(first, stop), default=last), last)
            if len(tokens) > 1:
                text = placement.text[start:end]
                self._extra_tokens[text] += (len(tokens) - 1) * times
                self._sightings[text].append(_Sighting(placement, tokens, times))

    def costliest(self) -> Examples:
        ranked = sorted(self._extra_tokens.items(), key=lambda item: (-item[1], item[0]))
        return tuple(self._example(text) for text, _ in ranked[:_MOST_EXAMPLES])

    def _example(self, text: str) -> Example:
        occurrences = sum(sighting.times for sighting in self._sightings[text])
        example = Example(text, occurrences, self._extra_tokens[text], self._context(text))
        placement = align_text(self._backend, example.context, add_special_tokens=False)
        return with_tokens(example, placement)

    def _context(self, text: str) -> str:
        """Find a short text that, encoded alone, is cut as `text` most often was."""
        cuts: Counter[tuple[str, tuple[int, ...]]] = Counter()
        for placement, tokens, times in self._sightings[text]:
            starts, ends = placement.spans
            covered = placement.text[starts[tokens[0]] : ends[tokens[-1]]]
            cuts[covered, tuple(placement.tokens.ids[tokens.start : tokens.stop].tolist())] += times
        covered, ids = max(sorted(cuts), key=cuts.__getitem__)
        if not may_quote(covered):
            return text
        # A tokenizer that inserts a space of its own needs none in the text.
        is_enough = tuple(self._backend.encode_ids([covered.lstrip(" ")]).ids.tolist()) == ids
        return covered.lstrip(" ") if is_enough else covered
