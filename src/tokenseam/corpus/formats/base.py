"""What a format of corpus files is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from tokenseam._base.files import is_stream
from tokenseam.corpus.options import ReadOptions
from tokenseam.corpus.places import FilePart, OnRead

# A tokenizer needs about 100 bytes of memory for each character of a document.
MAX_DOCUMENT_CHARACTERS = 10_000_000

# Each document's number in its part, and its value or the record that holds it, not yet checked.
Cells = Iterator[tuple[int, Any]]


@dataclass(frozen=True)
class Format(ABC):
    """Turns a file of one kind, or a part of it, into documents."""

    is_tabular = True  # As for a table in memory, a cell may be null.
    part: FilePart
    options: ReadOptions

    def checked(self) -> "Format":
        """Return the variant that reads the file, or raise if the file's opening is bad."""
        return self

    @abstractmethod
    def read(self, on_read: OnRead = None) -> Cells:
        """Yield the documents. An error is a `ValueError` that names the place."""

    def preview(self) -> Cells:
        """Yield what can show that the file holds chats. A pipe cannot be looked at first."""
        return iter(()) if is_stream(self.part.path) else self.read()

    def split(self, size: int) -> Iterable["Format"]:
        """Cut the file into parts of about `size` bytes. By default it cannot be cut."""
        return [self]

    def with_part(self, **changes: Any) -> Self:
        return type(self)(self.part._replace(**changes), self.options)


def too_long(what: str) -> ValueError:
    return ValueError(
        f"{what} is longer than the limit of {MAX_DOCUMENT_CHARACTERS:,} characters. Break it "
        "into shorter documents."
    )
