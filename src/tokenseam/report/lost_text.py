"""Count the characters that a tokenizer loses, and find what causes each loss."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import CharacterTest, Flags, any_between, distinct
from tokenseam._base.quoting import word_at
from tokenseam.alignment.documents import Placed
from tokenseam.alignment.losses import find_dropped, find_unknown
from tokenseam.alignment.normalization import ACCENT, Normalizer, Trace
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


class _Cause(NamedTuple):
    """What is wrong with a character, or, if that is empty, with whole words."""

    character: str
    reason: str


@dataclass
class LossTally:
    """What has lost text so far.

    Attributes:
        by_cause: How often each cause was at work.
        contexts: The word in which a character first was, or the character if that is no word.
    """

    by_cause: Counter[_Cause] = field(default_factory=Counter)
    contexts: dict[_Cause, str] = field(default_factory=dict)

    def count(self, placed: Placed, backend: Backend) -> dict[str, int]:
        """Note the causes, and return how many characters are lost, by their fields in a row."""
        placement, trace = placed.placement, placed.placement.trace
        if trace is None:  # The tokens spell the text exactly.
            return {}
        losses = _find_losses(placed, trace, backend)
        unknown, marks = losses["unknown_characters"], losses["dropped_marks"]
        is_mark = marks & np.equal(placement.coverage.stop, 0)
        is_dropped = losses["dropped_characters"] | losses["dropped_line_breaks"] | is_mark
        self._blame(placement, is_dropped, "is dropped")
        self._blame(placement, losses["dropped_indentation"], "is dropped from indentation")
        self._blame(placement, marks & ~is_mark, "is read without its marks")
        if backend.engine.model_kind in ("BPE", "Unigram"):
            self._blame(placement, unknown, "is unknown")
        elif unknown.any():
            self._blame_words(placement, trace, unknown, backend)
        return {name: int(flags.sum()) for name, flags in losses.items()}

    def _blame(self, placement: Placement, is_cause: Flags, reason: str) -> None:
        positions = np.flatnonzero(is_cause)
        _, firsts, times = np.unique(placement.codes[positions], True, return_counts=True)
        for position, number in zip(positions[firsts].tolist(), times.tolist(), strict=True):
            cause = _Cause(placement.text[position], reason)
            self.by_cause[cause] += number
            if cause not in self.contexts:
                self.contexts[cause] = word_at(placement.text, position)

    def _blame_words(
        self, placement: Placement, trace: Trace, is_unknown: Flags, backend: Backend
    ) -> None:
        """Find why whole words are unknown. Most of their characters are not at fault."""
        positions, rules = np.flatnonzero(is_unknown), backend.engine.rules
        _, starts, words = np.unique(placement.coverage.first[positions], True, True)
        if not isinstance(rules, WordPieceRules):
            self.by_cause[_Cause("", "a word is not in the vocabulary")] += len(starts)
            return
        is_long = np.bincount(words, np.diff(trace.edges)[positions]) > rules.longest_word
        if is_long.any():
            reason = f"a run of over {rules.longest_word:,} characters with no space is lost whole"
            self.by_cause[_Cause("", reason)] += int(is_long.sum())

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
        self._blame(placement, is_cause, "makes its word unknown")

    def add(self, other: "LossTally") -> None:
        self.by_cause.update(other.by_cause)
        self.contexts = other.contexts | self.contexts

    def examples(self, backend: Backend) -> Examples:
        """Return the causes that take whole words, and then the commonest characters."""
        times = self.by_cause
        ranked = sorted(times, key=lambda cause: (bool(cause.character), -times[cause], cause))
        examples = []
        for cause in ranked[:_MOST_EXAMPLES]:
            context = self.contexts.get(cause, "")
            example = Example(cause.character, times[cause], 0, context, cause=cause.reason)
            examples.append(with_tokens(example, backend) if context.strip() else example)
        return tuple(examples)


def _find_losses(placed: Placed, trace: Trace, backend: Backend) -> dict[str, Flags]:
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
    kinds = (unknown, dropped, marks, line_breaks, indentation & is_skipped)
    return dict(zip(LOSSES, kinds, strict=True))


def _find_stripped(placement: Placement, trace: Trace, backend: Backend) -> Flags:
    """Mark the letters that the normalizer takes marks off, and the marks that it removes."""

    def loses_marks(char: str) -> bool:
        marks = _count_marks(char)
        return marks > 0 and _count_marks(normalized(char)) < marks

    normalized = Normalizer(backend, spells_all=True).inside_text
    codes, places = distinct(placement.codes[trace.is_changed])
    is_stripped = np.zeros(len(placement.text), bool)
    is_stripped[trace.is_changed] = np.array(list(map(loses_marks, map(chr, codes))), bool)[places]
    return is_stripped


def _count_marks(text: str) -> int:
    return len(ACCENT.findall(unicodedata.normalize("NFD", text)))


def keeps_layout(backend: Backend) -> bool:
    """Tell whether a line break and indentation reach the model, whatever the corpus holds."""
    try:
        ids = backend.encode_ids([_LAYOUT_PROBE]).ids.tolist()
    except ValueError:  # With no unknown token, a model may refuse what it cannot spell.
        return False
    return b"\n    " in b"".join(backend.entry(token_id).bytes for token_id in ids)
