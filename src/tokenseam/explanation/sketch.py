"""What the panels of all models share: the look of each label, and a place to put labels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tokenseam.explanation.sentences import ORIGINS, label_of, spelled_parts
from tokenseam.explanation.tracing import TracedToken
from tokenseam.rendering.colors import Palette, tint
from tokenseam.rendering.diagram import Label, Rectangle, Style
from tokenseam.rendering.phrases import Text
from tokenseam.rendering.picture.descriptions import bytes_text, piece_text

# In pixels.
TOKEN_GAP, CHARACTER_ROW, TOKEN_ROW, ID_ROW = 6, 26, 28, 16
_PALETTE = Palette()
_GREY, _TREE, _FIGURE = "#888a", "#8a8f9c", "#5b82e0"
# By the role of a label.
_STYLES = {
    "stage": Style(15),
    "changed": Style(15, line="#e0a100", sides=("bottom",), is_dashed=True),
    "word": Style(15, line=_GREY, radius=5),
    "token": Style(15, radius=5, is_dashed=True),
    "character": Style(17),
    "byte": Style(10, is_faded=True, is_monospace=True),
    "built": Style(16, radius=5, is_dashed=True),
    "id": Style(10, is_faded=True, is_monospace=True),
    "remark": Style(10, is_faded=True),
    "edge": Style(12, line=_GREY, sides=("left",), is_dashed=True),
    "rank": Style(10, _FIGURE),
    "merged": Style(13),
    "branch": Style(line=_TREE, sides=("left",)),
    "joint": Style(line=_TREE, sides=("left", "right", "bottom"), radius=6),
    "failed": Style(12, is_faded=True, is_struck=True),
    "discarded": Style(13, line=_GREY, radius=5, is_dashed=True),
    "failure": Style(11, _PALETTE.unknown),
    "score": Style(10, _FIGURE),
    "runner-up": Style(10, line="#12996b", radius=4),
    "piece": Style(10, fill="#8882", radius=4),
}


def label(role: str, *content: str | bytes, tooltip: str = "", **changes: Any) -> Label:
    """Make a label of our own words and of spelled bytes, in its role's style with any changes."""
    parts: list[Text] = []
    for one in content:
        # Fonts draw the "1⁄2" that a normalizer makes of "½" as "½" again, unless it is kept apart.
        for part in spelled_parts(one) if isinstance(one, bytes) else [Text(one)]:
            parts.append(Text(part.text.replace("⁄", "\u200a⁄"), part.style))
    style = _STYLES[role]
    return Label(parts, replace(style, **changes) if changes else style, role, tooltip)


def token_label(role: str, token: TracedToken, reasons: Mapping[int, str]) -> Label:
    """Shade a token as a view does. Its tooltip has the reason for the cut before it."""
    entry, is_odd, reason = token.entry, token.number % 2, reasons.get(token.number)
    fill = {
        "byte": tint(_PALETTE.split, 0.4 if is_odd else 0.18),
        "special": tint(_PALETTE.special, 0.25),
        "unknown": tint(_PALETTE.unknown, 0.25),
    }.get(entry.kind, _PALETTE.odd if is_odd else _PALETTE.even)
    line = _PALETTE.unknown if token.origin == "untraced" else ""
    facts = f"#{token.number}  id {token.tree.symbol.id}  {piece_text(entry)}  {bytes_text(entry)}"
    lines = filter(None, [facts, ORIGINS.get(token.origin), reason and f"Cut before it: {reason}"])
    made = label(role, label_of(token), tooltip="\n".join(lines), fill=fill, line=line)
    return replace(made, token=token.number)


class Sketch:
    """The panel of one word while it is laid out, from the side that the word is read from.

    Attributes:
        boxes: Its labels, with their places.
        width: In pixels.
        height: In pixels.
    """

    def __init__(self, reasons: Mapping[int, str]) -> None:
        self._reasons = reasons
        self.boxes: list[tuple[Rectangle, Label]] = []
        self.width = self.height = 0

    def put(self, what: Label, x: int, y: int, width: int, height: int) -> None:
        self.boxes.append(((x, y, width, height), what))

    def _put_characters(self, what: Label, x: int, width: int, is_joined: bool = False) -> None:
        """Write in the top row. A line under the text shows that it is one for what lies below."""
        if is_joined:
            what = replace(what, style=replace(what.style, line="#8886", sides=("bottom",)))
        self.put(what, x, 0, width, CHARACTER_ROW - 2)

    def _put_token(self, token: TracedToken, x: int, y: int, width: int) -> None:
        """Draw a real token, with its id beneath."""
        self.put(token_label("built", token, self._reasons), x, y, width, TOKEN_ROW)
        self.put(label("id", str(token.tree.symbol.id)), x, y + TOKEN_ROW, width, ID_ROW)
