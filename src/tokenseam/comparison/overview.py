"""Draw several texts: as rows under one tokenizer, or as a grid of counts under several."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tokenseam._base.findings import Finding, with_name
from tokenseam._base.wording import count
from tokenseam.comparison.rows import BAR_COLOR, token_tables, with_counts
from tokenseam.comparison.texts import CountedTexts, Texts, choose_texts
from tokenseam.rendering.blocks import (
    Block,
    Column,
    Document,
    Fold,
    Group,
    Heading,
    Legend,
    Need,
    Notes,
    Paragraph,
    Row,
    Rows,
    Table,
)
from tokenseam.rendering.documents import RowChoice, check_rows_drawn
from tokenseam.rendering.phrases import Bar, Cell, Text
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.lanes import Agreement
from tokenseam.rendering.picture.scores import Scores

_MOST_NOTES_OF_A_KIND = 3
_WARNING = "⚠"


def texts_document(counted: CountedTexts, choice: RowChoice, prints_tables: bool) -> Document:
    """A row for each text. `prints_tables` says whether a terminal lists the tokens too."""
    texts, counts = counted.texts, counted.counts
    drawn = choose_texts(choice, [counted])
    pictures = _in_one_style(list(map(counted.picture, drawn)))
    options, limit = pictures[0].options, counted.limit.tokens if counted.limit else None
    rows = [Row(texts.name(n), picture) for n, picture in zip(drawn, pictures, strict=True)]
    left_out = list(check_rows_drawn(len(drawn), len(counts)))
    notes = [*_notes(counted, dict(zip(drawn, pictures, strict=True))), *left_out]
    blocks: list[Block] = []
    if options.header:
        rows = with_counts(rows, limit, max(counts))
        details = [counted.name, count(sum(counts), "token")]
        details += [f"at most {max(counts):,} in a text"] if left_out else []
        details += [f"{len(counted.over):,} over the limit of {limit:,}"] if counted.over else []
        details += [f"all within the limit of {limit:,}"] if max(counts) <= (limit or -1) else []
        if spans := sum(one.spans for one in counted.agreements):
            details.append(str(Agreement(sum(one.agreed for one in counted.agreements), spans)))
        if any(picture.placement.words for picture in pictures):
            details.append("words encoded apart")
        blocks.append(Heading(count(len(counts), "text"), details, pictures[0].library))
    blocks.append(Group([Rows(rows)]))
    blocks += [Legend(rows)] if options.legend else []
    blocks.append(Notes([one for one in notes if options.notes or one.code == "not-drawn"]))
    # Without colours, only the tables give the scores.
    prints_tables |= any(picture.scores for picture in pictures)
    blocks.append(token_tables(rows, "useful" if prints_tables else "optional"))
    findings = [*_merged(texts, dict(enumerate(counted.findings))), *left_out]
    return Document(f"Tokens of {counted.name}", blocks, findings, options.palette)


def grid_document(
    columns: Sequence[CountedTexts],
    choice: RowChoice,
    compare: Callable[[Sequence[Picture]], Document],
) -> Document:
    """Texts by tokenizers. A row unfolds to what `compare` makes of its pictures."""
    texts = columns[0].texts
    drawn = choose_texts(choice, columns)
    pictures = [{number: counted.picture(number) for number in drawn} for counted in columns]
    options = _in_one_style([one for own in pictures for one in own.values()])[0].options
    most = max(1, *(max(counted.counts) for counted in columns))
    table: list[list[Cell]] = []
    folds = []
    is_chosen = choice is not None and not isinstance(choice, str)
    need: Need = "essential" if is_chosen else "optional"
    for number in drawn:
        name, row = texts.name(number), [own[number] for own in pictures]
        table.append([name, *(_cell(picture, most) for picture in row)])
        folds.append(Fold(name, compare(row).blocks, need, is_open=is_chosen))
    totals = (Text(f"{sum(counted.counts):,}", "strong") for counted in columns)
    table.append([Text(f"all {len(texts.keys):,}", "strong"), *totals])
    headings = [Column("text"), *(Column(counted.name, "figures") for counted in columns)]

    left_out = list(check_rows_drawn(len(drawn), len(texts.keys)))
    findings, notes = [], []
    for counted, own in zip(columns, pictures, strict=True):
        findings += with_name(counted.name, _merged(texts, dict(enumerate(counted.findings))))
        notes += with_name(counted.name, _notes(counted, own))
    heading = Heading(
        count(len(texts.keys), "text"), [f"tokens under {count(len(columns), 'tokenizer')}"]
    )
    blocks: list[Block] = [heading] if options.header else []
    blocks.append(Group([Table(headings, table, folds=folds)]))
    if options.legend and any(_warnings(one) for own in pictures for one in own.values()):
        blocks.append(Paragraph(f"{_WARNING} a count with a warning", is_quiet=True))
    warnings = [one for one in notes if options.notes and one.level != "info"]
    blocks.append(Notes([*warnings, *left_out]))
    title = f"Tokens of {', '.join(counted.name for counted in columns)}"
    return Document(title, blocks, [*findings, *left_out], options.palette)


def _cell(picture: Picture, most: int) -> Cell:
    """Lost text costs few tokens, so a count with a warning must not pass for a good one."""
    tokens, warnings = len(picture.placement.tokens), _warnings(picture)
    sign = [Text(f"{_WARNING} ", tooltip=warnings)] if warnings else []
    return [*sign, f"{tokens:,}", Bar(tokens / most, BAR_COLOR)]


def _warnings(picture: Picture) -> str:
    return "\n".join(one.message for one in picture.notes if one.level != "info")


def _in_one_style(pictures: list[Picture]) -> list[Picture]:
    """Give a label one colour in all the pictures, and their scores one scale."""
    labels = (one.label for picture in pictures for one in picture.annotations)
    palette = pictures[0].options.palette.with_labels(labels)
    values = [picture.scores.values for picture in pictures if picture.scores]
    limits = Scores(np.concatenate(values)).limits if values else None
    for picture in pictures:
        picture.palette = palette
        if picture.scores and not picture.scores.fixed_range:
            picture.scores = replace(picture.scores, fixed_range=limits)
    return pictures


def _merged(texts: Texts, findings: Mapping[int, Sequence[Finding]]) -> list[Finding]:
    """Tell each finding once, with the texts that have it."""
    rows: dict[Finding, list[int]] = defaultdict(list)
    for number, own in findings.items():
        for one in own:
            rows[one].append(number)
    return [
        replace(one, message=f"{texts.mention(own)}: {one.message}", rows=tuple(own))
        for one, own in rows.items()
    ]


def _notes(counted: CountedTexts, drawn: Mapping[int, Picture]) -> Iterator[Finding]:
    """Show a few findings of each kind, and count the rest. Name and quote only drawn texts."""
    if counted.limit and (over := counted.over):
        who = counted.texts.mention(over, by_name=drawn.keys() >= set(over))
        message = f"{who}: Over the limit of {count(counted.limit.tokens, 'token')}."
        yield Finding("over-limit", "warning", message)
    shown = _merged(counted.texts, {n: one.row_notes for n, one in drawn.items()})
    having: dict[str, dict[int, Finding]] = defaultdict(dict)
    for number, own in enumerate(counted.findings):
        for one in own:
            if one.code != "over-limit" and (number in drawn or one.level != "info"):
                having[one.code][number] = one
    for code, by_row in having.items():
        told = [one for one in shown if one.code == code][:_MOST_NOTES_OF_A_KIND]
        yield from told
        if rest := sorted(by_row.keys() - {number for one in told for number in one.rows}):
            who = counted.texts.mention(rest, by_name=drawn.keys() >= set(rest))
            what = "The same kind of finding." if told else f"The finding {code}."
            yield replace(by_row[rest[0]], message=f"{who}: {what}")
