"""Write the piles of a diagram as the columns of a table."""

from collections.abc import Iterator, Sequence

import wcwidth

from tokenseam.rendering.blocks import Column, Table
from tokenseam.rendering.diagram import Diagram
from tokenseam.rendering.terminal.tables import write_table

_WIDTH = 80


def write_diagram(diagram: Diagram, color: bool) -> Iterator[str]:
    """Yield a row for each name, and all of them again for what a line has no room for."""
    tables: list[list[Sequence[str]]] = []
    used = 0
    for pile in diagram.piles:
        width = max(map(wcwidth.width, pile.texts)) + 2
        if not tables or used + width > _WIDTH:
            tables.append([diagram.row_names])
            used = max(map(len, diagram.row_names))
        tables[-1].append(pile.texts)
        used += width
    for table in tables:
        yield from write_table(Table([Column("")] * len(table), [*zip(*table, strict=True)]), color)
        yield ""
