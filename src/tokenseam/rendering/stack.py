"""Several pictures of one tokenizer under one heading, such as the rows of a batch."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tokenseam._base.findings import Finding
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.descriptions import table_rows
from tokenseam.rendering.documents import RowChoice, check_rows_drawn, choose_rows
from tokenseam.rendering.html import legend
from tokenseam.rendering.html.document import MOST_TABLE_ROWS
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.templating import render_around
from tokenseam.rendering.html.text import write_blocks
from tokenseam.rendering.options import Options, read_appearance
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.terminal import text as terminal
from tokenseam.rendering.terminal.tables import lay_out_table


class Panel(NamedTuple):
    """A picture with its own line of figures. The only picture of a stack needs no label."""

    label: str
    counts: Sequence[str]
    picture: Picture


class Summary(NamedTuple):
    """A table under the pictures. Its first row holds the headings, and its cells are printable."""

    title: str
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Stack:
    """A heading, labelled pictures, and what was found.

    Attributes:
        subject: What is drawn, such as `Batch`.
        name: The tokenizer or the model, safe to print.
        counts: The figures of the whole, however much of it is drawn.
        panels: At least one. Their pictures share their options.
        own_findings: What is not about one picture alone.
        summary: A table of the whole, which a terminal shows even without the token tables.
        prints_tables: Whether a terminal shows the token tables, which it cannot fold away.
    """

    subject: str
    name: str
    counts: Sequence[str]
    panels: Sequence[Panel]
    own_findings: Sequence[Finding] = ()
    summary: Summary | None = None
    prints_tables: bool = False

    @property
    def options(self) -> Options:
        return self.panels[0].picture.options

    @property
    def title(self) -> str:
        return f"{self.subject} of {self.name}"

    @property
    def palette(self) -> Palette:
        return self.options.palette

    @property
    def findings(self) -> Sequence[Finding]:
        labelled = [
            replace(finding, message=f"{label}: {finding.message}") if label else finding
            for label, _, picture in self.panels
            for finding in picture.findings
        ]
        return [*self.own_findings, *labelled]

    @property
    def warnings(self) -> list[Finding]:
        """What is shown above the pictures, since those can fill several screens."""
        return [one for one in self.own_findings if self.options.notes and one.level != "info"]

    @property
    def notes(self) -> list[Finding]:
        """What is shown below the pictures. That rows are left out is said even without notes."""
        notes = [one for one in self.own_findings if one.level == "info"]
        return [one for one in notes if self.options.notes or one.code == "not-drawn"]

    def html_body(self, styler: Styler) -> Iterator[str]:
        pictures = [panel.picture for panel in self.panels]
        items = legend.legend_items(pictures, styler) if self.options.legend else []
        opening, closing = render_around(
            "rendering/html/templates/stack.html", styler, stack=self, legend=list(items)
        )
        yield opening
        for panel in self.panels:
            rows = table_rows(panel.picture, MOST_TABLE_ROWS) if self.options.table else []
            before, after = render_around(
                "rendering/html/templates/panel.html", styler, panel=panel, rows=rows
            )
            yield before
            for _, markup in write_blocks(panel.picture, styler):
                yield from markup
            yield after
        yield closing

    def terminal_text(self, color: bool) -> str:
        lines = [_write_heading(self.name, self.counts, color)] if self.options.header else []
        lines += [terminal.write_finding(finding, color) for finding in self.warnings]
        for panel in self.panels:
            lines += self._write_panel(panel, color)
        pictures = [panel.picture for panel in self.panels]
        if self.options.legend and (items := list(terminal.legend_items(pictures, color))):
            lines += [""] if self.panels[0].label or self.prints_tables else []
            lines.append("   ".join(items))
        lines += [terminal.write_finding(finding, color) for finding in self.notes]
        if self.summary:
            lines += ["", f"{self.summary.title}:", *lay_out_table(self.summary.rows)]
        return "\n".join(lines).lstrip("\n")

    def figure_blocks(self) -> Iterable[dict[str, Any]]:
        from tokenseam.rendering.figures.blocks import stack_blocks  # Few programs need it.

        return stack_blocks(self)

    def _write_panel(self, panel: Panel, color: bool) -> Iterator[str]:
        label, counts, picture = panel
        if label:
            yield ""
            yield _write_heading(label, counts if self.options.header else [], color)
        yield terminal.write_text(picture, color).removesuffix("\n")
        yield from (terminal.write_finding(finding, color) for finding in picture.shown_findings)
        if self.prints_tables:
            yield from terminal.write_table(picture)


def _write_heading(name: str, counts: Sequence[str], color: bool) -> str:
    return " · ".join([terminal.bold(name, color), *counts])


make_stack_options = read_appearance
__all__ = ["RowChoice", "check_rows_drawn", "choose_rows"]
