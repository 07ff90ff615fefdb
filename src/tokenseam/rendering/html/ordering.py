"""Keep numbers and special tokens in one piece where the text runs from right to left."""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np

from tokenseam._base.directions import ARABIC_DIGIT, NUMBER, direction_before, direction_of
from tokenseam.rendering.picture import Picture

# The left-to-right override, and the control that ends it.
_FORCE_LTR, _END_FORCE = "&#8237;", "&#8236;"

# A start and an end, and what goes at each.
Wrapping = tuple[int, int, str, str]


def write_order_marks(picture: Picture, start: int, end: int) -> Iterator[Wrapping]:
    """Yield pairs of grapheme edges with invisible markup that is neither copied nor searched."""
    if picture.placement.symbols or picture.captions:  # Each run is then ordered as a whole.
        return
    edges = picture.runs.grapheme_edges
    wrappings = [*_around_numbers(picture, start, end), *_around_specials(picture, start, end)]
    for left, right, before, after in wrappings:
        yield (
            int(edges[np.searchsorted(edges, left, "right") - 1]),
            int(edges[np.searchsorted(edges, right)]),
            f'<span class="ts-tie">{before}</span>',
            f'<span class="ts-tie">{after}</span>',
        )


def _around_numbers(picture: Picture, start: int, end: int) -> Iterator[Wrapping]:
    """A label or a chip between two digits makes two numbers, which can then change places."""
    text = picture.placement.text
    gaps = sorted({*(bar.start for bar in picture.bars), *(one.position for one in picture.chips)})
    if not gaps or not (picture.has_right_to_left or ARABIC_DIGIT.search(text, start, end)):
        return
    for number in NUMBER.finditer(text, start, end):
        left, right = number.span()
        if bisect_right(gaps, left) == bisect_right(gaps, right - 1):
            continue
        # These marks keep the number's place among right-to-left words.
        mark = "&rlm;" if _direction_at(picture, left) == "rtl" else ""
        if mark or ARABIC_DIGIT.search(number[0]):
            yield left, right, mark + _FORCE_LTR, _END_FORCE + mark


def _direction_at(picture: Picture, position: int) -> str | None:
    """Return the direction of the letter before a position, or else of its line."""
    text = picture.placement.text
    if before := direction_before(text, position):
        return before
    if picture.options.direction != "auto":
        return picture.options.direction
    line_end = text.find("\n", position)
    return direction_of(text, position, len(text) if line_end < 0 else line_end)


def _around_specials(picture: Picture, start: int, end: int) -> Iterator[Wrapping]:
    """Left to the line's order, the brackets of `<|end|>` would part from its letters."""
    placement = picture.placement
    is_typed = placement.tokens.is_kind("special") & ~placement.from_template
    if not picture.has_right_to_left or not is_typed.any():
        return
    starts, ends = placement.spans
    is_drawn = is_typed & (start <= starts) & (ends <= end)
    for left, right in zip(starts[is_drawn].tolist(), ends[is_drawn].tolist(), strict=True):
        if direction_of(placement.text, left, right) == "ltr":
            # Some special tokens take the whitespace beside them.
            covered = placement.text[left:right]
            yield right - len(covered.lstrip()), left + len(covered.rstrip()), "&lrm;", "&lrm;"
