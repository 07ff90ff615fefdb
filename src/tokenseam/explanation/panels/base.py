"""What the panels of all models share: positioned boxes, and the look of a token."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import wcwidth

from tokenseam._base.directions import direction_of
from tokenseam.explanation.sentences import ORIGINS, Part, label_of, parts_of
from tokenseam.explanation.tracing import TracedToken, bytes_of
from tokenseam.rendering.colors import Palette, tint
from tokenseam.rendering.descriptions import bytes_text, piece_text

# In pixels.
TOKEN_GAP, CHARACTER_ROW, TOKEN_ROW, ID_ROW = 6, 26, 28, 16
_EDGE_GAP = 7

# The distance from the side that a panel is read from, the top, the width and the height.
Rectangle = tuple[int, int, int, int]
Side = Literal["top", "right", "bottom", "left"]


class Style(NamedTuple):
    """How a box looks, in any medium. Sizes are in pixels, and an empty colour is none.

    Attributes:
        font_size: The size of its text.
        color: The colour of its text, if that is not the page's.
        fill: Its background.
        line: The colour of its border.
        sides: Where it has that border; `None` for all around.
        radius: How round its corners are. With a border on some sides, only the lower two are.
    """

    font_size: int = 0
    color: str = ""
    fill: str = ""
    line: str = ""
    sides: tuple[Side, ...] | None = None
    radius: int = 0
    is_dashed: bool = False
    is_faded: bool = False
    is_monospace: bool = False
    is_struck: bool = False


GREY_LINE, FIGURE_COLOR = "#888a", "#5b82e0"
CHARACTER_STYLE = Style(17)
UNDERLINED_STYLE = Style(17, line="#8886", sides=("bottom",))
NUMBER_STYLE = Style(10, is_faded=True, is_monospace=True)
REMARK_STYLE = Style(10, is_faded=True)


class Box(NamedTuple):
    """A line or some text in a panel."""

    classes: str
    where: Rectangle
    style: Style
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


def token_style(token: TracedToken, palette: Palette, font_size: int = 16) -> Style:
    is_odd = token.number % 2
    color = {
        "byte": tint(palette.split, 0.4 if is_odd else 0.18),
        "special": tint(palette.special, 0.25),
        "unknown": tint(palette.unknown, 0.25),
    }.get(token.entry.kind, palette.odd if is_odd else palette.even)
    line = palette.unknown if token.origin == "untraced" else ""
    return Style(font_size, fill=color, line=line, radius=5, is_dashed=True)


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
        side: Side = "right" if self.direction == "rtl" else "left"
        style = Style(line=GREY_LINE, sides=(side,), is_dashed=True)
        self._add("ts-edge", (-_EDGE_GAP, 0, 0, self.height), style)

    def _add_built(self, token: TracedToken, x: int, y: int, width: int) -> None:
        """Draw a real token, with its id beneath."""
        style = token_style(token, self._setting.palette)
        title = token_title(token, self._setting.reasons.get(token.number))
        parts = list(parts_of(label_of(token)))
        self._add("ts-built", (x, y, width, TOKEN_ROW), style, parts, title)
        where = (x, y + TOKEN_ROW, width, ID_ROW)
        self._add("ts-id", where, NUMBER_STYLE, text_of(str(token.tree.symbol.id)))

    def _add(
        self,
        classes: str,
        where: Rectangle,
        style: Style,
        parts: Sequence[Part] = (),
        title: str = "",
    ) -> None:
        self.boxes.append(Box(classes, where, style, parts, title))
