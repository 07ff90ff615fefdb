"""Describe each block of a document as data, which `figure.typ` typesets."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from tokenseam.rendering.blocks import (
    Bar,
    Block,
    Cell,
    Document,
    Fold,
    Group,
    Heading,
    Legend,
    Notes,
    Paragraph,
    Phrase,
    Row,
    Rows,
    Spelling,
    Table,
    Text,
    TextStyle,
    Tile,
    TokenList,
    Tokens,
    parts_of,
    pictures_in,
)
from tokenseam.rendering.figures.blocks import check_size, legend, notes, text_block
from tokenseam.rendering.figures.items import GREY, Item, pin_item, plain_chip
from tokenseam.rendering.figures.lines import Line, write_lines

# What typst is given for a block.
Part = dict[str, Any]


def describe_document(document: Document) -> list[Part]:
    blocks = list(_flattened(document.blocks))
    check_size(list(pictures_in(blocks)))
    return [part for block in blocks for part in _describe(block)]


def _flattened(blocks: Sequence[Block]) -> Iterator[Block]:
    """A figure stacks everything, and has room for only the essential folds."""
    for block in blocks:
        if isinstance(block, Group):
            yield from _flattened(block.blocks if block.layout != "web" else ())
        elif not isinstance(block, Fold):
            yield block
        elif block.need == "essential" and block.blocks:
            yield from (Heading(block.title, level=2), *_flattened(block.blocks))


def _describe(block: Block) -> Iterator[Part]:
    match block:
        case Heading():
            words = _phrase(block.lead, "strong") + _phrase(block.after_lead, "quiet")
            yield {"kind": "prose", "words": words, "is_set_off": block.level > 1}
        case Paragraph():
            if words := _phrase(block.text, "quiet" if block.is_quiet else "plain"):
                yield {"kind": "prose", "words": words, "is_set_off": False}
        case Notes():
            yield from notes(block.findings, block.shows_codes)
        case Tokens(picture):
            yield text_block(picture)
            yield from notes([picture.left_out] if picture.left_out else [])
        case Rows():
            yield {"kind": "rows", "rows": list(_describe_rows(block))}
        case Legend():
            yield from legend(block.pictures, rows=block.rows) if block.shown else ()
        case Table():
            yield from [_describe_table(block)] if block.rows else ()
        case TokenList() | Fold() | Group():
            pass
        case _:
            yield {"kind": "diagram", **asdict(block)}


def _phrase(phrase: Phrase, style: TextStyle = "plain") -> list[Part]:
    words: list[Part] = []
    for part in parts_of(phrase, style):
        if isinstance(part, Text):
            words.append({"style": part.style, "text": part.text})
        elif isinstance(part, Spelling):
            words.append({"style": "plain", "text": part.quoted})
        elif isinstance(part, Bar):
            words.append({"style": "bar", "share": part.share, "color": part.color})
    return words


def _describe_table(table: Table) -> Part:
    def describe(cell: Cell, style: TextStyle) -> Part:
        tile = cell if isinstance(cell, Tile) else Tile([cell])
        lines = [words for line in tile.lines if (words := _phrase(line, style))]
        return {"lines": lines, "color": tile.color}

    return {
        "kind": "cells",
        "headings": [column.heading for column in table.columns] if table.has_headings else [],
        "is_flush_right": [column.kind == "figures" for column in table.columns],
        "rows": [
            [describe(cell, "strong" if table.is_subheading(row) else "plain") for cell in row]
            for row in table.rows
        ],
    }


def _describe_rows(block: Rows) -> Iterable[Part]:
    stretches = block.stretches
    rivals = [row.picture for row in block.rows] if block.find_stretches else []
    lines_of: list[dict[int, list[Line]]] = [{} for _ in stretches[1:]]
    for number, row in enumerate(block.rows):
        for start, line in write_lines(row.picture, stretches, _pins(row), rivals):
            stretch = bisect_right(stretches, start, hi=len(lines_of)) - 1
            lines_of[stretch].setdefault(number, []).append(line)
        if row.stop_sign:
            line["items"].append(plain_chip(row.stop_sign, GREY))
    for stretch, lines_of_row in enumerate(lines_of):
        for place, (number, lines) in enumerate(lines_of_row.items()):
            row = block.rows[number]
            yield {
                "name": row.name,
                "count": "" if stretch else row.count,
                "bar": [] if stretch else _phrase(row.bar or ""),
                "lines": lines,
                "is_set_off": len(lines) > 1 if place else stretch > 0,
            }


def _pins(row: Row) -> dict[int, Item]:
    cuts = zip(row.disputed_cuts.tolist(), row.is_crowded.tolist(), strict=True)
    return {cut: pin_item(is_crowded) for cut, is_crowded in cuts}
