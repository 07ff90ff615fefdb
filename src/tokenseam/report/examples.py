"""Find the words and characters that cost most, and keep them to be drawn with no tokenizer."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise

import numpy as np

from tokenseam._base.arrays import as_ints, edges_of, lengths_of
from tokenseam._base.quoting import may_quote, word_spans
from tokenseam.alignment.aligner import align_text, place_documents
from tokenseam.alignment.matching import Coverage, Stretch
from tokenseam.alignment.model import Alignment, Token
from tokenseam.alignment.normalization import Trace
from tokenseam.alignment.placement import Placement, TokenTable
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import TokenInfo
from tokenseam.rendering.options import Options
from tokenseam.rendering.picture import Picture

_MOST_EXAMPLES = 5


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
# How often a text was in some tokens, by the text, all that those tokens cover, and their ids.
_Cuts = Counter[tuple[str, str, tuple[int, ...]]]


def with_tokens(example: Example, backend: Backend) -> Example:
    """Return the example with all that a drawing of its context needs."""
    placement = align_text(backend, example.context, add_special_tokens=False)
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
    entries = [TokenInfo(token.piece, token.bytes, token.kind) for token in tokens]
    table = TokenTable(as_ints(ids), np.arange(len(ids)), ids, entries)
    readings = example.readings or tuple(text)
    trace = Trace.unchanged(text)._replace(
        normalized="".join(readings),
        edges=edges_of(lengths_of(readings)),
        is_changed=np.array([a != b for a, b in zip(readings, text, strict=True)], bool),
        is_rewritten=np.array([at in example.rewritten for at in range(len(text))], bool),
        keeps_spaces=example.keeps_spaces,
    )
    placement = Placement(text, table, np.zeros(len(ids), bool), _coverage(example), trace)
    return Picture(placement, [], Options(), name="", library="")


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


def find_examples(backend: Backend, sample: dict[str, int]) -> tuple[Examples, Examples]:
    """Return the costliest words and the costliest characters of documents with these repeats."""
    words, characters = _Cuts(), _Cuts()
    repeats = iter(sample.values())
    for placed in place_documents(backend, list(sample)) if sample else ():
        placement = placed.placement
        text, coverage = placement.text, placement.coverage
        columns = (coverage.first, coverage.stop, *placement.spans, placement.tokens.ids)
        firsts, stops, starts, ends, ids = (column.tolist() for column in columns)
        spans = map(slice, placed.documents.starts.tolist(), placed.documents.ends.tolist())
        for span, times in zip(spans, repeats, strict=False):
            split = (np.flatnonzero(placement.is_split[span]) + span.start).tolist()
            found = [(words, span.start + a, span.start + b) for a, b in word_spans(text[span])]
            for cuts, start, end in [*found, *((characters, at, at + 1) for at in split)]:
                stop = max(stops[start:end])
                # A dropped character is in no token.
                first = min(compress(firsts[start:end], stops[start:end]), default=stop)
                if stop - first > 1:
                    covered = text[starts[first] : ends[stop - 1]]
                    cuts[text[start:end], covered, tuple(ids[first:stop])] += times
    return _costliest(backend, words), _costliest(backend, characters)


def _costliest(backend: Backend, cuts: _Cuts) -> Examples:
    extra = Counter[str]()
    for (text, _, ids), times in cuts.items():
        extra[text] += (len(ids) - 1) * times
    examples = []
    for text in sorted(extra, key=lambda text: (-extra[text], text))[:_MOST_EXAMPLES]:
        # The context, encoded alone, is cut as the text most often was.
        own = {cut: times for cut, times in cuts.items() if cut[0] == text}
        _, context, ids = max(sorted(own), key=own.__getitem__)
        # A tokenizer that inserts a space of its own needs none in the text.
        if tuple(backend.encode_ids([context.lstrip(" ")]).ids.tolist()) == ids:
            context = context.lstrip(" ")
        context = context if may_quote(context) else text
        example = Example(text, sum(own.values()), extra[text], context)
        examples.append(with_tokens(example, backend))
    return tuple(examples)
