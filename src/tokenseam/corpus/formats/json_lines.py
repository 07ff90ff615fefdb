"""JSON Lines: one record on each line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenseam.corpus.fields import FieldError, value_of
from tokenseam.corpus.formats.base import Cells, Format, ReadOptions, SizedPart
from tokenseam.corpus.formats.decoding import read_lines, split_at_lines
from tokenseam.corpus.places import FilePart, OnRead, Place


class JsonLines(Format):
    """A file with a JSON value on each line."""

    name = "JSON Lines"
    suffixes = (".jsonl", ".ndjson", ".jsonlines", ".json")
    unit = "line"

    def read(self, part: FilePart, options: ReadOptions, on_read: OnRead = None) -> Cells:
        return take_field(read_records(part, options.encoding, on_read), part, options.field_name)

    def split(self, path: Path, options: ReadOptions, size: int) -> list[SizedPart]:
        return split_at_lines(self.whole(path), options.encoding, size)


def read_records(
    part: FilePart, encoding: str, on_read: OnRead = None
) -> Iterator[tuple[int, Any]]:
    """Yield the number and the value of each line that is not blank."""
    for number, line in enumerate(read_lines(part, encoding, on_read), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"{Place(part, number)}: this is not valid JSON ({_reason(error)}). JSON Lines "
                f"has one whole record on each line: {_remedy(line)}"
            ) from None
        yield number, record


def take_field(records: Cells, part: FilePart, field: str) -> Cells:
    """Take a field of each object. Any other value, such as a string, is the document itself."""
    for number, record in records:
        try:
            yield number, value_of(record, field) if isinstance(record, dict) else record
        except FieldError as error:
            raise ValueError(f"{Place(part, number)}: {error}") from None


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg}: column {error.pos + 1}"
    return str(error)


def _remedy(line: str) -> str:
    if line.strip() == "[":
        return "convert JSON that spans lines with jq -c '.[]', or end the name in .json."
    if line.rstrip().endswith(("[", "{")):
        return (
            "convert JSON that spans lines with jq -c. For a list of records under a key such as "
            "data, that is jq -c '.data[]'."
        )
    return "mend or remove this one."
