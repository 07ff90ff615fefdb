"""Write a report for a terminal."""

from collections.abc import Iterator, Sequence

import wcwidth

from tokenseam._base.wording import isolate_direction
from tokenseam.rendering.terminal.tables import lay_out_table
from tokenseam.rendering.view import SingleDrawing
from tokenseam.report import captions, grid, metrics
from tokenseam.report.measurement import Measurement
from tokenseam.report.metrics import Metric

_Line = tuple[str, Measurement | None]


def write_table(rows: Sequence[Measurement]) -> str:
    """Return the figures, the lengths, and last the grid, which is what stays on the screen."""
    lines: list[_Line] = []
    for group in metrics.groups_of(rows):
        lines.append((group.heading, None))
        lines += [(f"  {label}", row) for label, row in group.rows]
        lines += [("  total", group.total)] if group.total else []
    shown, lengths = metrics.columns_of(rows), metrics.length_columns_of(rows)
    blocks = [lay_out_table(_cells(lines, shown), has_figures=True)]
    if lengths:
        title = f"{captions.LENGTHS_TITLE_WITH_UNIT}:"
        blocks.append([title, *_length_lines(lines, lengths)])
    notes = []
    if metrics.has_premium(rows):
        notes.append(captions.premium_explanation(rows))
    notes += metrics.warnings_of([row for _, row in lines if row], [*shown, *lengths])
    notes += captions.layout_remarks(rows)
    arranged = grid.Grid.of(rows)
    if len(arranged.tokenizers) > 1:
        blocks.append([f"{arranged.title}.", *_grid_lines(arranged)])
        notes += [arranged.rule] if arranged.has_losses else []
    return "\n\n".join("\n".join(block) for block in [*blocks, notes] if block)


def _cells(lines: Sequence[_Line], shown: Sequence[Metric]) -> list[list[str]]:
    """Return two lines of headings, and a list of cells for each of `lines`."""
    table = [[""], [""], *([isolate_direction(label)] for label, _ in lines)]
    for column in shown:
        marks = max((len(column.marks(row)) for _, row in lines if row), default=0)
        for line, word in zip(table, column.heading.rpartition(" ")[::2], strict=False):
            line.append(word + " " * marks)
        for line, (_, row) in zip(table[2:], lines, strict=True):
            if row:
                line.append(column.text(row) + column.marks(row).ljust(marks))
    return table


def _length_lines(lines: Sequence[_Line], shown: Sequence[Metric]) -> list[str]:
    upper, lower, *body = lay_out_table(_cells(lines, shown), has_figures=True)
    width = len(lower)
    written = [*filter(None, [upper]), f"{lower}  longest"]
    for text, (_, row) in zip(body, lines, strict=True):
        if row and row.longest_documents:
            place = isolate_direction(captions.place_text(row.longest_documents[0]))
            written.append(f"{wcwidth.ljust(text, width)}  {place}")
        else:
            written.append(text)
    return written


def _grid_lines(arranged: grid.Grid) -> list[str]:
    table = [["", *map(isolate_direction, arranged.tokenizers)]]
    for line in arranged.lines_with_total:
        table.append([f"  {isolate_direction(line.corpus)}", *map(_grid_cell, line.cells)])
    return lay_out_table(table)


def _grid_cell(cell: grid.Contender | None) -> str:
    if cell is None:
        return "–"
    return metrics.TOKENS.text(cell.row) + (f" ({cell.summary})" if cell.summary else "")


def write_examples(rows: Sequence[Measurement]) -> str:
    return "\n".join([captions.EXPLANATION, *_example_lines(rows)])


def _example_lines(rows: Sequence[Measurement]) -> Iterator[str]:
    for group in metrics.groups_of(rows):
        for label, row in group.rows:
            heading = f"\n{isolate_direction(group.heading)} · {isolate_direction(label)}"
            for kind, examples in captions.examples_of(row):
                yield f"{heading} · {kind}"
                for text, picture, caption in examples:
                    drawn = SingleDrawing(picture).terminal_text(color=False) if picture else text
                    one_line = drawn.replace("\n", "")
                    yield f"  {caption:>36}  {isolate_direction(one_line)}"
            if row.longest_documents:
                yield f"{heading} · longest"
            for document in row.longest_documents or ():
                place = isolate_direction(captions.place_text(document))
                yield f"  {captions.length_text(document):>36}  {place}"
