"""CSV and TSV, as spreadsheets and data frames save them."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from tokenseam._base.files import is_stream
from tokenseam._base.wording import count
from tokenseam.corpus.fields import FieldError, extras_in, find_column, missing_field, names_field
from tokenseam.corpus.formats.base import MAX_DOCUMENT_CHARACTERS, Cells, Format, too_long
from tokenseam.corpus.formats.text import read_lines
from tokenseam.corpus.places import FilePart, OnRead, Place

_DELIMITERS = ",;\t|"
# In a file of one column, a comma is text. No line has a NUL, so this divides nothing.
_NO_DELIMITER = "\0"
_LINES_SEARCHED_FOR_HEADER = 20


class _Row(NamedTuple):
    """A row of a file's opening, the lines that it is on, and the delimiter it was read with."""

    cells: list[str]
    first_line: int
    last_line: int
    delimiter: str

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    def has(self, field: str) -> bool:
        return any(names_field(cell, field) for cell in self.cells)


class Delimited(Format):
    """A table with a header. It is never split, since a line break may lie inside a cell."""

    def checked(self) -> Format:
        if not is_stream(self.part.path):  # A pipe cannot be looked at first.
            self._read_header(read_lines(self))
        return self

    def read(self, on_read: OnRead = None) -> Cells:
        header, body = self._read_header(read_lines(self, on_read))
        if header:
            rows = _read_rows(body, self.part, header, has_quoting=_has_quoting(self, header))
            yield from _take_columns(rows, self.part, header, self.options.fields)

    def _read_header(self, lines: Iterator[str]) -> tuple[_Row | None, Iterator[str]]:
        """Return the header, or `None` for an empty file, and the lines below it."""
        opening, field = list(islice(lines, _LINES_SEARCHED_FOR_HEADER)), self.options.fields[0]
        if len(opening) < _LINES_SEARCHED_FOR_HEADER and not any(map(str.strip, opening)):
            return None, lines
        header = _find_header(opening, field, self.part)
        return header, chain(opening[header.last_line :], lines)


def _take_columns(
    rows: Iterable[tuple[int, list[str]]], part: FilePart, header: _Row, fields: Sequence[str]
) -> Cells:
    width, names = len(header.cells), set(header.cells)
    wanted = [*fields, *extras_in(names)]

    def columns_in(cells: list[str]) -> list[int]:
        try:
            return [find_column(cells, field) for field in wanted]
        except FieldError as error:
            raise ValueError(f"{Place(part, header.first_line)}: {error}") from None

    columns, rest = columns_in(header.cells), None
    for number, cells in rows:
        if width == 1 and cells == [""]:
            yield number, None  # It was written as "", to tell it from an empty row.
        elif not any(map(str.strip, cells)):
            continue
        elif len(cells) == width > 1 and set(cells) == names:
            # Joined files repeat their header, and need not agree on its order.
            columns = columns_in(cells)
        elif any(map(str.strip, cells[width:])):
            raise ValueError(
                f"{Place(part, number)}: the row has {len(cells)} cells, and the header has "
                f"{count(width, 'column')}. Put double quotes around a cell that has "
                f"{header.delimiter!r} in it."
            )
        else:
            if len(cells) < width:
                # After an unquoted line break, a text goes on in the next row's first cell.
                field = min(columns[: len(fields)])
                if len(cells) <= field or len(cells) == rest:
                    raise ValueError(
                        f"{Place(part, number)}: the row has {count(len(cells), 'cell')} of "
                        f"{width}, so it may be the rest of the cell above. Put double quotes "
                        "around a cell with a line break, or fill short rows with "
                        f"{header.delimiter!r}."
                    )
                rest = width - field if len(cells) == field + 1 else None
                cells += [""] * (width - len(cells))
            else:
                rest = None
            if len(columns) == 1:
                yield number, cells[columns[0]] or None
            else:
                values = [cells[column] or None for column in columns]
                yield number, dict(zip(wanted, values, strict=True))


