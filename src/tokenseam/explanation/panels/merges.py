"""Lay out the merge trees of a BPE, and tokens that have no steps."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from tokenseam.explanation.merges import Node
from tokenseam.explanation.panels.base import (
    CHARACTER_ROW,
    CHARACTER_STYLE,
    FIGURE_COLOR,
    ID_ROW,
    NUMBER_STYLE,
    REMARK_STYLE,
    TOKEN_GAP,
    TOKEN_ROW,
    UNDERLINED_STYLE,
    Panel,
    Setting,
    Style,
    text_of,
)
from tokenseam.explanation.sentences import ORIGINS, name_of, pair_of, parts_of, shortened
from tokenseam.explanation.tracing import TracedToken

# In pixels. A column holds a rank of six digits between two lines.
_COLUMN, _LETTER, _BYTE_ROW, _LEVEL, _LABEL = 36, 10, 16, 36, 20
_LINE_COLOR = "#8a8f9c"
RANK_STYLE = Style(10, FIGURE_COLOR)
_MOST_COLUMNS_OF_A_LEAF = 12


class Tip(NamedTuple):
    """Where the line down from a node starts, and how many merges lie above it."""

    x: int
    y: int
    level: int


def depth_of(node: Node) -> int:
    return 1 + max(map(depth_of, node.parts)) if node.parts else 0


class MergePanel(Panel):
    """A word's merges lie below its characters, and its tokens at the bottom."""

    def __init__(
        self,
        tokens: Sequence[TracedToken],
        setting: Setting,
        *,
        depth: int,
        shows_bytes: bool,
        least_floor: int,
    ) -> None:
        super().__init__(tokens, setting)
        self._shows_bytes = shows_bytes
        self._top = CHARACTER_ROW + (_BYTE_ROW if shows_bytes else 0)
        self._floor = max(self._top + max(depth, 1) * _LEVEL - 6, least_floor)
        self.height = self._floor + TOKEN_ROW + ID_ROW
        self._leaves: list[tuple[bytes, int, int]] = []
        for token in tokens:
            self._add_token(token)
            self.width += TOKEN_GAP
        self.width -= TOKEN_GAP
        self._add_characters()

    def _add_token(self, token: TracedToken) -> None:
        start = self.width
        if token.origin == "merges":
            self._add_line(self._add_node(token.tree, is_root=True), self._floor)
        else:
            remark = ORIGINS[token.origin].partition(":")[0]
            self._add_leaf(token.tree, least_width=6 * len(remark) + 4)
            where = (start, self._floor - ID_ROW, self.width - start, ID_ROW)
            self._add("ts-origin", where, REMARK_STYLE, text_of(remark))
        self._add_built(token, start, self._floor, self.width - start)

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
        style = Style(line=_LINE_COLOR, sides=("left", "right", "bottom"), radius=6)
        self._add("", (left.x, joint, right.x - left.x - 1, 7), style)
        title = f"{pair_of(node)} → {name_of(node)}\nrank {node.rank}, id {node.symbol.id}"
        where = (left.x, y - 15, right.x - left.x, 14)
        self._add("ts-rank", where, RANK_STYLE, text_of(str(node.rank)), title)
        if is_root:
            return Tip(x, y, level)
        reach = min(x - start, self.width - x)
        parts = list(parts_of(node.symbol.bytes))
        self._add("ts-merged", (x - reach, y, 2 * reach, _LABEL), Style(13), parts, title)
        return Tip(x, y + _LABEL, level)

    def _add_leaf(self, node: Node, least_width: int = 0) -> None:
        spelled, start = node.symbol.bytes, self.width
        letters = sum(len(part.text) for part in parts_of(spelled))
        needed = min(letters * _LETTER, _MOST_COLUMNS_OF_A_LEAF * _COLUMN)
        self.width += max(_COLUMN, needed, least_width)
        self._leaves.append((spelled, start, self.width))
        if self._shows_bytes and len(spelled) == 1:
            where = (start, CHARACTER_ROW, self.width - start, _BYTE_ROW)
            self._add("ts-byte", where, NUMBER_STYLE, text_of(spelled.hex().upper()))

    def _add_characters(self) -> None:
        """Write each character over all of its bytes, whichever tokens they went into."""
        for leaves in self._leaves_by_character():
            start, end = leaves[0][1], leaves[-1][2]
            spelled = b"".join(leaf[0] for leaf in leaves)
            parts = [part for part in parts_of(shortened(spelled)) if not part.is_byte]
            style = UNDERLINED_STYLE if len(leaves) > 1 else CHARACTER_STYLE
            if sum(len(part.text) for part in parts) > 2:
                style = style._replace(font_size=13)
            where = (start + 4, 0, end - start - 8, CHARACTER_ROW - 2)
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
        self._add("", (tip.x, tip.y, 0, until - tip.y), Style(line=_LINE_COLOR, sides=("left",)))
