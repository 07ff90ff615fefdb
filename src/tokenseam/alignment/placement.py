"""The arrays behind an alignment, for use inside the package."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from tokenseam.alignment.arrays import Codes, any_between, code_points, distinct
from tokenseam.alignment.matching import Coverage
from tokenseam.alignment.normalization import Trace
from tokenseam.backends.base import Backend, Entry, Flags, Ints, Kind, Limit

_NUMBER_OF_KIND = {kind: number for number, kind in enumerate(get_args(Kind))}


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
        return np.equal(self._kinds, _NUMBER_OF_KIND[kind])

    @cached_property
    def _kinds(self) -> NDArray[np.uint8]:
        numbers = [_NUMBER_OF_KIND[entry.kind] for entry in self.entries]
        return np.array(numbers, np.uint8)[self.places]


class SymbolRow(NamedTuple):
    """A sequence of integers, and what to call each."""

    values: tuple[int, ...]
    names: list[str]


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
        origin: Whether the text was given, written by a chat template or spelled by given ids.
        remarks: Notes that only the maker of the placement knows of.
        is_template_text: Marks what a chat template wrote around the messages.
        pair_start: Where the second text of a pair starts.
        pair_first_token: The index at which its tokens start.
        word_starts: Where words that were given split start. A space is put before each.
        word_tokens: The index of each such word's first token, or -1 if it has none.
        symbols: For a sequence of integers, what the text's placeholders stand for.
    """

    text: str
    tokens: TokenTable
    from_template: Flags
    coverage: Coverage
    trace: Trace | None = None
    keeps_spaces: bool = True
    limit: Limit | None = None
    origin: Literal["text", "chat", "ids"] = "text"
    remarks: tuple[str, ...] = ()
    is_template_text: Flags | None = None
    pair_start: int | None = None
    pair_first_token: int = 0
    word_starts: Ints | None = None
    word_tokens: Ints | None = None
    symbols: SymbolRow | None = None

    @property
    def unit(self) -> str:
        return "symbol" if self.symbols else "character"

    def excerpt(self, start: int, end: int) -> str:
        """Return a stretch of the input as a reader should see it."""
        return " ".join(self.symbols.names[start:end]) if self.symbols else self.text[start:end]

    @cached_property
    def codes(self) -> Codes:
        return code_points(self.text)

    @cached_property
    def spans(self) -> tuple[Ints, Ints]:
        """Each token's start and end. One with no text sits where the next token's text starts."""
        return self.first_spans(len(self.tokens))

    def first_spans(self, most: int) -> tuple[Ints, Ints]:
        covered = np.flatnonzero(self.coverage.stop)
        indices = np.arange(min(most, len(self.tokens)))
        head = np.searchsorted(self.coverage.stop[covered], indices, "right")
        tail = np.searchsorted(self.coverage.first[covered], indices, "right")
        starts = np.append(covered, len(self.text))[head]
        ends = np.where(tail > head, np.append(0, covered + 1)[tail], starts)
        own = np.flatnonzero(~self.from_template)
        opening = own[0] if len(own) else 0
        starts[:opening] = ends[:opening] = 0
        if self.pair_start is not None:
            is_between = self.from_template[:most] & (starts >= self.pair_start)
            is_between &= np.append(0, covered + 1)[tail] <= self.pair_start
            starts[is_between] = ends[is_between] = self.pair_start
        return starts, ends

    @cached_property
    def is_template_token(self) -> Flags:
        """Marks the tokens of a chat that hold nothing of a message."""
        if self.is_template_text is None:
            return np.zeros(len(self.tokens), bool)
        return ~any_between(~self.is_template_text, *self.spans)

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
        if self.word_starts is not None:
            joints = self.word_starts[
                (self.word_starts > 0) & (self.word_starts != self.pair_start)
            ]
            is_dropped[joints - 1] = False
        return is_dropped

    @cached_property
    def truncated(self) -> range:
        """The tokens that truncation to `limit` removes, if they are known and in one stretch."""
        excess = len(self.tokens) - self.limit.tokens if self.limit else 0
        if self.limit is None or excess <= 0:
            return range(0)
        own = np.flatnonzero(~self.from_template)
        if self.pair_start is not None:
            in_first = own < self.pair_first_token
            shorter, own = sorted((own[in_first], own[~in_first]), key=len)
            if not self.limit.cuts_longer_of_pair or len(own) - excess < len(shorter):
                return range(0)
        removed = own[:excess] if self.limit.side == "left" else own[-excess:]
        return range(removed[0], removed[-1] + 1) if len(removed) else range(0)
