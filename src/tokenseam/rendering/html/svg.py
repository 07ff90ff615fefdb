"""Put a view's HTML inside an SVG.

Only the reader's browser knows how wide its letters are, and SVG's own text has no backgrounds. So
the browser lays the HTML out, and each shade stays on its characters in any font.
The size is an estimate from the blocks.
"""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from math import ceil
from pathlib import Path
from string import Template
from typing import NamedTuple

import regex

from tokenseam.rendering.blocks import (
    Block,
    Document,
    Fold,
    Group,
    Heading,
    Legend,
    Notes,
    Paragraph,
    Rows,
    Table,
    TokenList,
    Tokens,
    pictures_in,
)
from tokenseam.rendering.html import CARD_WIDTH, write_html
from tokenseam.rendering.html.lines import find_lines
from tokenseam.rendering.html.rows import GAP, Margin, room_for_chips
from tokenseam.rendering.html.signs import LANE_HEIGHT, LINE_HEIGHT, chip_widths, widest_label
from tokenseam.rendering.html.styler import style_sheet
from tokenseam.rendering.html.tables import LONGEST_BAR, MATRIX_NAMES, WIDEST_MATRIX_CELL
from tokenseam.rendering.legend import legend_entries
from tokenseam.rendering.phrases import Bar, Cell, Spelling, Text, Tile, parts_of
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.characters import ems_of
from tokenseam.rendering.picture.scores import Scores

# In pixels. With its margins, the widest picture about fills the column of a README.
_WIDEST_CONTENT, _NARROWEST_CONTENT = 810, 160
_MARGIN = 14
# A line that only just fits the estimate should not wrap in a slightly wider font.
_SPARE_WIDTH = 1.04
# A picture keeps its layout however small it is shown.
_WIDTH_QUERY = re.compile(r"@(?:media|container)[^{]*width[^{]*\{(?:[^{}]*\{[^{}]*\})*\}")
# A user's own quotation marks are escaped, so this finds only attributes.
_TOOLTIP = re.compile(r' title="[^"]*"')
_COMMENT = re.compile(r"<!--.*?-->\n", re.DOTALL)
# XML has no way to write these, not even as references.
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_svg(document: Document) -> str:
    """Return a picture of all but the tooltips and the folds, which nobody can open in one."""
    blocks = _without_folds(document.blocks)
    fragment = write_html(replace(document, blocks=blocks), page=False, stylesheet=False)
    estimate = size_of(blocks, _WIDEST_CONTENT)
    width = min(max(ceil(estimate.width * _SPARE_WIDTH), _NARROWEST_CONTENT), _WIDEST_CONTENT)
    # A browser without anchor positioning leaves a label hanging past the end of its line.
    pictures = list(pictures_in(blocks))
    right = max([_MARGIN, *map(widest_label, pictures)])
    left = right if any(picture.has_right_to_left for picture in pictures) else _MARGIN
    source = _COMMENT.sub("", Path(__file__).with_name("frame.svg").read_text("utf-8"))
    picture = Template(source).substitute(
        title=html.escape(document.title),
        view=_TOOLTIP.sub("", fragment),
        sheet=html.escape(_WIDTH_QUERY.sub("", style_sheet()), quote=False),
        width=left + width + right,
        height=ceil(estimate.height) + 2 * _MARGIN,
        padding=f"{_MARGIN}px {right}px {_MARGIN}px {left}px",
    )
    return _NOT_IN_XML.sub("\ufffd", picture)


def _without_folds(blocks: Sequence[Block]) -> list[Block]:
    return [
        replace(block, blocks=_without_folds(block.blocks)) if isinstance(block, Group) else block
        for block in blocks
        if not isinstance(block, Fold)
    ]


# A line may end after a space, or after a Chinese or Japanese character.
_BREAKS = r" \u2009\u200b\p{ea=W}"
_WORD = regex.compile(f"[^{_BREAKS}]*[{_BREAKS}]|[^{_BREAKS}]+")
_BOLD = 1.1


class Size(NamedTuple):
    """In pixels."""

    width: float
    height: float

    def grown(self, across: float, down: float) -> "Size":
        return Size(self.width + across, self.height + down)


def size_of(blocks: Sequence[Block], room: float) -> Size:
    """Return the size of blocks without their folds, where they may be `room` pixels wide."""
    sizes = []
    for is_beside, members in groupby(blocks, _stands_beside):
        own = [_size_of_block(block, room) for block in members]
        sizes += [_wrapped(own, room)] if is_beside else own
    return _stacked(sizes)


def _stands_beside(block: Block) -> bool:
    return isinstance(block, Group) and block.layout in ("column", "card")


