"""Unpack and decode a file, for every format that is text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from tokenseam._base.extras import import_extra
from tokenseam.corpus.formats.base import MAX_DOCUMENT_CHARACTERS, SizedPart, too_long
from tokenseam.corpus.places import ByteRange, FilePart, OnRead, Place

# Joining files with cat leaves a byte order mark wherever one of them started.
_BYTE_ORDER_MARKS = re.compile("^\ufeff+", re.MULTILINE)
_UNPACKING_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)
_BUFFER_BYTES = 64 << 10


class Compression(NamedTuple):
    """A compression's name, and what wraps a stream of its bytes to unpack them."""

    name: str
    unpack: Callable[[Any], Any]


def _unpack_zstandard(stream: Any) -> Any:
    pyarrow = import_extra("pyarrow", "parquet", "Reading a .zst file")
    return pyarrow.CompressedInputStream(stream, "zstd")


COMPRESSIONS = {
    ".gz": Compression("gzip", gzip.open),
    ".bz2": Compression("bzip2", bz2.open),
    ".xz": Compression("xz", lzma.open),
    ".zst": Compression("Zstandard", _unpack_zstandard),
    ".zstd": Compression("Zstandard", _unpack_zstandard),
}


def compression_of(path: Path) -> Compression | None:
    return COMPRESSIONS.get(path.suffix.lower())


def read_lines(
    part: FilePart, encoding: str, on_read: OnRead = None, *, as_one: bool = False
) -> Iterator[str]:
    """Yield each line with its line feed, or with `as_one` the whole text."""
    most = MAX_DOCUMENT_CHARACTERS
    number = 1
    with open_text(part, encoding, on_read, line=lambda: number) as stream:
        read = stream.read if as_one else stream.readline
        while text := read(most + 2):
            if "\0" in text:
                number += text.count("\n", 0, text.index("\0"))
                raise ValueError(
                    f"{_line(part, number)}: there is a NUL character, which text does not have. "
                    "If the file is UTF-16, name that with the option encoding (utf-16-le or "
                    "utf-16-be); otherwise remove the NUL, or leave the file out."
                )
            if len(text) > most and text[most:] != "\n":
                raise too_long(f"{_line(part, number)}: the document")
            yield _BYTE_ORDER_MARKS.sub("", text) if "\ufeff" in text else text
            number += 1


@contextmanager
def open_text(
    part: FilePart,
    encoding: str,
    on_read: OnRead = None,
    *,
    line: Callable[[], int | None] = lambda: None,
) -> Iterator[TextIO]:
    """Open a part as text, and explain what goes wrong. `line` tells how far the reader is."""
    compression = compression_of(part.path)
    with ByteRange(part, on_read) as raw:
        try:
            with _decoded(raw, compression, encoding, "strict") as stream:
                yield stream
        except UnicodeError as error:
            raise ValueError(
                f"{_line(part, _undecodable_line(part, encoding))}: the bytes are not {encoding} "
                "text. Name the file's encoding with the option encoding (such as cp1252 or "
                "utf-16), or leave the file out if it is not text."
            ) from error
        except _UNPACKING_ERRORS as error:
            # An error with a number is the disk's, and says nothing of the file's content.
            if compression is None or getattr(error, "errno", None):
                raise
            if "requires too much memory" in str(error):
                raise ValueError(
                    f"{part.name} was compressed with a window of over 128 MB, which is not read. "
                    "Unpack it first, with zstd -d --long=31."
                ) from error
            raise ValueError(
                f"{_line(part, line())}: this is not a whole {compression.name} file ({error}). "
                "Download or compress it again."
            ) from error


def split_at_lines(whole: FilePart, encoding: str, size: int) -> list[SizedPart]:
    """Cut a file about every `size` bytes, where a line starts."""
    end = whole.path.stat().st_size
    cuts = [0]
    # In other encodings the byte 0A may be half of a character.
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    if is_utf8 and compression_of(whole.path) is None and end > size:
        with whole.path.open("rb") as stream:
            position = size
            while position < end:
                stream.seek(position)
                if stream.readline(_BUFFER_BYTES).endswith(b"\n") and stream.tell() < end:
                    cuts.append(stream.tell())
                position = stream.tell() + size
    return [
        SizedPart(whole._replace(start=start, stop=stop), stop - start)
        for start, stop in pairwise([*cuts, end])
    ]


def _decoded(raw: ByteRange, compression: Compression | None, encoding: str, errors: str) -> TextIO:
    stream = io.BufferedReader(raw, _BUFFER_BYTES)
    return io.TextIOWrapper(compression.unpack(stream) if compression else stream, encoding, errors)


def _undecodable_line(part: FilePart, encoding: str) -> int | None:
    """Read again to find the line, because decoding runs ahead of the lines that are handed out."""
    if not part.path.is_file():
        return None  # A pipe cannot be read twice.
    number = 1
    with _decoded(ByteRange(part), compression_of(part.path), encoding, "surrogateescape") as text:
        try:
            while line := text.readline(MAX_DOCUMENT_CHARACTERS):
                line.encode()
                number += line.endswith("\n")
        except UnicodeEncodeError:
            return number
        except (UnicodeError, *_UNPACKING_ERRORS):
            pass
    return None


def _line(part: FilePart, number: int | None) -> str:
    return part.name if number is None else str(Place(part._replace(unit="line"), number))
