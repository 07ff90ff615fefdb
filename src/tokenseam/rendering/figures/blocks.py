"""Describe the blocks that a figure stacks: headings, text, tables, a legend and notes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tokenseam._base.findings import Finding
from tokenseam.rendering.blocks import Row
from tokenseam.rendering.colors import NOTE_COLORS, Palette
from tokenseam.rendering.descriptions import header_details
from tokenseam.rendering.figures.items import (
    BELOW_ZERO,
    GREY,
    Item,
    bar_line,
    line_of,
    look_of,
    pin_item,
    plain_chip,
    run_item,
)
from tokenseam.rendering.figures.lines import SIGNS, write_lines
from tokenseam.rendering.legend import (
    TICKS,
    CaptionSample,
    ChipSample,
    PinSample,
    RunSample,
    Sample,
    legend_entries,
)
from tokenseam.rendering.marks import Look, Stroke
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.scores import STEPS, Scores
from tokenseam.rendering.stack import Stack

Block = dict[str, Any]

MOST_TOKENS = 10_000


def picture_blocks(picture: Picture) -> Iterator[Block]:
    check_size([picture])
    if picture.options.header:
        yield heading(picture.name, header_details(picture.library, picture.counts))
    yield text_block(picture)
    yield from legend([picture])
    yield from notes(picture.shown_findings)


def stack_blocks(stack: Stack) -> Iterator[Block]:
    pictures = [panel.picture for panel in stack.panels]
    check_size(pictures)
    if stack.options.header:
        yield heading(stack.name, " · ".join(stack.counts))
    yield from notes(stack.warnings)
    for label, counts, picture in stack.panels:
        if label:
            yield heading(label, " · ".join(counts) if stack.options.header else "")
        yield text_block(picture)
        yield from notes(picture.shown_findings)
    yield from legend(pictures)
    yield from notes(stack.notes)
    if stack.summary:
        yield heading(stack.summary.title)
        yield table(stack.summary.rows, left_columns=len(stack.summary.rows[0]))


def check_size(pictures: Sequence[Picture]) -> None:
    tokens = sum(picture.drawn_tokens for picture in pictures)
    if tokens > MOST_TOKENS:
        raise ValueError(
            f"A figure holds at most {MOST_TOKENS:,} tokens, and this view draws {tokens:,}. Draw "
            f"it with max_tokens={max(MOST_TOKENS // len(pictures), 1)}, or save it as .html."
        )


def heading(name: str, details: str = "") -> Block:
    return {"kind": "heading", "name": name, "details": details}


def text_block(picture: Picture) -> Block:
    return {"kind": "lines", "lines": [line for _, line in write_lines(picture)]}


def table(rows: Sequence[Sequence[str]], left_columns: int = 1) -> Block:
    """The first row holds the headings. Columns past `left_columns` are aligned on the right."""
    return {"kind": "table", "rows": rows, "left_columns": left_columns}


def notes(findings: Iterable[Finding], shows_codes: bool = False) -> Iterator[Block]:
    for finding in findings:
        label = "" if finding.level == "info" else f"{finding.level.capitalize()}:"
        color = NOTE_COLORS[finding.level]
        text = f"{finding.message} [{finding.code}]" if shows_codes else finding.message
        yield {"kind": "note", "label": label, "text": text, "color": color}


def legend(
    pictures: Sequence[Picture],
    further: Iterable[tuple[list[Item], str]] = (),
    rows: Sequence[Row] = (),
) -> Iterator[Block]:
    """Yield the legend, unless it is turned off or empty."""
    options = pictures[0].options
    is_scored = any(picture.scores for picture in pictures)
    entries: list[tuple[Any, str]] = []
    for sample, meaning in legend_entries(pictures, rows) if options.legend or rows else ():
        if sample == TICKS:
            meaning += ", a tick each"
        entries.append((_draw_sample(sample, options.palette, is_scored), meaning))
        if isinstance(sample, Scores) and sample.has_both_signs:
            entries.append(([_letter(_with_line(line_of(BELOW_ZERO)))], "below zero"))
    entries[1:1] = further if options.legend else []
    if entries:
        listed = [{"sample": sample, "meaning": meaning} for sample, meaning in entries]
        yield {"kind": "legend", "entries": listed}


def plain_text(text: str, is_sign: bool = False) -> Item:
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
        letter, pin = plain_text("a"), pin_item(sample.is_crowded)
        return [letter, *[pin, letter] * (2 if sample.is_crowded else 1)]
    if isinstance(sample, ChipSample):
        return [plain_chip(*sample)]
    if isinstance(sample, CaptionSample):
        return [plain_text(sample.text, is_sign=True)]
    if sample == "dashed bar":
        return [_letter(_with_line(bar_line(GREY, cuts_token=True)))]
    return [plain_text(SIGNS.get(sample, "␀"), is_sign=True)]


def _letter(look: dict[str, Any]) -> Item:
    return run_item([{"text": "\u00a0a\u00a0", "is_sign": False}], look)


def _with_line(line: dict[str, Any]) -> dict[str, Any]:
    return {**look_of(Look(is_token=False), Palette()), "lines": [line]}
