"""Read a part of a file as a file of its own."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


class FileRange(NamedTuple):
    """Whole lines of a file, from byte `start` up to byte `stop` or the end."""

    path: Path
    start: int = 0
    stop: int | None = None


def name_line(stretch: FileRange, number: int | None) -> str:
    """Name a line of a stretch by its number in the whole file."""
    if number is None:
        return str(stretch.path)
    if stretch.start:
        before = io.BufferedReader(FileRangeStream(FileRange(stretch.path, 0, stretch.start)))
        with io.TextIOWrapper(before, "latin-1") as stream:
            number += sum(block.count("\n") for block in iter(lambda: stream.read(1 << 20), ""))
    return f"{stretch.path}, line {number}"


class FileRangeStream(io.RawIOBase):
    """The bytes of a stretch, as a file."""

    def __init__(self, stretch: FileRange, on_read: Callable[[int], object] = int) -> None:
        self._left = None if stretch.stop is None else stretch.stop - stretch.start
        self._on_read = on_read
        self._file = stretch.path.open("rb", buffering=0)
        if stretch.start:
            self._file.seek(stretch.start)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        size = self._file.readinto(memoryview(buffer)[: self._left])
        if self._left is not None:
            self._left -= size
        self._on_read(size)
        return size

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
        super().close()
