"""Set pictures of one text under each other, and find the cuts on which they disagree."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tokenseam._base.arrays import Flags, Ints, edges_of
from tokenseam.comparison.stretches import find_stretches
from tokenseam.rendering.blocks import Row, Rows
from tokenseam.rendering.picture import Picture

# This many cuts within this many graphemes are a crowd.
_CROWD, _CROWDED_GRAPHEMES = 7, 24


def compared_rows(pictures: Sequence[Picture], width: int) -> Rows:
    """Return a row for each picture, cut into stretches of at most `width` columns.

    Chat templates give each tokenizer a text of its own. Such rows are not lined up.
    """
    names = short_names([picture.name for picture in pictures])
    if len({picture.placement.text for picture in pictures}) > 1:
        return Rows(list(map(Row, names, pictures)), None, width)
    boundaries = [_find_boundaries(picture) for picture in pictures]
    disputed = _find_disputed_cuts(pictures, boundaries)
    rows = [
        Row(name, picture, disputed_cuts=cuts, is_crowded=_find_crowded(picture, cuts))
        for name, picture, cuts in zip(names, pictures, disputed, strict=True)
    ]
    furthest = max(pictures, key=lambda picture: picture.end)
    return Rows(rows, partial(find_stretches, furthest, np.logical_and.reduce(boundaries)), width)


def short_names(names: Sequence[str]) -> list[str]:
    """Leave the owner out of long Hub names, unless it is what tells them apart."""
    short = [
        name.rpartition("/")[2] if len(name) > 20 and " " not in name else name for name in names
    ]
    return short if all(short) and len(set(short)) == len(short) else list(names)


def _find_boundaries(picture: Picture) -> Flags:
    """Mark the positions, 0 to the text's length, that no token is known to go across."""
    runs, length = picture.runs, len(picture.placement.text) + 1
    is_open = (runs.stop == 0) | runs.with_characters(picture.placement.is_unaligned)
    is_boundary = _within(runs.edges[:-1][is_open], runs.edges[1:][is_open], length)
    is_boundary[runs.edges] = True
    starts, ends, is_cut = _gaps(picture)
    return is_boundary & ~_within(starts[~is_cut], ends[~is_cut], length)


def _find_disputed_cuts(pictures: Sequence[Picture], boundaries: Sequence[Flags]) -> list[Ints]:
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


def _find_crowded(picture: Picture, disputed: Ints) -> Flags:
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
