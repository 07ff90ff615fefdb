"""Draw what changed between two tokenizers, as HTML and as text."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from markupsafe import Markup

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, escape_controls, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.named import NamedTokenizer
from tokenseam.comparison import html
from tokenseam.comparison.comparison import Comparison
from tokenseam.comparison.rows import ComparisonRow
from tokenseam.comparison.terminal import write_legend
from tokenseam.differences.changes import Changes
from tokenseam.differences.counting import WordChange
from tokenseam.differences.examples import Example
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.descriptions import piece_text
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.templating import render_template
from tokenseam.rendering.picture import Picture, make_picture
from tokenseam.rendering.terminal import text as terminal
from tokenseam.rendering.terminal.tables import lay_out_table
from tokenseam.vocabulary.vocabulary import EntryTable

_DRAWN_EXAMPLES = 9
_DRAWN_TOKENS = 120
_LISTED_TOKENS = 5
_LISTED_PIECES = 8
_WIDTH = 64
_LONGEST_IN_A_COLUMN = 16
_WORD_HEADINGS = ("word", "times", "old", "new", "change")
_OTHER_VERDICTS = {
    "special-changed": "special tokens changed",
    "rules-changed": "rules changed",
    "decoder-changed": "the decoder changed",
}
_RARE_WORDS_LEFT_OUT = "Rare words were forgotten to save memory, so these counts may be too low."


class DrawnExample(NamedTuple):
    """An example as a comparison, and each row's pieces, since the cuts can look alike."""

    text: str
    title: str
    comparison: Comparison
    pieces: dict[str, list[str]]

    @property
    def pieces_line(self) -> str:
        return "pieces: " + " → ".join(" ".join(own) for own in self.pieces.values())

    @property
    def is_long(self) -> bool:
        return self.comparison.pictures[0].end > _LONGEST_IN_A_COLUMN


