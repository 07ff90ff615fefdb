"""What the panels of all models share: positioned boxes, and the look of a token."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import wcwidth

from tokenseam._base.directions import direction_of
from tokenseam.explanation.sentences import ORIGINS, Part, label_of, parts_of
from tokenseam.explanation.tracing import TracedToken, bytes_of
from tokenseam.rendering.colors import Palette, tint
from tokenseam.rendering.descriptions import bytes_text, piece_text

# In pixels.
TOKEN_GAP, CHARACTER_ROW, TOKEN_ROW, ID_ROW = 6, 26, 28, 16
_EDGE_GAP = 7
NUMBER_STYLE = "font-size:10px;font-family:monospace;opacity:0.7"
REMARK_STYLE = "font-size:10px;opacity:0.7"

# The distance from the side that a panel is read from, the top, the width and the height.
Rectangle = tuple[int, int, int, int]


class Box(NamedTuple):
    """A line or some text in a panel."""

    classes: str
    where: Rectangle
    style: str
    parts: Sequence[Part] = ()
    title: str = ""


class Setting(NamedTuple):
    """What all the panels of an explanation have in common.

    Attributes:
        reasons: Why the text was cut before each token, by the token's index.
        palette: The colours.
        direction: The direction of the text, for a word that has none of its own.
    """

    reasons: Mapping[int, str]
    palette: Palette
    direction: str


def text_of(text: str) -> list[Part]:
    return [Part(text, False)]


def width_of(parts: Sequence[Part], font_size: int) -> int:
    """Estimate the width of some text from above, since no font is known."""
    cells = sum(
        3 if is_byte else wcwidth.width(text) + 0.5 * sum(map(text.count, "mwMW@%"))
        for text, is_byte in parts
    )
    return round(cells * font_size * 0.66)


def token_paint(token: TracedToken, palette: Palette) -> str:
    is_odd = token.number % 2
    color = {
        "byte": tint(palette.split, 0.4 if is_odd else 0.18),
        "special": tint(palette.special, 0.25),
        "unknown": tint(palette.unknown, 0.25),
    }.get(token.entry.kind, palette.odd if is_odd else palette.even)
    if token.origin == "untraced":
        return f"background-color:{color};outline:1px dashed {palette.unknown}"
    return f"background-color:{color}"


def token_title(token: TracedToken, reason: str | None) -> str:
    entry = token.entry
    title = f"#{token.number}  id {token.tree.symbol.id}  {piece_text(entry)}  {bytes_text(entry)}"
    lines = [title, ORIGINS.get(token.origin), reason and f"Cut before it: {reason}"]
    return "\n".join(filter(None, lines))


class Panel:
    """One word, with its characters on top.

    Attributes:
        direction: Which way its symbols run.
        opens_word: Whether the text was cut before it, ahead of the model.
        boxes: Its elements.
        width: In pixels.
        height: In pixels.
    """

    def __init__(self, tokens: Sequence[TracedToken], setting: Setting) -> None:
        text = bytes_of(tokens).decode(errors="ignore")
        self.direction = direction_of(text, 0, len(text)) or setting.direction
        self.opens_word = tokens[0].opens_word
        self.boxes: list[Box] = []
        self.width = self.height = 0
        self._setting = setting

    def mark_start(self) -> None:
        """Draw a word's edge on the side that this panel is read from."""
        side = "right" if self.direction == "rtl" else "left"
        self._add("ts-edge", (-_EDGE_GAP, 0, 0, self.height), f"border-{side}:1px dashed #888a")

    def _add_built(self, token: TracedToken, x: int, y: int, width: int) -> None:
        """Draw a real token, with its id beneath."""
        style = f"font-size:16px;border-radius:5px;{token_paint(token, self._setting.palette)}"
        title = token_title(token, self._setting.reasons.get(token.number))
        parts = list(parts_of(label_of(token)))
        self._add("ts-built", (x, y, width, TOKEN_ROW), style, parts, title)
        where = (x, y + TOKEN_ROW, width, ID_ROW)
        self._add("ts-id", where, NUMBER_STYLE, text_of(str(token.tree.symbol.id)))

    def _add(
        self,
        classes: str,
        where: Rectangle,
        style: str,
        parts: Sequence[Part] = (),
        title: str = "",
    ) -> None:
        self.boxes.append(Box(classes, where, style, parts, title))
