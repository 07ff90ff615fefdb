"""Write an explanation as HTML and as terminal text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import wcwidth

from tokenseam._base.directions import direction_of
from tokenseam._base.findings import Finding
from tokenseam.explanation.explanation import MOST_BYTES_IN_PANEL, Explanation
from tokenseam.explanation.panels import lattices, matches, merges
from tokenseam.explanation.panels.base import Panel, Setting, token_paint, token_title
from tokenseam.explanation.sentences import label_of, list_word, parts_of, readable, shortened
from tokenseam.explanation.stages import Column, Stage, Stages
from tokenseam.explanation.tracing import bytes_of
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.templating import render_template
from tokenseam.rendering.terminal.tables import lay_out_table
from tokenseam.rendering.terminal.text import paint, write_finding

STAGE_NAMES: dict[Stage, str] = {
    "typed": "as typed",
    "normalized": "normalized",
    "words": "words",
    "tokens": "tokens",
}
_TERMINAL_WIDTH = 80
# By the class of a box: its sample in the legend, the sample's style, and what it means.
_LEGEND = {
    "ts-rank": ("123", merges.RANK_STYLE, "rank of a merge: the lowest goes first"),
    "ts-failed": ("abc", matches.FAILED_STYLE, "tried first, but not in the vocabulary"),
    "ts-score": ("−9.5", lattices.SCORE_STYLE, "score of a piece: the highest sum wins"),
    "ts-runner-up": ("\xa0−9.5\xa0", lattices.RUNNER_UP_STYLE, "second-best path"),
    "ts-piece": ("\xa0−9.5\xa0", lattices.OTHER_STYLE, "other piece that fits"),
}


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

    @property
    def direction(self) -> str:
        text = bytes_of(self.explanation.tokens).decode(errors="ignore")
        return direction_of(text, 0, len(text)) or "ltr"

    def panels(self) -> list[Panel]:
        """Lay out the steps of each word."""
        explanation, direction = self.explanation, self.direction
        tokens, setting = explanation.tokens, Setting(explanation.reasons, self.palette, direction)
        depth = max((merges.depth_of(token.tree) for token in tokens), default=0)
        searches = {token.search for token in tokens if token.search}
        floor = max(map(matches.floor_of, searches), default=0)
        shows_bytes = explanation.is_byte_level or any(
            token.entry.kind == "byte" and token.origin == "merges" for token in tokens
        )
        panels: list[Panel] = []
        for group in explanation.groups():
            if search := group[0].search:
                panels.append(matches.SearchPanel(group, search, setting, floor=floor))
            elif lattice := group[0].lattice:
                panels.append(lattices.LatticePanel(group, lattice, setting))
            else:
                panel = merges.MergePanel(
                    group, setting, depth=depth, shows_bytes=shows_bytes, least_floor=floor
                )
                panels.append(panel)
        # The line between panels is at the end of a word that runs against the text, not its start.
        for current, following in zip_longest(panels[1:], panels[2:]):
            is_whole_word = current.opens_word and (following is None or following.opens_word)
            if is_whole_word and current.direction != direction:
                current.mark_start()
        return panels

    def html_body(self, styler: Styler) -> Iterator[str]:
        panels, explanation = self.panels(), self.explanation
        stages, direction = explanation.stages, self.direction
        classes = {box.classes for panel in panels for box in panel.boxes}
        yield render_template(
            "explanation/templates/explanation.html",
            styler,
            explanation=explanation,
            panels=panels,
            direction=direction,
            steps=self._steps(),
            legend=[item for name, item in _LEGEND.items() if name in classes],
            stage_names=[STAGE_NAMES[one] for one in stages.shown] if stages else [],
            column_direction=lambda one: direction_of(one.typed, 0, len(one.typed)) or direction,
            readable_parts=lambda spelled: parts_of(shortened(spelled)),
            text_bytes=_as_bytes,
            label_of=label_of,
            token_paint=lambda token: token_paint(token, self.palette),
            token_title=lambda token: token_title(token, explanation.reasons.get(token.number)),
        )

    def terminal_text(self, color: bool) -> str:
        explanation = self.explanation
        header = f"{explanation.name} via {explanation.library} · {' · '.join(explanation.counts)}"
        stages = list(_stage_lines(explanation.stages)) if explanation.stages else []
        steps = self._steps()
        if color:
            header = paint(header, "1")
            steps = [line if line.startswith(" ") else paint(line, "1") for line in steps]
        notes = [write_finding(finding, color) for finding in self.findings]
        return "\n".join([header, *stages, *steps, *notes]).rstrip("\n")

    def _steps(self) -> list[str]:
        words = self.explanation.groups(4 * MOST_BYTES_IN_PANEL)
        return [line for word in words for line in list_word(word, self.explanation.reasons)]


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _stage_lines(stages: Stages) -> Iterator[str]:
    """Yield a table with a row for each stage, cut into as many as the terminal's width needs."""
    names = [STAGE_NAMES[stage] for stage in stages.shown]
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
    return readable(shortened(_as_bytes(column.typed if stage == "typed" else column.normalized)))
