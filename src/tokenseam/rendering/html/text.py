"""Write the text of a picture: blocks of runs, with chips and annotations among them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial

import numpy as np

from tokenseam.rendering.html.bars import LINE_HEIGHT, BarWriter, room_for
from tokenseam.rendering.html.blocks import FULL_LINE, Block, find_blocks, resolved_direction
from tokenseam.rendering.html.chips import write_chip
from tokenseam.rendering.html.elements import RunElements
from tokenseam.rendering.html.ordering import write_order_marks
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.tooltips import Tooltips, is_long
from tokenseam.rendering.lanes import Bar
from tokenseam.rendering.picture import Picture

_TEXT = f"font-size:18px;line-height:{LINE_HEIGHT}px;white-space:pre-wrap;overflow-wrap:break-word"


def write_blocks(
    picture: Picture,
    styler: Styler,
    further_cuts: Iterable[int] = (),
    insertions: Mapping[int, str] | None = None,
    chip_room: Mapping[int, int] | None = None,
    starts: range | None = None,
) -> Iterator[tuple[Block, list[str]]]:
    """Yield each block with strings that join to its markup.

    Args:
        picture: What to write.
        styler: Writes the attributes.
        further_cuts: Grapheme edges that end a block.
        insertions: Markup to put at drawn grapheme edges, after any chips there.
        chip_room: The pixels to leave at grapheme edges, whether or not chips fill them.
        starts: Write only the blocks that start at these positions.
    """
    blocks = find_blocks(picture, further_cuts)
    blocks = blocks if starts is None else [block for block in blocks if block.start in starts]
    if not blocks:
        return
    start, end = blocks[0].start, blocks[-1].end
    own_chips = [chip for chip in picture.chips if start <= chip.position <= end]
    tooltips = Tooltips(picture)
    chips: dict[int, str] = defaultdict(str)
    closing_chips: dict[int, str] = defaultdict(str)
    for chip in own_chips:
        markup = write_chip(picture, chip, tooltips, styler)
        (closing_chips if chip.ends_segment else chips)[chip.position] += markup
    for position, width in (chip_room or {}).items():
        if position <= picture.end:
            style = f"display:inline-block;line-height:18px;white-space:pre;min-width:{width}px"
            slot = styler.attributes("", style)
            chips[position] = f'<span {slot} dir="ltr">{chips.get(position, "")}</span>'
    for position, markup in (insertions or {}).items():
        chips[position] = chips.get(position, "") + markup
    # The marks go next to the text, so that the chips at its edges stay outside them.
    for left, right, before, after in write_order_marks(picture, blocks):
        chips[left] += before
        ends_text = right == picture.end or right in picture.placement.segment_breaks
        following_chips = closing_chips if ends_text else chips
        following_chips[right] = after + following_chips[right]
    # Only the places where something begins or ends are visited, not every run.
    bar_edges = [edge for bar in picture.bars for edge in (bar.start, bar.end)]
    inner = (at for at in (*bar_edges, *chips) if start < at < end)
    stops = sorted({start, *inner, *(block.end for block in blocks)})
    elements = RunElements(picture, stops, tooltips, styler)
    starting: dict[int, list[Bar]] = defaultdict(list)
    for bar in picture.bars:
        starting[bar.start].append(bar)

    element_at = dict(zip(stops, np.searchsorted(elements.edges, stops).tolist(), strict=True))
    upcoming = iter(stops[1:])
    writer = BarWriter(picture, styler)
    is_lazy = is_long(picture) and not styler.is_scripted
    block_tag = cache(partial(_block_tag, styler, is_lazy))
    active = [bar for bar in picture.bars if bar.start < start]
    for block in blocks:
        parts, lanes, position = [""], 0, block.start
        line_direction = None
        while position < block.end:
            element, following = element_at[position], next(upcoming)
            if active or position in starting:
                active = [bar for bar in active if bar.end > position] + starting.get(position, [])
                lanes = max([lanes, *(bar.lane + 1 for bar in active)])
                closing, opening = writer.move_to(active)
                parts += [closing, chips.get(position, ""), opening]
            else:
                parts.append(chips.get(position, ""))
            if position in starting:
                line_direction = line_direction or resolved_direction(picture, block)
                before, after = writer.labels(starting[position], line_direction)
                parts += [before, *elements.markup(element, element + 1), after]
                element += 1
            parts += elements.markup(element, element_at[following])
            position = following
        if active:
            parts.append(writer.move_to([])[0])
        parts.append(closing_chips.get(block.end, ""))
        if block.end == picture.end:
            parts.append(chips.get(block.end, ""))
        # Browsers do not look into a captioned run for the direction of its line.
        direction = resolved_direction(picture, block) if picture.captions else block.direction
        parts[0] = block_tag(direction, lanes, block.is_part)
        parts.append("</div>")
        if block.is_part and block.end in picture.placement.segment_breaks:
            parts.append("<div></div>")  # The texts of a pair are copied on separate lines.
        yield block, parts


def _block_tag(styler: Styler, is_lazy: bool, direction: str, lanes: int, is_part: bool) -> str:
    styles = [FULL_LINE] if is_part else []
    if lanes:
        styles.append(room_for(lanes))
    # A lazy block is laid out only when in sight. It clips what hangs out of it, as labels can.
    attributes = styler.attributes("ts-lazy" if is_lazy and not lanes else "", ";".join(styles))
    return f'<div dir="{direction}" {attributes}>' if attributes else f'<div dir="{direction}">'


def text_box(styler: Styler, style: str = "") -> str:
    """Return the tag that opens the box of a picture's lines."""
    return f"<div {styler.attributes('tokenized-text', f'{_TEXT};{style}' if style else _TEXT)}>"
