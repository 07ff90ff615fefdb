"""Parts of files, and the places of documents in them."""

import io
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

# A passage is numbered by its first line.
Unit = Literal["line", "passage", "row", "item", "file", "index"]
# Is told of each number of bytes that is taken from disk.
OnRead = Callable[[int], object] | None


class FilePart(NamedTuple):
    """Consecutive documents of a file, which can be read without the rest.

    Attributes:
        path: The file. It is absolute, since a worker may have another working folder.
        name: The file as the user named it.
        unit: What the file's documents are numbered by.
        size: About how many bytes it takes on disk.
        start: The first byte of a text file, or the first group of rows of a table.
        stop: The byte or the group after the last; `None` for the end of the file.
        rows_before: The rows of a table that come before this part.
    """

    path: Path
    name: str
    unit: Unit
    size: int
    start: int = 0
    stop: int | None = None
    rows_before: int = 0


class Place(NamedTuple):
    """Where a document is. Lines, rows and items count from 1, and an index from 0.

    Attributes:
        part: The part of a file that holds it; `None` if the corpus is in memory.
        number_in_part: Its number, counted from the start of that part.
    """

    part: FilePart | None
    number_in_part: int

    @property
    def file(self) -> str | None:
        return self.part.name if self.part else None

    @property
    def unit(self) -> Unit:
        unit = self.part.unit if self.part else "index"
        return "line" if unit == "passage" else unit

    @property
    def number(self) -> int:
        """Its number in the whole file. For a line, this may read all that comes before it."""
        if self.part is None:
            return self.number_in_part
        if self.unit == "line" and self.part.start:
            changed = self.part.path.stat().st_mtime_ns
            return _lines_before(self.part, changed) + self.number_in_part
        return self.part.rows_before + self.number_in_part

    def __str__(self) -> str:
        if self.part is None:
            return f"index {self.number}"
        if self.unit == "file":
            return self.part.name
        return f"{self.part.name}, {self.unit} {self.number}"


@lru_cache(maxsize=256)
def _lines_before(part: FilePart, changed: int) -> int:
    """Count the lines before a part. `changed` keeps a rewritten file out of the cache."""
    before = io.BufferedReader(ByteRange(part._replace(start=0, stop=part.start)))
    with io.TextIOWrapper(before, "latin-1") as stream:
        return sum(block.count("\n") for block in iter(partial(stream.read, 1 << 20), ""))


class ByteRange(io.FileIO):
    """The bytes of a part of a text file, for a buffered reader that reads a block at a time."""

    def __init__(self, part: FilePart, on_read: OnRead = None) -> None:
        super().__init__(part.path)
        self._stop, self._on_read = part.stop, on_read
        if part.start:
            self.seek(part.start)

    def readinto(self, buffer: Any) -> int:
        left = None if self._stop is None else self._stop - self.tell()
        size = super().readinto(memoryview(buffer)[:left]) or 0
        if self._on_read:
            self._on_read(size)
        return size
