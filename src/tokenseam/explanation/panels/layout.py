"""Lay out a whole explanation, for the media that draw it."""

from dataclasses import dataclass
from itertools import zip_longest

from tokenseam._base.directions import direction_of
from tokenseam.explanation.explanation import Explanation
from tokenseam.explanation.panels import lattices, matches, merges
from tokenseam.explanation.panels.base import GREY_LINE, Panel, Setting, Style, text_of
from tokenseam.explanation.panels.stages import Chip, StageColumn
from tokenseam.explanation.tracing import bytes_of
from tokenseam.rendering.colors import Palette

# By the class of a box: its sample in the legend, the sample's style, and what it means.
_LEGEND = {
    "ts-rank": ("123", merges.RANK_STYLE, "rank of a merge: the lowest goes first"),
    "ts-failed": ("abc", matches.FAILED_STYLE, "tried first, but not in the vocabulary"),
    "ts-score": ("−9.5", lattices.SCORE_STYLE, "score of a piece: the highest sum wins"),
    "ts-runner-up": ("−9.5", lattices.RUNNER_UP_STYLE, "second-best path"),
    "ts-piece": ("−9.5", lattices.OTHER_STYLE, "other piece that fits"),
}
_WORD_EDGE = Chip(text_of("\u200b"), Style(12, line=GREY_LINE, sides=("right",), is_dashed=True))


@dataclass(frozen=True)
class Layout:
    """What is drawn, in order. Columns and panels flow like words, in `direction`.

    Attributes:
        direction: That of the text.
        stage_names: The name of each row of the columns.
        columns: The stages.
        panels: The steps of each word.
        legend: A sample of each mark in use, and what it means.
    """

    direction: str
    stage_names: list[str]
    columns: list[StageColumn]
    panels: list[Panel]
    legend: list[tuple[Chip, str]]


def lay_out(explanation: Explanation, palette: Palette) -> Layout:
    text = bytes_of(explanation.tokens).decode(errors="ignore")
    setting = Setting(explanation.reasons, palette, direction_of(text, 0, len(text)) or "ltr")
    names, columns = [], []
    if (stages := explanation.stages) is not None:
        names = stages.names
        columns = [StageColumn.of(column, stages.shown, setting) for column in stages.columns]
    panels = _panels(explanation, setting)
    in_use = {box.classes for panel in panels for box in panel.boxes}
    legend = [
        (Chip(text_of(sample), style), meaning)
        for name, (sample, style, meaning) in _LEGEND.items()
        if name in in_use
    ]
    if any(panel.opens_word for panel in panels[1:]):
        legend.append((_WORD_EDGE, "edge of a word: no token crosses it"))
    return Layout(setting.direction, names, columns, panels, legend)


def _panels(explanation: Explanation, setting: Setting) -> list[Panel]:
    tokens = explanation.tokens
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
        if is_whole_word and current.direction != setting.direction:
            current.mark_start()
    return panels
