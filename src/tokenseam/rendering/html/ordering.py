"""Keep numbers and special tokens in one piece where the text runs from right to left."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

import numpy as np

from tokenseam._base.directions import direction_of
from tokenseam.rendering.html.blocks import Block, resolved_direction
from tokenseam.rendering.lines import find_reversible_numbers
from tokenseam.rendering.picture import Picture

# The left-to-right override, and the control that ends it.
_FORCE_LTR, _END_FORCE = "&#8237;", "&#8236;"

# A start and an end, and what goes at each.
Wrapping = tuple[int, int, str, str]


def write_order_marks(picture: Picture, blocks: Sequence[Block]) -> Iterator[Wrapping]:
    """Yield pairs of grapheme edges with invisible markup that is neither copied nor searched."""
    if picture.placement.symbols or picture.captions:  # Each run is then ordered as a whole.
        return
    edges, start, end = picture.runs.grapheme_edges, blocks[0].start, blocks[-1].end
    wrappings = [*_around_numbers(picture, blocks), *_around_specials(picture, start, end)]
    for left, right, before, after in wrappings:
        yield (
            int(edges[np.searchsorted(edges, left, "right") - 1]),
            int(edges[np.searchsorted(edges, right)]),
            f'<span class="ts-tie">{before}</span>',
            f'<span class="ts-tie">{after}</span>',
        )


def _around_numbers(picture: Picture, blocks: Sequence[Block]) -> Iterator[Wrapping]:
    """Only a number with a label or a chip inside it needs marks."""
    gaps = sorted({*(bar.start for bar in picture.bars), *(one.position for one in picture.chips)})

    def has_gap(start: int, end: int) -> bool:
        return bisect_right(gaps, start) < bisect_right(gaps, end - 1)

    for block in blocks:
        if not has_gap(block.start, block.end):
            continue
        direction = resolved_direction(picture, block)
        for number in find_reversible_numbers(picture, block.start, block.end, direction):
            if has_gap(number.start, number.end):
                # These marks keep the number's place among right-to-left words.
                mark = "&#8207;" if number.direction == "rtl" else ""
                yield number.start, number.end, mark + _FORCE_LTR, _END_FORCE + mark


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
            yield right - len(covered.lstrip()), left + len(covered.rstrip()), "&#8206;", "&#8206;"
