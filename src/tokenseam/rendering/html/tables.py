"""Write phrases, and the tables that hold them."""

from collections.abc import Iterator, Sequence
from math import ceil

from markupsafe import Markup

from tokenseam.rendering import phrases
from tokenseam.rendering.blocks import Column, Table
from tokenseam.rendering.colors import NOTE_COLORS, Palette, tint
from tokenseam.rendering.documents import MOST_TABLE_ROWS
from tokenseam.rendering.html.styler import QUIET, Styler, escape
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.descriptions import describe_unlisted, token_columns

# In pixels.
_LONGEST_BAR, _MATRIX_NAMES, _WIDEST_MATRIX_CELL, WIDEST_LINE_CELL = 96, 120, 220, 150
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
_TRACK = "height:9px;margin:2px 0;line-height:0;border-radius:2px;background-color:#8882"
_COUNT = "display:inline-block;min-width:26px;margin-right:6px;text-align:right"
_COUNT += ";min-width:min(38px,55% - 6px)"  # Four digits line up, where the bar leaves them room.
# The marker of a row that unfolds hangs in the margin, so that all the rows line up.
_LINE = "margin-left:16px;list-style-position:outside;white-space:nowrap"
_LINE += ";padding:2px 0;border-bottom:1px solid #8883"
_PLAIN = {"data_quarto_disable_processing": "true"}


def write_phrase(
    phrase: phrases.Phrase, styler: Styler, style: phrases.TextStyle = "plain"
) -> Markup:
    return Markup("".join(_write_part(part, styler) for part in phrases.parts_of(phrase, style)))


def _write_part(
    part: phrases.Text | phrases.Spelling | phrases.Bar | phrases.WebOnly, styler: Styler
) -> str:
    match part:
        case phrases.Text(text, "plain", ""):
            return escape(text)
        case phrases.Text(text, "strong", tooltip):
            # A quotation isolates its own direction, and its marks belong to the English around it.
            direction = "ltr" if text.startswith("“") else "auto"
            return styler.element("b", "", text, dir=direction, title=tooltip)
        case phrases.Text(text, style, tooltip):
            return styler.element("span", _STYLES[style], text, title=tooltip)
        case phrases.Spelling(parts):
            code = f"margin:0 1px;{_STYLES['code']};{QUIET}"
            texts = (
                styler.element("span", code, p.text, dir="ltr") if p.style == "code" else p.text
                for p in parts
            )
            return styler.element("span.ts-spelling", _SPELLING, *texts, dir="auto")
        case phrases.Bar():
            return write_bar(part, styler)
        case phrases.WebOnly(markup):
            return markup


def write_bar(
    bar: phrases.Bar, styler: Styler, longest: int = _LONGEST_BAR, unit: str = "px"
) -> Markup:
    def piece(classes: str, share: float, color: str) -> Markup:
        size = f"height:9px;width:{round(share * longest, 1):g}{unit};min-width:1px"
        style = f"display:inline-block;{size};border-radius:2px;background-color:{color}"
        return styler.element(f"span.{classes}", style)

    if bar.limit is None:
        return piece("ts-bar", bar.share, bar.color)
    # An outline takes no room, so the bars keep their scale.
    style = "display:inline-block;width:0;height:15px;vertical-align:-3px;outline:0.75px solid"
    tick = styler.element("span.ts-limit", style)
    within = piece("ts-bar", min(bar.share, bar.limit), bar.color)
    if bar.is_over:
        return within + tick + piece("ts-over", bar.share - bar.limit, NOTE_COLORS["error"])
    return within + piece("", bar.limit - bar.share, "#8882") + tick


def _write_cell(cell: phrases.Cell, styler: Styler) -> Markup:
    if not isinstance(cell, phrases.Tile):
        return write_phrase(cell, styler)
    style = "display:block;padding:3px 5px;border-radius:5px;line-height:18px;color:inherit"
    if cell.color:
        style += f";background-color:{tint(cell.color, 0.13)}"
    lines = [_write_tile_line(line, styler) for line in cell.lines]
    name, link = ("a.ts-tile", f"#{cell.link}") if cell.link else ("div.ts-tile", "")
    return styler.element(name, f"{style};text-decoration:none", *lines, href=link)


def _write_tile_line(line: phrases.Phrase, styler: Styler) -> Markup:
    if isinstance(line, phrases.Bar):
        return styler.element("div", _TRACK, write_bar(line, styler, 100, "%"))
    return styler.element("div", "", write_phrase(line, styler))


