"""Some or all of a tokenizer's tokens, as a sequence that shows itself as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import overload

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, escape_controls
from tokenseam.rendering.blocks import Block, Column, Document, Heading, Notes, Paragraph, Table
from tokenseam.rendering.phrases import Spelling
from tokenseam.rendering.view import View
from tokenseam.vocabulary.entries import Entry, readable_parts, readable_piece

MOST_ROWS = 50
_COLUMNS = (
    Column("id", "figures"),
    Column("kind"),
    Column("spells", "quoted"),
    Column("piece", "quoted"),
)


@dataclass(frozen=True)
class EntryTable:
    """The content of a `Vocabulary`.

    Attributes:
        entries: The tokens.
        name: The tokenizer's name.
        summary: What the tokens are, to follow their count: `of 50,257`.
        findings: Notes to put under the table.
        most_rows: How many of the tokens are drawn.
        remedy: How to see the others.
    """

    entries: tuple[Entry, ...]
    name: str
    summary: str = ""
    findings: tuple[Finding, ...] = ()
    most_rows: int = MOST_ROWS
    remedy: str = "Take a slice, or pass the result to pandas.DataFrame."


def document(table: EntryTable) -> Document:
    name = escape_controls(table.name)
    counts = f"{count(len(table.entries), 'token')} {table.summary}".rstrip()
    rows = entry_table(table.entries, table.most_rows, table.remedy)
    blocks = [Heading(name, [counts]), *rows, Notes(table.findings)]
    return Document(f"Vocabulary of {name}", blocks, table.findings)


def entry_table(entries: Sequence[Entry], most_rows: int, remedy: str = "") -> list[Block]:
    """Return a table of the first tokens, and a line that counts the others."""
    rows = [
        (str(entry.id), entry.kind, Spelling(readable_parts(entry)), readable_piece(entry))
        for entry in entries[:most_rows]
    ]
    blocks: list[Block] = [Table(_COLUMNS, rows)] if rows else []
    if rest := len(entries) - len(rows):
        blocks.append(Paragraph(f"… and {rest:,} more. {remedy}".rstrip(), is_quiet=True))
    return blocks


class Vocabulary(View, Sequence[Entry]):
    """Tokens of one tokenizer: a sequence of `Entry` in id order, and a `View` of its first rows.

    A slice is a `Vocabulary` too. It equals any list or tuple of the same entries.

    Example:
        >>> from tokenseam import EncodingVisualizer
        >>> found = EncodingVisualizer("gpt2").vocabulary("Magikarp")
        >>> [entry.id for entry in found]
        [41538, 42202, 43453]
    """

    def __init__(self, table: EntryTable) -> None:
        super().__init__(partial(document, table))
        self._table = table

    def __len__(self) -> int:
        return len(self._table.entries)

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> "Vocabulary": ...
    def __getitem__(self, index: int | slice) -> "Entry | Vocabulary":
        if not isinstance(index, slice):
            return self._table.entries[index]
        entries, summary = self._table.entries[index], f"in a slice of {len(self):,}"
        return Vocabulary(replace(self._table, entries=entries, summary=summary))

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._table.entries)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Vocabulary | list | tuple):
            return NotImplemented
        return self._table.entries == tuple(other)

    def __hash__(self) -> int:
        return hash(self._table.entries)
