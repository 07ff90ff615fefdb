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
from itertools import chain, groupby
from math import ceil
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np

from tokenseam.rendering import blocks
from tokenseam.rendering.diagram import NAME_WIDTH, Diagram
from tokenseam.rendering.html import CARD_WIDTH, write_html
from tokenseam.rendering.html.diagram import PANEL_GAP, PILE_GAP, PILE_ROW
from tokenseam.rendering.html.lines import LANE_HEIGHT, LINE_HEIGHT, lane_margin, widest_label
from tokenseam.rendering.html.rows import GAP, Margin, fitted
from tokenseam.rendering.html.runs import CAPTION_HEIGHT
from tokenseam.rendering.html.styler import style_sheet
from tokenseam.rendering.html.tables import WIDEST_LINE_CELL, is_in_lines
from tokenseam.rendering.legend import legend_entries
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.characters import ems_of
from tokenseam.rendering.picture.descriptions import TEXT_SIZE, sign_widths
from tokenseam.rendering.picture.lines import find_lines
from tokenseam.rendering.picture.scores import Scores
from tokenseam.rendering.terminal import write_terminal

# In pixels. With its margins, the widest picture about fills the column of a README.
_WIDEST_CONTENT, _NARROWEST_CONTENT = 810, 160
_MARGIN = 14
# A font may be slightly wider than the estimate, and words do not fill a line to its end.
_SPARE_WIDTH = 1.04
# A picture keeps its layout however small it is shown.
_WIDTH_QUERY = re.compile(r"@(?:media|container)[^{]*width[^{]*\{(?:[^{}]*\{[^{}]*\})*\}")
# A user's own quotation marks are escaped, so this finds only attributes.
_TOOLTIP = re.compile(r' title="[^"]*"')
_COMMENT = re.compile(r"<!--.*?-->\n?", re.DOTALL)
# XML has no way to write these, not even as references.
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_svg(document: blocks.Document) -> str:
    """Return a picture of all but the tooltips and the folds, which nobody can open in one."""
    content = list(blocks.unfolded(document.blocks))
    fragment = write_html(replace(document, blocks=content), page=False, stylesheet=False)
    lines = list(_lines_of(content))
    width = min(max(ceil(_width_of(lines) * _SPARE_WIDTH), _NARROWEST_CONTENT), _WIDEST_CONTENT)
    # A browser without anchor positioning leaves a label hanging past the end of its line.
    pictures = blocks.pictures_in(content)
    right = max([_MARGIN, *map(widest_label, pictures)])
    left = right if any(picture.has_right_to_left for picture in pictures) else _MARGIN
    source = _COMMENT.sub("", Path(__file__).with_name("frame.svg").read_text("utf-8"))
    picture = Template(source).substitute(
        title=html.escape(document.title),
        view=_COMMENT.sub("", _TOOLTIP.sub("", fragment)),
        sheet=html.escape(_WIDTH_QUERY.sub("", style_sheet()), quote=False),
        width=left + width + right,
        height=_height_of(lines) + 2 * _MARGIN,
        padding=f"{_MARGIN}px {right}px {_MARGIN}px {left}px",
    )
    return _NOT_IN_XML.sub("\ufffd", picture)


class _Line(NamedTuple):
    """What wraps like a paragraph beside a margin, in pixels. Without a length it is a gap."""

    height: int
    length: int = 0
    margin: int = 0

    def wraps(self, room: int = _WIDEST_CONTENT) -> int:
        return max(ceil(self.length / max(room - self.margin, TEXT_SIZE)), 1)


def _width_of(lines: Iterable[_Line]) -> int:
    return max((line.margin + line.length for line in lines), default=0)


def _height_of(lines: Iterable[_Line], room: int = _WIDEST_CONTENT) -> int:
    return sum(line.height * line.wraps(room) for line in lines)


def _lines_of(content: Sequence[blocks.Block]) -> Iterator[_Line]:
    for layout, members in groupby(content, lambda block: getattr(block, "layout", "")):
        own = [list(_lines_of_block(block)) for block in members]
        if layout == "card":
            tallest = max(_height_of(lines, CARD_WIDTH - 22) for lines in own)
            yield _Line(tallest, _length_of([CARD_WIDTH + 8] * len(own)))
        elif layout == "column":
            yield _Line(max(map(_height_of, own)), _length_of(_width_of(one) + 24 for one in own))
        else:
            yield from chain.from_iterable(own)


