"""Write the text of a picture: blocks of runs, with chips and annotations among them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import numpy as np

from tokenseam.alignment.wording import count
from tokenseam.rendering.descriptions import piece_text
from tokenseam.rendering.html.appearance import chip_style
from tokenseam.rendering.html.bars import BarWriter, room_for
from tokenseam.rendering.html.blocks import Block, direction_of, find_blocks
from tokenseam.rendering.html.segments import Segments
from tokenseam.rendering.html.styler import Styler, escape
from tokenseam.rendering.html.tooltips import Tooltips
from tokenseam.rendering.lanes import Bar
from tokenseam.rendering.picture import Picture

INSERTED_COLOR = "#888888"


def write_blocks(
    picture: Picture, styler: Styler, further_cuts: Iterable[int] = ()
) -> list[tuple[Block, str]]:
    """Return each block with its markup. `further_cuts` are grapheme edges that end a block."""
    blocks = find_blocks(picture, further_cuts)
    bar_edges = [edge for bar in picture.bars for edge in (bar.start, min(bar.end, picture.end))]
    tooltips = Tooltips(picture)
    segments = Segments(picture, [block.end for block in blocks] + bar_edges, tooltips, styler)
    chips = _write_chips(picture, tooltips, styler)
    starting: dict[int, list[Bar]] = defaultdict(list)
    for bar in picture.bars:
        starting[bar.start].append(bar)

    # Only the places where something begins or ends are visited, not every run.
    stops = sorted({0, *bar_edges, *chips, *(block.end for block in blocks)})
    segment_at = dict(zip(stops, np.searchsorted(segments.edges, stops).tolist(), strict=True))
    upcoming = iter(stops[1:])
    writer = BarWriter(picture, styler)
    block_tag = cache(lambda direction, lanes: _block_tag(direction, lanes, styler))
    active: list[Bar] = []
    written = []
    for block in blocks:
        parts, lanes, position = [], 0, block.start
        line_direction = None
        while position < block.end:
            segment, following = segment_at[position], next(upcoming)
            if active or position in starting:
                active = [bar for bar in active if bar.end > position] + starting.get(position, [])
                lanes = max([lanes, *(bar.lane + 1 for bar in active)])
                closing, opening = writer.move_to(active)
                parts += [closing, chips.get(position, ""), opening]
            else:
                parts.append(chips.get(position, ""))
            if position in starting:
                line_direction = line_direction or _resolved_direction(picture, block)
                before, after = writer.labels(starting[position], line_direction)
                parts += [before, segments.joined(segment, segment + 1), after]
                segment += 1
            parts.append(segments.joined(segment, segment_at[following]))
            position = following
        if active:
            parts.append(writer.move_to([])[0])
        if block.end == picture.end:
            parts.append(chips.get(picture.end, ""))
        written.append((block, f"{block_tag(block.direction, lanes)}{''.join(parts)}</div>"))
    return written


def _block_tag(direction: str, lanes: int, styler: Styler) -> str:
    attributes = " " + styler.attributes("", room_for(lanes)) if lanes else ""
    return f'<div dir="{direction}"{attributes}>'


def _resolved_direction(picture: Picture, block: Block) -> str:
    if block.direction != "auto":
        return block.direction
    return direction_of(picture.placement.text, block.start, block.end) or "ltr"


def _write_chips(picture: Picture, tooltips: Tooltips, styler: Styler) -> dict[int, str]:
    """Return, by position, the tokens that have no text and the mark of the length limit."""
    palette, placement = picture.options.palette, picture.placement

    def chip(classes: str, color: str, text: str, title: str) -> str:
        # With a direction of its own, a chip does not decide the direction of its line.
        attributes = styler.attributes(classes, chip_style(color))
        return f'<span {attributes} dir="ltr"><span title="{title}">{escape(text)}</span></span>'

    chips: dict[int, list[str]] = defaultdict(list)
    for position, index in picture.chips:
        entry, title = placement.tokens.entry(index), tooltips.of_token[index]
        classes, color = {
            "special": ("ts-chip special-token", palette.special),
            "unknown": ("ts-chip unknown-token", palette.unknown),
        }.get(entry.kind, ("ts-chip", INSERTED_COLOR))
        title += "&#10;added by the tokenizer; it has no text of its own"
        chips[position].append(chip(classes, color, piece_text(entry), title))
    if picture.limit_position is not None and placement.limit is not None:
        limit = count(placement.limit.tokens, "token")
        title = f"with truncation on, the text is cut here to {limit}"
        chips[picture.limit_position].append(chip("ts-chip", palette.dropped, f"✂ {limit}", title))
    return {position: "".join(markup) for position, markup in chips.items()}
