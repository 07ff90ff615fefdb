"""Stack annotations in lanes, so that neither their bars nor their labels overlap."""

from bisect import bisect_right, insort
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints
from tokenseam._base.directions import is_mixed
from tokenseam.alignment.annotations import Annotation, describe, shown_label
from tokenseam.alignment.limits import MOST_LANES

LONGEST_LABEL = 40
_PHRASE = 16


class Bar(NamedTuple):
    """An annotation widened to whole graphemes. Lane 0 is next to the text."""

    start: int
    end: int
    lane: int
    annotation: Annotation


def stack_in_lanes(annotations: Sequence[Annotation], text: str, grapheme_edges: Ints) -> list[Bar]:
    """Give each named set lanes of its own, in the order of the sets."""
    bars: list[Bar] = []
    for _, members in groupby(annotations, lambda one: getattr(one, "set_number", 0)):
        used = max((bar.lane + 1 for bar in bars), default=0)
        stacked = _stack(list(members), text, grapheme_edges)
        bars += [bar._replace(lane=bar.lane + used) for bar in stacked] if used else stacked
    return sorted(bars, key=lambda bar: (bar.start, bar.lane))


def _stack(annotations: Sequence[Annotation], text: str, grapheme_edges: Ints) -> list[Bar]:
    starts = np.searchsorted(grapheme_edges, [one.start for one in annotations], "right") - 1
    ends = np.searchsorted(grapheme_edges, [one.end for one in annotations])
    # Each lane is the sorted edges of what it holds, counted in graphemes.
    lanes: list[list[float]] = []
    bars = []
    # Short ones go first, so that nested annotations lie inside the ones that hold them.
    order = np.argsort(ends - starts, kind="stable")
    columns = (order, starts[order], ends[order], *grapheme_edges[[starts[order], ends[order]]])
    for index, start, end, left, right in zip(*(c.tolist() for c in columns), strict=True):
        annotation = annotations[index]
        # A label can be longer than its bar. The margin keeps touching bars from reading as one.
        reach = max(end, start + min(len(shown_label(annotation)), LONGEST_LABEL)) + 0.5
        origin = start
        # Where directions mix, a long label can hang over text from either side of its bar.
        if (overhang := int(reach) - end) and is_mixed(
            text[annotation.start : annotation.end + overhang]
        ):
            origin, reach = start - _PHRASE, reach + _PHRASE
        lane = next((i for i, taken in enumerate(lanes) if _is_free(taken, origin, reach)), None)
        if lane is None:
            lane = len(lanes)
            lanes.append([])
        if lane == MOST_LANES:
            raise ValueError(
                f"More than {MOST_LANES} annotations or their labels overlap at "
                f"{describe(annotation)}. Draw fewer at a time."
            )
        insort(lanes[lane], origin)
        insort(lanes[lane], reach)
        bars.append(Bar(left, right, lane, annotation))
    return bars


def _is_free(taken: list[float], start: int, reach: float) -> bool:
    place = bisect_right(taken, start)
    return place % 2 == 0 and (place == len(taken) or reach <= taken[place])
