"""Write a comparison as HTML.

Copying a table or a block adds tabs and line breaks that are not in the text. So the rows are
boxes as wide as a line, and all but one tokenizer's cannot be selected: a copy is the text, once.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from math import ceil

from markupsafe import Markup

from tokenseam.comparison.old_rows import (
    DISPUTED,
    DISPUTED_COLOR,
    ComparisonRow,
    find_figures,
    shown_findings,
)
from tokenseam.rendering.colors import tint
from tokenseam.rendering.descriptions import table_rows
from tokenseam.rendering.html.bars import widest_label
from tokenseam.rendering.html.blocks import FULL_LINE, SOFT_BREAK
from tokenseam.rendering.html.chips import chip_widths
from tokenseam.rendering.html.document import MOST_TABLE_ROWS
from tokenseam.rendering.html.legend import legend_items
from tokenseam.rendering.html.styler import Styler, escape
from tokenseam.rendering.html.templating import render_around, render_template
from tokenseam.rendering.html.text import write_blocks
from tokenseam.rendering.widths import widest_pixels

# In pixels: above each stretch; and the most room for names, past which they go above their rows.
GAP = 16
_WIDEST_NAMES = 220
_NAME_SIZE, _NAME_MARGIN = 12, 10
# An empty element with a shadow takes no room, so it neither unjoins letters nor shifts a row.
# The shadow is short and raised, to keep clear of the letters.
_PIN = "font-size:5px;line-height:0;box-shadow:0 -{}px 0 1px " + DISPUTED_COLOR
# Pins that stand close together are drawn as dots, since none of them stands out.
_DOT = "font-size:1px;line-height:0;box-shadow:0 -{}px 0 1px " + tint(DISPUTED_COLOR, 0.4)
_STOP_SIGN = (
    "display:inline-block;margin:0 6px;font-size:12px;line-height:18px;white-space:pre;opacity:0.75"
)


def write_comparison(
    rows: Sequence[ComparisonRow], stretches: Sequence[int], shares_text: bool, styler: Styler
) -> Iterator[str]:
    before, after = write_figures(rows, styler), write_notes(rows, styler)
    names = _room_for_names(rows)
    # The table is only as wide as its text, so right-to-left rows stay near their names.
    style = f"display:table;box-sizing:border-box;padding-left:{names}px"
    if label := widest_label(rows[0].picture):
        style += f";min-width:min(100%,{names + label}px)"
    yield f'{before}<div class="ts-frame"><div class="ts-measured">'
    yield f"<div {styler.attributes('ts-rows', style)}>"
    # A printer keeps a box on one page, so rows that may be longer than a page are plain blocks.
    box, ending = (FULL_LINE, f"</div>{SOFT_BREAK}") if shares_text else ("", "</div>")
    group, row = (f"<div {styler.attributes(name, box)}>" for name in ("ts-group", "ts-row"))
    lines = write_lines(rows, stretches, shares_text, styler)
    for _, keys in groupby(lines, lambda key: key[0]):
        yield group
        for key in keys:
            yield from (row, lines[key], ending)
        yield ending
    yield f"</div></div></div>{after}"


def write_figures(rows: Sequence[ComparisonRow], styler: Styler) -> str:
    """Return the table that goes above the lines."""
    return render_template(
        "comparison/templates/figures.html",
        styler,
        rows=rows,
        figures=find_figures(rows),
        options=rows[0].picture.options,
        most_tokens=max(1, *(len(row.picture.placement.tokens) for row in rows)),
    )


def write_legend(rows: Sequence[ComparisonRow], styler: Styler) -> list[tuple[Markup, str]]:
    legend = list(legend_items([row.picture for row in rows], styler))
    if any(row.is_crowded.any() for row in rows):
        dot = f"<span {styler.attributes('', _DOT.format(13))}></span>"
        legend.insert(1, (Markup(dot.join("aaaa")), f"{DISPUTED}, among many"))
    if not all(row.is_crowded.all() for row in rows):
        pin = f"<span {styler.attributes('', _PIN.format(10))}></span>"
        legend.insert(1, (Markup(f"a{pin}a"), DISPUTED))
    return legend


def write_notes(rows: Sequence[ComparisonRow], styler: Styler) -> str:
    """Return what goes below the lines: the legend, the findings and the token tables."""
    pictures = [row.picture for row in rows]
    options = pictures[0].options
    tabled = [picture for picture in pictures if options.table and len(picture.placement.tokens)]
    return render_template(
        "comparison/templates/notes.html",
        styler,
        legend=write_legend(rows, styler) if options.legend else [],
        findings=shown_findings(rows),
        tables=[(picture, table_rows(picture, MOST_TABLE_ROWS)) for picture in tabled],
    )


def write_lines(
    rows: Sequence[ComparisonRow],
    stretches: Sequence[int],
    shares_text: bool,
    styler: Styler,
    starts: range | None = None,
) -> dict[tuple[int, int], str]:
    """Return the content of each line in order, by the numbers of its stretch and its row.

    `starts` keeps only the lines between two edges of stretches.
    """
    room = _room_for_chips(rows, stretches[-1]) if shares_text else {}
    blocks: list[dict[int, list[str]]] = [{} for _ in stretches[1:]]
    for number, row in enumerate(rows):
        signs = _write_signs(row, styler)
        for block, markup in write_blocks(row.picture, styler, stretches, signs, room, starts):
            stretch = bisect_right(stretches, block.start, hi=len(blocks)) - 1
            blocks[stretch].setdefault(number, []).append("".join(markup))
    longest = max(range(len(rows)), key=lambda number: rows[number].picture.end)

    @cache
    def around(number: int, is_set_off: bool) -> tuple[str, str]:
        return render_around(
            "comparison/templates/line.html",
            styler,
            row=rows[number],
            number=number,
            gap=GAP if is_set_off else 0,
            shares_text=shares_text,
            is_copied=number == longest,
            # A script lays the names out itself.
            names=None if styler.is_scripted else _room_for_names(rows),
        )

    lines = {}
    for stretch, blocks_of_row in enumerate(blocks):
        for place, (number, own) in enumerate(blocks_of_row.items()):
            # A gap sets off each stretch, and each row of more than one line.
            before, after = around(number, len(own) > 1 if place else stretch > 0)
            lines[stretch, number] = "".join([before, *own, after])
    return lines


def _write_signs(row: ComparisonRow, styler: Styler) -> dict[int, str]:
    """Return, by position, the row's pins and the sign at which it stops."""
    pin, dot = (
        f"<span {styler.attributes('ts-disputed', style)}></span>"
        for style in (_PIN.format(17), _DOT.format(19))
    )
    cuts = zip(row.disputed_cuts.tolist(), row.is_crowded.tolist(), strict=True)
    signs = {cut: dot if is_crowded else pin for cut, is_crowded in cuts}
    if row.stop_sign:
        attributes = styler.attributes("ts-stop", _STOP_SIGN)
        signs[row.picture.end] = f'<span {attributes} dir="ltr">{escape(row.stop_sign)}</span>'
    return signs


def _room_for_names(rows: Sequence[ComparisonRow]) -> int:
    """Return the pixels to leave beside the rows, or 0 if a name is too long to go there."""
    room = ceil(max(widest_pixels(row.label, _NAME_SIZE) for row in rows)) + _NAME_MARGIN
    return room if room <= _WIDEST_NAMES else 0


def _room_for_chips(rows: Sequence[ComparisonRow], end: int) -> Counter[int]:
    """Every row leaves room for the widest chips at a position, or its words would not line up."""
    room: Counter[int] = Counter()
    for row in rows:
        room |= chip_widths(row.picture)
    # No word follows the chips that end a text.
    breaks = [position for position in rows[0].picture.placement.segment_breaks if position]
    for position in (*breaks, end):
        del room[position]
    return room
