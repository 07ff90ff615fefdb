"""Find a picture's lines and the order in which they are read, whatever the medium."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tokenseam._base.directions import ARABIC_DIGIT, direction_of, find_numbers, last_direction_in
from tokenseam.rendering.picture import Picture


class Number(NamedTuple):
    """Some digits, and the direction of the letter before them or else of their line."""

    start: int
    end: int
    direction: str


def find_line_edges(picture: Picture) -> list[int]:
    """Return where each drawn line starts, and where the last one ends."""
    codes = picture.placement.codes[: picture.end]
    is_break = codes == ord("\n")
    is_break[:-1] |= (codes[:-1] == ord("\r")) & ~is_break[1:]
    breaks = [at for at in picture.placement.segment_breaks if at < picture.end]
    return sorted({0, *(np.flatnonzero(is_break) + 1).tolist(), *breaks, picture.end})


def find_line_directions(picture: Picture, edges: list[int]) -> list[str]:
    """Return `"ltr"` or `"rtl"` for the line between each two edges."""
    text, lines = picture.placement.text, len(edges) - 1
    if picture.options.direction != "auto":
        return [picture.options.direction] * lines
    if picture.placement.symbols or not picture.has_right_to_left:
        return ["ltr"] * lines
    directions = []
    latest = direction_of(text, 0, len(text))
    for start, end in pairwise(edges):
        own = direction_of(text, start, end)
        latest = own or latest
        # A blank line has no letter to go by, so it follows the text above it.
        directions.append((latest if text[start:end].isspace() else own) or "ltr")
    return directions


def find_reversible_numbers(
    picture: Picture, start: int, end: int, direction: str
) -> Iterator[Number]:
    """Yield the numbers whose digits must be kept in order, in a line with this direction.

    A label or a chip between two digits makes two numbers of them. Those are ordered from right to
    left after a right-to-left word, and anywhere if the digits are Arabic.
    """
    text = picture.placement.text
    if picture.placement.symbols or picture.captions:  # Each run is then ordered as a whole.
        return
    for number in find_numbers(text, start, end):
        direction = last_direction_in(text, start, number.start()) or direction
        if direction == "rtl" or ARABIC_DIGIT.search(number[0]):
            yield Number(*number.span(), direction)
        start = number.end()
