"""Write a report for a terminal."""

from collections.abc import Iterator, Sequence

from tokenseam._base.wording import isolate_direction
from tokenseam.rendering.terminal.tables import lay_out_table
from tokenseam.report.columns import (
    EXPLANATION,
    columns_of,
    examples_of,
    groups_of,
    has_premium,
    premium_title,
    warnings_of,
)
from tokenseam.report.rows import Row


def write_table(rows: Sequence[Row]) -> str:
    columns, groups = columns_of(rows), groups_of(rows)
    lines: list[tuple[str, Row | None]] = []
    for group in groups:
        lines.append((group.heading, None))
        lines += [(f"  {label}", row) for label, row in group.rows]
        lines += [("  total", group.total)] if group.total else []
    shown = [row for _, row in lines if row]

    table = [[""], [""], *([isolate_direction(label)] for label, _ in lines)]
    for column in columns:
        marks = max((len(column.marks(row)) for row in shown), default=0)
        for line, word in zip(table, column.heading.rpartition(" ")[::2], strict=False):
            line.append(word + " " * marks)
        for line, (_, row) in zip(table[2:], lines, strict=True):
            if row:
                line.append(column.text(row) + column.marks(row).ljust(marks))

    notes = [f"{isolate_direction(premium_title(rows))}."] if has_premium(rows) else []
    notes += warnings_of(shown, columns)
    body = lay_out_table(table, has_figures=True)
    return "\n".join([*body, "", *notes] if notes else body)


def write_examples(rows: Sequence[Row]) -> str:
    return "\n".join([EXPLANATION, *_example_lines(rows)])


def _example_lines(rows: Sequence[Row]) -> Iterator[str]:
    for group in groups_of(rows):
        for label, row in group.rows:
            for kind, examples in examples_of(row):
                yield f"\n{isolate_direction(group.heading)} · {isolate_direction(label)} · {kind}"
                for text, view, caption in examples:
                    yield f"  {caption:>36}  {isolate_direction(repr(view) if view else text)}"
