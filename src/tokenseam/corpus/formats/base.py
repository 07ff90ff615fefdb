"""What a format of corpus files is, and the options that it is read with."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

from tokenseam._base.files import as_text, printable_path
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
    """The options that every function on a corpus takes, and one more.

    Attributes:
        seam: Has a text file read as running text, with its line ends, in passages. One starts at
            each line where this matches: an ASCII pattern of no width that looks back two at most.
    """

    field: Fields | None = None
    format: FormatName | None = None
    encoding: str = "utf-8"
    keep_whitespace: bool = False
    whole_files: bool = False
    seam: str | None = None

    def __post_init__(self) -> None:
        if not (self.fields and all(isinstance(field, str) for field in self.fields)):
            raise TypeError(f"field is {self.field!r}. Give a column's name, or a list of names.")
        if self.format not in (None, *get_args(FormatName)):
            names = ", ".join(get_args(FormatName))
            raise ValueError(f"format is {self.format!r}. Give one of {names}.")
        with as_text(io.BytesIO(), self.encoding, str):
            pass  # An unknown encoding is refused now.

    @cached_property
    def fields(self) -> tuple[str, ...]:
        field = DEFAULT_FIELD if self.field is None else self.field
        return (field,) if isinstance(field, str) or not isinstance(field, Sequence) else (*field,)


class Format(ABC):
    """Turns files of one kind into documents.

    Attributes:
        title: What messages call the format.
        unit: What its documents are numbered by.
    """

    title: str
    unit: Unit

    def for_file(self, path: Path, options: ReadOptions) -> "Format":
        """Return the variant that reads a file, or raise if the file's opening is bad."""
        return self

    @abstractmethod
    def read(self, part: FilePart, options: ReadOptions, on_read: OnRead = None) -> Cells:
        """Yield the documents of a part. An error is a `ValueError` that names the place."""

    def split(self, path: Path, options: ReadOptions, size: int) -> Iterable[FilePart]:
        """Cut a file into parts of about `size` bytes. By default it cannot be cut."""
        return [self.whole(path)]

    def whole(self, path: Path) -> FilePart:
        return FilePart(path.absolute(), printable_path(path), self.unit, path.stat().st_size)


def too_long(what: str) -> ValueError:
    return ValueError(
        f"{what} is longer than the limit of {MAX_DOCUMENT_CHARACTERS:,} characters. Break it "
        "into shorter documents."
    )
