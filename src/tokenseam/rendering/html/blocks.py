"""Cut the drawn text into blocks: its lines, and the parts of very long ones."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints, as_ints
from tokenseam._base.directions import direction_of
from tokenseam.rendering.lines import find_line_directions, find_line_edges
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
SOFT_BREAK = '<br class="ts-tie"/>'


class Block(NamedTuple):
    """A line of the text, or a part of one."""

    start: int
    end: int
    direction: str
    is_part: bool = False


def find_blocks(picture: Picture, further_cuts: Iterable[int] = ()) -> list[Block]:
    """Return the lines, cut again where they are too long and at `further_cuts`."""
    lines = as_ints(find_line_edges(picture))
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


def resolved_direction(picture: Picture, block: Block) -> str:
    """Return the direction that a browser gives a block."""
    if block.direction != "auto":
        return block.direction
    return direction_of(picture.placement.text, block.start, block.end) or "ltr"


def _find_directions(picture: Picture, lines: list[int], is_in_parts: list[bool]) -> list[str]:
    """Return each line's direction, which is `auto` wherever the browser would get it right."""
    directions = find_line_directions(picture, lines)
    if picture.options.direction != "auto" or picture.placement.symbols:
        return directions
    text = picture.placement.text
    # The parts of one line must agree, and a browser takes a blank line to run from left to right.
    return [
        direction if is_part or (direction == "rtl" and text[start:end].isspace()) else "auto"
        for (start, end), direction, is_part in zip(
            pairwise(lines), directions, is_in_parts, strict=True
        )
    ]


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
