"""Put a view's HTML inside an SVG.

Only the reader's browser knows how wide its letters are, and SVG's own text has no backgrounds. So
the browser lays the HTML out, and each shade stays on its characters in any font.
The size is an estimate from the blocks.
"""

import html
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, starmap
from math import ceil
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np
import regex

from tokenseam.rendering import blocks
from tokenseam.rendering.diagram import NAME_WIDTH
from tokenseam.rendering.html import CARD_WIDTH, write_html
from tokenseam.rendering.html.diagram import boxes_of
from tokenseam.rendering.html.rows import GAP, Margin, fitted
from tokenseam.rendering.html.runs import CAPTION_HEIGHT
from tokenseam.rendering.html.signs import (
    LANE_HEIGHT,
    LINE_HEIGHT,
    room_for_lane_names,
    widest_label,
)
from tokenseam.rendering.html.styler import style_sheet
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
# A line that only just fits the estimate should not wrap in a slightly wider font.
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
    estimate = size_of(content, _WIDEST_CONTENT)
    width = min(max(ceil(estimate.width * _SPARE_WIDTH), _NARROWEST_CONTENT), _WIDEST_CONTENT)
    # A browser without anchor positioning leaves a label hanging past the end of its line.
    pictures = list(blocks.pictures_in(content))
    right = max([_MARGIN, *map(widest_label, pictures)])
    left = right if any(picture.has_right_to_left for picture in pictures) else _MARGIN
    source = _COMMENT.sub("", Path(__file__).with_name("frame.svg").read_text("utf-8"))
    picture = Template(source).substitute(
        title=html.escape(document.title),
        view=_COMMENT.sub("", _TOOLTIP.sub("", fragment)),
        sheet=html.escape(_WIDTH_QUERY.sub("", style_sheet()), quote=False),
        width=left + width + right,
        height=ceil(estimate.height) + 2 * _MARGIN,
        padding=f"{_MARGIN}px {right}px {_MARGIN}px {left}px",
    )
    return _NOT_IN_XML.sub("\ufffd", picture)


# A line may end after a space, or after a Chinese or Japanese character.
_BREAKS = r" \u2009\u200b\p{ea=W}"
_WORD = regex.compile(f"[^{_BREAKS}]*[{_BREAKS}]|[^{_BREAKS}]+")


class Size(NamedTuple):
    """In pixels."""

    width: float
    height: float

    def grown(self, across: float, down: float) -> "Size":
        return Size(self.width + across, self.height + down)


def size_of(content: Sequence[blocks.Block], room: float) -> Size:
    """Return the size of blocks without their folds, where they may be `room` pixels wide."""
    sizes = []
    for is_beside, members in groupby(content, _stands_beside):
        own = [_size_of_block(block, room) for block in members]
        sizes += [_wrapped(own, room)] if is_beside else own
    return _stacked(sizes)


def _stands_beside(block: blocks.Block) -> bool:
    return isinstance(block, blocks.Group) and block.layout in ("column", "card")


def _size_of_block(block: blocks.Block, room: float) -> Size:
    match block:
        case blocks.Heading() | blocks.Paragraph() | blocks.Notes() | blocks.Table():
            # These take as many lines as in a terminal, where a bar is longer.
            said = write_terminal(blocks.Document("", [block]), color=False).replace("███", "█")
            if isinstance(block, blocks.Table):
                lines = (Size(_pixels(line, 15), 25) for line in said.splitlines())
                return _stacked(lines).grown(0, 8)
            return _stacked(_size_of_prose(line, room) for line in said.splitlines())
        case blocks.Tokens(picture):
            note = blocks.Notes([picture.left_out] if picture.left_out else [])
            text = _size_of_text(picture, room, sign_widths(picture))
            return _stacked([text, _size_of_block(note, room)])
        case blocks.Rows():
            return _size_of_rows(fitted(block), room)
        case blocks.Legend():
            entries = (
                Size((190 if isinstance(sample, Scores) else 45) + _pixels(meaning, 12), 24)
                for sample, meaning in legend_entries(block)
            )
            return _wrapped(entries, room).grown(0, 6)
        case blocks.Group(content, "card"):
            return Size(CARD_WIDTH + 8, size_of(content, CARD_WIDTH - 22).height + 18)
        case blocks.Group(content, layout):
            across = 0 if layout in ("section", "ruled") else 24
            return size_of(content, room - across).grown(across, 18 if "card" in layout else 10)
        case blocks.Fold() | blocks.TokenList():
            return Size(0, 0)
        case _:
            piles, panels, key = (starmap(Size, boxes) for boxes in boxes_of(block, room))
            named = _wrapped(piles, room - NAME_WIDTH).grown(NAME_WIDTH, 0)
            return _stacked([named, _wrapped(panels, room), _wrapped(key, room)]).grown(0, 16)


def _size_of_text(
    picture: Picture, room: float, chips: Counter[int], cuts: Iterable[int] = ()
) -> Size:
    margin = room_for_lane_names(picture)
    lanes = np.zeros(picture.end + 1, np.int64)
    for bar in sorted(picture.bars, key=lambda bar: bar.lane):
        lanes[bar.start : bar.end] = bar.lane + 1
    height = LINE_HEIGHT + CAPTION_HEIGHT * bool(picture.captions)
    lines = [Size(widest_label(picture), 0)]
    for line in find_lines(picture, cuts):
        words = [
            Size(
                _width_of(picture, start, end) + sum(chips[at] for at in range(start, end)),
                height + LANE_HEIGHT * lanes[start:end].max(),
            )
            for start, end in pairwise(_word_edges(picture, line.start, line.end))
        ]
        words.append(Size(chips[line.end] if line.end == picture.end else 0, height))
        lines.append(_wrapped(words, room - margin))
    return _stacked(lines).grown(margin, 0)


def _word_edges(picture: Picture, start: int, end: int) -> Iterable[int]:
    if picture.placement.symbols:
        return range(start, end + 1)
    return [start, *(word.end() for word in _WORD.finditer(picture.placement.text, start, end))]


def _width_of(picture: Picture, start: int, end: int) -> float:
    return _pixels(picture.excerpt(start, end) + " " * bool(picture.placement.symbols), TEXT_SIZE)


def _size_of_rows(block: blocks.Rows, room: float) -> Size:
    margin = Margin.of(block.rows).width
    stretches = len(block.stretches) - 1
    sizes = []
    for row in block.rows:
        chips = sign_widths(row.picture, block.chip_room)
        chips[row.picture.end] += round(_pixels(row.stop_sign, 14))
        text = _size_of_text(row.picture, room - margin, chips, block.stretches)
        name = Size(0, 0) if margin else _size_of_prose(row.name, room)
        sizes += [text.grown(margin, 2 * stretches), *[name] * stretches]
    return _stacked(sizes).grown(0, GAP * (stretches - 1))


def _size_of_prose(text: str, room: float) -> Size:
    words = (Size(_pixels(word, 13.5), 20) for word in _WORD.findall(text))
    return _wrapped(words, room).grown(0, 4)


def _pixels(text: str, font_size: float) -> float:
    return ems_of(text) * font_size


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
