"""The options that every function on a corpus takes."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypedDict, get_args

from tokenseam._base.checks import whole_number
from tokenseam._base.files import as_text

DEFAULT_FIELD = "text"
FormatName = Literal["text", "jsonl", "json", "csv", "tsv", "parquet", "arrow"]


class CorpusOptions(TypedDict, total=False):
    """The keywords that a user gives. See `measure` for their meanings."""

    field: str | Sequence[str] | None
    format: FormatName | None
    encoding: str
    keep_whitespace: bool
    whole_files: bool
    progress: bool


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """`CorpusOptions` with their defaults, and two that only a dataset needs.

    Attributes:
        batch_size: The most documents in one call to a tokenizer.
        seam: Has a text file read as running text, with its line ends, in passages. One starts at
            each line where this matches: an ASCII pattern of no width that looks back two at most.
    """

    field: str | Sequence[str] | None = None
    format: FormatName | None = None
    encoding: str = "utf-8"
    keep_whitespace: bool = False
    whole_files: bool = False
    progress: bool = True
    batch_size: int | None = None
    seam: str | None = None

    def __post_init__(self) -> None:
        if not (self.fields and all(isinstance(field, str) for field in self.fields)):
            raise TypeError(f"field is {self.field!r}. Give a column's name, or a list of names.")
        if self.format not in (None, *get_args(FormatName)):
            names = ", ".join(get_args(FormatName))
            raise ValueError(f"format is {self.format!r}. Give one of {names}.")
        if self.batch_size is not None:
            whole_number("batch_size", self.batch_size, least=1)
        with as_text(io.BytesIO(), self.encoding, str):
            pass  # An unknown encoding is refused now.

    @cached_property
    def fields(self) -> tuple[str, ...]:
        field = DEFAULT_FIELD if self.field is None else self.field
        return (field,) if isinstance(field, str) or not isinstance(field, Sequence) else (*field,)
