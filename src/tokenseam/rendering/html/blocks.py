"""Cut the drawn text into blocks: its lines, and the parts of very long ones."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints, as_ints
from tokenseam._base.directions import direction_of
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.words import find_word_edges

# Browsers take quadratic time to lay out a block with very many elements. So a line of more runs
# than any usual paragraph has is drawn in parts.
_MOST_RUNS_IN_LINE, _RUNS_IN_PART = 3_000, 1_000
# How many runs earlier a part may end, in order to end between words.
_LEEWAY = 100

# This is laid out like a block, but copying it adds no line break to the text.
FULL_LINE = "display:inline-block;vertical-align:top;width:100%"
# Likewise, this ends a line on the screen and is not copied.
SOFT_BREAK = '<br class="ts-tie">'


class Block(NamedTuple):
    """A line of the text, or a part of one."""

    start: int
    end: int
    direction: str
    is_part: bool = False


def find_blocks(picture: Picture, further_cuts: Iterable[int] = ()) -> list[Block]:
    """Return the lines, cut again where they are too long and at `further_cuts`."""
    codes = picture.placement.codes[: picture.end]
    is_break = codes == ord("\n")
    is_break[:-1] |= (codes[:-1] == ord("\r")) & ~is_break[1:]
    breaks = [at for at in picture.placement.segment_breaks if at < picture.end]
    lines = as_ints(sorted({0, *(np.flatnonzero(is_break) + 1).tolist(), *breaks, picture.end}))
    cuts = [cut for cut in further_cuts if cut < picture.end] + _cuts_in_long_lines(picture, lines)
    edges = as_ints(sorted({*lines.tolist(), *cuts}))
    line_of_block = np.searchsorted(lines, edges[:-1], "right") - 1
    is_in_parts = (np.bincount(line_of_block) > 1).tolist()
    directions = _find_directions(picture, lines.tolist(), is_in_parts)
    columns = (edges[:-1].tolist(), edges[1:].tolist(), line_of_block.tolist())
    blocks = [
        Block(start, end, directions[line], is_in_parts[line])
        for start, end, line in zip(*columns, strict=True)
    ]
    return blocks or [Block(0, 0, picture.options.direction)]


def _find_directions(picture: Picture, lines: list[int], is_in_parts: list[bool]) -> list[str]:
    """Return each line's direction, which is `auto` wherever the browser would get it right."""
    text = picture.placement.text
    if picture.options.direction != "auto":
        return [picture.options.direction] * len(is_in_parts)
    if picture.placement.symbols:
        return ["ltr"] * len(is_in_parts)
    if not picture.has_right_to_left:
        return ["ltr" if is_part else "auto" for is_part in is_in_parts]
    directions = []
    latest = direction_of(text, 0, len(text))
    for (start, end), is_part in zip(pairwise(lines), is_in_parts, strict=True):
        own = direction_of(text, start, end)
        latest = own or latest
        if latest == "rtl" and text[start:end].isspace():
            # A blank line has no letter to go by, so it follows the text above it.
            directions.append("rtl")
        else:
            # The parts of one line must agree.
            directions.append((own or "ltr") if is_part else "auto")
    return directions


def _cuts_in_long_lines(picture: Picture, lines: Ints) -> list[int]:
    edges, codes = picture.runs.edges, picture.placement.codes
    runs_before = np.searchsorted(edges, lines)
    cuts = []
    for line in np.flatnonzero(np.diff(runs_before) > _MOST_RUNS_IN_LINE).tolist():
        first, stop = runs_before[line : line + 2]
        for run in range(first + _RUNS_IN_PART, stop, _RUNS_IN_PART):
            # A run on each side is read too, since an edge depends on both its neighbours.
            start, end = edges[run - _LEEWAY - 1], edges[run + 1]
            latest_first = edges[run : run - _LEEWAY - 1 : -1]
            word_edges = find_word_edges(codes[start:end])[latest_first - start]
            cuts.append(int(latest_first[word_edges.argmax()]))
    return cuts