def write_table(table: Table, styler: Styler) -> Markup:
    if not table.rows:
        return Markup()
    name, style = "table.ts-cells.ts-plain", "margin:0;border-collapse:collapse;"
    if table.is_matrix:
        # The style sheet knows how many pixels 2, 4, 6 and 8 columns of cells need.
        shared = len(table.columns) - 1
        needed = sum(2 / 3 if column.kind == "figures" else 1 for column in table.columns[1:])
        name += f".ts-matrix-{min(2 * ceil(needed / 2), 8)}"
        widest = _MATRIX_NAMES + _WIDEST_MATRIX_CELL * shared
        style += f"table-layout:fixed;width:100%;max-width:{widest}px"
    else:
        style += "table-layout:auto;width:auto"
    head = styler.element("thead", "", styler.element("tr", "", *_write_headings(table, styler)))
    rows = (styler.element("tr", "", *_write_row(table, row, styler)) for row in table.rows)
    body = styler.element("tbody", "", *rows)
    has_headings = any(column.heading for column in table.columns)
    whole = styler.element(name, style, head if has_headings else "", body, **_PLAIN)
    box, focus = ("div.ts-matrix", "") if table.is_matrix else ("div", "0")
    return styler.element(box, "margin:4px 0;overflow-x:auto", whole, tabindex=focus)


def is_in_lines(table: Table) -> bool:
    """Tell whether its rows unfold, or have counts with bars, which `write_line` lines up."""
    first = table.rows[0] if table.rows else ()
    return bool(table.folds) or any(phrases.count_and_bar(cell)[1] for cell in first)


def write_line(tag: str, cells: Sequence[phrases.Cell], table: Table, styler: Styler) -> Markup:
    """Write a row as boxes of fixed widths, since a table's own rows cannot unfold."""
    share = 100 / (len(table.columns) + 0.5)
    boxes = []
    for number, (column, cell) in enumerate(zip(table.columns, cells, strict=True)):
        width = share if number else 1.5 * share
        style = f"display:inline-block;box-sizing:border-box;width:{width:.2f}%"
        words, bar = phrases.count_and_bar(cell)
        content = write_phrase(words, styler)
        if column.kind == "figures" and words != [column.title]:
            content = styler.element("span", _COUNT, content)
            content += write_bar(bar, styler, 45, "%") if bar else ""
        else:
            style += ";padding-right:8px;white-space:normal;word-break:break-word"
        boxes.append(styler.element("span.ts-cell", style, content))
    # The spaces keep a copy's figures apart, and take no room.
    line = styler.element("span", "font-size:0;line-height:0", " ").join(boxes)
    widest = WIDEST_LINE_CELL * len(table.columns)
    return styler.element(f"{tag}.ts-line", f"{_LINE};max-width:{widest}px", line)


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
        yield styler.element("th", style, write_phrase(column.title, styler), scope="col")


def _write_row(table: Table, row: Sequence[phrases.Cell], styler: Styler) -> Iterator[Markup]:
    if table.is_subheading(row):
        style = f"{_CELL};text-align:left;padding-top:8px;font-weight:bold"
        yield styler.element("th", style, _write_cell(row[0], styler), colspan=len(table.columns))
        return
    for number, (column, cell) in enumerate(zip(table.columns, row, strict=True)):
        style, content = _cell_style(table, column), _write_cell(cell, styler)
        if column.kind == "words" and len(content.striptags()) > _LONGEST_UNBROKEN:
            style += ";white-space:pre-wrap;word-break:break-word"
        if table.is_matrix and not number:
            yield styler.element("th", style, content, scope="row")
            continue
        if table.is_matrix and content:
            hidden = f"display:none;font-size:11px;{QUIET}"
            content = styler.element("div.ts-column-name", hidden, column.heading) + content
        yield styler.element("td", style, content)


def write_token_list(picture: Picture, styler: Styler) -> Iterator[str]:
    columns = token_columns(picture, range(picture.drawn_tokens)[:MOST_TABLE_ROWS])
    head = "".join(f'<th scope="col">{escape(heading)}</th>' for heading in columns)
    # No cell holds a control character, so the whole table can be escaped in one call.
    cells = escape("\r".join(map("\t".join, zip(*columns.values(), strict=True))))
    cells = cells.replace("\t", "</td><td>").replace("\r", "</td></tr><tr><td>")
    rows = Markup(f"<thead><tr>{head}</tr></thead><tbody><tr><td>{cells}</td></tr></tbody>")
    table = styler.element("table.ts-tokens.ts-plain", "", rows, **_PLAIN)
    yield styler.unindexed("div.ts-token-list", "", table, tabindex="0")
    if rest := describe_unlisted(picture, MOST_TABLE_ROWS):
        yield styler.unindexed("div", f"font-size:12px;{QUIET}", rest)
