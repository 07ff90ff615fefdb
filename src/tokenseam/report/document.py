"""What a report shows: the grid, all figures, charts and examples."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, escape_controls, isolate_direction, listing, quoted
from tokenseam.alignment.normalization import ACCENT
from tokenseam.rendering.blocks import (
    Block,
    Column,
    Document,
    Fold,
    Group,
    Heading,
    Legend,
    Paragraph,
    Table,
    Tokens,
)
from tokenseam.rendering.phrases import Bar, Cell, Phrase, Text, Tile, WebOnly
from tokenseam.report import grid, metrics
from tokenseam.report.examples import LOSSES, Example, picture_of
from tokenseam.report.grid import Contender, Grid, Line
from tokenseam.report.measurement import Measurement
from tokenseam.report.metrics import BYTE_SHARE, LOST_SHARE, PREMIUM, TOKENS, Chart, Metric
from tokenseam.report.rows import grouped

# The most rows whose examples all take room from the start.
_MOST_UNSCROLLED = 6
_ABOUT_EXAMPLES = (
    "Lost text is counted in the whole corpus. The costliest words and characters are from a "
    "sample: the extra tokens that each cost in all, and how often it was seen."
)
_WHITESPACE = {"\n": "a line break", " ": "a space", "\t": "a tab"}
_note = partial(Paragraph, is_quiet=True)


class _Deferred(Sequence[Block]):
    """Blocks that are made when they are first read, which a terminal never does."""

    def __init__(self, make: Callable[[], Iterator[Block]]) -> None:
        self._blocks = cache(lambda: list(make()))

    def __getitem__(self, index: Any) -> Any:
        return self._blocks()[index]

    def __len__(self) -> int:
        return len(self._blocks())


def document(rows: Sequence[Measurement]) -> Document:
    arranged = Grid(rows)
    # Two reports in one notebook must not link into each other, and no id may be random.
    digest = hashlib.sha256(ascii(rows).encode()).hexdigest()[:8]
    for number, cell in enumerate(arranged.cells):
        cell.anchor = "" if cell.is_total else f"ts-{digest}-{number}"
    blocks: list[Block] = [
        Group(list(_grid(arranged))),
        Fold("All figures", list(_figures(arranged)), "useful"),
        Group(_Deferred(partial(_charts_and_examples, arranged)), "web"),
    ]
    return Document("Tokenizer report", blocks, [one for row in rows for one in _findings(row)])


def examples_document(rows: Sequence[Measurement]) -> Document:
    """The examples alone, for a terminal, where a report leaves them out."""
    blocks = [block for line in Grid(rows).corpora for block in _examples(line)]
    return Document("Examples", [_note(_ABOUT_EXAMPLES), *blocks])


def _findings(row: Measurement) -> Iterator[Finding]:
    names = f"{quoted(row.tokenizer, 60)} on {quoted(row.corpus, 60)}"
    for code in dict.fromkeys(code for name, (_, code) in LOSSES.items() if getattr(row, name)):
        yield Finding(code, "warning", f"{names}: {_loss_text(row)}")


def _grid(arranged: Grid) -> Iterator[Block]:
    chart = arranged.charts["grid"]
    yield Heading(chart.title, level=2)
    about = "No special tokens are added, except by a chat's template."
    about += " With each count is how far it is above the best of its row." * bool(chart.remark)
    yield _note([about, WebOnly(f" {chart.remark} A cell leads to its examples.")])
    yield _matrix(arranged, arranged.lines, _tokens_tile)
    warnings = metrics.warnings_of([cell.row for cell in arranged.cells], [TOKENS])
    yield from map(_note, [arranged.rule, *warnings, _layout_remark(arranged.rows)])


def _tokens_tile(cell: Contender) -> Tile:
    loss = Text(cell.loss, "strong" if cell.loses_text else "quiet")
    tokens = Text(TOKENS.text(cell.row), "strong" if cell.standing == "best" else "plain")
    verdict = Text(cell.verdict, "strong" if cell.standing else "plain")
    lines: list[Phrase] = [
        [tokens, TOKENS.marks(cell.row)],
        Bar(cell.share, cell.color),
        [verdict, ", " * bool(cell.verdict and cell.loss), loss],
    ]
    return Tile(lines, cell.color * bool(cell.standing or cell.loses_text), cell.anchor)


def _matrix(arranged: Grid, lines: list[Line], fill: Callable[[Contender], Cell]) -> Table:
    rows: list[list[Cell]] = [
        [_name(corpus, is_total), *(fill(cell) if cell else "–" for cell in cells)]
        for corpus, cells, is_total in lines
    ]
    return Table([Column(isolate_direction(one)) for one in ("", *arranged.tokenizers)], rows, True)


def _name(name: str, is_strong: bool = False) -> Text:
    return Text(isolate_direction(name), "strong" if is_strong else "plain")


def _layout_remark(rows: Sequence[Measurement]) -> str:
    """Name the tokenizers that drop line breaks or indentation where no corpus shows it."""
    names = [
        escape_controls(name)
        for name, own in grouped(rows, "tokenizer").items()
        if any(row.keeps_layout is False for row in own)
        and not any("lost_layout" in row.flags for row in own)
    ]
    return bool(names) * (
        f"Line breaks or indentation would be dropped by {listing(names, 8)}, but these documents "
        "have none. A text file keeps its line breaks only with keep_whitespace or whole_files."
    )


def _figures(arranged: Grid) -> Iterator[Block]:
    rows, premium = [cell.row for cell in arranged.cells], arranged.charts["premium"]
    for heading, known in metrics.TABLES.items():
        shown = [one for one in known if any(map(one.applies, rows))]
        lines: list[list[Cell]] = []
        for name, cells in arranged.groups(arranged.lines):
            lines.append([_name(name, is_strong=True)])
            lines += [
                [_name(f"  {label}", cell.is_total), *(one.marked(cell.row) for one in shown)]
                for label, cell in cells
                if cell
            ]
        columns = [Column(one.heading, "figures", one.meaning) for one in shown]
        table = Table([Column(""), *columns], lines, is_matrix=True)
        notes = [premium.remark] * (PREMIUM in shown) + metrics.warnings_of(rows, shown)
        if shown:
            yield Group([Heading(heading, level=3), table, *map(_note, notes)])


def _charts_and_examples(arranged: Grid) -> Iterator[Block]:
    def section(chart: Chart, fill: Callable[[Contender], Cell]) -> Group:
        warnings = metrics.warnings_of(rows, [chart.metric])
        table, heading = _matrix(arranged, arranged.corpora, fill), Heading(chart.title, level=2)
        return Group([heading, _note(chart.remark), table, *map(_note, warnings)])

    rows, charts = arranged.rows, arranged.charts
    if not charts["lengths"].lack:
        yield section(charts["lengths"], partial(_lengths_tile, 64 if len(rows) <= 4 else 30))
    if not charts["premium"].lack:
        yield section(charts["premium"], partial(_bar_tile, PREMIUM, PREMIUM.largest(rows)))
    if any(row.byte_tokens for row in rows):
        yield section(charts["shares"], partial(_bar_tile, BYTE_SHARE, 1))
    examples = [Fold(line.corpus, _examples(line), is_open=True) for line in arranged.corpora]
    box = Group(examples, "scrolled" if len(rows) > _MOST_UNSCROLLED else "section")
    yield Group([Heading("Examples", level=2), _note(_ABOUT_EXAMPLES), box])


def _bar_tile(metric: Metric, full: float, cell: Contender) -> Tile:
    value, color = metric.value(cell.row), grid.BAR_COLOR if metric is PREMIUM else grid.BYTE_COLOR
    color = grid.DOUBTFUL_COLOR if metric.marks(cell.row) else color
    return Tile([metric.marked(cell.row), "" if value is None else Bar(value / full, color)])


def _lengths_tile(height: int, cell: Contender) -> Cell:
    row = cell.row
    if not row.length_counts:
        return "–"
    figures = [
        (Text(f"{one.heading}\xa0", "quiet"), Text(one.marked(row), "strong"), "\u2003")
        for one in metrics.PERCENTILES
    ]
    lines: list[Phrase] = [
        _histogram(cell, height),
        [part for figure in figures for part in figure],
        Text(metrics.cut_text(row), "strong" if row.documents_cut else "plain"),
        cell.loss if cell.loses_text else "",
    ]
    return Tile(lines, link=cell.anchor)


def _histogram(cell: Contender, height: int) -> WebOnly:
    """Draw it with plain elements, so that a page needs no plotting library."""
    bins, limit = cell.histogram(), cell.row.max_length
    tallest, width = max(one.documents for one in bins), 100 / len(bins)
    small, above = "font-size:11px;line-height:16px", 2 if limit is None else 16
    parts = [
        f'<div style="position:absolute;bottom:0;left:{width * number:.2f}%;'
        f"width:{0.85 * width:.2f}%;height:{max(2, round(height * one.documents / tallest))}px;"
        f'background-color:{grid.LOST_COLOR if one.is_cut else grid.BAR_COLOR}" '
        f'title="{one.description}"></div>'
        for number, one in enumerate(bins)
        if one.documents
    ]
    at, is_in_sight = width * sum(not one.is_cut for one in bins), bins[-1].is_cut
    if is_in_sight:
        line = f"top:-2px;bottom:0;left:{at:.2f}%;margin-left:-1px;border-left:1px dashed"
        parts.append(f'<div class="ts-limit" style="position:absolute;{line}"></div>')
    if limit is not None:
        side = f"left:{at:.2f}%" if at < 50 else f"right:{100 - at:.2f}%"
        style = f"position:absolute;top:-16px;{side};{small};white-space:nowrap"
        parts.append(f'<div style="{style}">limit {limit:,}{"" if is_in_sight else " →"}</div>')
    box = f"position:relative;height:{height}px;margin-top:{above}px;border-bottom:1px solid #888a"
    end = f'<span style="float:right">{bins[-1].least:,}+</span>'
    axis = f'<div style="{small};opacity:0.6">0{end}</div>'
    markup = f'<div class="ts-histogram" style="{box}">{"".join(parts)}</div>{axis}'
    return WebOnly(markup)


def _examples(line: Line) -> list[Block]:
    groups: list[Block] = []
    for row, anchor in ((cell.row, cell.anchor) for cell in line.cells if cell):
        title = [_name(escape_controls(row.tokenizer), True), Text(f" on {line.corpus}", "quiet")]
        blocks: list[Block] = [Heading(title, level=3), Paragraph(_loss_text(row))]
        kinds = (row.lost_examples or (), row.costly_words, row.costly_characters)
        for kind, examples in zip(("lost", "words", "characters"), kinds, strict=True):
            blocks += [_note(kind)] if examples else []
            for example in examples:
                picture = picture_of(example)
                # A file of version 1 holds no tokens, and the caption of a loss names its text.
                text = quoted(example.text, 40) if example.extra_tokens else ""
                drawn = Tokens(picture) if picture else Paragraph(text)
                blocks.append(Group([drawn, _note(_caption(example))], "column"))
        if not any(kinds):
            blocks.append(_note("No word or character in the sample takes more than one token."))
        longest = [
            f"{metrics.place_text(one)} ({count(one.tokens, 'token')})"
            for one in row.longest_documents or ()
        ]
        blocks += [_note(f"longest: {' · '.join(longest)}")] if longest else []
        groups.append(Group(blocks, "ruled", anchor))
    return [*groups, Legend(groups)]


def _loss_text(row: Measurement) -> str:
    numbers = {way: getattr(row, name) for name, (way, _) in LOSSES.items()}
    parts = ", ".join(f"{number:,} {way}" for way, number in numbers.items() if number)
    return parts and f"Loses {LOST_SHARE.text(row)} of the characters: {parts}."


def _caption(example: Example) -> str:
    times = "once" if example.occurrences == 1 else count(example.occurrences, "time")
    if example.extra_tokens:
        return f"{example.extra_tokens:,} extra, seen {times}"
    carrier = "◌" if ACCENT.match(example.text) else ""
    subject = example.text and _WHITESPACE.get(example.text, quoted(carrier + example.text))
    return f"{subject} {escape_controls(example.cause) or 'is lost'}, {times}".lstrip()
