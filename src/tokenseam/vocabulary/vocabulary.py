"""Some or all of a tokenizer's tokens, as a sequence that shows itself as a table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

from markupsafe import Markup

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, escape_controls
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.templating import render_template
from tokenseam.rendering.terminal.tables import lay_out_table
from tokenseam.rendering.terminal.text import bold, write_finding
from tokenseam.rendering.view import View
from tokenseam.vocabulary.entries import Entry, readable, readable_parts, readable_piece

MOST_ROWS = 50
_WIDEST_COLUMN = 32
_HEADINGS = ("id", "kind", "spells", "piece")


@dataclass(frozen=True)
class EntryTable:
    """The drawing of a `Vocabulary`. Other drawings can hold its `html_rows` or `terminal_rows`.

    Attributes:
        entries: The tokens, in id order.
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

    @property
    def title(self) -> str:
        return f"Vocabulary of {escape_controls(self.name)}"

    @property
    def palette(self) -> Palette:
        return Palette()

    def html_body(self, styler: Styler) -> Iterable[str]:
        yield render_template(
            "vocabulary/templates/vocabulary.html",
            styler,
            name=escape_controls(self.name),
            counts=self._counts(),
            rows=self.html_rows(styler),
            findings=self.findings,
        )

    def html_rows(self, styler: Styler) -> Markup:
        """Return the table, and the line that counts the tokens that are not in it."""
        rows = [
            (entry, readable_parts(entry), readable_piece(entry))
            for entry in self.entries[: self.most_rows]
        ]
        template = "vocabulary/templates/entries.html"
        return Markup(
            render_template(template, styler, rows=rows, rest=self._rest(), fill=self.palette.odd)
        )

    def terminal_text(self, color: bool) -> str:
        name = escape_controls(self.name)
        lines = [f"{bold(name, color)} · {self._counts()}", *self.terminal_rows()]
        return "\n".join(lines + [write_finding(finding, color) for finding in self.findings])

    def terminal_rows(self) -> list[str]:
        if not self.entries:
            return []
        lines = lay_out_table(self._cells(), widest=_WIDEST_COLUMN)
        return [*lines, self._rest()] if self._rest() else lines

    def figure_blocks(self) -> Iterator[dict[str, Any]]:
        from tokenseam.rendering.figures import blocks  # Few programs need it.

        yield blocks.heading(escape_controls(self.name), self._counts())
        if self.entries:
            yield blocks.table(self._cells(), left_columns=len(_HEADINGS))
        if self._rest():
            yield blocks.heading("", self._rest())
        yield from blocks.notes(self.findings)

    def _cells(self) -> list[tuple[str, ...]]:
        rows = [
            (str(entry.id), entry.kind, readable(entry), readable_piece(entry))
            for entry in self.entries[: self.most_rows]
        ]
        return [_HEADINGS, *rows]

    def _counts(self) -> str:
        return f"{count(len(self.entries), 'token')} {self.summary}".rstrip()

    def _rest(self) -> str:
        rest = len(self.entries) - self.most_rows
        return f"… and {rest:,} more. {self.remedy}".rstrip() if rest > 0 else ""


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
        super().__init__(table)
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
