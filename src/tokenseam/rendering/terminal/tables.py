"""Line text up in the cells of a terminal."""

from collections.abc import Sequence
from itertools import zip_longest


def lay_out_table(
    rows: Sequence[Sequence[str]], *, has_figures: bool = False, widest: int | None = None
) -> list[str]:
    """Return a line for each row. A row of one cell is a heading, which may overhang its column.

    Args:
        rows: The cells.
        has_figures: Set every column but the first flush right.
        widest: A cell that is wider than this does not widen its column.
    """
    import wcwidth  # Slow to import, and HTML does not need it.

    columns = zip_longest(*(row for row in rows if len(row) > 1), fillvalue="")
    widths = [max(map(wcwidth.width, column)) for column in columns]
    if widest is not None:
        widths = [min(width, widest) for width in widths]
    pad = wcwidth.rjust if has_figures else wcwidth.ljust
    lines = []
    for first, *rest in rows:
        cells = [wcwidth.ljust(first, widths[0]), *map(pad, rest, widths[1:])]
        lines.append("  ".join(cells).rstrip(" "))
    return lines
