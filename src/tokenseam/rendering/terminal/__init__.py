"""Write a document as text for a terminal. Rows of one text are lined up."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from textwrap import indent
from typing import NamedTuple

import wcwidth

from tokenseam._base.wording import isolate_direction
from tokenseam.rendering import blocks
from tokenseam.rendering.diagram import Diagram
from tokenseam.rendering.legend import DISPUTED_CUT
from tokenseam.rendering.terminal import pictures, tables

# A blank line. Several in a row are one, and there is none at either end.
_GAP = None
_FILLER = "┈"


def write_terminal(document: blocks.Document, color: bool) -> str:
    content = blocks.unfolded(document.blocks, ["essential", "useful"])
    return _joined(_Writer(color).write(content))


def _joined(lines: Iterable[str | None]) -> str:
    groups = groupby(lines, lambda line: line is _GAP)
    return "\n\n".join("\n".join(map(str, group)) for is_gap, group in groups if not is_gap)


class _Writer:
    """Remembers whether any row was filled out, since the next legend must then say so."""

    def __init__(self, color: bool) -> None:
        self._color, self._has_filler = color, False

    def write(self, content: Iterable[blocks.Block]) -> Iterator[str | None]:
        for block in content:
            yield from self._write_block(block)

    def _write_block(self, block: blocks.Block) -> Iterable[str | None]:
        color = self._color
        match block:
            case blocks.Heading():
                line = tables.write_phrase(block.lead, color, "strong") + block.after_lead
                return [_GAP, line] if block.level == 2 else [line]
            case blocks.Paragraph():
                return filter(None, [tables.write_phrase(block.text, color)])
            case blocks.Notes():
                return pictures.write_notes(block, color)
            case blocks.Tokens(picture):
                left_out = [picture.left_out.message] if picture.left_out else []
                tokens = "".join(pictures.write_runs(picture, color).values()).removesuffix("\n")
                return [tokens, *left_out, *pictures.write_annotations(picture)]
            case blocks.TokenList(picture):
                return tables.write_token_list(picture, color)
            case blocks.Rows():
                lines = list(_write_rows(block, color))
                self._has_filler |= any(_FILLER in line for line in lines)
                return [line or _GAP for line in lines]
            case blocks.Legend():
                entries = dict.fromkeys(filter(None, pictures.write_legend(block, color)))
                filler = [f"{_FILLER} only lines the rows up"] if self._has_filler else []
                self._has_filler = False
                return filter(None, ["   ".join([*entries, *filler])])
            case blocks.Table():
                return tables.write_table(block, color)
            case blocks.Group(content, "indented"):
                return filter(None, [indent(_joined(self.write(content)), "    ")])
            case blocks.Group(content):
                lines_inside = list(self.write(content))
                return [_GAP, *lines_inside, _GAP] if lines_inside else []
            case Diagram():
                return [line or _GAP for line in tables.write_diagram(block, color)]
        return []


_LONGEST_BAR = 8
# It holds the place of the sign at which a row stops, so that the sign widens no column.
_STOP = "\0"
_SEPARATORS = (pictures.CUT, pictures.NO_CUT, DISPUTED_CUT)


class _Slice(NamedTuple):
    """What each row has between two places where all can be cut."""

    cells: list[str]
    width: int
    opens_word: bool
    ends_line: bool


def _write_rows(block: blocks.Rows, color: bool) -> Iterator[str]:
    """Yield the lines, with an empty one between two stretches."""
    rows = block.rows
    labels, names = _write_labels(rows, color)
    # Counts and bars take their room from the text, so that a line is no longer for them.
    figures = wcwidth.width(labels[0]) - max(wcwidth.width(row.name) for row in rows)
    width = max(block.width - figures, (block.width + 1) // 2)
    if block.find_stretches is None:
        for row, label in zip(rows, labels, strict=True):
            stretches = _wrapped(_find_columns([row], color), width)
            lines = [_write_line(row, 0, columns, color) for columns in stretches] or [""]
            blank = " " * wcwidth.width(label)
            yield f"{label}  {lines[0]}"
            yield from (
                f"{blank}  {line}"
                for line in [*lines[1:], *pictures.write_annotations(row.picture)]
            )
        return
    for stretch, columns in enumerate(_wrapped(_find_columns(rows, color), width)):
        yield from [""] * bool(stretch)
        for number, row in enumerate(rows):
            if line := _write_line(row, number, columns, color):
                yield f"{(names if stretch else labels)[number]}  {line}"
    if annotations := _write_annotations(rows):
        yield from ["", *annotations]


def _write_labels(rows: Sequence[blocks.Row], color: bool) -> tuple[list[str], list[str]]:
    """Return each row's name with its count and its bar, and its name alone, all of one width."""
    names = _padded([isolate_direction(row.name) for row in rows])
    widest = max(len(row.shown_count) for row in rows)
    counts = [tables.bold(row.shown_count.rjust(widest), color) for row in rows]
    bars = _padded([tables.write_bar(row.bar, _LONGEST_BAR) if row.bar else "" for row in rows])
    columns = [names, *[counts] * any(row.count for row in rows), *[bars] * any(bars)]
    labels = _padded([*map(" ".join, zip(*columns, strict=True)), *names])
    return labels[: len(rows)], labels[len(rows) :]


def _padded(cells: list[str]) -> list[str]:
    width = max(map(wcwidth.width, cells))
    return [wcwidth.ljust(cell, width) for cell in cells]


def _write_annotations(rows: Sequence[blocks.Row]) -> list[str]:
    """List the annotations once, or for each row if their edges fall differently."""
    lists = [pictures.write_annotations(row.picture) for row in rows]
    if all(lines == lists[0] for lines in lists):
        return lists[0]
    return [f"{row.name}:{line}" for row, lines in zip(rows, lists, strict=True) for line in lines]


def _find_pieces(row: blocks.Row, color: bool) -> dict[pictures.Spot, str]:
    """Return a row's chips and runs in order, with the runs cut after each line break."""
    text = row.picture.placement.text
    pieces = {}
    for (position, is_text), piece in pictures.write_runs(row.picture, color).items():
        if is_text and position in row.pins:
            is_typed = text.startswith(pictures.CUT, position)
            piece = DISPUTED_CUT + (piece if is_typed else piece.removeprefix(pictures.CUT))
        *lines, rest = piece.split("\n") if is_text else [piece]
        for line in lines:
            pieces[position, True] = line + "\n"
            position = text.index("\n", position) + 1
        if rest:
            pieces[position, is_text] = rest
    if row.stop_sign:
        last = max(pieces, default=(0, False))
        ending = pieces.get(last, "")
        pieces[last] = ending.removesuffix("\n") + _STOP + ("\n" if ending.endswith("\n") else "")
    return pieces


def _find_columns(rows: Sequence[blocks.Row], color: bool) -> Iterator[_Slice]:
    text, ends = rows[0].picture.placement.text, [row.picture.end for row in rows]
    pieces = [_find_pieces(row, color) for row in rows]
    groups: list[list[pictures.Spot]] = []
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


def _write_line(row: blocks.Row, place: int, columns: Sequence[_Slice], color: bool) -> str:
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
    return " " if color else _FILLER
