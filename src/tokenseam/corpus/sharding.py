"""Cut a list of files into shards that workers can read for themselves."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tokenseam._base.files import is_stream
from tokenseam.corpus.documents import Section
from tokenseam.corpus.formats.base import Format, ReadOptions
from tokenseam.corpus.formats.registry import format_of
from tokenseam.corpus.places import FilePart

# Enough shards to keep the workers busy, each worth the cost of sending and small enough to hold.
_SHARDS_WANTED = 64
_SMALLEST_SHARD = 256 << 10
_LARGEST_SHARD = 8 << 20


class Shard(NamedTuple):
    """Consecutive parts of files, each with its format, and their size on disk."""

    parts: list[tuple[Format, FilePart]]
    size: int

    def sections(self, options: ReadOptions) -> Iterator[Section]:
        for file_format, part in self.parts:
            yield Section(part, file_format.read(part, options))


def plan_shards(files: list[Path], options: ReadOptions, largest: float) -> Iterator[Shard | Path]:
    """Yield shards in reading order, and as a bare path each file that no worker should be given.

    Those are pipes, and files that cannot be cut into parts of at most `largest` bytes.
    """
    total = sum(path.stat().st_size for path in files)
    target = min(max(total // _SHARDS_WANTED, _SMALLEST_SHARD), _LARGEST_SHARD)
    parts: list[tuple[Format, FilePart]] = []
    size = 0
    for path in files:
        file_format = format_of(path, options)
        cut = [] if is_stream(path) else list(file_format.split(path, options, target))
        if not cut or any(one.size > largest for one in cut):
            if parts:
                yield Shard(parts, size)
                parts, size = [], 0
            yield path
            continue
        for one in cut:
            parts.append((file_format, one.part))
            size += one.size
            if size >= target:
                yield Shard(parts, size)
                parts, size = [], 0
    if parts:
        yield Shard(parts, size)
