"""The arrays behind an alignment, for use inside the package."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tokenseam.alignment.arrays import Codes, code_points, distinct
from tokenseam.alignment.matching import Coverage
from tokenseam.alignment.normalization import Trace
from tokenseam.backends.base import Backend, Entry, Flags, Ints, Kind, Limit


@dataclass(frozen=True)
class TokenTable:
    """A sequence of ids, with each distinct id described once.

    Token `i` is `entries[places[i]]`, and its id is `distinct_ids[places[i]]`.
    """

    ids: Ints
    places: Ints
    distinct_ids: list[int]
    entries: list[Entry]

    @classmethod
    def look_up(cls, ids: Ints, backend: Backend) -> "TokenTable":
        distinct_ids, places = distinct(ids)
        return cls(ids, places, distinct_ids, list(map(backend.entry, distinct_ids)))

    def __len__(self) -> int:
        return len(self.ids)

    def entry(self, index: int) -> Entry:
        return self.entries[int(self.places[index])]

    def is_kind(self, kind: Kind) -> Flags:
        return np.array([entry.kind == kind for entry in self.entries], bool)[self.places]


@dataclass(frozen=True)
class Placement:
    """Tokens placed on a text.

    Attributes:
        text: The text.
        tokens: The tokens.
        from_template: Marks the tokens that were put around the text.
        coverage: The tokens of each character.
        trace: What the normalizer did; `None` if the tokens spell the text exactly.
        keeps_spaces: False if the tokenizer never puts spaces in tokens, so none is a loss.
        limit: The most tokens that the model takes.
    """

    text: str
    tokens: TokenTable
    from_template: Flags
    coverage: Coverage
    trace: Trace | None = None
    keeps_spaces: bool = True
    limit: Limit | None = None

    @cached_property
    def codes(self) -> Codes:
        return code_points(self.text)

    @cached_property
    def spans(self) -> tuple[Ints, Ints]:
        """Each token's start and end. One with no text sits where the next token's text starts."""
        covered = np.flatnonzero(self.coverage.stop)
        indices = np.arange(len(self.tokens))
        head = np.searchsorted(self.coverage.stop[covered], indices, "right")
        tail = np.searchsorted(self.coverage.first[covered], indices, "right")
        starts = np.append(covered, len(self.text))[head]
        ends = np.where(tail > head, np.append(0, covered + 1)[tail], starts)
        own = np.flatnonzero(~self.from_template)
        opening = own[0] if len(own) else 0
        starts[:opening] = ends[:opening] = 0
        return starts, ends

    @cached_property
    def is_unaligned(self) -> Flags:
        flags = np.zeros(len(self.text), bool)
        for stretch in self.coverage.unaligned:
            flags[stretch.characters.start : stretch.characters.stop] = True
        return flags

    @cached_property
    def is_split(self) -> Flags:
        """Marks the characters that are in several tokens."""
        return (self.coverage.stop - self.coverage.first > 1) & ~self.is_unaligned

    @cached_property
    def is_dropped(self) -> Flags:
        """Marks the characters in no token, except whitespace that only separates words."""
        is_dropped = np.equal(self.coverage.stop, 0)
        if not self.keeps_spaces:
            is_dropped &= ~np.isin(self.codes, code_points(" \t\r\n"))
        return is_dropped

    @cached_property
    def truncated(self) -> range:
        """The tokens that truncation to `limit` would remove. It spares the template's."""
        excess = len(self.tokens) - self.limit.tokens if self.limit else 0
        own = np.flatnonzero(~self.from_template)
        if self.limit is None or excess <= 0 or not len(own):
            return range(0)
        removed = own[:excess] if self.limit.side == "left" else own[-excess:]
        return range(removed[0], removed[-1] + 1)
