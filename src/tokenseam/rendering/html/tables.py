"""Write phrases, and the tables that hold them."""

from collections.abc import Iterator, Sequence
from math import ceil

from markupsafe import Markup

from tokenseam.rendering.blocks import Column, Table
from tokenseam.rendering.colors import NOTE_COLORS, Palette, tint
from tokenseam.rendering.documents import MOST_TABLE_ROWS
from tokenseam.rendering.html.styler import QUIET, Styler, element, escape, unindexed
from tokenseam.rendering.phrases import (
    Bar,
    Cell,
    Phrase,
    Spelling,
    Text,
    TextStyle,
    Tile,
    WebOnly,
    count_and_bar,
    parts_of,
)
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.descriptions import describe_unlisted, token_columns

# In pixels.
_LONGEST_BAR, _MATRIX_NAMES, _WIDEST_MATRIX_CELL = 96, 120, 220
_LONGEST_UNBROKEN = 40
_STYLES = {"plain": "", "quiet": QUIET, "code": "font-family:monospace;font-size:11px"}
_SPELLING = f"padding:1px 0;border-radius:4px;font-size:15px;background-color:{Palette.odd}"
# Notebooks and documentation themes restyle tables, so each cell states its whole look.
_CELL = "padding:1px 14px 1px 0;border:0;font-size:12px;line-height:22px;font-weight:normal"
_KINDS = {
    "words": "text-align:left",
    "figures": "text-align:right",
    "code": "text-align:left;font-family:monospace",
    "quoted": "text-align:left",
}
_PLAIN = 'data-quarto-disable-processing="true"'


def write_phrase(phrase: Phrase, styler: Styler, style: TextStyle = "plain") -> Markup:
    return Markup("".join(_write_part(part, styler) for part in parts_of(phrase, style)))


def _write_part(part: Text | Spelling | Bar | WebOnly, styler: Styler) -> str:
    match part:
        case Text(text, "plain", ""):
            return escape(text)
        case Text(text, style, tooltip):
            title = f' title="{escape(tooltip)}"' if tooltip else ""
            if style == "strong":
                return element("b", f'dir="auto"{title}', text)
            return element("span", (styler.attributes("", _STYLES[style]) + title).strip(), text)
        case Spelling(parts):
            code = styler.attributes("", f"margin:0 1px;{_STYLES['code']};{QUIET}") + ' dir="ltr"'
            texts = (element("span", code, p.text) if p.style == "code" else p.text for p in parts)
            box = styler.attributes("ts-spelling", _SPELLING)
            return element("span", f'{box} dir="auto"', *texts)
        case Bar():
            return write_bar(part, styler)
        case WebOnly(markup):
            return markup


def write_bar(bar: Bar, styler: Styler, longest: int = _LONGEST_BAR, unit: str = "px") -> Markup:
    def piece(classes: str, share: float, color: str) -> Markup:
        size = f"height:9px;width:{round(share * longest, 1):g}{unit};min-width:1px"
        style = f"display:inline-block;{size};border-radius:2px;background-color:{color}"
        return element("span", styler.attributes(classes, style))

    if bar.limit is None:
        return piece("ts-bar", bar.share, bar.color)
    # An outline takes no room, so the bars keep their scale.
    style = "display:inline-block;width:0;height:15px;vertical-align:-3px;outline:0.75px solid"
    tick = element("span", styler.attributes("ts-limit", style))
    within = piece("ts-bar", min(bar.share, bar.limit), bar.color)
    if bar.is_over:
        return within + tick + piece("ts-over", bar.share - bar.limit, NOTE_COLORS["error"])
    return within + piece("", bar.limit - bar.share, "#8882") + tick


def _write_cell(cell: Cell, styler: Styler) -> Markup:
    if not isinstance(cell, Tile):
        return write_phrase(cell, styler)
    style = "display:block;padding:3px 5px;border-radius:5px;line-height:18px;color:inherit"
    if cell.color:
        style += f";background-color:{tint(cell.color, 0.13)}"
    box = styler.attributes("ts-tile", f"{style};text-decoration:none")
    lines = [_write_tile_line(line, styler) for line in cell.lines]
    if cell.link:
        return element("a", f'{box} href="#{escape(cell.link)}"', *lines)
    return element("div", box, *lines)


def _write_tile_line(line: Phrase, styler: Styler) -> Markup:
    if not isinstance(line, Bar):
        return element("div", "", write_phrase(line, styler))
    track = styler.attributes("", "height:5px;margin:2px 0;background-color:#8882")
    fill = f"height:5px;width:{line.share:.1%};background-color:{line.color}"
    return element("div", track, element("div", styler.attributes("ts-bar", fill)))


