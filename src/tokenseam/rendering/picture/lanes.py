"""Stack annotations in lanes, so that neither their bars nor their labels overlap."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints
from tokenseam._base.checks import MOST_LANES
from tokenseam._base.wording import count, escape_controls
from tokenseam.alignment.annotations import Span
from tokenseam.rendering.directions import is_mixed

LONGEST_LABEL = 40
DISAGREES = "≠"
# In graphemes: how far the words of a phrase in the other direction can be from their place.
_PHRASE = 16
# No line ends inside these letters.
_UNBROKEN = re.compile(r"[A-Za-z0-9]*")


class LabelBar(NamedTuple):
    """An annotation widened to whole graphemes. Lane 0 is next to the text."""

    start: int
    end: int
    lane: int
    annotation: Span


def stack_in_lanes(annotations: Sequence[Span], text: str, grapheme_edges: Ints) -> list[LabelBar]:
    """Give each named set lanes of its own, in the order of the sets."""
    if not annotations:
        return []
    starts = np.searchsorted(grapheme_edges, [one.start for one in annotations], "right") - 1
    ends = np.searchsorted(grapheme_edges, [one.end for one in annotations])
    # For each lane, a byte for each grapheme marks what its bars take, and one what its labels do.
    # Two ranges that meet after the last start also meet at it.
    size = int(starts.max()) + 1
    lanes: dict[int, tuple[bytearray, bytearray]] = defaultdict(
        lambda: (bytearray(size), bytearray(size))
    )
    sets = [one.set_number for one in annotations]
    first_lanes: dict[int, int] = {}
    bars = []
    # Short ones go first, so that nested annotations lie inside the ones that hold them.
    order = np.lexsort((ends - starts, np.array(sets)))
    columns = (order, starts[order], ends[order], *grapheme_edges[[starts[order], ends[order]]])
    for index, start, end, left, right in zip(*(c.tolist() for c in columns), strict=True):
        annotation = annotations[index]
        bar, label = _room_for(annotation, text, start, end)
        for lane in range(first_lanes.setdefault(sets[index], len(lanes)), MOST_LANES):
            under_bars, under_labels = lanes[lane]
            if under_bars.find(1, *bar) < 0 and under_labels.find(1, *label) < 0:
                break
        else:
            raise ValueError(
                f"More than {MOST_LANES} annotations or their labels are stacked at "
                f"{annotation}, counting the lanes of every set. Draw fewer at a time."
            )
        for taken, (low, high) in ((under_bars, bar), (under_labels, label)):
            taken[low:high] = b"\1" * (min(high, size) - low)
        bars.append(LabelBar(left, right, lane, annotation))
    return sorted(bars, key=lambda bar: (bar.start, bar.lane))


def _room_for(
    annotation: Span, text: str, start: int, end: int
) -> tuple[tuple[int, int], tuple[int, int]]:
    """Return the graphemes that a bar and its label take, and all that the label can move over."""
    letters = min(len(annotation.label), LONGEST_LABEL)
    if annotation.sets:
        letters += len(DISAGREES)
    # A label can be longer than its bar. The margin keeps touching bars from reading as one.
    origin, reach = start, max(end, start + letters) + 1
    # Where directions mix, a long label can hang over text from either side of its bar.
    if (overhang := reach - 1 - end) and is_mixed(
        text[annotation.start : annotation.end + overhang]
    ):
        origin, reach = max(start - _PHRASE, 0), reach + _PHRASE
    # At the end of a line, a label moves back until it ends with its first word.
    word = _UNBROKEN.match(text, annotation.start, annotation.start + letters)
    moved = letters - max(len(word[0]) if word else 0, 1)
    return (origin, reach), (max(start - max(moved, 0), 0), start + letters + 1)


def drawn_label(label: str) -> str:
    return escape_controls(
        label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"
    )


def describe_score(annotation: Span) -> str:
    return "" if annotation.score is None else f"score {annotation.score:.4g}"


class Agreement(NamedTuple):
    """How far several sets of annotations agree.

    Attributes:
        agreed: How many spans are in every set, with one label.
        spans: Those, and the other places that have a span. Spans that overlap are one place.
        disputed: The annotations to mark. The first set is the reference, so one of its own is
            marked only where another set has nothing.
    """

    agreed: int = 0
    spans: int = 0
    disputed: frozenset[Span] = frozenset()

    def __str__(self) -> str:
        return f"{self.agreed:,} of {count(self.spans, 'span')} agree{'s' * (self.spans == 1)}"


def find_agreement(annotations: Sequence[Span], text: str) -> Agreement:
    members = [one for one in annotations if one.sets and one.start < one.end]
    sets = max((one.sets for one in members), default=0)
    if sets < 2:
        return Agreement()
    alike: dict[tuple[int, int, str], list[Span]] = defaultdict(list)
    for one in members:
        # Some pipelines count the space before a word as part of it.
        start, end = one.start, one.end
        while end - start > 1 and (text[start].isspace() or text[end - 1].isspace()):
            start, end = (start + 1, end) if text[start].isspace() else (start, end - 1)
        alike[start, end, one.label].append(one)
    places: list[list[list[Span]]] = []
    agreed = reached = 0
    for (start, end, _), same in sorted(alike.items(), key=lambda item: item[0]):
        if len({one.set_number for one in same}) == sets:
            agreed += 1
            continue
        if start >= reached:
            places.append([])
        places[-1].append(same)
        reached = max(reached, end)
    disputed: set[Span] = set()
    for place in places:
        is_missed = len({one.set_number for same in place for one in same}) < sets
        for same in place:
            is_in_first = same[0].set_number == 0
            disputed.update(same[:1] * is_missed if is_in_first else same)
    return Agreement(agreed, agreed + len(places), frozenset(disputed))
