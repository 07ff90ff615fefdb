"""Write named rows of tokens.

Copying a table or a block adds tabs and line breaks that are not in the text. So rows of one text
are boxes as wide as a line, and all but one cannot be selected: a copy is the text, once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from math import ceil
from typing import NamedTuple

from tokenseam.rendering.blocks import Row, Rows, interleave
from tokenseam.rendering.colors import NOTE_COLORS
from tokenseam.rendering.html.appearance import pin_style
from tokenseam.rendering.html.lines import text_box, write_lines
from tokenseam.rendering.html.signs import LINE_HEIGHT, room_for_lane_names, widest_label
from tokenseam.rendering.html.styler import (
    FULL_LINE,
    QUIET,
    SOFT_BREAK,
    Styler,
    element,
    escape,
    legible,
    unindexed,
)
from tokenseam.rendering.html.tables import write_bar
from tokenseam.rendering.picture.characters import widest_pixels

# In pixels: above each stretch; and the most room for names, past which they go above their rows.
GAP = 16
_WIDEST_NAMES = 220
_NAME_SIZE, _SPACING, _LONGEST_BAR = 13, 10, 72
# Beside this margin, a stretch of the default width fits in 800 pixels. A column takes about 9.
_USUAL_MARGIN, _COLUMN = 200, 9
_STOP_SIGN = (
    f"display:inline-block;margin:0 6px;font-size:12px;line-height:18px;white-space:pre;{QUIET}"
)


class Margin(NamedTuple):
    """The pixels for what stands beside the rows."""

    names: int
    counts: int
    bars: int

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Margin":
        names = max(widest_pixels(row.name, _NAME_SIZE) for row in rows)
        counts = max(widest_pixels(row.shown_count, _NAME_SIZE + 1) for row in rows)
        bars = _LONGEST_BAR * any(row.bar for row in rows)
        return cls(*(ceil(width) + _SPACING if width else 0 for width in (names, counts, bars)))

    @property
    def width(self) -> int:
        """0 if a name is too long to go beside its row."""
        return sum(self) if self.names <= _WIDEST_NAMES else 0


def fitted(block: Rows) -> Rows:
    """Wide names and chips take their room from the stretches, or every row would wrap."""
    if block.find_stretches is None:
        return block
    chips = max(block.chip_room.values(), default=0)
    columns = max(Margin.of(block.rows).width + chips - _USUAL_MARGIN, 0) // _COLUMN
    return replace(block, width=max(block.width - columns, (block.width + 1) // 2))


def write_rows(block: Rows, styler: Styler) -> Iterator[str]:
    block = fitted(block)
    margin = Margin.of(block.rows).width
    # The table is only as wide as its text, so right-to-left rows stay near their names.
    style = f"display:table;box-sizing:border-box;padding-left:{margin}px"
    if label := max(
        widest_label(row.picture) + room_for_lane_names(row.picture) for row in block.rows
    ):
        style += f";min-width:min(100%,{margin + label}px)"
    yield '<div class="ts-frame"><div class="ts-measured">'
    yield f"<div {styler.attributes('ts-rows', style)}>"
    # A printer keeps a box on one page, so rows that may be longer than a page are plain blocks.
    box, ending = (FULL_LINE, f"</div>{SOFT_BREAK}") if block.find_stretches else ("", "</div>")
    group, row = (f"<div {styler.attributes(name, box)}>" for name in ("ts-group", "ts-row"))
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
        signs = _write_signs(row, styler)
        lines = write_lines(row.picture, styler, block.stretches, signs, block.chip_room, starts)
        return ((line.start, "".join(markup)) for line, markup in lines)

    open_line = cache(_LineOpener(block, styler).open)
    found = interleave(map(lines_of, block.rows), block.stretches)
    return {
        (stretch, number): "".join(
            [open_line(number, is_set_off, not stretch), *own, "</div></div>"]
        )
        for stretch, number, own, is_set_off in found
    }


class _LineOpener:
    """Writes what stands before a row's text in one stretch."""

    def __init__(self, block: Rows, styler: Styler) -> None:
        self._rows, self._styler = block.rows, styler
        self._shares_text = block.find_stretches is not None
        self._margin = Margin.of(block.rows)
        self._longest = max(range(len(block.rows)), key=lambda n: block.rows[n].picture.end)

    def open(self, number: int, is_set_off: bool, is_first: bool) -> str:
        row, styler = self._rows[number], self._styler
        gap = GAP if is_set_off else 0
        is_beside = styler.is_scripted or self._margin.width > 0
        name = styler.attributes("ts-name", self._name_style(row, gap, is_beside))
        classes, box, focus = "ts-stretch", "", ""
        if self._shares_text:
            classes += f" ts-r{number}" + ("" if number == self._longest else " ts-repeat")
            box, focus = FULL_LINE, "" if styler.is_scripted else ' tabindex="-1"'
        rules = [box, "word-break:break-word", f"padding-top:{gap}px" if gap and is_beside else ""]
        stretch = styler.attributes(classes, ";".join(filter(None, rules)))
        title = f' title="{escape(row.tooltip)}"' if row.tooltip else ""
        label = unindexed("div", name + title, *self._label(row, is_first))
        return f"{label}<div {stretch}{focus}>{text_box(row.picture, styler, box)}"

    def _name_style(self, row: Row, gap: int, is_beside: bool) -> str:
        style = f"font-size:{_NAME_SIZE}px;padding-top:{gap}px;"
        if not is_beside:
            return f"{style}{FULL_LINE};margin:6px 0 -4px 0;line-height:16px;word-break:break-word"
        # A name is level with the first line of its row's text, which captions push down.
        style += (
            f"white-space:nowrap;line-height:{LINE_HEIGHT + (32 if row.picture.captions else 2)}px"
        )
        if self._styler.is_scripted:  # The script lays the names out.
            return style
        flow = "display:inline-block;vertical-align:top" if self._shares_text else "float:left"
        return f"{style};{flow};width:{self._margin.width}px;margin-left:-{self._margin.width}px"

    def _label(self, row: Row, is_first: bool) -> Iterator[str]:
        """Yield a row's name, and in its first stretch its count and its bar."""
        styler, (names, counts, bars) = self._styler, self._margin
        room = f";display:inline-block;text-align:left;min-width:{min(names, _WIDEST_NAMES)}px"
        box = styler.attributes("", QUIET + (room if counts or bars else ""))
        yield element("span", f'{box} dir="auto"', row.name)
        if is_first and counts:
            style = f"display:inline-block;width:{counts - _SPACING}px;margin-right:{_SPACING}px"
            style += ";text-align:right" + f";{legible(NOTE_COLORS['error'])}" * row.is_over
            count = element("b", "", row.shown_count)
            yield element("span", styler.attributes("ts-count", style), count)
        if is_first and row.bar:
            yield write_bar(row.bar, styler, _LONGEST_BAR)


def _write_signs(row: Row, styler: Styler) -> dict[int, str]:
    """Return, by position, the row's pins and the sign at which it stops."""
    pin, dot = (
        f"<span {styler.attributes('ts-disputed', pin_style(is_crowded))}></span>"
        for is_crowded in (False, True)
    )
    signs = {cut: dot if is_crowded else pin for cut, is_crowded in row.pins.items()}
    if row.stop_sign:
        attributes = styler.attributes("ts-stop", _STOP_SIGN)
        signs[row.picture.end] = str(unindexed("span", f'{attributes} dir="ltr"', row.stop_sign))
    return signs