def _lines_of_block(block: blocks.Block) -> Iterator[_Line]:
    match block:
        case blocks.Tokens(picture):
            yield from _lines_of_text(picture, sign_widths(picture))
            yield from _lines_of([blocks.Notes([picture.left_out] if picture.left_out else [])])
        case blocks.Rows():
            yield from _lines_of_rows(fitted(block))
        case blocks.Legend():
            widths = [
                (190 if isinstance(sample, Scores) else 45) + _pixels(meaning, 12)
                for sample, meaning in legend_entries(block)
            ]
            yield from [_Line(6), _Line(24, _length_of(widths))] if widths else ()
        case blocks.Group(inside, layout):
            yield _Line(18 if "card" in layout else 10)
            yield from _lines_of(inside)
        case Diagram():
            yield from _lines_of_diagram(block)
        case _:
            # These take as many lines as in a terminal, where a bar is longer.
            said = write_terminal(blocks.Document("", [block]), color=False).replace("███", "█")
            size, height = (15, 26) if isinstance(block, blocks.Table) else (13.5, 24)
            yield from (_Line(height, _pixels(line, size)) for line in said.splitlines())
            if isinstance(block, blocks.Table) and is_in_lines(block):
                yield _Line(0, WIDEST_LINE_CELL * len(block.columns))


def _lines_of_text(
    picture: Picture, signs: Counter[int], cuts: Iterable[int] = (), margin: int = 0
) -> Iterator[_Line]:
    margin += lane_margin(picture)
    height = LINE_HEIGHT + CAPTION_HEIGHT * bool(picture.captions)
    lanes = np.zeros(picture.end, np.int64)
    for bar in sorted(picture.bars, key=lambda bar: bar.lane):
        lanes[bar.start : bar.end] = bar.lane + 1
    yield _Line(0, widest_label(picture), margin)
    for start, end, *_ in find_lines(picture, cuts):
        length = _pixels(picture.excerpt(start, end), TEXT_SIZE)
        length += sum(signs[at] for at in range(start, end + (end == picture.end)))
        yield (line := _Line(height, length, margin))
        for wrapped in np.array_split(lanes[start:end], line.wraps()):
            yield _Line(LANE_HEIGHT * int(wrapped.max(initial=0)))


def _lines_of_rows(block: blocks.Rows) -> Iterator[_Line]:
    margin, stretches = sum(Margin.of(block.rows)), len(block.stretches) - 1
    yield _Line(GAP * (stretches - 1) + 2 * stretches * len(block.rows))
    for row in block.rows:
        signs = sign_widths(row.picture, block.chip_room)
        signs[row.picture.end] += _pixels(row.stop_sign, 14)
        yield from _lines_of_text(row.picture, signs, block.stretches, margin)


def _lines_of_diagram(diagram: Diagram) -> Iterator[_Line]:
    piles = sum(
        4 + max(sum(label.width + 8 for label in cell) for cell in pile.cells)
        for pile in diagram.piles
    )
    yield _Line(len(diagram.row_names) * PILE_ROW + PILE_GAP, piles, NAME_WIDTH)
    tallest = max((panel.height + 2 * PANEL_GAP for panel in diagram.panels), default=0)
    yield _Line(tallest, _length_of(panel.width + 13 for panel in diagram.panels))
    yield _Line(40, sum(label.width + 30 + _pixels(meaning, 12) for label, meaning in diagram.key))


def _pixels(text: str, font_size: float) -> int:
    return ceil(ems_of(text) * font_size * _SPARE_WIDTH)


def _length_of(boxes: Iterable[int]) -> int:
    """Add up the widths of boxes, and of the ends of lines that the next box does not fit in."""
    length = 0
    for width in boxes:
        rest = -length % _WIDEST_CONTENT
        length += min(width, _WIDEST_CONTENT) + (rest if width > rest else 0)
    return length
