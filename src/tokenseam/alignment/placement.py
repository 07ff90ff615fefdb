"""The arrays behind an alignment, for use inside the package."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from tokenseam._base.arrays import Codes, Flags, Ints, any_between, as_ints, distinct
from tokenseam._base.characters import CharacterTest, code_points, grapheme_starts
from tokenseam._base.findings import Finding
from tokenseam.alignment.matching import Coverage, Parts
from tokenseam.alignment.normalization import Trace
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Kind, TokenInfo

_NUMBER_OF_KIND = {kind: number for number, kind in enumerate(get_args(Kind))}
_separates_words = CharacterTest(lambda char: char in " \t\r\n")


@dataclass(frozen=True)
class TokenTable:
    """A sequence of ids, with each distinct id described once.

    Token `i` is `entries[places[i]]`, and its id is `distinct_ids[places[i]]`.
    """

    ids: Ints
    places: Ints
    distinct_ids: list[int]
    entries: list[TokenInfo]
    # False for tokens known by their bytes alone, whose ids are made up and never shown.
    has_ids: bool = True

    @classmethod
    def look_up(cls, ids: Ints, backend: Backend) -> "TokenTable":
        distinct_ids, places = distinct(ids)
        return cls(ids, places, distinct_ids, list(map(backend.entry, distinct_ids)))

    @classmethod
    def without_ids(cls, entries: Sequence[TokenInfo]) -> "TokenTable":
        """Describe tokens of an unknown vocabulary, as an API returns them."""
        numbers: dict[TokenInfo, int] = {}
        places = as_ints([numbers.setdefault(entry, len(numbers)) for entry in entries])
        return cls(places, places, list(numbers.values()), list(numbers), has_ids=False)

    def __len__(self) -> int:
        return len(self.ids)

    def entry(self, index: int) -> TokenInfo:
        return self.entries[int(self.places[index])]

    def is_kind(self, kind: Kind) -> Flags:
        return np.equal(self._kinds, _NUMBER_OF_KIND[kind])

    @cached_property
    def starts_with_space(self) -> Flags:
        return np.array([entry.bytes[:1] == b" " for entry in self.entries], bool)[self.places]

    @cached_property
    def _kinds(self) -> NDArray[np.uint8]:
        numbers = [_NUMBER_OF_KIND[entry.kind] for entry in self.entries]
        return np.array(numbers, np.uint8)[self.places]


class SymbolRow(NamedTuple):
    """A sequence of integers, and what to call each."""

    values: tuple[int, ...]
    names: list[str]


class Region(NamedTuple):
    """Some characters or tokens of an input. The mark of the region's name is drawn on them."""

    unit: Literal["characters", "tokens"]
    flags: Flags


class Marker(NamedTuple):
    """A sign between two tokens that is no token itself, such as the scissors at a length limit.

    Attributes:
        mark: The name of the mark that says how to draw it.
        token: The index of the token that it stands beside.
        side: Which side of that token it is on.
        text: What it says.
        tooltip: What it means.
    """

    mark: str
    token: int
    side: Literal["before", "after"]
    text: str
    tooltip: str


@dataclass(frozen=True)
class Placement:
    """Tokens placed on a text.

    Attributes:
        text: The text.
        tokens: The tokens.
        from_template: Marks the tokens that were put around the text.
        coverage: The tokens of each character.
        trace: What the normalizer did; `None` if the tokens spell the text exactly.
        origin: Whether the text was given, written by a chat template or spelled by given ids.
        segment_breaks: Where each text but the first starts, if `text` joins several end to end,
            such as a pair. Each is drawn on a new line.
        segment_tokens: The index at which the tokens of each text start, the first's too.
        regions: By name, the parts that the input sets apart, such as a chat template's own text.
        markers: The signs that the input puts between tokens.
        windows: The tokens of each window, if the input is cut into windows.
        findings: What only the maker of the placement knows. `alignment.findings` adds the rest.
        words: The words of all segments, if they were given already split. A space joins them.
        symbols: For a sequence of integers, what the text's placeholders stand for.
    """

    text: str
    tokens: TokenTable
    from_template: Flags
    coverage: Coverage
    trace: Trace | None = None
    origin: Literal["text", "chat", "ids"] = "text"
    segment_breaks: Sequence[int] = ()
    segment_tokens: Sequence[int] = (0,)
    regions: Mapping[str, Region] = field(default_factory=dict)
    markers: tuple[Marker, ...] = ()
    windows: tuple[range, ...] = ()
    findings: tuple[Finding, ...] = ()
    words: Parts | None = None
    symbols: SymbolRow | None = None

    def with_findings(self, *findings: Finding) -> "Placement":
        return replace(self, findings=(*self.findings, *findings)) if findings else self

    def with_region(self, name: str, region: Region) -> "Placement":
        return replace(self, regions={**self.regions, name: region})

    def with_markers(self, *markers: Marker) -> "Placement":
        return replace(self, markers=(*self.markers, *markers))

    @cached_property
    def breaks_at(self) -> frozenset[int]:
        """The `segment_breaks`, to look a position up in."""
        return frozenset(self.segment_breaks)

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
    def is_grapheme_start(self) -> Flags:
        if self.trace is not None and self.trace.is_grapheme_start is not None:
            return self.trace.is_grapheme_start
        return grapheme_starts(self.codes)

    @cached_property
    def spans(self) -> tuple[Ints, Ints]:
        """Each token's start and end. One with no text sits where the next token's text starts."""
        return self.spans_of(np.arange(len(self.tokens)))

    def spans_of(self, indices: Ints) -> tuple[Ints, Ints]:
        """Return the `spans` of some tokens, without working out those of the others."""
        covered, first, stop = self._covered
        head, tail = stop.searchsorted(indices, "right"), first.searchsorted(indices, "right")
        starts, reached = covered[head], np.where(tail > 0, covered[tail - 1] + 1, 0)
        ends = np.where(tail > head, reached, starts)
        opening = 0 if self.from_template.all() else self.from_template.argmin()
        starts[indices < opening] = ends[indices < opening] = 0
        # The tokens that a template puts between two segments sit at the break.
        breaks = as_ints([*self.segment_breaks, len(self.text) + 1])
        next_break = breaks[breaks.searchsorted(reached)]
        is_between = self.from_template[indices] & (starts >= next_break)
        starts[is_between] = ends[is_between] = next_break[is_between]
        return starts, ends

    @cached_property
    def _covered(self) -> tuple[Ints, Ints, Ints]:
        """The positions in a token, and after them the text's end; and the tokens of each."""
        covered = np.flatnonzero(self.coverage.stop > 0)
        first, stop = self.coverage.first[covered], self.coverage.stop[covered]
        return np.append(covered, len(self.text)), first, stop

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
        """Marks the characters in no token, except whitespace that only separates words.

        An accent that the normalizer takes off its letter counts as rewritten, not as dropped.
        """
        if self.trace is None:
            return np.zeros(len(self.text), bool)
        is_dropped: Flags = np.equal(self.coverage.stop, 0) & ~self.trace.is_rewritten
        if not self.trace.keeps_spaces:
            is_dropped &= ~_separates_words(self.codes)
        if self.words:
            is_dropped[self.words.separators] = False
        return is_dropped

    def tokens_within(self, name: str) -> Flags:
        """Mark the tokens that have no character outside the region of this name."""
        unit, flags = self.regions[name]
        return flags if unit == "tokens" else ~any_between(~flags, *self.spans)