class DiffDrawing:
    """The drawing of a `Diff`.

    Attributes:
        changes: What it shows.
        names: What the old and the new tokenizer are called, safe to print.
    """

    def __init__(self, changes: Changes, backends: Sequence[Backend]) -> None:
        self.changes = changes
        self.names = [escape_controls(backend.name) for backend in backends]
        # The pictures are made at once, since the user may go on to edit a tokenizer.
        tokenizers = list(map(NamedTokenizer, backends, ("old", "new")))
        drawn = changes.examples[:_DRAWN_EXAMPLES]
        self.examples = [_draw_example(example, tokenizers) for example in drawn]

    @property
    def title(self) -> str:
        return f"From {self.names[0]} to {self.names[1]}"

    @property
    def palette(self) -> Palette:
        return Palette()

    @property
    def findings(self) -> Sequence[Finding]:
        return self.changes.findings

    @property
    def verdict(self) -> str:
        if self.changes.same:
            return "No difference found"
        tokens = self.changes.tokens
        counts = {
            "added": len(tokens.added),
            "removed": len(tokens.removed),
            "renumbered": len(tokens.renumbered),
        }
        parts = [f"{count(number, 'token')} {verb}" for verb, number in counts.items() if number]
        if self.changes.settings:
            parts.append(f"{count(len(self.changes.settings), 'setting')} changed")
        codes = {finding.code for finding in self.changes.notes}
        parts += [words for code, words in _OTHER_VERDICTS.items() if code in codes]
        if self.changes.examples:
            parts.append("some text is cut differently")
        return " · ".join(parts).capitalize() or "They differ"

    @cached_property
    def notes(self) -> list[Finding]:
        """The findings that no table or example shows."""
        return [*self.changes.renumbering_findings(), *self.changes.notes]

    @property
    def other_examples(self) -> str:
        rest = self.changes.examples[_DRAWN_EXAMPLES:]
        texts = [quoted(example.text) for example in rest]
        return f"More examples, not drawn: {', '.join(texts)}." if rest else ""

    @property
    def token_tables(self) -> dict[str, EntryTable]:
        tokens = self.changes.tokens
        return {
            heading: EntryTable(entries, heading, most_rows=_LISTED_TOKENS, remedy="")
            for heading, entries in (("Added", tokens.added), ("Removed", tokens.removed))
            if entries
        }

    @property
    def word_tables(self) -> dict[str, list[Sequence[str]]]:
        if (corpus := self.changes.corpus) is None:
            return {}
        lists = {"Words that take fewer tokens": corpus.lost, "Words that take more": corpus.gained}
        return {
            heading: [_WORD_HEADINGS, *map(_word_row, words)]
            for heading, words in lists.items()
            if words
        }

    @property
    def word_caveat(self) -> str:
        corpus = self.changes.corpus
        return _RARE_WORDS_LEFT_OUT if corpus and not corpus.has_every_word else ""

    @property
    def _rows(self) -> list[ComparisonRow]:
        return [row for example in self.examples for row in example.comparison.rows]

    def html_body(self, styler: Styler) -> Iterable[str]:
        yield render_template(
            "differences/templates/diff.html",
            styler,
            diff=self,
            examples=[
                (example, Markup("".join(example.comparison.html_body(styler))))
                for example in self.examples
            ],
            legend=html.write_legend(self._rows, styler) if self.examples else [],
            token_tables={name: one.html_rows(styler) for name, one in self.token_tables.items()},
        )

    def terminal_text(self, color: bool) -> str:
        return "\n\n".join("\n".join(lines) for lines in self._paragraphs(color) if lines)

    def figure_blocks(self) -> Iterator[dict[str, Any]]:
        from tokenseam.rendering.figures import blocks  # Few programs need it.

        yield blocks.heading(f"old: {self.names[0]} → new: {self.names[1]}", self.verdict)
        yield from blocks.notes(self.notes)
        for example in self.examples:
            yield blocks.heading(example.text, example.title)
            yield from example.comparison.figure_blocks()
            yield blocks.heading("", example.pieces_line)
        if self.other_examples:
            yield blocks.heading("", self.other_examples)
        if self.changes.corpus:
            summary = f"{self.changes.corpus_summary()} {self.word_caveat}"
            yield blocks.heading("The corpus", summary.rstrip())
        for heading, words in self.word_tables.items():
            yield from (blocks.heading(heading), blocks.table(words))
        for table in self.token_tables.values():
            yield from table.figure_blocks()
        yield blocks.heading("", self.changes.tried)

    def _paragraphs(self, color: bool) -> Iterator[list[str]]:
        bold = partial(terminal.bold, color=color)
        yield [
            f"old: {bold(self.names[0])} → new: {bold(self.names[1])}",
            self.verdict,
            *(terminal.write_finding(finding, color) for finding in self.notes),
        ]
        drawn = [example.comparison.terminal_text(color) for example in self.examples]
        for example, rows in zip(self.examples, drawn, strict=True):
            yield [f"{bold(example.text)} · {example.title}", rows, example.pieces_line]
        legend = "   ".join(write_legend(self._rows, drawn, color))
        yield list(filter(None, [legend, self.other_examples]))
        if self.changes.corpus:
            yield [self.changes.corpus_summary(), *filter(None, [self.word_caveat])]
        for heading, words in self.word_tables.items():
            # A word may be in any script, and no two terminals agree on its width: it goes last.
            figures = lay_out_table([("", *row[1:]) for row in words], has_figures=True)
            lines = [f"{line}  {row[0]}" for line, row in zip(figures, words, strict=True)]
            yield [bold(heading), *lines]
        for heading, table in self.token_tables.items():
            yield [bold(heading), *table.terminal_rows()]
        yield [self.changes.tried]


def _draw_example(example: Example, tokenizers: list[NamedTokenizer]) -> DrawnExample:
    pictures = [
        make_picture(
            tokenizer,
            example.text,
            add_special_tokens=False,
            max_length=None,
            max_tokens=_DRAWN_TOKENS,
            header=False,
            legend=False,
            notes=False,
            table=False,
        )
        for tokenizer in tokenizers
    ]
    for picture in pictures:
        picture.remedy = "To see them, give its text in Diff.examples to compare()."
    pieces = {picture.name: _pieces(picture) for picture in pictures}
    return DrawnExample(
        quoted(example.text), example.kind.title, Comparison(pictures, _WIDTH), pieces
    )


def _pieces(picture: Picture) -> list[str]:
    tokens = picture.placement.tokens
    pieces = [piece_text(tokens.entry(index)) for index in range(min(len(tokens), _LISTED_PIECES))]
    return [*pieces, "…"] if len(tokens) > _LISTED_PIECES else pieces or ["(none)"]


def _word_row(change: WordChange) -> Sequence[str]:
    word, *figures = change
    difference = f"{change.new_tokens - change.old_tokens:+,}".replace("-", "−")
    return quoted(str(word)), *(f"{figure:,}" for figure in figures), difference
