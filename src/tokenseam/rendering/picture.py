"""Decide what a view shows of one alignment, whatever the medium."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from tokenseam._base.arrays import Flags, Ints, distinct
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, escape_controls, listing, quoted
from tokenseam.alignment.annotations import Annotation, Converter, describe, read_sets
from tokenseam.alignment.findings import findings_of
from tokenseam.alignment.inputs.dispatch import Ids, Input, InputOptions, align_input
from tokenseam.alignment.labels import find_cut_tokens
from tokenseam.alignment.placement import Marker, Placement
from tokenseam.alignment.runs import find_runs
from tokenseam.backends.resolving import NamedTokenizer
from tokenseam.rendering.invisibles import Invisible, find_invisibles, invisible_kind
from tokenseam.rendering.lanes import stack_in_lanes
from tokenseam.rendering.marks import BIT_OF, MARK_NAMED, Look, Mark, find_looks, unpack_look
from tokenseam.rendering.options import Options, make_options
from tokenseam.rendering.scores import Scores, read_scores

_MOST_NOTES_ON_EDGES = 5
_INPUT_OPTIONS = [option.name for option in fields(InputOptions)]


def make_picture(
    tokenizer: NamedTokenizer,
    given: Input | Ids,
    annotations: Iterable[Any] | None = None,
    *,
    converter: Converter | None = None,
    scores: object = None,
    **options: Any,
) -> "Picture":
    """Align an input and decide what to show of it. Every feature that draws tokens starts here.

    Args:
        tokenizer: What to encode with, and what to call it.
        given: The input.
        annotations: In any form that `EncodingVisualizer.render` takes.
        converter: Turns the user's own annotations into such a form.
        scores: One number per token.
        **options: The fields of `InputOptions`, and the keywords of `make_options`.
    """
    reading = {name: options.pop(name) for name in _INPUT_OPTIONS if name in options}
    drawing = make_options(**options)
    placement, backend = align_input(tokenizer.backend(), given, InputOptions(**reading))
    return Picture(
        placement,
        read_sets(annotations, placement.text, converter),
        drawing,
        tokenizer.name_for(backend),
        backend.library,
        read_scores(scores, placement),
    )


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
        self.name, self.library = escape_controls(name), library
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
        """The look of each drawn run, packed as `marks.py` describes."""
        return find_looks(self.placement, self.runs)[: self.drawn_runs]

    @cached_property
    def looks_in_use(self) -> Look:
        """All that any drawn run has."""
        return unpack_look(int(np.bitwise_or.reduce(self.looks)))

    def runs_with(self, mark: Mark) -> Flags:
        return (self.looks & BIT_OF[mark]).astype(bool)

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
        breaks = set(self.placement.segment_breaks)

        def position(gap: int, index: int) -> int:
            if index < opening:
                return 0
            if breaks and (start := int(self.placement.spans[0][index])) in breaks:
                return start
            return int(positions[gap])

        return [
            (min(position(gap, index), self.end), index)
            for gap in np.flatnonzero(gap_starts < gap_ends).tolist()
            for index in range(gap_starts[gap], min(gap_ends[gap], self.drawn_tokens))
        ]

    @cached_property
    def markers(self) -> list[tuple[int, Marker]]:
        """The position of each marker that lies in the drawn part."""
        covered = np.flatnonzero(self.runs.stop)
        first, stop = self.runs.first[covered], self.runs.stop[covered]
        starts = np.append(self.runs.edges[covered], self.runs.edges[-1])
        ends = np.append(0, self.runs.edges[covered + 1])
        placed = []
        for marker in self.placement.markers:
            if marker.token >= self.drawn_tokens:
                continue
            # A marker cannot stand inside a grapheme, so it goes to the edge of the token's run.
            if marker.side == "before":
                position = starts[np.searchsorted(stop, marker.token, "right")]
            else:
                position = ends[np.searchsorted(first, marker.token, "right")]
            placed.append((min(int(position), self.end), marker))
        return placed

    @cached_property
    def is_invisible(self) -> Flags:
        """Marks the drawn characters that need a mark."""
        edges = self.runs.grapheme_edges
        edges = edges[: np.searchsorted(edges, self.end, "right")]
        text, codes = self.placement.text[: self.end], self.placement.codes[: self.end]
        return find_invisibles(text, codes, edges)

    @cached_property
    def invisibles_in_use(self) -> set[Invisible]:
        codes = self.placement.codes[: self.end][self.is_invisible]
        return {invisible_kind(chr(code)) for code in distinct(codes)[0]}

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
        for name in self.placement.regions:
            if noun := MARK_NAMED[name].counted_as:
                counts.append(count(int(self.placement.tokens_within(name).sum()), noun))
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
    def notes(self) -> list[Finding]:
        """The findings that the option `notes` shows."""
        notes = list(findings_of(self.placement))
        if empty := [describe(one) for one in self.annotations if one.start == one.end]:
            message = f"These annotations cover no text and are not drawn: {listing(empty)}."
            notes.append(Finding("annotation-empty", "warning", message))
        messages = [
            f"The annotation {describe(one)} has {self.describe_cut(one)}."
            for one in islice(self.cut_tokens, _MOST_NOTES_ON_EDGES)
        ]
        if (more := len(self.cut_tokens) - _MOST_NOTES_ON_EDGES) > 0:
            messages.append(f"The same holds for {count(more, 'more annotation')}.")
        return notes + [Finding("annotation-cuts-token", "warning", one) for one in messages]

    @property
    def findings(self) -> list[Finding]:
        """Every finding, whether or not it is shown."""
        return [self.left_out, *self.notes] if self.left_out else self.notes

    @property
    def shown_findings(self) -> list[Finding]:
        if self.options.notes:
            return self.findings
        return [self.left_out] if self.left_out else []

    @cached_property
    def left_out(self) -> Finding | None:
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
        message = f"… Not drawn: the last {', '.join(parts)}. Raise max_tokens to see more."
        return Finding("not-drawn", "info", message)
