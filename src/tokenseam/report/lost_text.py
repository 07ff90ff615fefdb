"""Count the characters that a tokenizer loses, and find what causes each loss."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from tokenseam._base.arrays import Flags, any_between, distinct
from tokenseam._base.characters import CharacterTest
from tokenseam._base.quoting import word_at
from tokenseam.alignment.aligner import Placed
from tokenseam.alignment.findings import accents_in, find_dropped, find_unknown
from tokenseam.alignment.normalization import Normalizer, Trace
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend
from tokenseam.backends.rules import WordPieceRules
from tokenseam.report.examples import Example, Examples, with_tokens
from tokenseam.report.measurement import LOSSES

_MOST_EXAMPLES = 4
# One space before a line is a habit of some datasets, and not indentation.
_INDENTATION = re.compile(r"^(?:\t|[ \t]{2})[ \t]*(?=\S)", re.MULTILINE)
_LAYOUT_PROBE = "a\n    a"
_is_visible = CharacterTest.matching(r"[\p{L}\p{N}\p{P}\p{S}]")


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
    for cause in ranked[:_MOST_EXAMPLES]:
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
