"""Plain text, where a document is a line, a passage or a whole file."""

import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from tokenseam.corpus.formats.base import (
    MAX_DOCUMENT_CHARACTERS,
    Cells,
    Format,
    ReadOptions,
    SizedPart,
)
from tokenseam.corpus.formats.decoding import read_lines, split_at_lines
from tokenseam.corpus.places import FilePart, OnRead, Unit

_LONGEST_PASSAGE = 1 << 17
_JSON_OBJECT = re.compile(r'\{\s*"[^"]+"\s*:.*\}\s*')


class WholeText(Format):
    """A file that is one document."""

    title = "plain text"
    unit = "file"

    def read(self, part: FilePart, options: ReadOptions, on_read: OnRead = None) -> Cells:
        lines = read_lines(part, options.encoding, on_read, newline="")
        return _passages(lines, None, MAX_DOCUMENT_CHARACTERS)  # One that is cut is refused.


class TextLines(Format):
    """A file with a document on each line."""

    title = "plain text"
    unit: Unit = "line"

    def for_file(self, path: Path, options: ReadOptions) -> Format:
        return WholeText() if options.whole_files else RunningText() if options.seam else self

    def read(self, part: FilePart, options: ReadOptions, on_read: OnRead = None) -> Cells:
        keeps_ends = options.keep_whitespace or options.seam
        lines = read_lines(part, options.encoding, on_read, newline="" if keeps_ends else None)
        first = next(lines, "")
        if options.format is None and not part.start and _JSON_OBJECT.fullmatch(first):
            raise ValueError(
                f"{part.name} starts with a line of JSON, and is not named as JSON Lines. Say "
                "which it is, with the option format: jsonl or text."
            )
        every_line = chain([first], lines)
        if options.seam:
            return _passages(every_line, re.compile(options.seam), _LONGEST_PASSAGE)
        if keeps_ends:
            return ((number, line) for number, line in enumerate(every_line, 1) if line)
        return ((n, line.rstrip("\n")) for n, line in enumerate(every_line, 1) if line.strip())

    def split(self, path: Path, options: ReadOptions, size: int) -> list[SizedPart]:
        return split_at_lines(self.whole(path), options.encoding, size, options.seam)


class RunningText(TextLines):
    """A file that is read with all its whitespace, in passages that end at the option `seam`."""

    unit = "passage"


def _passages(lines: Iterable[str], seam: re.Pattern[str] | None, longest: int) -> Cells:
    """Join lines up to each seam, or until they pass `longest`. The number is the first line's."""
    held: list[str] = []
    first, size, end = 1, 0, ""
    for number, line in enumerate(lines, 1):
        if size > longest or (size and seam and seam.match(end + line, len(end))):
            yield first, "".join(held)
            held, first, size = [], number, 0
        held.append(line)
        size, end = size + len(line), line[-2:]
    if size:
        yield first, "".join(held)
