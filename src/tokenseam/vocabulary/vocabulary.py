"""Find tokens by what they spell, their script and their kind, and show them as a table."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, get_args, overload

import numpy as np
import regex

from tokenseam._base.arrays import Ints
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, escape_controls, quoted
from tokenseam.alignment.inputs.ids import read_ids
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Kind
from tokenseam.rendering.blocks import Block, Column, Document, Heading, Notes, Paragraph, Table
from tokenseam.rendering.phrases import Cell, Spelling, Text
from tokenseam.rendering.view import View
from tokenseam.vocabulary.entries import Catalog, Entry, has_affix, readable_parts, readable_piece
from tokenseam.vocabulary.scripts import script_named

Pattern: TypeAlias = "str | bytes | re.Pattern[Any] | regex.Pattern[Any]"

_REGEX_SYNTAX = re.compile(r"^\^|\$$|\\[dwspb]|\.[*+]|\[.-.*\]|\w\|\w")
MOST_ROWS = 50
_COLUMNS = (Column("kind"), Column("spells", "quoted"), Column("piece", "quoted"))


@dataclass(frozen=True)
class EntryTable:
    """The content of a `Vocabulary`.

    Attributes:
        entries: The tokens.
        name: The tokenizer's name.
        summary: What the tokens are, to follow their count: `of 50,257`.
        findings: Notes to put under the table.
        exact: What was searched for. A token that spells just that, or a space and that, is
            drawn first.
        most_rows: How many of the tokens are drawn.
        remedy: How to see the others.
    """

    entries: Sequence[Entry]
    name: str
    summary: str = ""
    findings: tuple[Finding, ...] = ()
    exact: bytes | None = None
    most_rows: int = MOST_ROWS
    remedy: str = "Take a slice, or pass the result to pandas.DataFrame."


def document(table: EntryTable) -> Document:
    name = escape_controls(table.name)
    lead = (count(len(table.entries), "token"), Text(f" {table.summary}".rstrip(), "quiet"))
    entries = list(table.entries)
    if exact := table.exact:
        ranks = {exact: 0, b" " + exact: 1}
        entries.sort(key=lambda e: (ranks.get(e.bytes, 2), e.bytes in ranks and has_affix(e)))
    rows = entry_table(entries, table.most_rows, table.remedy)
    blocks = [Heading(lead, [name]), *rows, Notes(table.findings)]
    return Document(f"Vocabulary of {name}", blocks, table.findings)


def entry_table(
    entries: Sequence[Entry], most_rows: int, remedy: str = "", new_ids: Ints | None = None
) -> list[Block]:
    """Return a table of the first tokens, and a line that counts the others."""
    rows: list[Sequence[Cell]] = []
    for entry in entries[:most_rows]:
        ids = [entry.id] if new_ids is None else [entry.id, new_ids[entry.id]]
        spelling = Spelling(readable_parts(entry))
        rows.append((*map(str, ids), entry.kind, spelling, readable_piece(entry)))
    headings = ["id"] if new_ids is None else ["old id", "new id"]
    columns = [*(Column(heading, "figures") for heading in headings), *_COLUMNS]
    blocks: list[Block] = [Table(columns, rows)] if rows else []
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

    def __new__(cls, table: EntryTable) -> "Vocabulary":
        return super().__new__(cls) if table.entries else dict.__new__(_EmptyVocabulary)

    def __reduce__(self) -> tuple[object, ...]:
        return Vocabulary, (self._table,)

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
        return Vocabulary(replace(self._table, entries=entries, summary=summary, exact=None))

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._table.entries)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Vocabulary | list | tuple):
            return NotImplemented
        return tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))


class _EmptyVocabulary(Vocabulary, dict[str, Any]):  # type: ignore[misc]
    """pandas names a sequence's columns after its first item. With none, it must see a dict."""

    def __init__(self, table: EntryTable) -> None:
        super().__init__(table)
        self.update({name: np.zeros(0, int if name == "id" else object) for name in Entry._fields})

    def __getitem__(self, index: Any) -> Any:
        return self.get(index) if index in Entry._fields else super().__getitem__(index)

    def __ne__(self, other: object) -> bool:
        return not self == other


