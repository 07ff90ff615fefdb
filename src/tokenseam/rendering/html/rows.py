"""Write named rows of tokens.

Copying a table or a block adds tabs and line breaks that are not in the text. So rows of one text
are boxes as wide as a line, and all but one cannot be selected: a copy is the text, once.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from math import ceil
from typing import NamedTuple

from tokenseam.rendering.blocks import Row, Rows, interleave
from tokenseam.rendering.colors import NOTE_COLORS
from tokenseam.rendering.html.appearance import pin_style
from tokenseam.rendering.html.lines import LINE_HEIGHT, least_width, text_box, write_lines
from tokenseam.rendering.html.runs import CAPTION_HEIGHT
from tokenseam.rendering.html.styler import FULL_LINE, QUIET, SOFT_BREAK, Styler, legible
from tokenseam.rendering.html.tables import write_bar
from tokenseam.rendering.picture.characters import widest_pixels

# In pixels: above each stretch; and the most room for names, past which they wrap.
GAP = 16
_WIDEST_NAMES = 210
_NAME_SIZE, _SPACING, _LONGEST_BAR = 13, 10, 72
# Beside this margin, a stretch of the default width fits in 800 pixels. A column takes about 9.
_USUAL_MARGIN, _COLUMN = 200, 9
# Names that take no more than this stay beside their rows, however narrow the view.
_SLIM_MARGIN = 80
_STOP_SIGN = (
    f"display:inline-block;margin:0 6px;font-size:12px;line-height:18px;white-space:pre;{QUIET}"
)
_CHIP_SLOT = "display:inline-block;line-height:18px;white-space:pre"
_NAME = f"display:inline-block;vertical-align:middle;margin:0 {_SPACING}px 2px 0;line-height:16px"


class Margin(NamedTuple):
    """The pixels for what stands beside the rows."""

    names: int
    counts: int
    bars: int

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Margin":
        names = min(max(widest_pixels(row.name, _NAME_SIZE) for row in rows), _WIDEST_NAMES)
        counts = max(widest_pixels(row.shown_count, _NAME_SIZE + 1) for row in rows)
        bars = _LONGEST_BAR * any(row.bar for row in rows)
        return cls(*(ceil(width) + _SPACING if width else 0 for width in (names, counts, bars)))


def fitted(block: Rows) -> Rows:
    """Wide names and chips take their room from the stretches, or every row would wrap."""
    if block.find_stretches is None:
        return block
    chips = max(block.chip_room.values(), default=0)
    columns = max(sum(Margin.of(block.rows)) + chips - _USUAL_MARGIN, 0) // _COLUMN
    return replace(block, width=max(block.width - columns, (block.width + 1) // 2))


def write_rows(block: Rows, styler: Styler) -> Iterator[str]:
    block = fitted(block)
    margin = sum(Margin.of(block.rows))
    # The table is only as wide as its text, so right-to-left rows stay near their names.
    style = f"display:table;box-sizing:border-box;padding-left:{margin}px"
    if label := max(least_width(row.picture) for row in block.rows):
        style += f";min-width:min(100%,{margin + label}px)"
    yield '<div class="ts-frame">'
    yield styler.opening("div.ts-measured" if margin > _SLIM_MARGIN else "div")
    yield styler.opening("div.ts-rows", style)
    # A printer keeps a box on one page, so rows that may be longer than a page are plain blocks.
    # Each starts below the floating name before it, or the names would drift from their rows.
    box, ending = "clear:left", "</div>"
    if block.find_stretches:
        box, ending = FULL_LINE, f"</div>{SOFT_BREAK}"
    group, row = styler.opening("div.ts-group", box), styler.opening("div.ts-row", box)
    lines = write_row_lines(block, styler)
    for _, keys in groupby(lines, lambda key: key[0]):
        yield group
        for key in keys:
            yield from (row, lines[key], ending)
        yield ending
    yield "</div></div></div>"


def write_row_lines(
    block: Rows, styler: Styler, starts: range | None = None
) -> dict[tuple[int, int], str]:
    """Return the content of each line in order, by the numbers of its stretch and its row.

    `starts` keeps only the lines between two edges of stretches.
    """

    def lines_of(row: Row) -> Iterator[tuple[int, str]]:
        signs = _write_signs(row, block.chip_room, styler, starts or range(row.picture.end))
        lines = write_lines(row.picture, styler, block.stretches, signs, starts)
        return ((line.start, "".join(markup)) for line, markup in lines)

    open_line = cache(partial(_open_line, block, Margin.of(block.rows), styler))
    found = interleave(map(lines_of, block.rows), block.stretches)
    return {
        (stretch, number): f"{open_line(number, is_set_off, not stretch)}{''.join(own)}</div></div>"
        for stretch, number, own, is_set_off in found
    }


def _open_line(
    block: Rows, margin: Margin, styler: Styler, number: int, is_set_off: bool, is_first: bool
) -> str:
    """Write what stands before a row's text in one stretch."""
    row, gap = block.rows[number], f"padding-top:{GAP * is_set_off}px"
    name, box, flow, focus = "div.ts-stretch", "", "float:left", ""
    if block.find_stretches:
        longest = max(block.rows, key=lambda one: one.picture.end)
        name += f".ts-r{number}" + ("" if row is longest else ".ts-repeat")
        box, flow = FULL_LINE, "display:inline-block;vertical-align:top"
        focus = "" if styler.is_scripted else "-1"
    style = f"{flow};{gap};width:{sum(margin)}px;margin-left:-{sum(margin)}px;white-space:nowrap"
    style += f";font-size:{_NAME_SIZE}px;line-height:{LINE_HEIGHT + 2}px"
    # A name is level with the first line of its row's text, which captions push down.
    style += f";margin-top:{CAPTION_HEIGHT}px" if row.picture.captions else ""
    parts = _write_margin(row, margin, is_first, styler)
    label = styler.unindexed("div.ts-name", style, *parts, title=row.tooltip)
    stretch = styler.opening(name, f"{box};{gap};word-break:break-word", tabindex=focus)
    return f"{label}{stretch}{text_box(row.picture, styler, box)}"


