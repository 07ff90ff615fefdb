"""Write an explanation as HTML, as terminal text and as the blocks of a figure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import wcwidth

from tokenseam._base.findings import Finding
from tokenseam.explanation.explanation import MOST_BYTES_IN_PANEL, Explanation
from tokenseam.explanation.panels.base import Style
from tokenseam.explanation.panels.layout import lay_out
from tokenseam.explanation.sentences import label_of, list_word, readable, shortened
from tokenseam.explanation.stages import Column, Stage, Stages
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.descriptions import header_details
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.templating import render_template
from tokenseam.rendering.terminal.tables import lay_out_table
from tokenseam.rendering.terminal.text import bold, write_finding

_TERMINAL_WIDTH = 80


@dataclass(frozen=True)
class ExplanationDrawing:
    """The content of the view of an explanation."""

    explanation: Explanation
    palette: Palette = field(default_factory=Palette)

    @property
    def title(self) -> str:
        return f"How {self.explanation.name} cuts a text"

    @property
    def findings(self) -> Sequence[Finding]:
        return self.explanation.findings

    def html_body(self, styler: Styler) -> Iterator[str]:
        yield render_template(
            "explanation/templates/explanation.html",
            styler,
            explanation=self.explanation,
            layout=lay_out(self.explanation, self.palette),
            steps=self._steps(),
            css=_as_css,
        )

    def figure_blocks(self) -> Iterator[dict[str, Any]]:
        from tokenseam.explanation.figure import explanation_blocks  # Few programs need it.

        return explanation_blocks(self.explanation, lay_out(self.explanation, self.palette))

    def terminal_text(self, color: bool) -> str:
        explanation = self.explanation
        header = f"{explanation.name} {header_details(explanation.library, explanation.counts)}"
        stages = list(_stage_lines(explanation.stages)) if explanation.stages else []
        steps = [line if line.startswith(" ") else bold(line, color) for line in self._steps()]
        notes = [write_finding(finding, color) for finding in self.findings]
        return "\n".join([bold(header, color), *stages, *steps, *notes]).rstrip("\n")

    def _steps(self) -> list[str]:
        words = self.explanation.groups(4 * MOST_BYTES_IN_PANEL)
        return [line for word in words for line in list_word(word, self.explanation.reasons)]


def _as_css(style: Style) -> str:
    line = f"1px {'dashed' if style.is_dashed else 'solid'} {style.line}"
    radius = f"{style.radius}px"
    is_outlined = style.line and style.sides is None
    rules = {
        "font-size": style.font_size and f"{style.font_size}px",
        "font-family": style.is_monospace and "monospace",
        "color": style.color,
        "background-color": style.fill,
        "opacity": style.is_faded and "0.7",
        "text-decoration": style.is_struck and "line-through",
        "border-radius": style.radius and (f"0 0 {radius} {radius}" if style.sides else radius),
        # An outline takes no room, so boxes with and without one line up.
        "outline": is_outlined and line,
        "outline-offset": is_outlined and "-1px",
        **{f"border-{side}": line for side in style.sides or ()},
    }
    return ";".join(f"{name}:{value}" for name, value in rules.items() if value)


def _stage_lines(stages: Stages) -> Iterator[str]:
    """Yield a table with a row for each stage, cut into as many as the terminal's width needs."""
    names = stages.names
    tables: list[list[list[str]]] = []
    used = 0
    for column in stages.columns:
        cells = [_cell(column, stage) for stage in stages.shown]
        width = max(map(wcwidth.width, cells)) + 2
        if not tables or used + width > _TERMINAL_WIDTH:
            tables.append([names])
            used = max(map(len, names))
        tables[-1].append(cells)
        used += width
    for table in tables:
        yield from lay_out_table(list(zip(*table, strict=True)))
        yield ""


def _cell(column: Column, stage: Stage) -> str:
    if stage == "tokens":
        return "│".join(readable(label_of(token)) for token in column.tokens)
    if stage == "words":
        return "".join(
            ("[" if opens else "") + readable(shortened(spelled)) + ("]" if closes else "")
            for spelled, opens, closes in column.words
        )
    return readable(shortened(column.bytes_at(stage)))
