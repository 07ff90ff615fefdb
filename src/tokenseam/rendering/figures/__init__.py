"""Describe each block of a document as data, which `figure.typ` typesets."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from tokenseam.rendering.blocks import (
    Block,
    Document,
    Fold,
    Group,
    Heading,
    Legend,
    Notes,
    Paragraph,
    Row,
    Rows,
    Table,
    TokenList,
    Tokens,
    pictures_in,
)
from tokenseam.rendering.colors import NOTE_COLORS, Palette
from tokenseam.rendering.figures.lines import (
    BELOW_ZERO,
    GREY,
    SIGNS,
    Item,
    Line,
    bar_line,
    line_of,
    look_of,
    pin_item,
    plain_chip,
    run_item,
    write_lines,
)
from tokenseam.rendering.figures.typesetting import FigureOptions, typeset
from tokenseam.rendering.legend import (
    TICKS,
    CaptionSample,
    ChipSample,
    PinSample,
    RunSample,
    Sample,
    legend_entries,
)
from tokenseam.rendering.phrases import Bar, Cell, Phrase, Spelling, Text, TextStyle, Tile, parts_of
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.marks import Look, Stroke
from tokenseam.rendering.picture.scores import STEPS, Scores

# What typst is given for a block.
Part = dict[str, Any]


_MOST_TOKENS = 10_000


def write_figure(document: Document, file_format: str, options: FigureOptions) -> bytes:
    blocks = list(_flattened(document.blocks))
    _check_size(list(pictures_in(blocks)))
    parts = [part for block in blocks for part in _describe(block)]
    return typeset(parts, document.title, file_format, options)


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
            yield from _describe_notes(block)
        case Tokens(picture):
            yield {"kind": "lines", "lines": [line for _, line in write_lines(picture)]}
            yield from _describe_notes(Notes([picture.left_out] if picture.left_out else []))
        case Rows():
            yield {"kind": "rows", "rows": list(_describe_rows(block))}
        case Legend():
            if entries := list(_describe_legend(block)):
                yield {"kind": "legend", "entries": entries}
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
        "kind": "table",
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


def _check_size(pictures: Sequence[Picture]) -> None:
    tokens = sum(picture.drawn_tokens for picture in pictures)
    if tokens > _MOST_TOKENS:
        raise ValueError(
            f"A figure holds at most {_MOST_TOKENS:,} tokens, and this view draws {tokens:,}. Draw "
            f"it with max_tokens={max(_MOST_TOKENS // len(pictures), 1)}, or save it as .html."
        )


def _describe_notes(block: Notes) -> Iterator[Part]:
    for finding in block.findings:
        label = "" if finding.level == "info" else f"{finding.level.capitalize()}:"
        text = f"{finding.message} [{finding.code}]" if block.shows_codes else finding.message
        yield {"kind": "note", "label": label, "text": text, "color": NOTE_COLORS[finding.level]}


def _describe_legend(legend: Legend) -> Iterator[Part]:
    is_scored = any(picture.scores for picture in legend.pictures)
    for sample, meaning in legend_entries(legend):
        drawn = _draw_sample(sample, legend.pictures[0].options.palette, is_scored)
        yield {"sample": drawn, "meaning": meaning + ", a tick each" * (sample == TICKS)}
        if isinstance(sample, Scores) and sample.has_both_signs:
            yield {"sample": [_letter(_with_line(line_of(BELOW_ZERO)))], "meaning": "below zero"}


def _plain_text(text: str, is_sign: bool = False) -> Item:
    return run_item([{"text": text, "is_sign": is_sign}], look_of(Look(is_token=False), Palette()))


def _draw_sample(sample: Sample, palette: Palette, is_scored: bool) -> list[Item] | dict[str, Any]:
    if isinstance(sample, Scores):
        low, high = sample.limit_texts
        return {"low": low, "high": high, "colors": list(map(sample.color, range(STEPS + 1)))}
    if isinstance(sample, RunSample):
        looks = [look_of(look, palette, sample.tokens) for look in sample.looks]
        # In a heat map, the scores take the place of these shades.
        if is_scored and len(looks) == 1:
            looks[0]["fills"] = []
            looks[0]["lines"].insert(0, line_of(Stroke("around", GREY, thickness=0.03)))
        return list(map(_letter, looks))
    if isinstance(sample, PinSample):
        letter, pin = _plain_text("a"), pin_item(sample.is_crowded)
        return [letter, *[pin, letter] * (2 if sample.is_crowded else 1)]
    if isinstance(sample, ChipSample):
        return [plain_chip(*sample)]
    if isinstance(sample, CaptionSample):
        return [_plain_text(sample.text, is_sign=True)]
    if sample == "dashed bar":
        return [_letter(_with_line(bar_line(GREY, cuts_token=True)))]
    return [_plain_text(SIGNS.get(sample, "␀"), is_sign=True)]


def _letter(look: dict[str, Any]) -> Item:
    return run_item([{"text": "\u00a0a\u00a0", "is_sign": False}], look)


def _with_line(line: dict[str, Any]) -> dict[str, Any]:
    return {**look_of(Look(is_token=False), Palette()), "lines": [line]}
