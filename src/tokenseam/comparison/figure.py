"""Describe a comparison as the blocks of a figure."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from tokenseam.comparison.old_rows import (
    DISPUTED,
    DISPUTED_COLOR,
    ComparisonRow,
    find_figures,
    shown_findings,
)
from tokenseam.rendering.colors import tint
from tokenseam.rendering.figures import blocks
from tokenseam.rendering.figures.items import GREY, Item, cut_item, plain_chip
from tokenseam.rendering.figures.lines import Line, write_lines

_PIN = cut_item(DISPUTED_COLOR, top=1.25, bottom=0.8, thickness=0.11)
# Pins that stand close together are drawn as dots, since none of them stands out.
_DOT = cut_item(tint(DISPUTED_COLOR, 0.55), top=1.22, bottom=1.08, thickness=0.11)


def comparison_blocks(
    rows: Sequence[ComparisonRow], stretches: Sequence[int], shares_text: bool
) -> Iterator[blocks.Block]:
    pictures = [row.picture for row in rows]
    blocks.check_size(pictures)
    if pictures[0].options.header:
        figures = find_figures(rows)
        cells = [[one.name, *own.values()] for one, own in zip(pictures, figures, strict=True)]
        yield blocks.table([["tokenizer", *figures[0]], *cells])

    lines_of: list[dict[str, list[Line]]] = [{} for _ in stretches[1:]]
    for row in rows:
        rivals = pictures if shares_text else []
        for start, line in write_lines(row.picture, stretches, _pins(row), rivals):
            stretch = bisect_right(stretches, start, hi=len(lines_of)) - 1
            lines_of[stretch].setdefault(row.label, []).append(line)
        if row.stop_sign:
            line["items"].append(plain_chip(row.stop_sign, GREY))
    named = [
        {"name": label, "lines": lines, "is_set_off": len(lines) > 1 if place else stretch > 0}
        for stretch, lines_of_row in enumerate(lines_of)
        for place, (label, lines) in enumerate(lines_of_row.items())
    ]
    yield {"kind": "rows", "rows": named}

    letter, further = blocks.plain_text("a"), []
    if not all(row.is_crowded.all() for row in rows):
        further.append(([letter, _PIN, letter], DISPUTED))
    if any(row.is_crowded.any() for row in rows):
        further.append(([letter, _DOT, letter, _DOT, letter], f"{DISPUTED}, among many"))
    yield from blocks.legend(pictures, further)
    yield from blocks.notes(shown_findings(rows))


def _pins(row: ComparisonRow) -> dict[int, Item]:
    cuts = zip(row.disputed_cuts.tolist(), row.is_crowded.tolist(), strict=True)
    return {cut: _DOT if is_crowded else _PIN for cut, is_crowded in cuts}
