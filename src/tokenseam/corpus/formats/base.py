"""What a format of corpus files is, and the options that it is read with."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from tokenseam.corpus.fields import DEFAULT_FIELD
from tokenseam.corpus.places import FilePart, OnRead, Unit

# A tokenizer needs about 100 bytes of memory for each character of a document.
MAX_DOCUMENT_CHARACTERS = 10_000_000

# Each document's number in its part, and its value: not yet checked, and `None` if it is null.
Cells = Iterator[tuple[int, object]]
Fields = str | Sequence[str]
FormatName = Literal["text", "jsonl", "json", "csv", "tsv", "parquet", "arrow"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options that every function on a corpus takes."""

    field: Fields | None = None
    format: FormatName | None = None
    encoding: str = "utf-8"
    keep_whitespace: bool = False
    whole_files: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.field, str | None):
            raise TypeError(f"field is {self.field!r}. Give one column's name, as a string.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise ValueError(
                f"There is no text encoding named {self.encoding!r}. Use one such as utf-8, "
                "utf-16 or cp1252."
            ) from None

    @property
    def field_name(self) -> str:
        return DEFAULT_FIELD if self.field is None else str(self.field)


class SizedPart(NamedTuple):
    """A part of a file, and about how many bytes it takes on disk."""

    part: FilePart
    size: int


class Format(ABC):
    """Turns files of one kind into documents.

    Attributes:
        name: What messages call the format.
        suffixes: How its files' names end, in lower case, before any suffix of compression.
        unit: What its documents are numbered by.
        has_fields: Whether the option `field` applies.
        holds_chats: Whether a field can be a list of messages.
    """

    name: str
    suffixes: tuple[str, ...]
    unit: Unit
    has_fields = True
    holds_chats = True

    def accepts(self, path: Path, options: ReadOptions) -> bool:
        """Tell whether a file with one of the suffixes is of this format, or raise if it is bad."""
        return True

    @abstractmethod
    def read(self, part: FilePart, options: ReadOptions, on_read: OnRead = None) -> Cells:
        """Yield the documents of a part. An error is a `ValueError` that names the place."""

    def split(self, path: Path, options: ReadOptions, size: int) -> Iterable[SizedPart]:
        """Cut a file into parts of about `size` bytes. By default it cannot be cut."""
        return [SizedPart(self.whole(path), path.stat().st_size)]

    def whole(self, path: Path) -> FilePart:
        return FilePart.whole(path, self.unit)


def too_long(what: str) -> ValueError:
    return ValueError(
        f"{what} is longer than the limit of {MAX_DOCUMENT_CHARACTERS:,} characters. Break it "
        "into shorter documents."
    )
