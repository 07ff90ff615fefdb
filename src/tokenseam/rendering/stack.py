"""Several pictures of one tokenizer under one heading, such as the rows of a batch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.descriptions import table_rows
from tokenseam.rendering.html import legend
from tokenseam.rendering.html.document import MOST_TABLE_ROWS
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.templating import render_around
from tokenseam.rendering.html.text import write_blocks
from tokenseam.rendering.options import AppearanceOptions, Options, make_options
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.terminal import text as terminal
from tokenseam.rendering.terminal.tables import lay_out_table

RowChoice = Literal["auto"] | int | Iterable[int] | None

# What is drawn unless the user chooses the rows.
_MOST_ROWS, _MOST_TOKENS = 8, 10_000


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


def make_stack_options(function: str, appearance: Mapping[str, Any], **own: Any) -> Options:
    """Check the keywords of a function that draws a stack."""
    if unknown := sorted(appearance.keys() - AppearanceOptions.__annotations__.keys()):
        raise TypeError(f"There is no option {unknown[0]!r}. See help({function}).")
    return make_options(**appearance, **own)


def choose_rows(choice: Any, sizes: Sequence[int], preferred: Iterable[int] = ()) -> list[int]:
    """Return the numbers of the rows to draw.

    Args:
        choice: The user's `RowChoice`.
        sizes: How many tokens each row would draw.
        preferred: The rows to take first, if the choice is `"auto"`.
    """
    numbers = range(len(sizes))
    if choice is None:
        return list(numbers)
    if isinstance(choice, str) and choice == "auto":
        chosen: list[int] = []
        for number in dict.fromkeys([*preferred, *numbers]):
            tokens = sum(sizes[one] for one in [*chosen, number])
            if chosen and (len(chosen) == _MOST_ROWS or tokens > _MOST_TOKENS):
                break
            chosen.append(number)
        return sorted(chosen)
    problem = f"rows is {choice!r:.60}, and there {'is' if len(sizes) == 1 else 'are'} "
    problem += f"{count(len(sizes), 'row')}, numbered from 0. Give their numbers, or None for all."
    choice = choice.tolist() if hasattr(choice, "tolist") else choice
    given = list(choice) if isinstance(choice, Iterable) else [choice]
    if any(isinstance(one, bool) for one in given):  # A mask would be read as rows 0 and 1.
        raise TypeError(problem)
    try:
        chosen = [numbers[one] for one in given]
    except TypeError:
        raise TypeError(problem) from None
    except IndexError:
        raise ValueError(problem) from None
    if not chosen:
        raise ValueError(problem)
    return list(dict.fromkeys(chosen))


def check_rows_drawn(drawn: int, total: int) -> Iterator[Finding]:
    if drawn < total:
        message = (
            f"Not drawn: {total - drawn:,} of the {total:,} rows. The figures and warnings cover "
            "them all. Choose others with rows=[...], or all with rows=None."
        )
        yield Finding("not-drawn", "info", message)
