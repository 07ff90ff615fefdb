"""Decide what a view shows of one alignment, whatever the medium."""

from collections.abc import Sequence
from enum import IntFlag, auto
from functools import cached_property
from itertools import islice

import numpy as np

from tokenseam.alignment.annotations import Annotation, describe
from tokenseam.alignment.arrays import any_between, distinct
from tokenseam.alignment.labels import find_cut_tokens
from tokenseam.alignment.notes import write_notes
from tokenseam.alignment.placement import Placement
from tokenseam.alignment.runs import find_runs, runs_with
from tokenseam.alignment.wording import count, defused, listing, quoted
from tokenseam.backends.base import Flags, Ints
from tokenseam.rendering.invisibles import Mark, find_invisibles, mark_of
from tokenseam.rendering.lanes import stack_in_lanes
from tokenseam.rendering.options import Options
from tokenseam.rendering.scores import Scores

_MOST_NOTES_ON_EDGES = 5


class Look(IntFlag):
    """What there is to show about a run."""

    TOKEN = auto()
    ODD = auto()
    SPLIT = auto()
    GOES_ON = auto()
    SPECIAL = auto()
    UNKNOWN = auto()
    DROPPED = auto()
    PARTLY_DROPPED = auto()
    UNALIGNED = auto()
    TRUNCATED = auto()
    TEMPLATE = auto()


