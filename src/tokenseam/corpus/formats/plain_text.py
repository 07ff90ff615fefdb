"""Plain text, where each line or each whole file is a document."""

from operator import itemgetter
from pathlib import Path

from tokenseam.corpus.formats.base import Cells, Format, ReadOptions, SizedPart
from tokenseam.corpus.formats.decoding import read_lines, split_at_lines
from tokenseam.corpus.places import FilePart, OnRead


class WholeText(Format):
    """A file that is one document."""

    name = "plain text"
    suffixes = ("",)
    unit = "file"
    has_fields = holds_chats = False

    def accepts(self, path: Path, options: ReadOptions) -> bool:
        return options.whole_files

    def read(self, part: FilePart, options: ReadOptions, on_read: OnRead = None) -> Cells:
        return _read(part, options, on_read)


class TextLines(Format):
    """A file with a document on each line."""

    name = "plain text"
    suffixes = ("",)
    unit = "line"
    has_fields = holds_chats = False

    def read(self, part: FilePart, options: ReadOptions, on_read: OnRead = None) -> Cells:
        return _read(part, options, on_read)

    def split(self, path: Path, options: ReadOptions, size: int) -> list[SizedPart]:
        return split_at_lines(self.whole(path), options.encoding, size)


def _read(part: FilePart, options: ReadOptions, on_read: OnRead) -> Cells:
    texts = read_lines(part, options.encoding, on_read, as_one=options.whole_files)
    # Built-in iterators, because on short lines the time of a loop in Python shows.
    cells = enumerate(texts if options.keep_whitespace else map(str.strip, texts), 1)
    has_text = itemgetter(1)
    return filter(has_text, cells)
