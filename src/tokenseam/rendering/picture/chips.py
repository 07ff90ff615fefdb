"""Find what a view draws between the runs: tokens that have no text, and markers."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Flags
from tokenseam.alignment.losses import mark_inserted_spaces
from tokenseam.alignment.placement import Marker, Placement
from tokenseam.alignment.runs import Runs
from tokenseam.rendering.picture.marks import MARK_NAMED, MARKS, Mark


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
    """Mark the tokens that share the chip of the token before, as padding does."""
    is_repeat = np.zeros(len(placement.tokens), bool)
    ids = placement.tokens.ids
    for name in placement.regions:
        if MARK_NAMED[name].joins_chips:
            can_join = placement.tokens_within(name) & placement.from_template
            is_repeat[1:] |= can_join[1:] & can_join[:-1] & (ids[1:] == ids[:-1])
    if is_repeat.any():  # One chip can show only one set of marks.
        for name in placement.regions:
            is_repeat[1:] &= ~np.diff(placement.tokens_within(name))
    return is_repeat


def find_chips(placement: Placement, runs: Runs, drawn_tokens: int, end: int) -> list[Chip]:
    """Return the chips of the first `drawn_tokens` tokens and `end` characters, in order."""
    chips = list(_token_chips(placement, runs, drawn_tokens))
    markers = [*placement.markers, *mark_inserted_spaces(placement, drawn_tokens)]
    markers = [marker for marker in markers if marker.token < max(drawn_tokens, 1)]
    if markers:
        chips += _marker_chips(markers, runs, {chip.token: chip.position for chip in chips})
        chips.sort(key=_reading_order)

    segments = placement.segments
    first_tokens = [segment.first_token for segment in segments[1:]]
    placed = []
    for chip in chips:
        own_segment = segments[bisect_right(first_tokens, chip.token)]
        ends_segment = chip.position in placement.breaks_at and own_segment.start < chip.position
        placed.append(chip._replace(position=min(chip.position, end), ends_segment=ends_segment))
    return placed


def _token_chips(placement: Placement, runs: Runs, drawn_tokens: int) -> Iterator[Chip]:
    covered = np.flatnonzero(runs.is_in_token)
    # Gap `i` is the tokens between two runs, and stands before the second of them.
    gap_starts = np.append(0, runs.stop[covered])
    gap_ends = np.minimum(np.append(runs.first[covered], len(placement.tokens)), drawn_tokens)
    gaps = np.flatnonzero(gap_starts < gap_ends).tolist()
    if not gaps:
        return
    positions = np.append(runs.edges[covered], runs.edges[-1])
    own = np.flatnonzero(~placement.from_template)
    opening = own[0] if len(own) else 1
    is_repeat = find_repeats(placement)
    regions = [mark for mark in MARKS if mark.name in placement.regions]
    is_within = {mark: placement.tokens_within(mark.name) for mark in regions}

    for gap in gaps:
        start, stop = gap_starts[gap], gap_ends[gap]
        firsts = start + np.flatnonzero(~is_repeat[start:stop])
        for token, repeats in zip(
            firsts.tolist(), np.diff(firsts, append=stop).tolist(), strict=True
        ):
            position = 0 if token < opening else int(positions[gap])
            if placement.breaks_at and placement.spans[0][token] in placement.breaks_at:
                position = int(placement.spans[0][token])
            marks = tuple(mark for mark in regions if is_within[mark][token])
            yield Chip(position, token, repeats, marks)


def _marker_chips(markers: list[Marker], runs: Runs, chip_positions: dict[int, int]) -> list[Chip]:
    """A marker cannot stand inside a grapheme, so it goes to the edge of its token's run."""
    covered = np.flatnonzero(runs.is_in_token)
    tokens = [marker.token for marker in markers]
    starts = np.append(runs.edges[covered], runs.edges[-1])
    ends = np.append(0, runs.edges[covered + 1])
    edges = {
        "before": starts[np.searchsorted(runs.stop[covered], tokens, "right")].tolist(),
        "after": ends[np.searchsorted(runs.first[covered], tokens, "right")].tolist(),
    }
    return [
        Chip(chip_positions.get(one.token, edges[one.side][number]), one.token, marker=one)
        for number, one in enumerate(markers)
    ]


def _reading_order(chip: Chip) -> tuple[int, int, int]:
    sides = {"before": -1, "after": 1}
    return chip.position, chip.token, sides[chip.marker.side] if chip.marker else 0