def _write_margin(row: Row, margin: Margin, is_first: bool, styler: Styler) -> Iterator[str]:
    """Yield a row's name, and in its first stretch its count and its bar."""
    style = f"{_NAME};{QUIET};text-align:left;white-space:normal;word-break:break-word"
    room = f"min-width:{max(margin.names - _SPACING, 0)}px;max-width:{_WIDEST_NAMES}px"
    yield styler.element("span", f"{style};{room}", row.name, dir="auto")
    if is_first and margin.counts:
        style = f"display:inline-block;width:{margin.counts - _SPACING}px;margin-right:{_SPACING}px"
        style += ";text-align:right" + f";{legible(NOTE_COLORS['error'])}" * row.is_over
        yield styler.element("span.ts-count", style, styler.element("b", "", row.shown_count))
    if is_first and row.bar:
        yield write_bar(row.bar, styler, _LONGEST_BAR)


def _write_signs(
    row: Row, room: Mapping[int, int], styler: Styler, pinned: range
) -> dict[int, tuple[str, str]]:
    """Return what goes around the chips: their room, pins, and the sign at which a row stops."""
    pin, dot = (
        str(styler.element("span.ts-disputed", pin_style(is_dot))) for is_dot in (False, True)
    )
    signs = {cut: dot if crowded else pin for cut, crowded in row.pins.items() if cut in pinned}
    if row.stop_sign:
        stop = styler.unindexed("span.ts-stop", _STOP_SIGN, row.stop_sign, dir="ltr")
        signs[row.picture.end] = str(stop)
    around = {position: ("", sign) for position, sign in signs.items()}
    for position, width in room.items():
        if position <= row.picture.end:
            slot = styler.opening("span", f"{_CHIP_SLOT};min-width:{width}px", dir="ltr")
            around[position] = slot, f"</span>{signs.get(position, '')}"
    return around
