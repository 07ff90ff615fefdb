"""Write named rows of tokens for a terminal. Rows of one text are lined up."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import wcwidth

from tokenseam.rendering.blocks import Row, Rows
from tokenseam.rendering.terminal.tables import bold, write_bar
from tokenseam.rendering.terminal.text import CUT, NO_CUT, write_annotations, write_runs

_LONGEST_BAR = 12
DISPUTED_CUT, FILLER = "┃", "┈"
# It holds the place of the sign at which a row stops, so that the sign widens no column.
_STOP = "\0"
_SEPARATORS = (CUT, NO_CUT, DISPUTED_CUT)

# A position, and whether the text there is meant or the chips that come before it.
_Place = tuple[int, bool]


class _Slice(NamedTuple):
    """What each row has between two places where all can be cut."""

    cells: list[str]
    width: int
    opens_word: bool
    ends_line: bool


def write_rows(block: Rows, color: bool) -> Iterator[str]:
    """Yield the lines, with an empty one between two stretches."""
    rows = block.rows
    labels, names = _write_labels(rows, color)
    paragraphs = []
    for group in [range(len(rows))] if block.find_stretches else [[n] for n in range(len(rows))]:
        lines = _wrapped(_find_columns([rows[number] for number in group], color), block.width)
        for stretch, columns in enumerate(lines):
            paragraphs.append(
                [
                    f"{(names if stretch else labels)[number]}  {line}"
                    for place, number in enumerate(group)
                    if (line := _write_line(rows[number], place, columns, color))
                ]
            )
    for number, paragraph in enumerate(filter(None, [*paragraphs, _write_annotations(rows)])):
        yield from ["", *paragraph] if number else paragraph


def _write_labels(rows: Sequence[Row], color: bool) -> tuple[list[str], list[str]]:
    """Return each row's name with its count and its bar, and its name alone, all of one width."""
    names = _padded([row.name for row in rows])
    counts = [bold(row.count.rjust(max(len(one.count) for one in rows)), color) for row in rows]
    bars = _padded([write_bar(row.bar, _LONGEST_BAR) if row.bar else "" for row in rows])
    columns = [names, *[counts] * any(row.count for row in rows), *[bars] * any(bars)]
    labels = _padded([*map(" ".join, zip(*columns, strict=True)), *names])
    return labels[: len(rows)], labels[len(rows) :]


def _padded(cells: list[str]) -> list[str]:
    width = max(map(wcwidth.width, cells))
    return [wcwidth.ljust(cell, width) for cell in cells]


def _write_annotations(rows: Sequence[Row]) -> list[str]:
    """List the annotations once, or for each row if their edges fall differently."""
    lists = [write_annotations(row.picture) for row in rows]
    if all(lines == lists[0] for lines in lists):
        return lists[0]
    return [f"{row.name}:{line}" for row, lines in zip(rows, lists, strict=True) for line in lines]


def _find_pieces(row: Row, color: bool) -> dict[_Place, str]:
    """Return a row's chips and runs in order, with the runs cut after each line break."""
    text, disputed = row.picture.placement.text, set(row.disputed_cuts.tolist())
    written: dict[int, list[str]] = defaultdict(list)
    for position, piece in write_runs(row.picture, color):
        written[position].append(piece)
    pieces = {}
    for position, chips in written.items():
        run = chips.pop() if position < row.picture.end else ""
        if any(chips):
            pieces[position, False] = "".join(chips)
        if position in disputed:
            is_typed = text.startswith(CUT, position)
            run = DISPUTED_CUT + (run if is_typed else run.removeprefix(CUT))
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


def _find_columns(rows: Sequence[Row], color: bool) -> Iterator[_Slice]:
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
        yield _Slice(cells, width, text[position : position + 1].isspace(), ends_line)


def _wrapped(columns: Iterator[_Slice], width: int) -> Iterator[list[_Slice]]:
    """Fill lines of at most `width`, and keep words whole where that is possible."""
    line: list[_Slice] = []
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


def _write_line(row: Row, place: int, columns: Sequence[_Slice], color: bool) -> str:
    """Join the cells that a row has at its place in each column."""
    parts, owed = [], 0
    for column in columns:
        if cell := column.cells[place]:
            parts += [_filler(color) * owed, cell]
            owed = 0
        owed += column.width - wcwidth.width(cell)
    return "".join(parts).replace(_STOP, f" {row.stop_sign}")


def _filler(color: bool) -> str:
    # Without colours, blanks would pass for spaces in the text.
    return " " if color else FILLER
