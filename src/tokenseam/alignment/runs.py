"""Group a text into runs: stretches of whole graphemes with one set of tokens."""

from dataclasses import dataclass

import numpy as np

from tokenseam._base.arrays import Flags, Ints, any_between, edges_of
from tokenseam._base.characters import shape_starts
from tokenseam._base.checks import LONGEST_GRAPHEME
from tokenseam.alignment.placement import Placement


@dataclass(frozen=True)
class Runs:
    """Run `r` is `text[edges[r]:edges[r + 1]]`, in the tokens `first[r]` to `stop[r] - 1`.

    Attributes:
        edges: Where the runs start, and where the last one ends.
        first: Each run's first token; 0 for a run in none.
        stop: One past its last token; 0 for a run in none.
        is_odd: The shade. It changes exactly where a run shares no token with the one before.
        is_shared: Marks the runs with a token that goes on into a split grapheme.
        grapheme_edges: The positions at which the text may be cut without breaking a shape.
        split_graphemes: How many graphemes are in more than one token.
    """

    edges: Ints
    first: Ints
    stop: Ints
    is_odd: Flags
    is_shared: Flags
    grapheme_edges: Ints
    split_graphemes: int

    def __len__(self) -> int:
        return len(self.first)

    @property
    def is_in_token(self) -> Flags:
        return self.stop > 0

    def between(self, start: int, end: int) -> range:
        """Return the runs that hold some of `text[start:end]`."""
        return range(self.edges.searchsorted(start, "right") - 1, self.edges.searchsorted(end))

    def with_characters(self, flags: Flags) -> Flags:
        """Mark the runs that hold a flagged character."""
        return any_between(flags, self.edges[:-1], self.edges[1:])

    def with_tokens(self, flags: Flags) -> Flags:
        """Mark the runs that are in a flagged token."""
        return any_between(flags, self.first, self.stop)


def find_runs(placement: Placement) -> Runs:
    length = len(placement.text)
    is_start = shape_starts(placement.text, placement.codes, placement.is_grapheme_start)
    breaks = [position for position in placement.segment_breaks if position < length]
    is_start[breaks] = True
    (starts,) = is_start.nonzero()
    grapheme_edges = np.concatenate((starts, [length]))
    first, stop = placement.coverage.first, placement.coverage.stop
    if len(starts) < length:
        _check_grapheme_lengths(grapheme_edges)
        first = np.minimum.reduceat(np.where(stop > 0, first, len(placement.tokens)), starts)
        stop = np.maximum.reduceat(stop, starts)
        first[stop == 0] = 0
    is_split = (stop - first > 1) & ~placement.is_unaligned[starts]
    # A grapheme that is dropped, whole or in part, is a run apart, so its mark is on nothing else.
    properties = [first, stop, any_between(placement.is_dropped, starts, grapheme_edges[1:])]
    properties += [
        region.flags[starts] for region in placement.regions.values() if region.unit == "characters"
    ]
    if breaks:
        properties.append(np.searchsorted(breaks, starts, "right"))

    opens_run = starts == 0
    for values in properties:
        opens_run[1:] |= values[1:] != values[:-1]
    (opening,) = opens_run.nonzero()
    first, stop = first[opening], stop[opening]

    (covered,) = (stop > 0).nonzero()
    is_cut = first[covered[1:]] >= stop[covered[:-1]]
    is_odd, is_shared = np.zeros((2, len(opening)), bool)
    is_odd[covered] = edges_of(is_cut)[: len(covered)] & 1
    is_wider = (stop - first > 1)[covered]
    is_shared[covered[:-1]] = ~is_cut & is_wider[1:]
    is_shared[covered[1:]] |= ~is_cut & is_wider[:-1]
    edges = np.concatenate((starts[opening], [length]))
    return Runs(edges, first, stop, is_odd, is_shared, grapheme_edges, int(is_split.sum()))


def _check_grapheme_lengths(edges: Ints) -> None:
    longest = int(np.diff(edges).argmax())
    start, end = edges[longest : longest + 2].tolist()
    if end - start > LONGEST_GRAPHEME:
        raise ValueError(
            f"The grapheme at position {start:,} has {end - start:,} code points, and at most "
            f"{LONGEST_GRAPHEME:,} can be drawn. Remove its extra marks, or use align."
        )
