"""JSON Lines, and JSON arrays, which are read an item at a time."""

import json
import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from tokenseam._base.files import is_stream
from tokenseam.corpus.fields import FieldError, cell_of
from tokenseam.corpus.formats.base import (
    MAX_DOCUMENT_CHARACTERS,
    Cells,
    Format,
    ReadOptions,
    SizedPart,
    too_long,
)
from tokenseam.corpus.formats.text import open_text, read_lines, split_at_lines
from tokenseam.corpus.places import FilePart, OnRead, Place

_BLOCK_CHARACTERS = 1 << 16
_NOT_BLANK = re.compile("[^ \t\n\r\ufeff]")
_DECODER = json.JSONDecoder()


class JsonLines(Format):
    """A file with a JSON value on each line."""

    title = "JSON Lines"
    unit = "line"

    def read(self, part: FilePart, options: ReadOptions, on_read: OnRead = None) -> Cells:
        return _take_fields(_read_records(part, options.encoding, on_read), part, options.fields)

    def split(self, path: Path, options: ReadOptions, size: int) -> list[SizedPart]:
        return split_at_lines(self.whole(path), options.encoding, size)


def _read_records(part: FilePart, encoding: str, on_read: OnRead) -> Cells:
    """Yield the number and the value of each line that is not blank."""
    for number, line in enumerate(read_lines(part, encoding, on_read), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = re.sub(r"line \d+ | \(char \d+\)", "", str(error))
            raise ValueError(
                f"{Place(part, number)}: this is not valid JSON ({reason}). JSON Lines "
                f"has one whole record on each line: {_remedy(line)}"
            ) from None
        yield number, record


def _take_fields(records: Cells, part: FilePart, fields: Sequence[str]) -> Cells:
    """Take the fields of each object. Any other value, such as a string, is the document itself."""
    for number, record in records:
        try:
            yield number, cell_of(record, fields) if isinstance(record, dict) else record
        except FieldError as error:
            raise ValueError(f"{Place(part, number)}: {error}") from None


def _remedy(line: str) -> str:
    if line.strip() == "[":
        return "for an array that spans lines, set the option format to json."
    if line.rstrip().endswith(("[", "{")):
        return (
            "convert JSON that spans lines with jq -c. For a list of records under a key such as "
            "data, that is jq -c '.data[]'."
        )
    return "mend or remove this one, or name another format with the option format."


class JsonArray(Format):
    """A `.json` file that opens with a bracket. Any other is taken for JSON Lines."""

    title = "JSON"
    unit = "item"

    def for_file(self, path: Path, options: ReadOptions) -> Format:
        if is_stream(path):
            return self if options.format else JsonLines()  # A pipe cannot be looked at first.
        with open_text(self.whole(path), options.encoding) as stream:
            return self if _Scanner(stream).peek() == "[" else JsonLines()

    def read(self, part: FilePart, options: ReadOptions, on_read: OnRead = None) -> Cells:
        return _take_fields(_read_items(part, options.encoding, on_read), part, options.fields)


def _read_items(part: FilePart, encoding: str, on_read: OnRead) -> Cells:
    def invalid(number: int, reason: str) -> ValueError:
        return ValueError(
            f"{Place(part, number)}: this is not valid JSON ({reason}). Mend the file, or set the "
            "option format to jsonl if it has one record on each line."
        )

    with open_text(part, encoding, on_read) as stream:
        scanner = _Scanner(stream)
        if not scanner.take("["):
            raise invalid(1, "it is no array")
        number = 0
        if not scanner.take("]"):
            for number in count(1):
                try:
                    item = scanner.value()
                except OverflowError:
                    raise too_long(f"{Place(part, number)}: the item") from None
                except json.JSONDecodeError as error:
                    raise invalid(number, error.msg.removesuffix(" starting at")) from None
                except RecursionError:
                    raise invalid(number, "it is nested too deeply") from None
                yield number, item
                if scanner.take("]"):
                    break
                if not scanner.take(","):
                    raise invalid(number, "neither a comma nor a closing bracket follows")
        if scanner.peek():
            raise invalid(number + 1, "there is more after the array")


class _Scanner:
    """Holds as much of a stream as the next JSON value needs."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._text = ""
        self._position = 0

    def peek(self) -> str:
        """Pass over whitespace, and return the next character; at the end, an empty string."""
        while not (found := _NOT_BLANK.search(self._text, self._position)):
            self._position = len(self._text)
            if not self._read_more():
                return ""
        self._position = found.start()
        return found[0]

    def take(self, character: str) -> bool:
        """Pass over the next character if it is this one."""
        if self.peek() != character:
            return False
        self._position += 1
        return True

    def value(self) -> Any:
        """Decode the next value. Raises `OverflowError` if it is longer than a document may be."""
        self.peek()
        while True:
            try:
                value, self._position = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                # The decoder cannot tell a broken value from one that is not all here yet.
                if len(self._text) - self._position > MAX_DOCUMENT_CHARACTERS:
                    is_far = error.pos - self._position > MAX_DOCUMENT_CHARACTERS // 2
                    if is_far or error.msg.startswith("Unterminated"):
                        raise OverflowError from None
                    raise
                if not self._read_more():
                    raise
            else:
                return value

    def _read_more(self) -> bool:
        # Doubling keeps the time for a long value linear.
        rest = self._text[self._position :]
        block = self._stream.read(max(_BLOCK_CHARACTERS, len(rest)))
        self._text, self._position = rest + block, 0
        return bool(block)