def _read_rows(
    lines: Iterable[str], part: FilePart, header: _Row, *, has_quoting: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows below the header, each with the number of its first line."""
    rows = _parse(
        lines,
        header.delimiter,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
        # A header such as "id, text" shows that a space belongs to the delimiter.
        skipinitialspace=len(header.cells) > 1 and all(n.startswith(" ") for n in header.cells[1:]),
    )
    number = header.last_line + 1
    try:
        for cells in rows:
            yield number, cells
            number = header.last_line + rows.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(f"{Place(part, number)}: the cell") from None
        raise ValueError(
            f"{Place(part, number)}: a cell opens with a double quote and does not end with one. "
            'Close it, and write a quote inside it as "".'
        ) from None


def _has_quoting(file: Format, header: _Row) -> bool:
    """Tell whether a file was written with quoting, which many with tabs are not.

    It was not if its quotes cannot be read as quoting, and each of its lines is a whole row.
    """
    if header.delimiter != "\t" or is_stream(file.part.path):
        return True

    def body() -> Iterator[str]:
        return islice(read_lines(file), header.last_line, None)

    width = len(header.cells)
    if any(line.count("\t") != width - 1 for line in body() if line.strip()):
        return True
    spanning = None
    try:
        for number, cells in _read_rows(body(), file.part, header, has_quoting=True):
            if spanning is None and any("\n" in cell for cell in cells):
                spanning = number
    except ValueError:  # Each line is sound, so a quote is not closed.
        return False
    if spanning is not None and width > 1:
        raise ValueError(
            f"{Place(file.part, spanning)}: a double quote here is closed on a later line, so this "
            "may be one cell or several rows. Save the table as CSV or JSON Lines, which are clear."
        )
    return True


def _find_header(opening: list[str], field: str, part: FilePart) -> _Row:
    """Find the first row that names the field and has nothing but a title above it."""
    readings = list(_readings(opening))
    candidates = [
        row
        for rows in readings
        for index, row in enumerate(rows)
        if row.has(field) and _has_only_a_title_above(rows, index)
    ]
    if not candidates:
        raise _no_header(part, [row for rows in readings for row in rows if row.filled], field)
    header = min(candidates, key=_first_and_widest)
    return header._replace(delimiter=_NO_DELIMITER) if len(header.cells) == 1 else header


def _has_only_a_title_above(rows: list[_Row], index: int) -> bool:
    """Tell a header below a title from a row of data that has the field's name in a cell."""
    above, header, below = rows[:index], rows[index], rows[index + 1 : index + 2]
    # An empty row sets a title apart, unless there is one between all rows.
    if above and not above[-1].filled and all(row.filled for row in below):
        return True
    return all(
        row.cells[0].startswith(("#", "sep="))
        # A data frame's header leaves its first cell empty, and a title does not.
        or (row.cells[0].strip() and row.filled < header.filled)
        for row in above
        if row.filled
    )


def _no_header(part: FilePart, rows: list[_Row], field: str) -> ValueError:
    """List as its columns the first row of several cells, or else the first of one."""
    several = [row for row in rows if row.filled > 1 or not row.cells[0].strip()]
    cells = min(several or rows, key=_first_and_widest).cells if rows else []
    message = f"{part.name}: {missing_field(field, list(filter(None, map(str.strip, cells))))}"
    if lines := [row.first_line for row in rows if row.has(field)]:
        message += f" If line {min(lines)} is the header, put an empty line above it."
    return ValueError(f"{message} To read whole lines, set the option format to text.")


def _first_and_widest(row: _Row) -> tuple[int, int]:
    return row.first_line, -len(row.cells)


def _readings(opening: list[str]) -> Iterator[list[_Row]]:
    """Yield the rows that each delimiter gives."""
    for delimiter in _DELIMITERS:
        parser = _parse(opening, delimiter)
        rows: list[_Row] = []
        # A quote that is never closed can make a cell too long. The rows above it still stand.
        with suppress(csv.Error):
            for cells in parser:
                first_line = rows[-1].last_line + 1 if rows else 1
                rows.append(_Row(cells, first_line, parser.line_num, delimiter))
        yield rows


def _parse(lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    # The csv module has one limit for the whole process, and it is too low for a long document.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_CHARACTERS))
    return csv.reader(lines, delimiter=delimiter, **dialect)
