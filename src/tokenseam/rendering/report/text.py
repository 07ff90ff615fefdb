"""Write a report for a terminal."""

from collections.abc import Iterator, Sequence

from tokenseam.alignment.wording import kept_in_order
from tokenseam.corpus.rows import Row
from tokenseam.rendering.cells import padded, width_of
from tokenseam.rendering.report.columns import (
    columns_of,
    groups_of,
    has_premium,
    premium_title,
    warnings_of,
)
from tokenseam.rendering.report.examples import EXPLANATION, Drawings, examples_of


def write_table(rows: Sequence[Row]) -> str:
    columns, groups = columns_of(rows), groups_of(rows)
    lines: list[tuple[str, Row | None]] = []
    for group in groups:
        lines.append((group.heading, None))
        lines += [(f"  {label}", row) for label, row in group.rows]
        lines += [("  total", group.total)] if group.total else []
    shown = [row for _, row in lines if row]

    width = max((width_of(label) for label, row in lines if row), default=0)
    table = [[" " * width], [" " * width]]
    table += [[padded(kept_in_order(label), width)] for label, _ in lines]
    for column in columns:
        marks = max((len(column.marks(row)) for row in shown), default=0)
        cells = [word + " " * marks for word in column.heading.rpartition(" ")[::2]]
        cells += [column.text(r) + column.marks(r).ljust(marks) if r else "" for _, r in lines]
        widest = max(map(len, cells))
        for line, cell in zip(table, cells, strict=True):
            line.append(cell.rjust(widest))

    notes = [f"{kept_in_order(premium_title(rows))}."] if has_premium(rows) else []
    notes += warnings_of(shown, columns)
    body = ["  ".join(line).rstrip() for line in table]
    return "\n".join([*body, "", *notes] if notes else body)


def write_examples(rows: Sequence[Row], drawings: Drawings) -> str:
    return "\n".join([EXPLANATION, *_example_lines(rows, drawings)])


def _example_lines(rows: Sequence[Row], drawings: Drawings) -> Iterator[str]:
    for group in groups_of(rows):
        for label, row in group.rows:
            for kind, examples in examples_of(row, drawings):
                yield f"\n{kept_in_order(group.heading)} · {kept_in_order(label)} · {kind}"
                for text, view, caption in examples:
                    yield f"  {caption:>36}  {kept_in_order(repr(view) if view else text)}"
