"""Cut a list of files into shards that workers can read for themselves."""

import codecs
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tokenseam.corpus.ranges import FileRange
from tokenseam.corpus.reading import Reader, is_gzipped
from tokenseam.corpus.sources import is_stream

# Enough shards to keep the workers level, each worth the cost of sending and none a burden to hold.
_SHARDS_WANTED = 64
_SMALLEST_SHARD = 256 << 10
_LARGEST_SHARD = 8 << 20
_LINE_END_SEARCH = 64 << 10


class Shard(NamedTuple):
    """Consecutive stretches of files, and their size on disk."""

    stretches: list[FileRange]
    size: int


def plan_shards(files: list[Path], reader: Reader, largest: float) -> Iterator[Shard | Path]:
    """Yield shards in reading order, and as a bare path each file that no worker should be given.

    Those are pipes, and files that cannot be cut into stretches of at most `largest` bytes.
    """
    total = sum(path.stat().st_size for path in files)
    target = min(max(total // _SHARDS_WANTED, _SMALLEST_SHARD), _LARGEST_SHARD)
    stretches: list[FileRange] = []
    size = 0
    for path in files:
        spans = [] if is_stream(path) else list(pairwise(_cuts(path, reader, target)))
        if not spans or any(stop - start > largest for start, stop in spans):
            if stretches:
                yield Shard(stretches, size)
                stretches, size = [], 0
            yield path
            continue
        for start, stop in spans:
            # A worker may have another working folder.
            stretches.append(FileRange(path.absolute(), start, stop))
            size += stop - start
            if size >= target:
                yield Shard(stretches, size)
                stretches, size = [], 0
    if stretches:
        yield Shard(stretches, size)


def _cuts(path: Path, reader: Reader, target: int) -> list[int]:
    """Return byte positions about `target` apart at which lines start, and the file's end."""
    size = path.stat().st_size
    cuts = [0]
    # In other encodings the byte 0A may be half of a character.
    is_utf8 = codecs.lookup(reader.encoding).name == "utf-8"
    if is_utf8 and not reader.whole_files and not is_gzipped(path) and size > target:
        with path.open("rb") as stream:
            position = target
            while position < size:
                stream.seek(position)
                if stream.readline(_LINE_END_SEARCH).endswith(b"\n") and stream.tell() < size:
                    cuts.append(stream.tell())
                position = stream.tell() + target
    return [*cuts, size]
