"""Unpack and decode a file, for every format that is text, and read plain text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import Any, BinaryIO, TextIO

from tokenseam._base.checks import import_extra
from tokenseam._base.files import as_text
from tokenseam.corpus.formats.base import MAX_DOCUMENT_CHARACTERS, Cells, Format, too_long
from tokenseam.corpus.places import ByteRange, OnRead, Place

_LONGEST_PASSAGE = 1 << 17
_JSON_OBJECT = re.compile(r'\{\s*"[^"]+"\s*:.*\}\s*')
_LINE_END = re.compile(r"\r\n?|\n")
_TOO_LONG = re.compile(rf"[^\r\n]{{{MAX_DOCUMENT_CHARACTERS + 1}}}")
_BUFFER_BYTES = 64 << 10
_start_xz = partial(lzma.LZMADecompressor, lzma.FORMAT_XZ)


class _Streams(io.RawIOBase):
    """Unpacks each stream of a file. `bz2.open` and `lzma.open` take a bad one for the end."""

    def __init__(self, start_stream: Callable[[], Any], file: BinaryIO) -> None:
        self._start_stream, self._file = start_stream, file
        self._stream = start_stream()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = b""
        while not content:
            packed = b""
            if self._stream.eof:
                packed = self._stream.unused_data
                while not (packed := packed.lstrip(b"\0")):  # Zeros may pad a stream.
                    if not (packed := self._file.read(_BUFFER_BYTES)):
                        return 0
                self._stream = self._start_stream()
            elif self._stream.needs_input and not (packed := self._file.read(_BUFFER_BYTES)):
                raise EOFError("it ends too soon")
            content = self._stream.decompress(packed, len(buffer))
        buffer[: len(content)] = content
        return len(content)


def _unpack_zstandard(file: BinaryIO) -> Any:
    pyarrow = import_extra("pyarrow", "parquet", "Reading a .zst file")
    return pyarrow.CompressedInputStream(file, "zstd")


COMPRESSIONS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": lambda file: io.BufferedReader(_Streams(bz2.BZ2Decompressor, file)),
    ".xz": lambda file: io.BufferedReader(_Streams(_start_xz, file)),
    ".zst": _unpack_zstandard,
    ".zstd": _unpack_zstandard,
}


def read_lines(file: Format, on_read: OnRead = None) -> Iterator[str]:
    """Yield each line with its end, as a line feed."""
    return chain.from_iterable(_read_blocks(file, on_read, keeps_ends=False))


def _read_blocks(file: Format, on_read: OnRead, keeps_ends: bool) -> Iterator[list[str]]:
    """Yield many lines at a time, since checking each takes as long as encoding it can."""
    number, rest, has_more = 1, "", True

    def where(before: str = "") -> str:
        ahead = len(_LINE_END.findall(rest + before))
        return str(Place(file.part._replace(unit="line"), number + ahead))

    # A stream's own `read` decodes in several steps, and an error would lose count of the lines.
    decoder = codecs.getincrementaldecoder(file.options.encoding)()
    with open_text(file, on_read, where) as stream:
        while has_more:
            # Doubling keeps the time for a long line linear.
            content = stream.buffer.read(max(_BUFFER_BYTES, len(rest)))
            has_more = bool(content)
            text = rest + decoder.decode(content, final=not has_more)
            if _TOO_LONG.match(text):
                raise too_long(f"{where()}: the document")
            if "\0" in text:
                place = where(text[len(rest) : text.index("\0")])
                raise ValueError(
                    f"{place}: there is a NUL character, which text does not have. Remove it, "
                    "or name the file's encoding, such as utf-16-le, with the option encoding."
                )
            # A last carriage return waits, since a line feed may follow it.
            end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1 if has_more else len(text)
            lines = io.StringIO(text[:end], newline="" if keeps_ends else None).readlines()
            rest = text[end:]
            # Joining files with cat leaves a byte order mark wherever one of them started.
            yield [line.lstrip("\ufeff") for line in lines] if "\ufeff" in text else lines
            number += len(lines)


@contextmanager
def open_text(
    file: Format, on_read: OnRead = None, where: Callable[[str], str] | None = None
) -> Iterator[TextIO]:
    """Open a part as text, and explain what goes wrong. `where` is as for `as_text`."""
    where = where or (lambda _: file.part.name)
    unpack = COMPRESSIONS.get(file.part.path.suffix.lower())
    with io.BufferedReader(ByteRange(file.part, on_read), _BUFFER_BYTES) as stored:
        try:
            content = unpack(stored) if unpack else stored
            with as_text(content, file.options.encoding, where) as stream:
                yield stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            # An error with a number is the disk's, and says nothing of the file's content.
            if unpack is None or getattr(error, "errno", None):
                raise
            raise ValueError(
                f"{file.part.name} cannot be unpacked ({error}). Download it again, or unpack it "
                "with the program that made it."
            ) from error


def split_at_lines(file: Format, size: int, seam: str | None = None) -> list[Format]:
    """Cut a file about every `size` bytes, where a line starts or else where `seam` matches."""
    path, end, cuts = file.part.path, file.part.size, set()
    # In other encodings the byte 0A may be half of a character.
    is_utf8 = codecs.lookup(file.options.encoding).name == "utf-8"
    if is_utf8 and path.suffix.lower() not in COMPRESSIONS:
        with path.open("rb") as stream:
            for position in range(size, end, size):
                stream.seek(position)
                if found := re.search((seam or "(?<=\n)").encode(), stream.read(_BUFFER_BYTES)):
                    cuts.add(position + found.start())
    return [
        file.with_part(start=start, stop=stop, size=stop - start)
        for start, stop in pairwise([0, *sorted(cuts - {end}), end])
    ]


class PlainText(Format):
    """A file whose documents are its lines, its passages, or the whole of it."""

    def checked(self) -> Format:
        if self.options.whole_files:
            return self.with_part(unit="file")
        return self.with_part(unit="passage") if self.options.seam else self

    def read(self, on_read: OnRead = None) -> Cells:
        part, options = self.part, self.options
        keeps_ends = options.keep_whitespace or part.unit != "line"
        blocks = filter(None, _read_blocks(self, on_read, keeps_ends))
        if part.unit == "file":
            return _passages(blocks, "(?!)", MAX_DOCUMENT_CHARACTERS)  # One that is cut is refused.
        opening = next(blocks, [""])
        if options.format is None and not part.start and _JSON_OBJECT.fullmatch(opening[0]):
            raise ValueError(
                f"{part.name} starts with a line of JSON, and is not named as JSON Lines. Say "
                "which it is, with the option format: jsonl or text."
            )
        if options.seam:
            return _passages(chain([opening], blocks), options.seam, _LONGEST_PASSAGE)
        numbered = enumerate(chain(opening, chain.from_iterable(blocks)), 1)
        if keeps_ends:
            return ((number, line) for number, line in numbered if line)
        return ((n, line.rstrip("\n")) for n, line in numbered if line and not line.isspace())

    def preview(self) -> Cells:
        return iter(())

    def split(self, size: int) -> list[Format]:
        return [self] if self.part.unit == "file" else split_at_lines(self, size, self.options.seam)


def _passages(blocks: Iterable[list[str]], seam: str, longest: int) -> Cells:
    """Join lines up to each seam, or until they pass `longest`. The number is the first line's."""
    is_seam = re.compile(seam).match
    held, first, number = "", 1, 0
    for lines in blocks:
        text, start = held + "".join(lines), 0
        for position in accumulate(map(len, lines[:-1]), initial=len(held)):
            number += 1
            if position > start and (is_seam(text, position) or position - start > longest):
                yield first, text[start:position]
                first, start = number, position
        held = text[start:]
    if held:
        yield first, held
