"""Write a comparison as HTML."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence

from markupsafe import Markup

from tokenseam.rendering.comparison.rows import DISPUTED, Row, remarks
from tokenseam.rendering.descriptions import table_rows
from tokenseam.rendering.html.document import MOST_TABLE_ROWS, render_template
from tokenseam.rendering.html.legend import legend_items
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.text import chip_widths, write_blocks

# An empty element with a shadow takes no room, so it neither unjoins letters nor shifts a row.
# It is short and raised, to keep clear of the letters.
_PIN = "position:relative;top:-{}px;font-size:5px;line-height:0;box-shadow:0 0 0 1px #d6249f"


def write_comparison(
    rows: Sequence[Row], stretches: Sequence[int], shares_text: bool, styler: Styler
) -> str:
    pictures = [row.picture for row in rows]
    options = pictures[0].options
    mark = f"<span {styler.attributes('ts-disputed', _PIN.format(17))}></span>"

    # Every row leaves room for the widest chips at a position, or its words would not line up.
    room: Counter[int] = Counter()
    for picture in pictures if shares_text else ():
        room |= chip_widths(picture)
    # No word follows the chips that end a text.
    del room[stretches[-1]], room[pictures[0].placement.pair_start or -1]

    blocks: list[dict[int, list[Markup]]] = [{} for _ in stretches[1:]]
    for number, row in enumerate(rows):
        marks = dict.fromkeys(row.disputed_cuts.tolist(), mark)
        for block, markup in write_blocks(row.picture, styler, stretches, marks, room):
            stretch = bisect_right(stretches, block.start, hi=len(blocks)) - 1
            blocks[stretch].setdefault(number, []).append(Markup("".join(markup)))

    legend = list(legend_items(pictures, styler))
    if any(len(row.disputed_cuts) for row in rows):
        sample = f"a<span {styler.attributes('', _PIN.format(10))}></span>a"
        legend.insert(1, (Markup(sample), DISPUTED))
    return render_template(
        "comparison.html",
        styler,
        rows=rows,
        options=options,
        most_tokens=max(1, *(len(picture.placement.tokens) for picture in pictures)),
        stretches=blocks,
        legend=legend if options.legend else [],
        remarks=list(remarks(rows)),
        tables=[table_rows(picture, MOST_TABLE_ROWS) for picture in pictures if options.table],
    )