def write_table(table: Table, styler: Styler) -> Markup:
    if not table.rows:
        return Markup()
    classes, style = "ts-cells ts-plain", "margin:0;border-collapse:collapse;"
    if table.is_matrix:
        # The style sheet knows how many pixels 2, 4, 6 and 8 columns of cells need.
        shared = len(table.columns) - 1
        needed = sum(2 / 3 if column.kind == "figures" else 1 for column in table.columns[1:])
        classes += f" ts-matrix-{min(2 * ceil(needed / 2), 8)}"
        widest = _MATRIX_NAMES + _WIDEST_MATRIX_CELL * shared
        style += f"table-layout:fixed;width:100%;max-width:{widest}px"
    else:
        style += "table-layout:auto;width:auto"
    head = element("tr", "", *_write_headings(table, styler))
    body = (element("tr", "", *_write_row(table, row, styler)) for row in table.rows)
    whole = element(
        "table",
        f"{styler.attributes(classes, style)} {_PLAIN}",
        element("thead", "", head) if table.has_headings else "",
        element("tbody", "", *body),
    )
    box = styler.attributes("ts-matrix" if table.is_matrix else "", "margin:4px 0;overflow-x:auto")
    return element("div", box if table.is_matrix else f'{box} tabindex="0"', whole)


def write_table_line(cells: Sequence[Cell], table: Table, styler: Styler) -> Markup:
    """Write a row as boxes of fixed widths, since a table's own rows cannot unfold."""
    share = 100 / (len(table.columns) + 0.5)
    count_box = styler.attributes(
        "", "display:inline-block;min-width:26px;margin-right:6px;text-align:right"
    )
    boxes = []
    for number, (column, cell) in enumerate(zip(table.columns, cells, strict=True)):
        width = share if number else 1.5 * share
        style = f"display:inline-block;box-sizing:border-box;width:{width:.2f}%"
        words, bar = count_and_bar(cell)
        content = [write_phrase(words, styler)]
        if column.kind == "figures" and words != [column.title]:
            content = [element("span", count_box, *content)]
            content += [write_bar(bar, styler, 45, "%")] if bar else []
        else:
            style += ";padding-right:8px;white-space:normal;word-break:break-word"
        boxes.append(element("span", styler.attributes("ts-cell", style), *content))
    # The spaces keep a copy's figures apart, and take no room.
    return element("span", styler.attributes("", "font-size:0;line-height:0"), " ").join(boxes)


def _cell_style(table: Table, column: Column) -> str:
    flow = "vertical-align:top;padding-right:4px" if table.is_matrix else "white-space:pre"
    if column is table.columns[-1] and column.kind == "quoted":
        flow = "white-space:pre-wrap;min-width:120px"
    return f"{_CELL};{_KINDS[column.kind]};{flow}"


def _write_headings(table: Table, styler: Styler) -> Iterator[Markup]:
    for number, column in enumerate(table.columns):
        style = f"{_cell_style(table, column)};font-family:inherit;line-height:16px"
        style += ";vertical-align:bottom;white-space:normal"
        if table.is_matrix and not number:
            style += f";width:{_MATRIX_NAMES}px"
        heading = write_phrase(column.title, styler)
        yield element("th", f'scope="col" {styler.attributes("", style)}', heading)


def _write_row(table: Table, row: Sequence[Cell], styler: Styler) -> Iterator[Markup]:
    if table.is_subheading(row):
        box = styler.attributes("", f"{_CELL};text-align:left;padding-top:8px;font-weight:bold")
        yield element("th", f'colspan="{len(table.columns)}" {box}', _write_cell(row[0], styler))
        return
    for number, (column, cell) in enumerate(zip(table.columns, row, strict=True)):
        style, content = _cell_style(table, column), _write_cell(cell, styler)
        if column.kind == "words" and len(content.striptags()) > _LONGEST_UNBROKEN:
            style += ";white-space:pre-wrap;word-break:break-word"
        box = styler.attributes("", style)
        if table.is_matrix and not number:
            yield element("th", f'scope="row" {box}', content)
        elif table.is_matrix and content:
            hidden = styler.attributes("ts-column-name", f"display:none;font-size:11px;{QUIET}")
            yield element("td", box, element("div", hidden, column.heading), content)
        else:
            yield element("td", box, content)


def write_token_list(picture: Picture, styler: Styler) -> Iterator[str]:
    columns = token_columns(picture, range(picture.drawn_tokens)[:MOST_TABLE_ROWS])
    headings = (element("th", 'scope="col"', heading) for heading in columns)
    # No cell holds a control character, so the whole table can be escaped in one call.
    cells = escape("\r".join(map("\t".join, zip(*columns.values(), strict=True))))
    cells = cells.replace("\t", "</td><td>").replace("\r", "</td></tr><tr><td>")
    table = element(
        "table",
        f'class="ts-tokens ts-plain" {_PLAIN}',
        element("thead", "", element("tr", "", *headings)),
        Markup(f"<tbody><tr><td>{cells}</td></tr></tbody>"),
    )
    yield unindexed("div", 'class="ts-token-list" tabindex="0"', table)
    if rest := describe_unlisted(picture, MOST_TABLE_ROWS):
        yield unindexed("div", styler.attributes("", f"font-size:12px;{QUIET}"), rest)
