"""Write the text of a picture: lines of runs, with chips and annotations among them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints, as_ints
from tokenseam._base.directions import direction_of
from tokenseam.rendering.html.runs import RunElements
from tokenseam.rendering.html.signs import LINE_HEIGHT, BarWriter, room_for, write_chip
from tokenseam.rendering.html.styler import FULL_LINE, Styler
from tokenseam.rendering.html.tooltips import Tooltips, is_long
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.lanes import LabelBar
from tokenseam.rendering.picture.lines import (
    find_line_directions,
    find_line_edges,
    find_reversible_numbers,
    find_word_edges,
)

# Browsers take quadratic time to lay out a block with very many elements. So a line of more runs
# than any usual paragraph has is drawn in parts.
_MOST_RUNS_IN_LINE, _RUNS_IN_PART = 3_000, 1_000
# How many runs earlier a part may end, in order to end between words.
_LEEWAY = 100


class DrawnLine(NamedTuple):
    """A line of the text, or a part of one."""

    start: int
    end: int
    direction: str
    is_part: bool = False


def find_lines(picture: Picture, further_cuts: Iterable[int] = ()) -> list[DrawnLine]:
    """Return the lines, cut again where they are too long and at `further_cuts`."""
    lines = as_ints(find_line_edges(picture))
    cuts = [cut for cut in further_cuts if cut < picture.end] + _cuts_in_long_lines(picture, lines)
    edges = as_ints(sorted({*lines.tolist(), *cuts}))
    line_of_piece = np.searchsorted(lines, edges[:-1], "right") - 1
    is_in_parts = (np.bincount(line_of_piece) > 1).tolist()
    directions = _find_directions(picture, lines.tolist(), is_in_parts)
    columns = (edges[:-1].tolist(), edges[1:].tolist(), line_of_piece.tolist())
    found = [
        DrawnLine(start, end, directions[line], is_in_parts[line])
        for start, end, line in zip(*columns, strict=True)
    ]
    return found or [DrawnLine(0, 0, picture.options.direction)]


def resolved_direction(picture: Picture, line: DrawnLine) -> str:
    """Return the direction that a browser gives a line."""
    if line.direction != "auto":
        return line.direction
    return direction_of(picture.placement.text, line.start, line.end) or "ltr"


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


_TEXT = f"font-size:18px;line-height:{LINE_HEIGHT}px;white-space:pre-wrap;overflow-wrap:break-word"


def write_lines(
    picture: Picture,
    styler: Styler,
    further_cuts: Iterable[int] = (),
    insertions: Mapping[int, str] | None = None,
    chip_room: Mapping[int, int] | None = None,
    starts: range | None = None,
) -> Iterator[tuple[DrawnLine, list[str]]]:
    """Yield each line with strings that join to its markup.

    Args:
        picture: What to write.
        styler: Writes the attributes.
        further_cuts: Grapheme edges that end a line.
        insertions: Markup to put at drawn grapheme edges, after any chips there.
        chip_room: The pixels to leave at grapheme edges, whether or not chips fill them.
        starts: Write only the lines that start at these positions.
    """
    lines = find_lines(picture, further_cuts)
    lines = lines if starts is None else [line for line in lines if line.start in starts]
    if not lines:
        return
    start, end = lines[0].start, lines[-1].end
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
    for left, right, before, after in write_order_marks(picture, lines):
        chips[left] += before
        ends_text = right == picture.end or right in picture.placement.segment_breaks
        following_chips = closing_chips if ends_text else chips
        following_chips[right] = after + following_chips[right]
    # Only the places where something begins or ends are visited, not every run.
    bar_edges = [edge for bar in picture.bars for edge in (bar.start, bar.end)]
    inner = (at for at in (*bar_edges, *chips) if start < at < end)
    stops = sorted({start, *inner, *(line.end for line in lines)})
    elements = RunElements(picture, stops, tooltips, styler)
    starting: dict[int, list[LabelBar]] = defaultdict(list)
    for bar in picture.bars:
        starting[bar.start].append(bar)

    element_at = dict(zip(stops, np.searchsorted(elements.edges, stops).tolist(), strict=True))
    upcoming = iter(stops[1:])
    writer = BarWriter(picture, styler)
    is_lazy = is_long(picture) and not styler.is_scripted
    line_tag = cache(partial(_line_tag, styler, is_lazy))
    active = [bar for bar in picture.bars if bar.start < start]
    for line in lines:
        parts, lanes, position = [""], 0, line.start
        line_direction = None
        while position < line.end:
            element, following = element_at[position], next(upcoming)
            if active or position in starting:
                active = [bar for bar in active if bar.end > position] + starting.get(position, [])
                lanes = max([lanes, *(bar.lane + 1 for bar in active)])
                closing, opening = writer.move_to(active)
                parts += [closing, chips.get(position, ""), opening]
            else:
                parts.append(chips.get(position, ""))
            if position in starting:
                line_direction = line_direction or resolved_direction(picture, line)
                before, after = writer.labels(starting[position], line_direction)
                parts += [before, *elements.markup(element, element + 1), after]
                element += 1
            parts += elements.markup(element, element_at[following])
            position = following
        if active:
            parts.append(writer.move_to([])[0])
        parts.append(closing_chips.get(line.end, ""))
        if line.end == picture.end:
            parts.append(chips.get(line.end, ""))
        # Browsers do not look into a captioned run for the direction of its line.
        direction = resolved_direction(picture, line) if picture.captions else line.direction
        parts[0] = line_tag(direction, lanes, line.is_part)
        parts.append("</div>")
        if line.is_part and line.end in picture.placement.segment_breaks:
            parts.append("<div></div>")  # The texts of a pair are copied on separate lines.
        yield line, parts


def _line_tag(styler: Styler, is_lazy: bool, direction: str, lanes: int, is_part: bool) -> str:
    styles = [FULL_LINE] if is_part else []
    if lanes:
        styles.append(room_for(lanes))
    # A lazy line is laid out only when in sight. It clips what hangs out of it, as labels can.
    attributes = styler.attributes("ts-lazy" if is_lazy and not lanes else "", ";".join(styles))
    return f'<div dir="{direction}" {attributes}>' if attributes else f'<div dir="{direction}">'


def text_box(styler: Styler, style: str = "") -> str:
    """Return the tag that opens the box of a picture's lines."""
    return f"<div {styler.attributes('tokenized-text', f'{_TEXT};{style}' if style else _TEXT)}>"


