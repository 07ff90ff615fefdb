"""Say what to draw in each cell of the stages."""

from collections.abc import Sequence
from typing import NamedTuple

from tokenseam._base.directions import direction_of
from tokenseam.explanation.panels.base import (
    GREY_LINE,
    Setting,
    Side,
    Style,
    token_style,
    token_title,
)
from tokenseam.explanation.sentences import Part, label_of, parts_of, shortened
from tokenseam.explanation.stages import Column, Stage, WordPart

_FONT_SIZE = 15
_PLAIN, _UNCHANGED = Style(_FONT_SIZE), Style(_FONT_SIZE, is_faded=True)
_CHANGED = Style(_FONT_SIZE, line="#e0a100", sides=("bottom",), is_dashed=True)


class Chip(NamedTuple):
    """Some text in a cell, as wide as its letters."""

    parts: Sequence[Part]
    style: Style
    title: str = ""


class StageColumn(NamedTuple):
    """The chips of each stage that is shown, for one stretch of the text."""

    direction: str
    cells: dict[Stage, list[Chip]]

    @classmethod
    def of(cls, column: Column, shown: Sequence[Stage], setting: Setting) -> "StageColumn":
        direction = direction_of(column.typed, 0, len(column.typed)) or setting.direction
        is_changed = column.normalized != column.typed
        cells: dict[Stage, list[Chip]] = {
            "typed": [_chip(column.bytes_at("typed"), _PLAIN)],
            "normalized": [
                _chip(column.bytes_at("normalized"), _CHANGED if is_changed else _UNCHANGED)
            ],
            "words": [_chip(word.bytes, _word_style(word, direction)) for word in column.words],
            "tokens": [
                _chip(
                    label_of(token),
                    token_style(token, setting.palette, _FONT_SIZE),
                    token_title(token, setting.reasons.get(token.number)),
                )
                for token in column.tokens
            ],
        }
        return cls(direction, {stage: cells[stage] for stage in shown})


def _chip(spelled: bytes, style: Style, title: str = "") -> Chip:
    # Fonts draw the "1⁄2" that a normalizer makes of "½" as "½" again, unless it is kept apart.
    parts = parts_of(shortened(spelled))
    return Chip(
        [Part(text.replace("⁄", "\u200a⁄"), is_byte) for text, is_byte in parts], style, title
    )


def _word_style(word: WordPart, direction: str) -> Style:
    """Leave a box open on the side where its word goes on in another column."""
    if word.opens and word.closes:
        return Style(_FONT_SIZE, line=GREY_LINE, radius=5)
    ends: list[Side] = ["right", "left"] if direction == "rtl" else ["left", "right"]
    closed = [side for side, is_end in zip(ends, (word.opens, word.closes), strict=True) if is_end]
    return Style(_FONT_SIZE, line=GREY_LINE, sides=("top", "bottom", *closed))
