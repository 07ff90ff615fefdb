"""JSON Lines, and JSON arrays, which are read an item at a time."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from tokenseam._base.files import is_stream
from tokenseam.corpus.fields import FieldError, cell_of
from tokenseam.corpus.formats.base import (
    MAX_DOCUMENT_CHARACTERS,
    Cells,
    Format,
    ReadOptions,
    too_long,
)
from tokenseam.corpus.formats.text import open_text, read_lines, split_at_lines
from tokenseam.corpus.places import FilePart, OnRead, Place

_BLOCK_CHARACTERS = 1 << 16
_OPENING, _COMMA = re.compile(r"\ufeff?\s*\[\s*"), re.compile(r"\s*,\s*")
_DECODER = json.JSONDecoder()


class JsonLines(Format):
    """A file with a JSON value on each line."""

    title = "JSON Lines"
    unit = "line"

    def read(self, part: FilePart, options: ReadOptions, on_read: OnRead = None) -> Cells:
        return _take_fields(_read_records(part, options.encoding, on_read), part, options.fields)

    def split(self, path: Path, options: ReadOptions, size: int) -> list[FilePart]:
        return split_at_lines(self.whole(path), options.encoding, size)


class JsonArray(Format):
    """A `.json` file that opens with a bracket. Any other is taken for JSON Lines."""

    title = "JSON"
    unit = "item"

    def for_file(self, path: Path, options: ReadOptions) -> Format:
        if is_stream(path):
            return self if options.format else JsonLines()  # A pipe cannot be looked at first.
        with open_text(self.whole(path), options.encoding) as stream:
            return self if _OPENING.match(stream.read(1024)) else JsonLines()

    def read(self, part: FilePart, options: ReadOptions, on_read: OnRead = None) -> Cells:
        return _take_fields(_read_items(part, options.encoding, on_read), part, options.fields)


def _read_records(part: FilePart, encoding: str, on_read: OnRead) -> Cells:
    """Yield the number and the value of each line that is not blank."""
    for number, line in enumerate(read_lines(part, encoding, on_read), 1):
        try:
            if line.strip():
                yield number, json.loads(line)
        except (ValueError, RecursionError) as error:
            raise _invalid(Place(part, number), error) from None


def _read_items(part: FilePart, encoding: str, on_read: OnRead) -> Cells:
    """Yield the items of an array, and hold only as much of it as the next one needs."""
    text, position, number = "", 0, 1
    with open_text(part, encoding, on_read) as stream:
        while True:
            try:
                if not (before := (_COMMA if number > 1 else _OPENING).match(text, position)):
                    raise ValueError("Expecting a comma, or a bracket that ends the file")
                item, position = _DECODER.raw_decode(text, before.end())
            except (ValueError, RecursionError) as error:
                # The decoder cannot tell a broken item from one that is not all here yet.
                if len(rest := text[position:]) > MAX_DOCUMENT_CHARACTERS:
                    raise too_long(f"{Place(part, number)}: the item is broken, or") from None
                # Doubling keeps the time for a long item linear.
                text, position = rest + stream.read(max(_BLOCK_CHARACTERS, len(rest))), 0
                if text != rest:
                    continue
                if "".join(rest.lstrip("\ufeff").split()) == ("]" if number > 1 else "[]"):
                    return
                raise _invalid(Place(part, number), error) from None
            yield number, item
            number += 1


def _take_fields(records: Cells, part: FilePart, fields: Sequence[str]) -> Cells:
    """Take the fields of each object. Any other value, such as a string, is the document itself."""
    for number, record in records:
        try:
            yield number, cell_of(record, fields) if isinstance(record, dict) else record
        except FieldError as error:
            raise ValueError(f"{Place(part, number)}: {error}") from None


def _invalid(place: Place, error: Exception) -> ValueError:
    other = "json for one array" if place.unit == "line" else "jsonl for a record on each line"
    return ValueError(
        f"{place}: this is not valid JSON ({getattr(error, 'msg', error)}). Mend it, or set the "
        f"option format to {other}. Records under a key such as data must be taken out first: "
        "jq -c '.data[]'."
    )
