"""Write phrases, and line them up in the cells of a terminal."""

from collections.abc import Iterator, Sequence

import wcwidth

from tokenseam.rendering import phrases
from tokenseam.rendering.blocks import Column, Table
from tokenseam.rendering.diagram import Diagram
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.descriptions import describe_unlisted, token_columns

LIMIT_SIGN = "╎"
_MOST_LISTED = 50
# In columns. A quoted cell that is wider than `_WIDEST_QUOTE` does not widen its column.
_LONGEST_BAR, _WIDEST_QUOTE, _DIAGRAM_WIDTH = 24, 32, 80


def paint(text: str, codes: str) -> str:
    return f"\x1b[{codes}m{text}\x1b[0m"


def bold(text: str, color: bool) -> str:
    return paint(text, "1") if color else text


def write_bar(bar: phrases.Bar, longest: int = _LONGEST_BAR) -> str:
    length = round(bar.share * longest)
    if bar.limit is None:
        return "█" * length
    limit = round(bar.limit * longest)
    return ("█" * length).ljust(limit)[:limit] + LIMIT_SIGN + "▒" * max(length - limit, bar.is_over)


def write_phrase(phrase: phrases.Phrase, color: bool, style: phrases.TextStyle = "plain") -> str:
    written = []
    for part in phrases.parts_of(phrase, style):
        if isinstance(part, phrases.Text):
            written.append(bold(part.text, color and part.style == "strong"))
        elif isinstance(part, phrases.Spelling):
            written.append(part.quoted)
        elif isinstance(part, phrases.Bar):
            written.append(write_bar(part))
    return "".join(written)


def write_table(table: Table, color: bool) -> list[str]:
    if not table.rows:
        return []
    order = sorted(range(len(table.columns)), key=lambda n: table.columns[n].kind == "quoted")
    columns = [table.columns[number] for number in order]
    headings = zip(*map(_heading_lines, columns), strict=True)
    rows = [line for line in headings if any(line)]
    for row in table.rows:
        cells = row if table.is_subheading(row) else [row[number] for number in order]
        rows.append(tuple(_write_cell(cell, color) for cell in cells))
    whole_rows = [row for row in rows if len(row) == len(columns)]
    widths = [max(map(wcwidth.width, cells)) for cells in zip(*whole_rows, strict=True)]

    def pad(cell: str, column: Column, width: int) -> str:
        if column.kind == "figures":
            return wcwidth.rjust(cell, width)
        return wcwidth.ljust(cell, width if column.kind == "words" else min(width, _WIDEST_QUOTE))

    return [
        "  ".join(map(pad, row, columns, widths) if len(row) > 1 else row).rstrip(" ")
        for row in rows
    ]


def _heading_lines(column: Column) -> tuple[str, str]:
    """Figures are narrower than their headings, so those take two lines."""
    heading = column.heading
    spaces = [at for at, char in enumerate(heading) if char == " "]
    if column.kind != "figures" or not spaces:
        return "", heading
    middle = min(spaces, key=lambda at: abs(2 * at - len(heading)))
    return heading[:middle], heading[middle + 1 :]


def _write_cell(cell: phrases.Cell, color: bool) -> str:
    # A bar in every cell would make the line too wide.
    if not isinstance(cell, phrases.Tile):
        return write_phrase(phrases.count_and_bar(cell)[0], color)
    lines = (write_phrase(line, color) for line in cell.lines if not isinstance(line, phrases.Bar))
    first, *rest = list(filter(None, lines)) or [""]
    return f"{first} ({', '.join(rest)})" if rest else first


def write_token_list(picture: Picture, color: bool) -> list[str]:
    columns = token_columns(picture, range(picture.drawn_tokens)[:_MOST_LISTED])
    # What may hold any script goes last: no two terminals agree on its width.
    scores = [picture.scores.name] if picture.scores else []
    order = ["#", "id", *scores, "span", "windows", "kind", "bytes", "piece"]
    order += picture.details.columns
    kept = {Column(heading, "code"): columns[heading] for heading in order if heading in columns}
    lines = write_table(Table(list(kept), list(zip(*kept.values(), strict=True))), color)
    return [*lines, *filter(None, [describe_unlisted(picture, _MOST_LISTED)])]


def write_diagram(diagram: Diagram, color: bool) -> Iterator[str]:
    """Yield a row for each name, and all of them again for what a line has no room for."""
    tables: list[list[Sequence[str]]] = []
    used = 0
    for pile in diagram.piles:
        width = max(map(wcwidth.width, pile.texts)) + 2
        if not tables or used + width > _DIAGRAM_WIDTH:
            tables.append([diagram.row_names])
            used = max(map(len, diagram.row_names))
        tables[-1].append(pile.texts)
        used += width
    for table in tables:
        yield from write_table(Table([Column("")] * len(table), [*zip(*table, strict=True)]), color)
        yield ""
