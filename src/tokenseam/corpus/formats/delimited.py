"""CSV and TSV, as spreadsheets and data frames save them."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from tokenseam._base.files import is_stream
from tokenseam._base.wording import count
from tokenseam.corpus.fields import FieldError, find_column, missing_field, names_field
from tokenseam.corpus.formats.base import (
    MAX_DOCUMENT_CHARACTERS,
    Cells,
    Format,
    ReadOptions,
    too_long,
)
from tokenseam.corpus.formats.decoding import read_lines
from tokenseam.corpus.places import FilePart, OnRead, Place

_DELIMITERS = ",;\t|"
# In a file of one column, a comma is text. No line has a NUL, so this divides nothing.
_NO_DELIMITER = "\0"
_LINES_SEARCHED_FOR_HEADER = 20


class _Header(NamedTuple):
    """The names of the columns, the number of their line, and what divides them."""

    names: list[str]
    line: int
    delimiter: str


class Delimited(Format):
    """A table with a header. It is never split, since a line break may lie inside a cell."""

    name = "CSV"
    suffixes = (".csv", ".tsv")
    unit = "line"
    holds_chats = False

    def accepts(self, path: Path, options: ReadOptions) -> bool:
        if options.has_field:
            return True
        if options.whole_files:
            return False
        if is_stream(path):
            return True  # A pipe cannot be looked at first.
        opening = self._opening(path, options)
        return _is_empty(opening) or _find_header(opening, options) is not None

    def column_names(self, path: Path, options: ReadOptions) -> list[str]:
        """Guess the names of the columns, for a message."""
        return _likeliest_names(self._opening(path, options))

    def read(self, part: FilePart, options: ReadOptions, on_read: OnRead = None) -> Cells:
        lines = read_lines(part, options.encoding, on_read)
        opening = list(islice(lines, _LINES_SEARCHED_FOR_HEADER))
        if _is_empty(opening):
            return
        header = _find_header(opening, options)
        if header is None:
            raise ValueError(
                f"{part.name}: {missing_field(options.field, _likeliest_names(opening))}"
            )
        try:
            column = find_column(header.names, options.field)
        except FieldError as error:
            raise ValueError(f"{Place(part, header.line)}: {error}") from None

        body = chain(opening[header.line :], lines)
        has_quoting = not _quotes_are_text(part, options.encoding, header)
        for number, cells in _read_rows(body, part, header, has_quoting=has_quoting):
            # Joined files repeat their header.
            if not any(map(str.strip, cells)) or (len(cells) > 1 and cells == header.names):
                continue
            if any(map(str.strip, cells[len(header.names) :])):
                raise ValueError(
                    f"{Place(part, number)}: the row has {len(cells)} cells, and the header has "
                    f"{count(len(header.names), 'column')}. Put double quotes around a cell that "
                    f"has {header.delimiter!r} in it."
                )
            cell = cells[column] if column < len(cells) else ""
            yield number, cell or None

    def _opening(self, path: Path, options: ReadOptions) -> list[str]:
        lines: Any = read_lines(self.whole(path), options.encoding)
        with closing(lines):
            return list(islice(lines, _LINES_SEARCHED_FOR_HEADER))


def _read_rows(
    lines: Iterable[str], part: FilePart, header: _Header, *, has_quoting: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows below the header, each with the number of its first line."""
    rows = _parse(
        lines,
        header.delimiter,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
        # A header such as "id, text" shows that a space belongs to the delimiter.
        skipinitialspace=len(header.names) > 1 and all(n.startswith(" ") for n in header.names[1:]),
    )
    number = header.line + 1
    try:
        for cells in rows:
            yield number, cells
            number = header.line + rows.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(f"{Place(part, number)}: the cell") from None
        raise _QuotingError(
            f"{Place(part, number)}: a cell opens with a double quote and does not end with one. "
            'Close it, and write a quote inside it as "".'
        ) from None


class _QuotingError(ValueError):
    """A row cannot be read if double quotes enclose cells."""


def _quotes_are_text(part: FilePart, encoding: str, header: _Header) -> bool:
    """Tell whether a file was written with no quoting, as many with tabs are.

    It was if its quotes cannot be read as quoting, and each of its lines is a whole row.
    """
    if header.delimiter != "\t" or is_stream(part.path):
        return False

    def body() -> Iterator[str]:
        return islice(read_lines(part, encoding), header.line, None)

    width = len(header.names)
    if any(line.count("\t") != width - 1 for line in body() if line.strip()):
        return False
    spanning = None
    try:
        for number, cells in _read_rows(body(), part, header, has_quoting=True):
            if spanning is None and any("\n" in cell for cell in cells):
                spanning = number
    except _QuotingError:
        return True
    if spanning is not None and width > 1:
        raise ValueError(
            f"{Place(part, spanning)}: a double quote here is closed on a later line, so this may "
            "be one cell or several rows. Save the table as CSV or JSON Lines, which are clear."
        )
    return False


def _is_empty(opening: list[str]) -> bool:
    return len(opening) < _LINES_SEARCHED_FOR_HEADER and not any(map(str.strip, opening))


def _find_header(opening: list[str], options: ReadOptions) -> _Header | None:
    """Find the first line that names the field and has nothing but a title above it."""
    rows = {delimiter: _cells_by_line(opening, delimiter) for delimiter in _DELIMITERS}
    for index in range(len(opening)):
        for delimiter in sorted(_DELIMITERS, key=lambda one: -len(rows[one][index])):
            names = rows[delimiter][index]
            if not any(names_field(name, options.field) for name in names):
                continue
            if _has_only_a_title_above(rows[delimiter], index):
                return _Header(names, index + 1, delimiter if len(names) > 1 else _NO_DELIMITER)
    return None


def _has_only_a_title_above(rows: list[list[str]], index: int) -> bool:
    """Tell a header below a title from a row of data that has the field's name in a cell."""
    above, header, below = rows[:index], rows[index], rows[index + 1 : index + 2]
    # An empty row sets a title apart, unless there is one between all rows.
    if above and not _filled(above[-1]) and all(map(_filled, below)):
        return True
    return all(
        # A data frame's header leaves its first cell empty, and a title does not.
        row[0].startswith(("#", "sep=")) or (row[0].strip() and _filled(row) < _filled(header))
        for row in above
        if _filled(row)
    )


def _likeliest_names(opening: list[str]) -> list[str]:
    """Take the first of the widest rows for the header."""
    tables = [_cells_by_line(opening, delimiter) for delimiter in _DELIMITERS]
    rows = [max(versions, key=len) for versions in zip(*tables, strict=True)]
    header = next((row for row in rows if _filled(row) > 1), None)
    header = header or next(filter(_filled, rows), [])
    return [name.strip() for name in header if name.strip()]


def _cells_by_line(lines: list[str], delimiter: str) -> list[list[str]]:
    return [next(_parse([line.rstrip("\n")], delimiter)) for line in lines]


def _parse(lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    # The csv module has one limit for the whole process, and it is too low for a long document.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_CHARACTERS))
    return csv.reader(lines, delimiter=delimiter, **dialect)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
