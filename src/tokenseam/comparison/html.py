"""Write a comparison as HTML."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from markupsafe import Markup

from tokenseam.comparison.rows import DISPUTED, ComparisonRow, shown_findings
from tokenseam.rendering.descriptions import table_rows
from tokenseam.rendering.html.document import MOST_TABLE_ROWS
from tokenseam.rendering.html.legend import legend_items
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.templating import render_around
from tokenseam.rendering.html.text import chip_widths, write_blocks

# In pixels, above each stretch.
GAP = 16
# An empty element with a shadow takes no room, so it neither unjoins letters nor shifts a row.
# The shadow is short and raised, to keep clear of the letters.
_PIN = "font-size:5px;line-height:0;box-shadow:0 -{}px 0 1px #d6249f"


def write_comparison(
    rows: Sequence[ComparisonRow], stretches: Sequence[int], shares_text: bool, styler: Styler
) -> Iterator[str]:
    before, after = write_surroundings(rows, styler)
    yield f"{before}<div {styler.attributes('ts-rows', 'display:table')}>"
    opening = f"<div {styler.attributes('ts-row', 'display:table-row')}>"
    for line in write_lines(rows, stretches, shares_text, styler).values():
        yield from (opening, line, "</div>")
    yield f"</div>{after}"


def write_surroundings(rows: Sequence[ComparisonRow], styler: Styler) -> tuple[str, str]:
    """Return the figures, which go above the lines, and all that goes below them."""
    pictures = [row.picture for row in rows]
    options = pictures[0].options
    legend = list(legend_items(pictures, styler))
    if any(len(row.disputed_cuts) for row in rows):
        sample = f"a<span {styler.attributes('', _PIN.format(10))}></span>a"
        legend.insert(1, (Markup(sample), DISPUTED))
    return render_around(
        "comparison/templates/comparison.html",
        styler,
        rows=rows,
        options=options,
        most_tokens=max(1, *(len(picture.placement.tokens) for picture in pictures)),
        legend=legend if options.legend else [],
        findings=shown_findings(rows),
        tables=[table_rows(picture, MOST_TABLE_ROWS) for picture in pictures if options.table],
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
    pin = f"<span {styler.attributes('ts-disputed', _PIN.format(17))}></span>"
    room = _room_for_chips(rows, stretches[-1]) if shares_text else {}
    blocks: list[dict[int, list[str]]] = [{} for _ in stretches[1:]]
    for number, row in enumerate(rows):
        pins = dict.fromkeys(row.disputed_cuts.tolist(), pin)
        for block, markup in write_blocks(row.picture, styler, stretches, pins, room, starts):
            stretch = bisect_right(stretches, block.start, hi=len(blocks)) - 1
            blocks[stretch].setdefault(number, []).append("".join(markup))

    @cache
    def around(number: int, is_set_off: bool) -> tuple[str, str]:
        label, gap = rows[number].label, GAP if is_set_off else 0
        return render_around("comparison/templates/line.html", styler, label=label, gap=gap)

    lines = {}
    for stretch, blocks_of_row in enumerate(blocks):
        for place, (number, own) in enumerate(blocks_of_row.items()):
            # A gap sets off each stretch, and each row of more than one line.
            before, after = around(number, len(own) > 1 if place else stretch > 0)
            lines[stretch, number] = "".join([before, *own, after])
    return lines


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
