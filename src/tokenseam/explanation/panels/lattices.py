"""Lay out a Unigram lattice: the best path, the runner-up, and the other pieces in lanes."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from tokenseam.explanation.lattices import Edge, Lattice, score_of
from tokenseam.explanation.panels.base import (
    CHARACTER_ROW,
    CHARACTER_STYLE,
    FIGURE_COLOR,
    ID_ROW,
    REMARK_STYLE,
    TOKEN_ROW,
    Panel,
    Setting,
    Style,
    text_of,
    width_of,
)
from tokenseam.explanation.sentences import (
    label_of,
    margin_text,
    parts_of,
    readable,
    score_text,
    shortened,
)
from tokenseam.explanation.tracing import TracedToken

# In pixels. A column holds a score with one decimal.
_COLUMN, _GAP, _BAR, _LANE, _CAPTION = 36, 3, 18, 21, 18
_MOST_LANES = 8
_LONGEST_UNKNOWN = 5
SCORE_STYLE = Style(10, FIGURE_COLOR)
OTHER_STYLE = Style(10, fill="#8882", radius=4)
RUNNER_UP_STYLE = Style(10, line="#12996b", radius=4)


class LatticePanel(Panel):
    """Each piece is a bar under its letters, with its score."""

    def __init__(self, tokens: Sequence[TracedToken], lattice: Lattice, setting: Setting) -> None:
        super().__init__(tokens, setting)
        self._lattice = lattice
        own = iter(tokens)
        best = [(edge, [next(own) for _ in edge.symbols]) for edge in lattice.best]
        widths = [width for edge, made in best for width in self._letter_widths(edge, made)]
        self._edges = [0, *accumulate(widths)]
        self.width = self._edges[-1] - _GAP
        for edge, made in best:
            self._add_letters(edge)
            self._add_best(edge, made)
        self.height = CHARACTER_ROW + TOKEN_ROW + 2 * ID_ROW
        self._add_caption(f"best {score_text(score_of(lattice.best))}")
        if lattice.runner_up:
            self._add_caption(f"runner-up: {margin_text(lattice)}")
            self._add_lane(lattice.runner_up, "ts-runner-up", RUNNER_UP_STYLE)
            self.height += 2 * _GAP
        lanes = list(self._other_lanes())
        for lane in lanes[:_MOST_LANES]:
            self._add_lane(lane, "ts-piece", OTHER_STYLE)
        if left_out := sum(map(len, lanes[_MOST_LANES:])):
            self._add_caption(f"and {left_out:,} more")
        if not lattice.is_closed:
            self._add_caption("part of a longer stretch")

    def _letter_widths(self, edge: Edge, made: list[TracedToken]) -> list[int]:
        letters = self._letters_of(edge)
        if self._is_shortened(edge):
            text = list(parts_of(shortened(edge.bytes, _LONGEST_UNKNOWN)))
            return [max(width_of(text, 17), 2 * _COLUMN), *[0] * (len(letters) - 1)]
        label = width_of(list(parts_of(label_of(made[0]))), 16) if edge.kind == "unknown" else 0
        least = max(_COLUMN * len(made), label // len(letters) + _GAP)
        return [max(least, width_of(list(parts_of(letter)), 17)) for letter in letters]

    def _letters_of(self, edge: Edge) -> tuple[bytes, ...]:
        start = self._lattice.start
        return self._lattice.letters[edge.start - start : edge.end - start]

    def _is_shortened(self, edge: Edge) -> bool:
        """Tell a long run of unknown letters in which no piece starts or ends."""
        if edge.kind != "unknown" or edge.end - edge.start <= _LONGEST_UNKNOWN:
            return False
        pieces = (one for one in self._lattice.edges if one.kind == "piece")
        return not any(one.start < edge.end and edge.start < one.end for one in pieces)

    def _span(self, start: int, end: int) -> tuple[int, int]:
        x, stop = (self._edges[position - self._lattice.start] for position in (start, end))
        return x, stop - x - _GAP

    def _add_letters(self, edge: Edge) -> None:
        cells = [(i, i + 1, one) for i, one in enumerate(self._letters_of(edge), edge.start)]
        if self._is_shortened(edge):
            cells = [(edge.start, edge.end, shortened(edge.bytes, _LONGEST_UNKNOWN))]
        for start, end, spelled in cells:
            x, width = self._span(start, end)
            where = (x, 0, width, CHARACTER_ROW - 2)
            self._add("ts-character", where, CHARACTER_STYLE, list(parts_of(spelled)))

    def _add_best(self, edge: Edge, made: list[TracedToken]) -> None:
        x, width = self._span(edge.start, edge.end)
        pitch = (width + _GAP) // len(made)
        for place, token in enumerate(made):
            self._add_built(token, x + place * pitch, CHARACTER_ROW, pitch - _GAP)
        where = (x, CHARACTER_ROW + TOKEN_ROW + ID_ROW, width, ID_ROW)
        score = text_of(_left_to_right(score_text(edge.score, 1)))
        self._add("ts-score", where, SCORE_STYLE, score, _title(edge))

    def _add_lane(self, lane: Sequence[Edge], classes: str, style: Style) -> None:
        for edge in lane:
            x, width = self._span(edge.start, edge.end)
            score = text_of(_left_to_right(score_text(edge.score, 1)))
            named = [*parts_of(edge.bytes), *text_of(f" {score[0].text}")]
            parts = named if width_of(named, 10) <= width else score
            self._add(classes, (x, self.height, width, _BAR), style, parts, _title(edge))
        self.height += _LANE

    def _add_caption(self, caption: str) -> None:
        needed = width_of(text_of(caption), 9)
        self.width = max(self.width, needed)
        where = (0, self.height, max(needed, self._edges[-1] - _GAP), _CAPTION)
        self._add("ts-origin", where, REMARK_STYLE, text_of(caption))
        self.height += _CAPTION

    def _other_lanes(self) -> Iterator[list[Edge]]:
        """Pack the pieces of neither path, the longest first."""
        lattice = self._lattice
        drawn = {*lattice.best, *(lattice.runner_up or ())}
        left = [edge for edge in lattice.edges if edge.kind == "piece" and edge not in drawn]
        left.sort(key=lambda edge: (edge.start - edge.end, -edge.score))
        while left:
            lane: list[Edge] = []
            for edge in left:
                if all(edge.end <= one.start or one.end <= edge.start for one in lane):
                    lane.append(edge)
            left = [edge for edge in left if edge not in lane]
            yield sorted(lane)


def _title(edge: Edge) -> str:
    name = readable(shortened(edge.bytes))
    if edge.kind == "piece":
        return f"{name}\nscore {score_text(edge.score, 4)}, id {edge.symbols[0].id}"
    return f"{name}\nno piece: the penalty is {score_text(edge.score, 4)}"


def _left_to_right(number: str) -> str:
    """Keep a minus sign on the left of its number in a right-to-left panel."""
    return f"\u200e{number}"
