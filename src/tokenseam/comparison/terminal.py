"""Write a comparison as text for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import wcwidth

from tokenseam.comparison.old_rows import DISPUTED, ComparisonRow, find_figures, shown_findings
from tokenseam.rendering.terminal import text as terminal
from tokenseam.rendering.terminal.tables import lay_out_table

_DISPUTED_CUT, _FILLER = "┃", "┈"
# It holds the place of the sign at which a row stops, so that the sign widens no column.
_STOP = "\0"
_SEPARATORS = (terminal.CUT, terminal.NO_CUT, _DISPUTED_CUT)

# A position, and whether the text there is meant or the chips that come before it.
_Place = tuple[int, bool]


class _Column(NamedTuple):
    """What each row has between two places where all can be cut."""

    cells: list[str]
    width: int
    opens_word: bool
    ends_line: bool


def write_comparison(
    rows: Sequence[ComparisonRow], width: int, shares_text: bool, color: bool
) -> str:
    pictures = [row.picture for row in rows]
    options = pictures[0].options
    indent = max(wcwidth.width(row.label) for row in rows)
    paragraphs = [_write_figures(rows)] if options.header else []
    for group in [rows] if shares_text else [[row] for row in rows]:
        for columns in _wrapped(_find_columns(group, color), width):
            paragraphs.append(list(_write_stretch(group, columns, indent, color)))

    closing = _write_annotations(rows)
    legend = write_legend(rows, [line for lines in paragraphs for line in lines], color)
    closing += ["   ".join(legend)] if options.legend and legend else []
    for finding in shown_findings(rows):
        is_plain = finding.level == "info"  # The row's label already opens the line.
        closing.append(finding.message if is_plain else terminal.write_finding(finding, color))
    paragraphs.append(closing)
    for picture in pictures if options.table else ():
        paragraphs.append([picture.name, *terminal.write_table(picture)])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def write_legend(rows: Sequence[ComparisonRow], written: Sequence[str], color: bool) -> list[str]:
    """Explain the signs of some rows, which were written as the lines in `written`."""
    legend = list(terminal.legend_items([row.picture for row in rows], color))
    if any(len(row.disputed_cuts) for row in rows):
        legend.append(f"{_DISPUTED_CUT} {DISPUTED}")
    if any(_FILLER in line for line in written):
        legend.append(f"{_FILLER} filler")
    return legend


def _write_figures(rows: Sequence[ComparisonRow]) -> list[str]:
    # Two-word headings take two lines, so that the table fits 80 columns.
    figures = find_figures(rows)
    headings = [["", *heading.split(" ", 1)][-2:] for heading in figures[0]]
    table = [("", *line) for line in zip(*headings, strict=True)]
    table += [(row.picture.name, *own.values()) for row, own in zip(rows, figures, strict=True)]
    return lay_out_table(table, has_figures=True)


def _write_annotations(rows: Sequence[ComparisonRow]) -> list[str]:
    """List the annotations once, or for each row if their edges fall differently."""
    lists = [terminal.write_annotations(row.picture) for row in rows]
    if all(lines == lists[0] for lines in lists):
        return lists[0]
    return [f"{row.label}:{line}" for row, lines in zip(rows, lists, strict=True) for line in lines]


def _find_pieces(row: ComparisonRow, color: bool) -> dict[_Place, str]:
    """Return a row's chips and runs in order, with the runs cut after each line break."""
    text, disputed = row.picture.placement.text, set(row.disputed_cuts.tolist())
    written: dict[int, list[str]] = defaultdict(list)
    for position, piece in terminal.write_runs(row.picture, color):
        written[position].append(piece)
    pieces = {}
    for position, chips in written.items():
        run = chips.pop() if position < row.picture.end else ""
        if any(chips):
            pieces[position, False] = "".join(chips)
        if position in disputed:
            is_typed = text.startswith(terminal.CUT, position)
            run = _DISPUTED_CUT + (run if is_typed else run.removeprefix(terminal.CUT))
        *lines, rest = run.split("\n")
        for line in lines:
            pieces[position, True] = line + "\n"
            position = text.index("\n", position) + 1
        if rest:
            pieces[position, True] = rest
    if row.stop_sign:
        last = max(pieces, default=(0, False))
        ending = pieces.get(last, "")
        pieces[last] = ending.removesuffix("\n") + _STOP + ("\n" if ending.endswith("\n") else "")
    return pieces


def _find_columns(rows: Sequence[ComparisonRow], color: bool) -> Iterator[_Column]:
    text, ends = rows[0].picture.placement.text, [row.picture.end for row in rows]
    pieces = [_find_pieces(row, color) for row in rows]
    groups: list[list[_Place]] = []
    for place in sorted(set().union(*pieces)):
        position = place[0]
        if not groups or all(
            position >= end or (position, True) in own
            for own, end in zip(pieces, ends, strict=True)
        ):
            groups.append([])
        groups[-1].append(place)
    for places in groups:
        position = places[0][0]
        cells = ["".join(own.get(place, "") for place in places) for own in pieces]
        ends_line = any(cell.endswith("\n") for cell in cells)
        cells = [cell.replace("\n", "") for cell in cells]
        if any(cell.startswith(_SEPARATORS) for cell in cells):
            lead = _filler(color)
            cells = [c if not c or c.startswith(_SEPARATORS) else lead + c for c in cells]
        width = max(map(wcwidth.width, cells))
        yield _Column(cells, width, text[position : position + 1].isspace(), ends_line)


def _wrapped(columns: Iterator[_Column], width: int) -> Iterator[list[_Column]]:
    """Fill lines of at most `width`, and keep words whole where that is possible."""
    line: list[_Column] = []
    used = word_start = 0
    for column in columns:
        word_start = len(line) if column.opens_word else word_start
        while line and used + column.width > width:
            kept = word_start or len(line)
            yield line[:kept]
            line, word_start = line[kept:], 0
            used = sum(one.width for one in line)
        line.append(column)
        used += column.width
        if column.ends_line:
            yield line
            line, used, word_start = [], 0, 0
    if line:
        yield line


def _write_stretch(
    rows: Sequence[ComparisonRow], columns: Sequence[_Column], indent: int, color: bool
) -> Iterator[str]:
    for number, row in enumerate(rows):
        parts, owed = [], 0
        for column in columns:
            if cell := column.cells[number]:
                parts += [_filler(color) * owed, cell]
                owed = 0
            owed += column.width - wcwidth.width(cell)
        if parts:
            line = "".join(parts).replace(_STOP, f" {row.stop_sign}")
            yield f"{wcwidth.ljust(row.label, indent)}  {line}"


def _filler(color: bool) -> str:
    # Without colours, blanks would pass for spaces in the text.
    return " " if color else _FILLER
