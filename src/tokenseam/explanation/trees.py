"""Lay out merge trees as boxes, which survive where a host strips SVG and style sheets."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from tokenseam._base.directions import direction_of
from tokenseam.explanation.merges import Node, TracedToken
from tokenseam.explanation.sentences import ORIGINS, Part, name_of, pair_of, parts_of
from tokenseam.rendering.colors import Palette, tint
from tokenseam.rendering.descriptions import bytes_text, piece_text

# In pixels. A column holds a rank of six digits between two lines.
_COLUMN, _TOKEN_GAP, _EDGE_GAP, _LETTER = 36, 6, 7, 10
_CHARACTER_ROW, _BYTE_ROW, _LEVEL, _LABEL, _TOKEN_ROW, _ID_ROW = 26, 16, 36, 20, 28, 16
LINE = "1px solid #8a8f9c"
RANK_STYLE = "font-size:10px;color:#5b82e0"
_NUMBER_STYLE = "font-size:10px;font-family:monospace;opacity:0.7"
_MOST_COLUMNS_OF_A_LEAF = 12


class Box(NamedTuple):
    """A positioned element: a line, or text."""

    classes: str
    style: str
    parts: Sequence[Part] = ()
    title: str = ""


class Tip(NamedTuple):
    """Where the line down from a node starts, and how many merges lie above it."""

    x: int
    y: int
    level: int


def depth_of(node: Node) -> int:
    return 1 + max(map(depth_of, node.parts)) if node.parts else 0


class Panel:
    """One word: its characters on top, its merges below, and its tokens at the bottom.

    Attributes:
        direction: Which way its symbols run.
        opens_word: Whether the text was cut before it ahead of any merge.
        boxes: Its elements.
        width: In pixels.
        height: In pixels.
    """

    def __init__(
        self,
        tokens: Sequence[TracedToken],
        reasons: Mapping[int, str],
        palette: Palette,
        *,
        depth: int,
        shows_bytes: bool,
        direction: str,
    ) -> None:
        spelled = b"".join(token.tree.symbol.bytes for token in tokens)
        text = spelled.decode(errors="ignore")
        self.direction = direction_of(text, 0, len(text)) or direction
        self.opens_word = tokens[0].opens_word
        self.boxes: list[Box] = []
        self.width = 0
        self._palette, self._shows_bytes = palette, shows_bytes
        self._top = _CHARACTER_ROW + (_BYTE_ROW if shows_bytes else 0)
        self._floor = self._top + max(depth, 1) * _LEVEL - 6
        self.height = self._floor + _TOKEN_ROW + _ID_ROW
        self._leaves: list[tuple[bytes, int, int]] = []
        for token in tokens:
            self._add_token(token, reasons.get(token.number))
            self.width += _TOKEN_GAP
        self.width -= _TOKEN_GAP
        self._add_characters()

    def mark_start(self) -> None:
        """Draw a word's edge on the side that this panel is read from."""
        side = "right" if self.direction == "rtl" else "left"
        self._add("ts-edge", (-_EDGE_GAP, 0, 0, self.height), f"border-{side}:1px dashed #888a")

    def _add_token(self, token: TracedToken, reason: str | None) -> None:
        start, entry, root = self.width, token.entry, token.tree
        if token.origin == "merges":
            tip = self._add_node(root, is_root=True)
            self._add_line(tip, self._floor)
        else:
            remark = ORIGINS[token.origin].partition(":")[0]
            self._add_leaf(root, least_width=6 * len(remark) + 4)
            where = (start, self._floor - _ID_ROW, self.width - start, _ID_ROW)
            self._add("ts-origin", where, "font-size:10px;opacity:0.7", [Part(remark, False)])
        title = f"#{token.number}  id {root.symbol.id}  {piece_text(entry)}  {bytes_text(entry)}"
        lines = [title, ORIGINS.get(token.origin), reason and f"Cut before it: {reason}"]
        parts = list(parts_of(entry.bytes or entry.piece.encode()))
        where = (start, self._floor, self.width - start, _TOKEN_ROW)
        style = f"font-size:16px;border-radius:5px;{self._token_paint(token)}"
        self._add("ts-built", where, style, parts, "\n".join(filter(None, lines)))
        where = (start, self._floor + _TOKEN_ROW, self.width - start, _ID_ROW)
        self._add("ts-id", where, _NUMBER_STYLE, [Part(str(root.symbol.id), False)])

    def _token_paint(self, token: TracedToken) -> str:
        palette, is_odd = self._palette, token.number % 2
        color = {
            "byte": tint(palette.split, 0.4 if is_odd else 0.18),
            "special": tint(palette.special, 0.25),
            "unknown": tint(palette.unknown, 0.25),
        }.get(token.entry.kind, palette.odd if is_odd else palette.even)
        if token.origin == "untraced":
            return f"background-color:{color};outline:1px dashed {palette.unknown}"
        return f"background-color:{color}"

    def _add_node(self, node: Node, is_root: bool = False) -> Tip:
        start = self.width
        if node.parts is None:
            self._add_leaf(node)
            return Tip((start + self.width) // 2, self._top, 0)
        left, right = map(self._add_node, node.parts)
        level = max(left.level, right.level) + 1
        x, y = (left.x + right.x) // 2, self._top + level * _LEVEL - _LABEL
        joint = y - 8
        self._add_line(left, joint)
        self._add_line(right, joint)
        sides = ";".join(f"border-{side}:{LINE}" for side in ("left", "right", "bottom"))
        self._add(
            "", (left.x, joint, right.x - left.x - 1, 7), f"{sides};border-radius:0 0 6px 6px"
        )
        title = f"{pair_of(node)} → {name_of(node)}\nrank {node.rank}, id {node.symbol.id}"
        where = (left.x, y - 15, right.x - left.x, 14)
        self._add("ts-rank", where, RANK_STYLE, [Part(str(node.rank), False)], title)
        if is_root:
            return Tip(x, y, level)
        reach = min(x - start, self.width - x)
        parts = list(parts_of(node.symbol.bytes))
        self._add("ts-merged", (x - reach, y, 2 * reach, _LABEL), "font-size:13px", parts, title)
        return Tip(x, y + _LABEL, level)

    def _add_leaf(self, node: Node, least_width: int = 0) -> None:
        spelled, start = node.symbol.bytes, self.width
        letters = sum(len(part.text) for part in parts_of(spelled))
        needed = min(letters * _LETTER, _MOST_COLUMNS_OF_A_LEAF * _COLUMN)
        self.width += max(_COLUMN, needed, least_width)
        self._leaves.append((spelled, start, self.width))
        if self._shows_bytes and len(spelled) == 1:
            where = (start, _CHARACTER_ROW, self.width - start, _BYTE_ROW)
            self._add("ts-byte", where, _NUMBER_STYLE, [Part(spelled.hex().upper(), False)])

    def _add_characters(self) -> None:
        """Write each character over all of its bytes, whichever tokens they went into."""
        for leaves in self._leaves_by_character():
            start, end = leaves[0][1], leaves[-1][2]
            spelled = b"".join(leaf[0] for leaf in leaves)
            parts = [part for part in parts_of(spelled) if not part.is_byte]
            style = "font-size:17px" if sum(len(p.text) for p in parts) < 3 else "font-size:13px"
            if len(leaves) > 1:
                style += ";border-bottom:1px solid #8886"
            where = (start + 4, 0, end - start - 8, _CHARACTER_ROW - 2)
            self._add("ts-character", where, style, parts)

    def _leaves_by_character(self) -> Iterator[list[tuple[bytes, int, int]]]:
        spelled = b"".join(leaf[0] for leaf in self._leaves)
        characters = spelled.decode(errors="surrogateescape")
        ends = {0, *accumulate(len(char.encode(errors="surrogateescape")) for char in characters)}
        group, position = [], 0
        for leaf in self._leaves:
            group.append(leaf)
            position += len(leaf[0])
            if position in ends:
                yield group
                group = []

    def _add_line(self, tip: Tip, until: int) -> None:
        self._add("", (tip.x, tip.y, 0, until - tip.y), f"border-left:{LINE}")

    def _add(
        self,
        classes: str,
        where: tuple[int, int, int, int],
        style: str,
        parts: Sequence[Part] = (),
        title: str = "",
    ) -> None:
        x, y, width, height = where
        side = "right" if self.direction == "rtl" else "left"
        place = f"position:absolute;{side}:{x}px;top:{y}px;width:{width}px;height:{height}px"
        line_height = f";line-height:{height}px" if parts else ""
        self.boxes.append(Box(classes, f"{place}{line_height};{style}", parts, title))