def search(
    backend: Backend,
    pattern: "Pattern | None" = None,
    script: str | None = None,
    kind: Kind | None = None,
    ids: Iterable[int] | None = None,
) -> EntryTable:
    """Return the tokens that meet every condition. See `EncodingVisualizer.vocabulary`."""
    catalog, conditions = backend.derived(Catalog), []
    places: Sequence[int] = range(len(catalog.entries))
    if ids is not None:
        conditions.append("chosen by id")
        # The tokenizer refuses an id that lies in a gap.
        wanted = [one for one in read_ids(ids, backend).tolist() if backend.entry(one)]
        places = [bisect_left(catalog.entries, one, key=lambda entry: entry.id) for one in wanted]
    if pattern is not None:
        conditions.append(_describe(pattern))
        places = _matching(catalog, pattern, places)
    if script is not None:
        script = script_named(script)
        conditions.append(f"in the script {script}")
        places = list(filter(set(catalog.scripts.get(script, ())).__contains__, places))
    if kind is not None:
        if kind not in get_args(Kind):
            raise ValueError(f"kind is {kind!r}. Give one of {', '.join(get_args(Kind))}.")
        conditions.append(f"of the kind {kind}")
        places = [place for place in places if catalog.entries[place].kind == kind]
    entries = tuple(map(catalog.entries.__getitem__, places))

    summary = " · ".join([f"of {len(catalog.entries):,}", *conditions]) if conditions else ""
    findings = () if entries or not isinstance(pattern, str) else _hints(catalog, pattern)
    exact = pattern.encode(errors="surrogateescape") if isinstance(pattern, str) else pattern
    first = exact if isinstance(exact, bytes) and ids is None else None
    return EntryTable(entries, backend.name, summary, tuple(findings), first)


def _describe(pattern: object) -> str:
    if isinstance(pattern, str):
        return f"containing {quoted(pattern)}"
    if isinstance(pattern, bytes):
        return f"containing the bytes {pattern.hex(' ').upper()}"
    if isinstance(pattern, re.Pattern | regex.Pattern):
        return f"matching {quoted(str(pattern.pattern), 60)}"
    remedy = " To look an id up, pass ids=[...]." if isinstance(pattern, int) else ""
    raise TypeError(
        f"pattern must be a str, bytes or a compiled regular expression, not "
        f"{type(pattern).__name__}.{remedy}"
    )


def _matching(catalog: Catalog, pattern: Pattern, places: Iterable[int]) -> list[int]:
    source = pattern if isinstance(pattern, str | bytes) else pattern.pattern
    spellings: list[Any] = catalog.texts
    if isinstance(source, bytes):
        spellings = [entry.bytes for entry in catalog.entries]
    if isinstance(pattern, str | bytes):
        return [place for place in places if pattern in spellings[place]]
    return [place for place in places if pattern.search(spellings[place])]


def _hints(catalog: Catalog, substring: str) -> Iterator[Finding]:
    """Explain an empty result to one who gave a raw piece or a regular expression as a string."""
    if any(substring in text for text in catalog.texts):
        return
    if entries := [entry for entry in catalog.entries if substring in entry.piece]:
        spelled = entries[0].bytes.decode(errors="replace")
        message = (
            f"{quoted(substring)} is in {count(len(entries), 'raw piece')}, but the search is on "
            f"what tokens spell: the piece {quoted(entries[0].piece)} spells {quoted(spelled)}."
        )
        yield Finding("pattern-is-piece", "info", message)
    elif _REGEX_SYNTAX.search(substring):
        message = (
            "A string is found as it is. For a regular expression, pass re.compile(...), or add "
            "--regex in the shell."
        )
        yield Finding("pattern-is-literal", "info", message)