def _size_of_block(block: Block, room: float) -> Size:
    match block:
        case Heading():
            line = _size_of_cell([*parts_of(block.lead, "strong"), block.after_lead], 13, room)
            return line.grown(0, 20 if block.level == 2 else 4)
        case Paragraph():
            return _size_of_cell(block.text, 13, room).grown(0, 4)
        case Notes():
            notes = (f"Warning: {one.message}" for one in block.findings)
            return _stacked(_size_of_cell(note, 13, room - 11).grown(11, 4) for note in notes)
        case Tokens(picture):
            note = Notes([picture.left_out] if picture.left_out else [])
            text = _size_of_text(picture, room, chip_widths(picture))
            return _stacked([text, _size_of_block(note, room)])
        case Rows():
            return _size_of_rows(block, room)
        case Legend():
            entries = (
                Size((190 if isinstance(sample, Scores) else 45) + _pixels(meaning, 12), 24)
                for sample, meaning in legend_entries(block)
            )
            return _wrapped(entries, room).grown(0, 6)
        case Table():
            return _size_of_table(block, room)
        case Group(blocks, "card"):
            return Size(CARD_WIDTH + 8, size_of(blocks, CARD_WIDTH - 22).height + 18)
        case Group(blocks, layout):
            across = 0 if layout in ("section", "ruled") else 24
            return size_of(blocks, room - across).grown(across, 18 if "card" in layout else 10)
        case Fold() | TokenList():
            return Size(0, 0)
        case _:
            from tokenseam.rendering.html.diagram import size_of_diagram  # Few views have one.

            return Size(*size_of_diagram(block, room))


def _size_of_text(
    picture: Picture, room: float, chips: Counter[int], cuts: Iterable[int] = ()
) -> Size:
    # A caption widens its run, and so takes room much as a chip does.
    edges, chips = picture.runs.edges, chips.copy()
    for run, caption in picture.run_captions.items():
        own = _pixels(picture.excerpt(edges[run], edges[run + 1]), 18)
        chips[int(edges[run])] += 4 + max(round(6.7 * len(caption) + 2 - own), 0)
    lines = [Size(widest_label(picture), 0)]
    for line in find_lines(picture, cuts):
        bars = (bar for bar in picture.bars if bar.start < line.end and line.start < bar.end)
        height = LINE_HEIGHT + LANE_HEIGHT * max((bar.lane + 1 for bar in bars), default=0)
        height += 20 * bool(picture.captions)
        widths = list(_word_widths(picture, line.start, line.end, chips))
        widths.append(chips[line.end] if line.end == picture.end else 0)
        lines.append(_wrapped((Size(width, height) for width in widths), room))
    return _stacked(lines)


def _word_widths(picture: Picture, start: int, end: int, chips: Counter[int]) -> Iterator[float]:
    text = picture.placement.text
    ends = [word.end() for word in _WORD.finditer(text, start, end)]
    for left, right in pairwise(
        range(start, end + 1) if picture.placement.symbols else [start, *ends]
    ):
        padding = 7 if picture.placement.symbols else 0
        own = _pixels(picture.excerpt(left, right), 18) + padding
        yield own + sum(chips[at] for at in range(left, right))


def _size_of_rows(block: Rows, room: float) -> Size:
    margin, shared = Margin.of(block.rows).width, room_for_chips(block)
    stretches = len(block.stretches) - 1
    sizes = []
    for row in block.rows:
        chips = chip_widths(row.picture) | shared
        chips[row.picture.end] += round(_pixels(row.stop_sign, 14))
        text = _size_of_text(row.picture, room - margin, chips, block.stretches)
        name = Size(0, 0) if margin else _size_of_cell(row.name, 12, room)
        sizes += [text.grown(margin, 2 * stretches), *[name] * stretches]
    return _stacked(sizes).grown(0, GAP * (stretches - 1))


def _size_of_table(table: Table, room: float) -> Size:
    headings = [[column.heading for column in table.columns]] if table.has_headings else []
    rows = [*headings, *table.rows] if table.rows else []
    shared = len(table.columns) - 1
    own_room = min((room - MATRIX_NAMES) / shared, WIDEST_MATRIX_CELL) if table.is_matrix else room
    cells = [[_size_of_cell(cell, 12, own_room).grown(14, 5) for cell in row] for row in rows]
    height = sum(max(cell.height for cell in row) for row in cells) + 8
    if table.is_matrix:
        return Size(MATRIX_NAMES + own_room * shared, height)
    whole = (row for row in cells if len(row) == len(table.columns))
    return Size(sum(max(column).width for column in zip(*whole, strict=True)), height)


def _size_of_cell(cell: Cell, font_size: float, room: float) -> Size:
    if isinstance(cell, Tile):
        return _stacked(_size_of_cell(line, font_size, room) for line in cell.lines)
    words = []
    for part in parts_of(cell):
        if isinstance(part, Text):
            size = font_size * (_BOLD if part.style in ("strong", "code") else 1)
            words += [Size(_pixels(word, size), 20) for word in _WORD.findall(part.text)]
        elif isinstance(part, Spelling):
            words.append(Size(_pixels(part.quoted, 15), 20))
        else:
            words.append(Size(LONGEST_BAR, 9 if isinstance(part, Bar) else part.height))
    return _wrapped(words, room)


def _pixels(text: str, font_size: float) -> float:
    return ems_of(text, is_monospace=False) * font_size


def _stacked(sizes: Iterable[Size]) -> Size:
    widths, heights = zip(Size(0, 0), *sizes, strict=True)
    return Size(max(widths), sum(heights))


def _wrapped(boxes: Iterable[Size], room: float) -> Size:
    """Fill lines with boxes. One that is wider than a line is broken."""
    lines, width, height = [], 0.0, 0.0
    for box in boxes:
        if width and width + box.width > room:
            lines.append(Size(room, height))
            width = height = 0
        full_lines, width = divmod(width + box.width, room + 1)
        height = max(height, box.height)
        lines += [Size(room, height)] * int(full_lines)
    return _stacked([*lines, Size(width, height)])