class Picture:
    """The runs, chips, bars and remarks of one text under one tokenizer.

    Attributes:
        name: The tokenizer's name, safe to print.
        library: The library that encoded the text.
        scores: The numbers of a heat map, if there is one.
        drawn_runs: How many of `runs` fit in `max_tokens`.
        drawn_tokens: How many tokens that is.
        end: How many characters that is.
        bars: The annotations that start before `end`.
    """

    def __init__(
        self,
        placement: Placement,
        annotations: Sequence[Annotation],
        options: Options,
        name: str,
        library: str,
        scores: Scores | None = None,
    ) -> None:
        self.placement, self.annotations, self.options = placement, annotations, options
        self.name, self.library = defused(name), library
        self.scores = scores
        self.runs = find_runs(placement)
        self.drawn_tokens = min(len(placement.tokens), options.max_tokens or len(placement.tokens))
        self.drawn_runs = len(self.runs)
        if len(beyond := np.flatnonzero(self.runs.stop > self.drawn_tokens)):
            self.drawn_runs = int(beyond[0])
            drawn_in_part = self.runs.stop[: self.drawn_runs].max(initial=0)
            reached = max(self.runs.first[self.drawn_runs], drawn_in_part)
            self.drawn_tokens = min(self.drawn_tokens, int(reached))
        self.end = int(self.runs.edges[self.drawn_runs])
        drawn = [one for one in annotations if one.start < min(one.end, self.end)]
        self.bars = stack_in_lanes(drawn, placement.text, self.runs.grapheme_edges)

    @cached_property
    def looks(self) -> Ints:
        """The `Look` of each drawn run."""
        placement, runs = self.placement, self.runs
        is_token, is_single = runs.stop > 0, runs.stop - runs.first == 1
        is_unaligned = runs_with(placement.is_unaligned, runs)
        has_dropped = runs_with(placement.is_dropped, runs)
        flags = {
            Look.TOKEN: is_token,
            Look.ODD: runs.is_odd,
            Look.SPLIT: is_token & ~is_single & ~is_unaligned,
            Look.GOES_ON: is_single & runs.is_shared,
            Look.SPECIAL: any_between(placement.tokens.is_kind("special"), runs.first, runs.stop),
            Look.UNKNOWN: any_between(placement.tokens.is_kind("unknown"), runs.first, runs.stop),
            Look.DROPPED: has_dropped & ~is_token,
            Look.PARTLY_DROPPED: has_dropped & is_token,
            Look.UNALIGNED: is_unaligned,
        }
        if placement.is_template_text is not None:
            flags[Look.TEMPLATE] = placement.is_template_text[runs.edges[:-1]]
        if placement.truncated:
            lost = placement.truncated
            flags[Look.TRUNCATED] = (runs.stop > lost.start) & (runs.first < lost.stop)
        looks = np.zeros(len(runs), np.int64)
        for look, is_set in flags.items():
            if is_set.any():
                looks += is_set * look.value
        return looks[: self.drawn_runs]

    @cached_property
    def looks_in_use(self) -> Look:
        return Look(int(np.bitwise_or.reduce(self.looks)))

    @cached_property
    def chips(self) -> list[tuple[int, int]]:
        """The position and index of each drawn token that has no text of its own."""
        runs, tokens = self.runs, len(self.placement.tokens)
        covered = np.flatnonzero(runs.stop)
        gap_starts = np.append(0, runs.stop[covered])
        gap_ends = np.append(runs.first[covered], tokens)
        positions = np.append(runs.edges[covered], runs.edges[-1])
        own = np.flatnonzero(~self.placement.from_template)
        opening = own[0] if len(own) else 1
        junction = self.placement.pair_start

        def position(gap: int, index: int) -> int:
            if index < opening:
                return 0
            if junction is not None and self.placement.spans[0][index] == junction:
                return junction
            return int(positions[gap])

        return [
            (min(position(gap, index), self.end), index)
            for gap in np.flatnonzero(gap_starts < gap_ends).tolist()
            for index in range(gap_starts[gap], min(gap_ends[gap], self.drawn_tokens))
        ]

    @cached_property
    def limit_position(self) -> int | None:
        """Where truncation would cut the text, if that is in the drawn part."""
        lost = np.flatnonzero(self.looks & Look.TRUNCATED.value)
        if self.placement.limit is None or not len(lost):
            return None
        if self.placement.limit.side == "right":
            return int(self.runs.edges[lost[0]])
        is_drawn = self.placement.truncated.stop <= self.drawn_tokens
        return int(self.runs.edges[lost[-1] + 1]) if is_drawn else None

    @cached_property
    def is_invisible(self) -> Flags:
        """Marks the drawn characters that need a mark."""
        edges = self.runs.grapheme_edges
        edges = edges[: np.searchsorted(edges, self.end, "right")]
        text, codes = self.placement.text[: self.end], self.placement.codes[: self.end]
        return find_invisibles(text, codes, edges)

    @cached_property
    def marks_in_use(self) -> set[Mark]:
        codes = self.placement.codes[: self.end][self.is_invisible]
        return {mark_of(chr(code)) for code in distinct(codes)[0]}

    @property
    def splits_other_graphemes(self) -> bool:
        """Whether the marks, which are on graphemes, are not as many as the split characters."""
        return self.runs.split_graphemes != int(self.placement.is_split.sum())

    @cached_property
    def counts(self) -> list[str]:
        """Figures for the whole text, however much of it is drawn."""
        split = int(self.placement.is_split.sum())
        counts = [
            count(len(self.placement.tokens), "token"),
            count(len(self.placement.text), self.placement.unit),
        ]
        if not self.placement.symbols:
            counts.append(count(split, "split character"))
        if self.splits_other_graphemes:
            counts.append(count(self.runs.split_graphemes, "split grapheme"))
        if self.placement.is_template_text is not None:
            counts.append(count(int(self.placement.is_template_token.sum()), "template token"))
        return counts

    @cached_property
    def cut_tokens(self) -> dict[Annotation, list[int]]:
        """For each annotation with an edge inside a token, those tokens."""
        return find_cut_tokens(self.placement, self.annotations)

    def describe_cut(self, annotation: Annotation) -> str:
        tokens = [
            f"token {index}, {quoted(self.placement.tokens.entry(index).piece)}"
            for index in self.cut_tokens[annotation]
        ]
        return f"an edge inside {', and '.join(tokens)}"

    @cached_property
    def notes(self) -> list[str]:
        notes = list(write_notes(self.placement))
        if empty := [describe(one) for one in self.annotations if one.start == one.end]:
            notes.append(f"These annotations cover no text and are not drawn: {listing(empty)}.")
        notes += [
            f"The annotation {describe(one)} has {self.describe_cut(one)}."
            for one in islice(self.cut_tokens, _MOST_NOTES_ON_EDGES)
        ]
        if (more := len(self.cut_tokens) - _MOST_NOTES_ON_EDGES) > 0:
            notes.append(f"The same holds for {count(more, 'more annotation')}.")
        return notes

    @cached_property
    def left_out(self) -> str | None:
        """What `max_tokens` kept from being drawn. It is shown even when notes are off."""
        tokens = len(self.placement.tokens) - self.drawn_tokens
        if not tokens:
            return None
        parts = [
            count(tokens, "token"),
            count(len(self.placement.text) - self.end, self.placement.unit),
        ]
        if hidden := sum(one.end > max(one.start, self.end) for one in self.annotations):
            parts.append(f"and all or part of {count(hidden, 'annotation')}")
        return f"… Not drawn: the last {', '.join(parts)}. Raise max_tokens to see more."
