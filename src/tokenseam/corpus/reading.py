"""Stream the documents of a corpus."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TextIO

from tokenseam._base.checks import check_text
from tokenseam.corpus.ranges import FileRange, FileRangeStream, name_line
from tokenseam.corpus.records import BadLineError, text_of_record
from tokenseam.corpus.sources import Corpus, Source, find_source

# A tokenizer needs about 100 bytes of memory for each character of a document.
MAX_DOCUMENT_CHARACTERS = 10_000_000

_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson", ".json")
_ARCHIVE_SUFFIXES = (".tar", ".tgz", ".zip", ".xz", ".txz", ".bz2", ".zst", ".lz4", ".7z", ".rar")
# Joining files with cat leaves a byte order mark wherever one of them started.
_BYTE_ORDER_MARKS = re.compile("^\ufeff+", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Reader:
    """The rules that turn a file into documents."""

    field: str = "text"
    encoding: str = "utf-8"
    keep_whitespace: bool = False
    whole_files: bool = False

    def __post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise ValueError(
                f"There is no text encoding named {self.encoding!r}. Use one such as utf-8, "
                "utf-16 or cp1252."
            ) from None

    def check(self, sources: Iterable[Source]) -> None:
        """Refuse what the names of the files already show to be wrong."""
        files = [path for source in sources if isinstance(source, list) for path in source]
        for path in files:
            if _has_suffix(path, _ARCHIVE_SUFFIXES):
                raise ValueError(
                    f"{path} is an archive or a compressed file. Unpack it first: only plain and "
                    "gzipped text files are read."
                )
        if self.field != Reader.field:
            require_json_lines(files)

    def read(self, stretch: FileRange, on_read: Callable[[int], object] = int) -> Iterator[str]:
        """Yield the documents of a stretch, telling `on_read` of the bytes taken from disk."""
        is_json = _has_suffix(stretch.path, _JSON_LINES_SUFFIXES)
        if is_json and self.whole_files:
            raise ValueError(
                f"{stretch.path} is JSON Lines, where each record is a document. Leave out the "
                "option whole_files."
            )
        number = 1
        try:
            with (
                FileRangeStream(stretch, on_read) as window,
                self._decoded(window, stretch.path) as stream,
            ):
                read = stream.read if self.whole_files else stream.readline
                most = MAX_DOCUMENT_CHARACTERS
                while text := read(most + 2):
                    if "\0" in text:
                        number += text.count("\n", 0, text.index("\0"))
                        raise BadLineError(
                            "there is a NUL character, which text does not have. If the file is "
                            "UTF-16, name that with the option encoding (utf-16-le or utf-16-be); "
                            "otherwise remove the NUL, or leave the file out."
                        )
                    if len(text) > most and text[most:] != "\n":
                        raise BadLineError(_too_long("the document"))
                    if "\ufeff" in text:
                        text = _BYTE_ORDER_MARKS.sub("", text)
                    if is_json:
                        if text.strip():
                            yield self._field_of(text)
                    elif document := text if self.keep_whitespace else text.strip():
                        yield document
                    number += 1
        except BadLineError as error:
            raise ValueError(f"{name_line(stretch, number)}: {error}") from None
        except UnicodeError as error:
            raise ValueError(
                f"{name_line(stretch, self._undecodable_line(stretch))}: the bytes are not "
                f"{self.encoding} text. Name the file's encoding with the option encoding (such "
                "as cp1252 or utf-16), or leave the file out if it is not text."
            ) from error
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(
                f"{name_line(stretch, number)}: this is not a whole gzip file ({error}). Download "
                "or compress it again."
            ) from error

    def _decoded(self, window: FileRangeStream, path: Path, errors: str = "strict") -> TextIO:
        if is_gzipped(path):
            return gzip.open(window, "rt", encoding=self.encoding, errors=errors)
        return io.TextIOWrapper(io.BufferedReader(window, 1 << 16), self.encoding, errors)

    def _undecodable_line(self, stretch: FileRange) -> int | None:
        """Read again to find the line: decoding runs ahead of the lines that were handed out."""
        if not stretch.path.is_file():
            return None  # A pipe cannot be read twice.
        number = 1
        with (
            FileRangeStream(stretch) as window,
            self._decoded(window, stretch.path, "surrogateescape") as stream,
        ):
            try:
                while text := stream.readline(MAX_DOCUMENT_CHARACTERS):
                    text.encode()
                    number += text.endswith("\n")
            except UnicodeEncodeError:
                return number
            except (UnicodeError, OSError, EOFError, zlib.error):
                pass
        return None

    def _field_of(self, line: str) -> str:
        return text_of_record(line, self.field)


def read_documents(
    corpus: Corpus,
    *,
    field: str = "text",
    encoding: str = "utf-8",
    keep_whitespace: bool = False,
    whole_files: bool = False,
) -> Iterator[str]:
    """Stream the documents of any form of corpus. A missing file is reported at once."""
    reader = Reader(
        field=field, encoding=encoding, keep_whitespace=keep_whitespace, whole_files=whole_files
    )
    source = find_source(corpus)
    reader.check([source])
    if isinstance(source, list):
        return chain.from_iterable(reader.read(FileRange(path)) for path in source)
    return checked_documents(source)


def checked_documents(items: Iterable[object]) -> Iterator[str]:
    """Pass on documents that were given as strings, refusing what is not one."""
    for index, item in enumerate(items):
        if not isinstance(item, str):
            raise TypeError(
                f"The document at index {index} is of type {type(item).__name__}, not str. Pass "
                "strings only; from a dataset, pass one column, such as dataset['text']."
            )
        if len(item) > MAX_DOCUMENT_CHARACTERS:
            raise ValueError(_too_long(f"The document at index {index}"))
        if not item.isascii():
            check_text(item, f"The document at index {index}")
        yield item


def require_json_lines(files: Sequence[Path]) -> None:
    """Refuse a field that was named for files that have none."""
    if not any(_has_suffix(path, _JSON_LINES_SUFFIXES) for path in files):
        raise ValueError(
            "The option field is for JSON Lines (.jsonl, .ndjson or .json), and no input is that. "
            "Leave it out to read whole lines, or convert the data to JSON Lines."
        )


def _has_suffix(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(suffixes)


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _too_long(what: str) -> str:
    return (
        f"{what} is longer than the limit of {MAX_DOCUMENT_CHARACTERS:,} characters. Break it "
        "into shorter documents."
    )
