"""Find where each tokenizer cuts, and the cuts that another tokenizer does not make."""

from collections.abc import Sequence

import numpy as np

from tokenseam._base.arrays import Flags, Ints, edges_of
from tokenseam.rendering.picture import Picture

# This many cuts within this many graphemes are a crowd.
_CROWD, _CROWDED_GRAPHEMES = 7, 24


def find_boundaries(picture: Picture) -> Flags:
    """Mark the positions, 0 to the text's length, that no token is known to go across."""
    runs, length = picture.runs, len(picture.placement.text) + 1
    is_open = (runs.stop == 0) | runs.with_characters(picture.placement.is_unaligned)
    is_boundary = _within(runs.edges[:-1][is_open], runs.edges[1:][is_open], length)
    is_boundary[runs.edges] = True
    starts, ends, is_cut = _gaps(picture)
    return is_boundary & ~_within(starts[~is_cut], ends[~is_cut], length)


def find_disputed_cuts(pictures: Sequence[Picture], boundaries: Sequence[Flags]) -> list[Ints]:
    """Return, for each picture, where its drawn cuts are that lie inside a token of another.

    A cut reaches over text in no token. So BERT, which leaves out the space between two words,
    agrees with GPT-2, which gives it to the second.
    """
    totals = [edges_of(is_boundary) for is_boundary in boundaries]
    disputed = []
    for picture in pictures:
        starts, ends, is_cut = _gaps(picture)
        is_agreed = np.all([total[ends + 1] > total[starts] for total in totals], axis=0)
        disputed.append(ends[is_cut & ~is_agreed & (ends < picture.end)])
    return disputed


def find_crowded(picture: Picture, disputed: Ints) -> Flags:
    """Mark the disputed cuts that are among many others."""
    graphemes = np.searchsorted(picture.runs.grapheme_edges, disputed)
    firsts = np.flatnonzero(graphemes[_CROWD - 1 :] - graphemes[: 1 - _CROWD] <= _CROWDED_GRAPHEMES)
    return _within(firsts, firsts + _CROWD - 1, len(disputed))


def _gaps(picture: Picture) -> tuple[Ints, Ints, Flags]:
    """Return the start and end of what lies between runs with tokens, and whether it is a cut."""
    runs = picture.runs
    covered = np.flatnonzero(runs.stop)
    before, after = covered[:-1], covered[1:]
    return runs.edges[before + 1], runs.edges[after], runs.first[after] >= runs.stop[before]


def _within(firsts: Ints, lasts: Ints, length: int) -> Flags:
    """Mark the positions in closed ranges."""
    changes = np.bincount(firsts, minlength=length + 1)
    changes -= np.bincount(lasts + 1, minlength=length + 1)
    return np.greater(np.cumsum(changes[:length]), 0)
