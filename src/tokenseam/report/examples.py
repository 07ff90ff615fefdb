"""Find the text that costs most or is lost, and keep examples that need no tokenizer to draw."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise

import numpy as np

from tokenseam._base.arrays import Flags, any_between, as_ints, distinct, edges_of, lengths_of
from tokenseam._base.characters import CharacterTest
from tokenseam._base.quoting import may_quote, word_at, word_spans
from tokenseam.alignment.aligner import Placed, align_text, place_documents
from tokenseam.alignment.findings import accents_in, find_dropped, find_unknown
from tokenseam.alignment.matching import Coverage, Stretch
from tokenseam.alignment.model import Alignment, Token
from tokenseam.alignment.normalization import Normalizer, Trace
from tokenseam.alignment.placement import Placement, TokenTable
from tokenseam.backends.base import Backend
from tokenseam.backends.rules import WordPieceRules
from tokenseam.backends.tokens import TokenInfo
from tokenseam.rendering.options import Options
from tokenseam.rendering.picture import Picture

_MOST_EXAMPLES, _MOST_CAUSES = 5, 4
# By the field that counts it: how text is lost, and the code of the finding.
LOSSES = {
    "unknown_characters": ("in unknown tokens", "unknown-text"),
    "dropped_characters": ("dropped", "dropped"),
    "dropped_marks": ("stripped of marks", "accents-dropped"),
    "dropped_line_breaks": ("in line breaks", "dropped"),
    "dropped_indentation": ("in indentation", "dropped"),
}
# How often a text was in some tokens, by the text, all that those tokens cover, and their ids.
_Cuts = Counter[tuple[str, str, tuple[int, ...]]]
# One space before a line is a habit of some datasets, and not indentation.
_INDENTATION = re.compile(r"^(?:\t|[ \t]{2})[ \t]*(?=\S)", re.MULTILINE)
_LAYOUT_PROBE = "a\n    a"
_is_visible = CharacterTest.matching(r"[\p{L}\p{N}\p{P}\p{S}]")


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
            and max((*self.skipped, *self.unaligned, *self.rewritten), default=-1) < size
            and len(self.readings) in (0, size)
        ):
            raise ValueError("the positions do not fit the context")


Examples = tuple[Example, ...]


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


@dataclass(frozen=True, order=True)
class Loss:
    """One way in which text is lost.

    Attributes:
        character: What is at fault; empty if whole words are.
        reason: What is wrong with it.
        context: The word that it is in, or else the character. A counter keeps the first.
    """

    character: str
    reason: str
    context: str = field(default="", compare=False)


def count_losses(placed: Placed, backend: Backend) -> tuple[dict[str, int], Counter[Loss]]:
    """Return how many characters are lost, by their fields in a row, and why."""
    placement, trace = placed.placement, placed.placement.trace
    if trace is None:  # The tokens spell the text exactly.
        return {}, Counter()
    losses = _find_losses(placed, trace, backend)
    unknown, dropped, marks, line_breaks, indentation = losses
    is_mark = marks & np.equal(placement.coverage.stop, 0)
    causes = _blame(placement, dropped | line_breaks | is_mark, "is dropped")
    causes += _blame(placement, indentation, "is dropped from indentation")
    causes += _blame(placement, marks & ~is_mark, "is read without its marks")
    if backend.engine.model_kind in ("BPE", "Unigram"):
        causes += _blame(placement, unknown, "is unknown")
    elif unknown.any():
        causes += _blame_words(placement, trace, unknown, backend)
    return {name: int(flags.sum()) for name, flags in zip(LOSSES, losses, strict=True)}, causes


def _blame(placement: Placement, is_cause: Flags, reason: str) -> Counter[Loss]:
    text, positions = placement.text, np.flatnonzero(is_cause)
    _, firsts, times = np.unique(placement.codes[positions], True, return_counts=True)
    causes = (Loss(text[at], reason, word_at(text, at)) for at in positions[firsts].tolist())
    return Counter(dict(zip(causes, times.tolist(), strict=True)))


def _blame_words(
    placement: Placement, trace: Trace, is_unknown: Flags, backend: Backend
) -> Counter[Loss]:
    """Find why whole words are unknown. Most of their characters are not at fault."""
    positions, rules = np.flatnonzero(is_unknown), backend.engine.rules
    _, starts, words = np.unique(placement.coverage.first[positions], True, True)
    if not isinstance(rules, WordPieceRules):
        return Counter({Loss("", "a word is not in the vocabulary"): len(starts)})
    is_long = np.bincount(words, np.diff(trace.edges)[positions]) > rules.longest_word
    too_long = f"a run of over {rules.longest_word:,} characters with no space is lost whole"

    def lacks_piece(position: int, starts_word: bool) -> bool:
        reading = trace.normalized[trace.edges[position] : trace.edges[position + 1]].strip()
        pieces = [rules.notation.prefix + char for char in reading]
        pieces[:starts_word] = reading[:starts_word]
        return None in map(rules.id_of, pieces)

    is_start = np.zeros(len(positions), bool)
    is_start[starts] = True
    _, firsts, kinds = np.unique(2 * placement.codes[positions] + is_start, True, True)
    lacks = list(map(lacks_piece, positions[firsts].tolist(), is_start[firsts].tolist()))
    is_cause = np.zeros(len(is_unknown), bool)
    is_cause[positions] = np.array(lacks)[kinds] & ~is_long[words]
    causes = _blame(placement, is_cause, "makes its word unknown")
    return causes + Counter({Loss("", too_long): int(is_long.sum())})


def main_causes(times: Counter[Loss], backend: Backend) -> Examples:
    """Return the causes that take whole words, and then the commonest characters."""
    ranked = sorted(times, key=lambda cause: (bool(cause.character), -times[cause], cause))
    examples = []
    for cause in ranked[:_MOST_CAUSES]:
        example = Example(cause.character, times[cause], 0, cause.context, cause=cause.reason)
        examples.append(with_tokens(example, backend) if cause.context.strip() else example)
    return tuple(examples)


def _find_losses(placed: Placed, trace: Trace, backend: Backend) -> tuple[Flags, ...]:
    """Mark the characters under each field of `LOSSES`. No character is under two."""
    placement = placed.placement
    coverage, unknown = placement.coverage, find_unknown(placement)
    is_skipped = np.equal(coverage.stop, 0)
    dropped = find_dropped(placement, backend) & ~unknown
    # A normalizer that deletes letters or digits saves tokens too.
    dropped[is_skipped] |= _is_visible(placement.codes[is_skipped])
    marks = _find_stripped(placement, trace, backend) & ~unknown & ~dropped
    # A normalizer may turn a line break into a space, so being in a token is not enough.
    holds_break = np.array([b"\n" in entry.bytes for entry in placement.tokens.entries], bool)
    is_kept = any_between(holds_break[placement.tokens.places], coverage.first, coverage.stop)
    line_breaks = np.equal(placement.codes, ord("\n")) & ~is_kept & ~unknown
    line_breaks[placed.documents.separators] = False
    indentation = np.zeros(len(placement.text), bool)
    for found in _INDENTATION.finditer(placement.text):
        indentation[found.start() : found.end()] = True
    return unknown, dropped, marks, line_breaks, indentation & is_skipped


def _find_stripped(placement: Placement, trace: Trace, backend: Backend) -> Flags:
    """Mark the letters that the normalizer takes marks off, and the marks that it removes."""

    def loses_marks(char: str) -> bool:
        marks = accents_in(char).total()
        return marks > 0 and accents_in(normalized(char)).total() < marks

    normalized = Normalizer(backend, spells_all=True).inside_text
    codes, places = distinct(placement.codes[trace.is_changed])
    is_stripped = np.zeros(len(placement.text), bool)
    is_stripped[trace.is_changed] = np.array(list(map(loses_marks, map(chr, codes))), bool)[places]
    return is_stripped


def keeps_layout(backend: Backend) -> bool:
    """Tell whether a line break and indentation reach the model, whatever the corpus holds."""
    try:
        ids = backend.encode_ids([_LAYOUT_PROBE]).ids.tolist()
    except ValueError:  # With no unknown token, a model may refuse what it cannot spell.
        return False
    return b"\n    " in b"".join(backend.entry(token_id).bytes for token_id in ids)
