"""Estimate the size at which a browser will lay a view out.

It reads the HTML and not the data behind it, so whatever a view holds is given room.
"""

from collections.abc import Iterator
from itertools import zip_longest
from math import inf
from typing import NamedTuple
from xml.etree.ElementTree import Element

import regex

from tokenseam.rendering.svg.styles import Font, style_of

# A line may end after a space, or after a Chinese or Japanese character.
_BREAKS = r" \u2009\u200b\p{ea=W}"
_PIECE = regex.compile(f"[^{_BREAKS}]*[{_BREAKS}]|[^{_BREAKS}]+")
_ENDS_WORD = regex.compile(f"[{_BREAKS}]")


class Size(NamedTuple):
    """In pixels."""

    width: float
    height: float


def size_of(element: Element, room: float, inherited: Font) -> Size:
    """Return the size of a box, with its margins, when it may be `room` pixels wide."""
    style = style_of(element)
    font = inherited.under(style)
    room = max(1, min(style.pixels("width", room - style.across), style.pixels("max-width", inf)))
    if element.tag == "table":
        rows = [list(row) for row in element.iter("tr")]
        content = _grid(rows, room, font)
    elif style.display.endswith("flex"):
        content = _grid([list(element)], room, font)
    else:
        content = _flow(element, room, font)
    width = max(style.pixels("width", content.width), style.pixels("min-width"))
    return Size(width + style.across, style.pixels("height", content.height) + style.down)


def overhang(root: Element, side: str) -> float:
    """Return how far a label that hangs on a character can reach past it, to the left or right."""
    anchor = "left" if side == "right" else "right"
    hanging = (
        element
        for element in root.iter("span")
        if style_of(element)["position"] == "absolute" and style_of(element)[anchor]
    )
    return max((size_of(element, inf, Font()).width for element in hanging), default=0)


def _grid(rows: list[list[Element]], room: float, font: Font) -> Size:
    unwrapped = ([size_of(cell, inf, font).width for cell in row] for row in rows)
    columns = [max(column) for column in zip_longest(*unwrapped, fillvalue=0)]
    if (excess := sum(columns) - room) > 0:
        widest = columns.index(max(columns))
        columns[widest] = max(columns[widest] - excess, room / len(columns))
    heights = (
        [size_of(cell, width + 1, font).height for cell, width in zip(row, columns, strict=False)]
        for row in rows
    )
    return Size(sum(columns), sum(max(row, default=0) for row in heights))


def _flow(element: Element, room: float, font: Font) -> Size:
    """Stack blocks, and fill lines with what lies between them."""
    stacked: list[Size] = []
    words: list[Size] = []
    word = Size(0, 0)
    for piece, kind in _pieces(element, room, font):
        if kind != "block":
            word = Size(word.width + piece.width, max(word.height, piece.height))
        if kind != "joined":
            words.append(word)
            word = Size(0, 0)
        if kind == "block":
            stacked += [*_lines(words, room, font), piece]
            words = []
    stacked += _lines([*words, word], room, font)
    widest = max((size.width for size in stacked), default=0)
    return Size(widest, sum(size.height for size in stacked))


def _pieces(element: Element, room: float, font: Font) -> Iterator[tuple[Size, str]]:
    """Yield each `block`, each piece that is `joined` to the next, and each that `ends` a word."""
    yield from _pieces_of_text(element.text, font)
    for child in element:
        style = style_of(child)
        # A row's name hangs in the margin beside it.
        if style["position"] == "absolute" or style.pixels("margin-left") < 0:
            pass
        elif style.display == "inline":
            yield Size(style.across, 0), "joined"
            yield from _pieces(child, room, font.under(style))
        elif style.display.startswith("inline"):
            yield size_of(child, room, font), "ends"
        else:
            yield size_of(child, room, font), "block"
        yield from _pieces_of_text(child.tail, font)


def _pieces_of_text(text: str | None, font: Font) -> Iterator[tuple[Size, str]]:
    for piece in _PIECE.findall(text or ""):
        kind = "ends" if _ENDS_WORD.match(piece[-1]) else "joined"
        yield Size(font.width_of(piece), font.line_height), kind


def _lines(words: list[Size], room: float, font: Font) -> Iterator[Size]:
    room = room if font.wraps else inf
    width = height = 0.0
    for word in words:
        if width and width + word.width > room:
            yield Size(room, max(height, font.line_height))
            width = height = 0
        width, height = width + word.width, max(height, word.height)
        while width > room and word.height <= font.line_height:
            yield Size(room, font.line_height)
            width -= room
    if width or height:
        yield Size(width, max(height, font.line_height))
