"""Cut the drawn text into blocks: its lines, and the parts of very long ones."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints
from tokenseam._base.directions import direction_of
from tokenseam.rendering.picture import Picture

# Browsers take quadratic time to lay out a block with very many elements.
_MOST_RUNS_IN_BLOCK = 1_000


class Block(NamedTuple):
    """A line of the text, or a part of a long one."""

    start: int
    end: int
    direction: str


def find_blocks(picture: Picture, further_cuts: Iterable[int] = ()) -> list[Block]:
    """Return the lines, cut again where they are too long and at `further_cuts`."""
    text, codes = picture.placement.text, picture.placement.codes[: picture.end]
    is_break = codes == 10
    is_break[:-1] |= (codes[:-1] == 13) & (codes[1:] != 10)
    breaks = [at for at in picture.placement.segment_breaks if at < picture.end]
    lines = np.union1d(np.flatnonzero(is_break) + 1, [0, *breaks, picture.end])
    cuts = [cut for cut in further_cuts if cut < picture.end] + _cuts_in_long_lines(picture, lines)
    edges = np.union1d(lines, np.array(cuts, np.int64))
    line_of_block = np.searchsorted(lines, edges[:-1], "right") - 1

    directions: list[str] = [picture.options.direction] * (len(lines) - 1)
    if picture.options.direction == "auto" and picture.placement.symbols:
        directions = ["ltr"] * len(directions)
    elif picture.options.direction == "auto":
        # The parts of one line must agree, so they cannot be left to the browser.
        for line in np.flatnonzero(np.bincount(line_of_block) > 1).tolist():
            directions[line] = direction_of(text, int(lines[line]), int(lines[line + 1])) or "ltr"
    columns = (edges[:-1].tolist(), edges[1:].tolist(), line_of_block.tolist())
    blocks = [Block(a, b, directions[line]) for a, b, line in zip(*columns, strict=True)]
    return blocks or [Block(0, 0, picture.options.direction)]


def _cuts_in_long_lines(picture: Picture, lines: Ints) -> list[int]:
    edges, text = picture.runs.edges, picture.placement.text
    runs_before = np.searchsorted(edges, lines)
    cuts = []
    for line in np.flatnonzero(np.diff(runs_before) > _MOST_RUNS_IN_BLOCK).tolist():
        first, stop = runs_before[line : line + 2]
        for run in range(first + _MOST_RUNS_IN_BLOCK, stop, _MOST_RUNS_IN_BLOCK):
            nearby = edges[run - 50 : run + 1].tolist()[::-1]
            cuts.append(next((at for at in nearby if " " in text[at - 1 : at + 1]), nearby[0]))
    return cuts