# The left-to-right override, and the control that ends it.
_FORCE_LTR, _END_FORCE = "&#8237;", "&#8236;"

# A start and an end, and what goes at each.
Wrapping = tuple[int, int, str, str]


def write_order_marks(picture: Picture, lines: Sequence[DrawnLine]) -> Iterator[Wrapping]:
    """Yield pairs of grapheme edges with invisible markup that is neither copied nor searched."""
    if picture.placement.symbols or picture.captions:  # Each run is then ordered as a whole.
        return
    edges, start, end = picture.runs.grapheme_edges, lines[0].start, lines[-1].end
    wrappings = [*_around_numbers(picture, lines), *_around_specials(picture, start, end)]
    for left, right, before, after in wrappings:
        yield (
            int(edges[np.searchsorted(edges, left, "right") - 1]),
            int(edges[np.searchsorted(edges, right)]),
            f'<span class="ts-tie">{before}</span>',
            f'<span class="ts-tie">{after}</span>',
        )


def _around_numbers(picture: Picture, lines: Sequence[DrawnLine]) -> Iterator[Wrapping]:
    """Only a number with a label or a chip inside it needs marks."""
    gaps = sorted({*(bar.start for bar in picture.bars), *(one.position for one in picture.chips)})

    def has_gap(start: int, end: int) -> bool:
        return bisect_right(gaps, start) < bisect_right(gaps, end - 1)

    for line in lines:
        if not has_gap(line.start, line.end):
            continue
        direction = resolved_direction(picture, line)
        for number in find_reversible_numbers(picture, line.start, line.end, direction):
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
