"""Find what a view draws between the runs: tokens that have no text, and markers."""

from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Flags, Ints, positions_in
from tokenseam.alignment.findings import mark_inserted_spaces
from tokenseam.alignment.placement import Marker, Placement
from tokenseam.alignment.runs import Runs
from tokenseam.rendering.picture.marks import MARKS, Mark


class Chip(NamedTuple):
    """A token with no text of its own, a row of equal ones, or a marker.

    Attributes:
        position: The edge of a run at which it stands.
        token: The index of its first token. For a marker, that of the token beside it.
        repeats: How many tokens it stands for.
        marks: The marks of the regions that its token is in.
        marker: The marker that it draws, if it is no token.
        ends_segment: Whether it belongs to the segment that ends at `position`.
    """

    position: int
    token: int
    repeats: int = 1
    marks: tuple[Mark, ...] = ()
    marker: Marker | None = None
    ends_segment: bool = False


def find_repeats(placement: Placement) -> Flags:
    """Mark the tokens that share the chip of the padding before them."""
    is_repeat = np.zeros(len(placement.tokens), bool)
    if "padding" in placement.regions:
        ids, can_join = placement.tokens.ids, placement.from_template
        is_repeat[1:] = can_join[1:] & can_join[:-1] & (ids[1:] == ids[:-1])
        is_repeat &= placement.tokens_within("padding")
        # One chip can show only one set of marks.
        for name in placement.regions:
            is_repeat[1:] &= ~np.diff(placement.tokens_within(name))
    return is_repeat


def find_chips(placement: Placement, runs: Runs, drawn_tokens: int, end: int) -> list[Chip]:
    """Return the chips of the first `drawn_tokens` tokens and `end` characters, in order."""
    (covered,) = runs.is_in_token.nonzero()
    firsts, stops = runs.first[covered], runs.stop[covered]
    # Gap `i` is the tokens between two runs, and reaches from one's end to the other's start.
    gap_starts = np.append(0, stops)
    sizes = np.minimum(np.append(firsts, drawn_tokens), drawn_tokens) - gap_starts
    markers = [*placement.markers, *mark_inserted_spaces(placement, drawn_tokens)]
    if not markers and sizes.max() <= 0:
        return []
    ends = np.append(0, runs.edges[covered + 1])
    starts = np.append(runs.edges[covered], runs.edges[-1])
    textless = positions_in(gap_starts[sizes > 0], sizes[sizes > 0])
    chips = _token_chips(placement, textless, starts[stops.searchsorted(textless, "right")])
    positions = {chip.token: chip.position for chip in chips}
    for marker in markers:
        # A marker cannot stand inside a grapheme, so it goes to the edge of its token's run.
        edges, bounds = (starts, stops) if marker.side == "before" else (ends, firsts)
        edge = int(edges[bounds.searchsorted(marker.token, "right")])
        if marker.token < max(drawn_tokens, 1):
            chips.append(Chip(positions.get(marker.token, edge), marker.token, marker=marker))

    segment_starts, later_tokens = [0, *placement.segment_breaks], placement.segment_tokens[1:]
    placed = []
    for chip in sorted(chips, key=_reading_order):
        own_start = segment_starts[bisect_right(later_tokens, chip.token)]
        ends_segment = chip.position in placement.breaks_at and own_start < chip.position
        placed.append(chip._replace(position=min(chip.position, end), ends_segment=ends_segment))
    return placed


def _token_chips(placement: Placement, tokens: Ints, positions: Ints) -> list[Chip]:
    """Those that open the input or stand at a break do not wait for the run after them."""
    own = np.flatnonzero(~placement.from_template)
    positions[tokens < (own[0] if len(own) else 1)] = 0
    if placement.breaks_at:
        spans = placement.spans[0][tokens]
        positions = np.where(np.isin(spans, placement.segment_breaks), spans, positions)
    regions = [mark for mark in MARKS if mark.name in placement.regions]
    is_within = [(mark, placement.tokens_within(mark.name)) for mark in regions]
    edges = [*np.flatnonzero(~find_repeats(placement)[tokens]).tolist(), len(tokens)]
    chips = []
    for first, stop in pairwise(edges):
        marks = tuple(mark for mark, flags in is_within if flags[tokens[first]])
        chips.append(Chip(int(positions[first]), int(tokens[first]), stop - first, marks))
    return chips


def _reading_order(chip: Chip) -> tuple[int, int, int]:
    sides = {"before": -1, "after": 1}
    return chip.position, chip.token, sides[chip.marker.side] if chip.marker else 0
