"""Lay out the steps of one word: a BPE's merge trees, WordPiece's search or a Unigram lattice."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

from tokenseam.backends.tokens import is_whole_text, starts_inside_character
from tokenseam.explanation.replays import Arc, Lattice, Match, Node, Search, score_of
from tokenseam.explanation.sentences import (
    ORIGINS,
    label_of,
    margin_text,
    name_of,
    pair_of,
    readable,
    reason_for_cut,
    reason_for_unknown,
    score_text,
    shortened,
    some_failed,
    spelled_parts,
)
from tokenseam.explanation.tracing import TracedToken
from tokenseam.rendering.colors import Palette, tint
from tokenseam.rendering.diagram import Label, Rectangle, Style
from tokenseam.rendering.phrases import Text
from tokenseam.rendering.picture.descriptions import bytes_text, piece_text

# In pixels. A column holds a rank of six digits between two lines, or a score with one decimal.
_COLUMN, _ROW, _GAP, _PADDING = 40, 18, 3, 10
_LETTER, _BYTE_ROW, _LEVEL, _MERGED_ROW = 10, 16, 36, 20
_WIDEST_LEAF = 12 * _COLUMN
_MOST_LANES, _MARGIN = 8, 48
_TOKEN_GAP, _CHARACTER_ROW, _TOKEN_ROW, _ID_ROW = 6, 26, 28, 16
# In characters.
_LONGEST_MATCH, _LONGEST_UNKNOWN = 21, 5
_PALETTE = Palette()
_GREY, _TREE, _FIGURE = "#888a", "#8a8f9c", "#5b82e0"
# By the role of a label.
_ROW_NAMES = {"byte": "bytes", "built": "tokens", "id": "ids"}
_STYLES = {
    "row-name": Style(12, is_faded=True),
    "stage": Style(15),
    "changed": Style(15, line="#e0a100", sides=("bottom",), is_dashed=True),
    "word": Style(15, line=_GREY, radius=5),
    "token": Style(15, radius=5, is_dashed=True),
    "character": Style(17),
    "byte": Style(11, is_faded=True, is_monospace=True),
    "built": Style(16, radius=5, is_dashed=True),
    "id": Style(11, is_faded=True, is_monospace=True),
    "remark": Style(11, is_faded=True),
    "edge": Style(12, line=_GREY, sides=("left",), is_dashed=True),
    "rank": Style(11, _FIGURE),
    "merged": Style(13),
    "branch": Style(line=_TREE, sides=("left",)),
    "joint": Style(line=_TREE, sides=("left", "right", "bottom"), radius=6),
    "failed": Style(12, is_faded=True, is_struck=True),
    "discarded": Style(13, line=_GREY, radius=5, is_dashed=True),
    "failure": Style(11, _PALETTE.unknown),
    "score": Style(11, _FIGURE),
    "runner-up": Style(11, line="#12996b", radius=4),
    "piece": Style(11, fill="#8882", radius=4),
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


def token_label(role: str, token: TracedToken) -> Label:
    """Shade a token as a view does. Its tooltip has the reason for the cut before it."""
    entry, is_odd, reason = token.entry, token.number % 2, reason_for_cut(token)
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

    def __init__(self) -> None:
        self.boxes: list[tuple[Rectangle, Label]] = []
        self.width = self.height = 0

    def put(self, what: Label, x: int, y: int, width: int, height: int) -> None:
        self.boxes.append(((x, y, width, height), what))

    def name_rows(self, boxes: Sequence[tuple[Rectangle, Label]]) -> None:
        """Make room at the start for the names of the rows that these boxes lie in."""
        rows = {what.role: where for where, what in reversed(boxes) if what.role in _ROW_NAMES}
        self.boxes = [((x + _MARGIN, y, w, h), what) for (x, y, w, h), what in self.boxes]
        self.width += _MARGIN
        for role, (_, y, _, height) in rows.items():
            self.put(label("row-name", _ROW_NAMES[role]), 0, y, _MARGIN - _TOKEN_GAP, height)

    def _put_characters(self, what: Label, x: int, width: int, is_joined: bool = False) -> None:
        """Write in the top row. A line under the text shows that it is one for what lies below."""
        if is_joined:
            what = replace(what, style=replace(what.style, line="#8886", sides=("bottom",)))
        self.put(what, x, 0, width, _CHARACTER_ROW - 2)

    def _put_token(self, token: TracedToken, x: int, y: int, width: int) -> None:
        """Draw a real token, with its id beneath."""
        self.put(token_label("built", token), x, y, width, _TOKEN_ROW)
        self.put(label("id", str(token.tree.symbol.id)), x, y + _TOKEN_ROW, width, _ID_ROW)


class Levels(NamedTuple):
    """The heights that the panels of trees and of searches share, so that their tokens line up.

    Attributes:
        shows_bytes: Whether there is a row of bytes under the characters.
        floor: The top of the tokens.
    """

    shows_bytes: bool
    floor: int

    @classmethod
    def of(cls, tokens: Sequence[TracedToken], is_byte_level: bool) -> "Levels":
        shows_bytes = is_byte_level or any(
            token.entry.kind == "byte" and token.origin == "merges" for token in tokens
        )
        depth = max([1, *(_depth_of(token.tree) for token in tokens)])
        rows = [
            max(len(some_failed(search, match)) + 2 * search.is_unknown, 2)
            for search in {token.search for token in tokens if token.search}
            for match in search.matches
        ]
        trees = _BYTE_ROW * shows_bytes + depth * _LEVEL - 6
        return cls(shows_bytes, _CHARACTER_ROW + max([trees, *(one * _ROW + 4 for one in rows)]))


def _depth_of(node: Node) -> int:
    return 1 + max(map(_depth_of, node.parts)) if node.parts else 0


def sketch_word(tokens: Sequence[TracedToken], levels: Levels) -> Sketch:
    if search := tokens[0].search:
        return _SearchSketch(tokens, search, levels.floor)
    if lattice := tokens[0].lattice:
        return _LatticeSketch(tokens, lattice)
    return _MergeSketch(tokens, levels)


class _MergeSketch(Sketch):
    """A word's merges lie below its characters, and its tokens at the bottom."""

    def __init__(self, tokens: Sequence[TracedToken], levels: Levels) -> None:
        super().__init__()
        self._shows_bytes, floor = levels
        self._top = _CHARACTER_ROW + _BYTE_ROW * levels.shows_bytes
        self.height = floor + _TOKEN_ROW + _ID_ROW
        # The bytes of each, its start and end, and whether it lies over several leaves.
        self._characters: list[tuple[bytes, int, int, bool]] = []
        for token in tokens:
            start = self.width
            if token.origin == "merges":
                self._add_node(token.tree, floor, is_root=True)
            else:
                remark = label("remark", ORIGINS[token.origin].partition(":")[0])
                self._add_leaf(token.tree, least_width=remark.width + 4)
                self.put(remark, start, floor - _ID_ROW, self.width - start, _ID_ROW)
            self._put_token(token, start, floor, self.width - start)
            self.width += _TOKEN_GAP
        self.width -= _TOKEN_GAP
        for spelled, start, end, is_joined in self._characters:
            parts = spelled_parts(shortened(spelled))
            text = "".join(part.text for part in parts if part.style != "code")
            what = label("character", text, font_size=13 if len(text) > 2 else 17)
            self._put_characters(what, start + 4, end - start - 8, is_joined)

    def _add_node(self, node: Node, bottom: int, is_root: bool = False) -> int:
        """Draw a tree with a line from its tip down to `bottom`, and return where that line is."""
        start = self.width
        if node.parts is None:
            self._add_leaf(node)
            x, y = (start + self.width) // 2, self._top
        else:
            y = self._top + _depth_of(node) * _LEVEL - _MERGED_ROW
            left, right = (self._add_node(part, y - 8) for part in node.parts)
            x = (left + right) // 2
            tooltip = f"{pair_of(node)} → {name_of(node)}\nrank {node.rank}, id {node.symbol.id}"
            self.put(label("joint"), left, y - 8, right - left - 1, 7)
            self.put(label("rank", str(node.rank), tooltip=tooltip), left, y - 15, right - left, 14)
            if not is_root:
                reach = min(x - start, self.width - x)
                merged = label("merged", node.symbol.bytes, tooltip=tooltip)
                self.put(merged, x - reach, y, 2 * reach, _MERGED_ROW)
                y += _MERGED_ROW
        self.put(label("branch"), x, y, 0, bottom - y)
        return x

    def _add_leaf(self, node: Node, least_width: int = 0) -> None:
        spelled, start = node.symbol.bytes, self.width
        letters = sum(len(part.text) for part in spelled_parts(spelled))
        self.width += max(_COLUMN, min(letters * _LETTER, _WIDEST_LEAF), least_width)
        if self._shows_bytes and len(spelled) == 1:
            byte = label("byte", spelled.hex().upper())
            self.put(byte, start, _CHARACTER_ROW, self.width - start, _BYTE_ROW)
        # A character is written over all of its bytes, whichever tokens they went into.
        is_unfinished = bool(self._characters) and not is_whole_text(self._characters[-1][0])
        if is_joined := is_unfinished and starts_inside_character(spelled):
            opening, start, *_ = self._characters.pop()
            spelled = opening + spelled
        self._characters.append((spelled, start, self.width, is_joined))


class _SearchSketch(Sketch):
    """A column for each match: its text, the pieces that were tried in order, and the token."""

    def __init__(self, tokens: Sequence[TracedToken], search: Search, floor: int) -> None:
        super().__init__()
        self.height, remark_top = floor + _TOKEN_ROW + _ID_ROW, floor - _ROW - 2
        bottom = remark_top - _ROW if search.is_unknown else floor - 4
        for number, match in enumerate(search.matches):
            width = self._add_match(search, match, bottom)
            if not search.is_unknown:
                self._put_token(tokens[number], self.width, floor, width)
            elif match.found:
                tooltip = "Found, but given up with the rest of the word"
                piece = label("discarded", search.piece(match.start, match.end), tooltip=tooltip)
                self.put(piece, self.width, bottom, width, _ROW)
            self.width += width + _TOKEN_GAP
        self.width -= _TOKEN_GAP
        if search.is_unknown:
            remark, reason = reason_for_unknown(search)
            failure = label("failure", remark, tooltip=reason)
            unknown = label("built", label_of(tokens[0]))
            self.width = max(self.width, failure.width, unknown.width + _PADDING)
            self.put(failure, 0, remark_top, self.width, _ROW)
            self._put_token(tokens[0], 0, floor, self.width)

    def _add_match(self, search: Search, match: Match, bottom: int) -> int:
        """Draw a match's text and failed pieces down to `bottom`, and return the column's width."""
        end = match.end if match.found else len(search.word)
        tried = [
            label("remark", f"{one} more")
            if isinstance(one, int)
            else label("failed", one, tooltip="Not in the vocabulary")
            for one in some_failed(search, match)
        ]
        piece = label("built", shortened(search.piece(match.start, end), _LONGEST_MATCH))
        text = label("character", shortened(search.spell(match.start, end), _LONGEST_MATCH))
        width = max(_COLUMN, piece.width + _PADDING, *(one.width for one in (text, *tried)))
        self._put_characters(text, self.width, width, is_joined=True)
        for row, one in enumerate(tried, -len(tried)):
            self.put(one, self.width, bottom + row * _ROW, width, _ROW)
        return width


class _LatticeSketch(Sketch):
    """Each piece is a bar under its letters: the best path, the runner-up, and then the others."""

    def __init__(self, tokens: Sequence[TracedToken], lattice: Lattice) -> None:
        super().__init__()
        self._lattice = lattice
        own = iter(tokens)
        best = [(arc, [next(own) for _ in arc.symbols]) for arc in lattice.best]
        widths = [width for arc, made in best for width in self._letter_widths(arc, made)]
        self._edges = [0, *accumulate(widths)]
        self.width = self._edges[-1] - _GAP
        for arc, made in best:
            self._add_best(arc, made)
        self.height = _CHARACTER_ROW + _TOKEN_ROW + 2 * _ID_ROW
        self._add_caption(f"best {score_text(score_of(lattice.best))}")
        if lattice.runner_up:
            self._add_caption(f"runner-up: {margin_text(lattice.best, lattice.runner_up)}")
            self._add_lane(lattice.runner_up, "runner-up")
            self.height += 2 * _GAP
        lanes = list(self._other_lanes())
        for lane in lanes[:_MOST_LANES]:
            self._add_lane(lane, "piece")
        if left_out := sum(map(len, lanes[_MOST_LANES:])):
            self._add_caption(f"and {left_out:,} more")
        if not lattice.is_closed:
            self._add_caption("part of a longer stretch")

    def _letters_of(self, arc: Arc) -> Sequence[bytes]:
        """Return what stands over each letter. A long run of unknown ones is shortened into one."""
        lattice, length = self._lattice, arc.end - arc.start
        if arc.kind == "unknown" and length > _LONGEST_UNKNOWN:
            pieces = (one for one in lattice.arcs if one.kind == "piece")
            if not any(one.start < arc.end and arc.start < one.end for one in pieces):
                return [shortened(arc.bytes, _LONGEST_UNKNOWN), *[b""] * (length - 1)]
        return lattice.letters[arc.start - lattice.start : arc.end - lattice.start]

    def _letter_widths(self, arc: Arc, made: list[TracedToken]) -> list[int]:
        letters = self._letters_of(arc)
        share = label("built", label_of(made[0])).width // sum(map(bool, letters))
        least = max(_COLUMN * len(made), share + _GAP)
        # A piece of one letter needs room for that letter and its score.
        return [
            max(least, label("character", one).width, label("piece", one, " −00.0").width)
            if one
            else 0
            for one in letters
        ]

    def _span(self, start: int, end: int) -> tuple[int, int]:
        x, stop = (self._edges[position - self._lattice.start] for position in (start, end))
        return x, stop - x - _GAP

    def _add_best(self, arc: Arc, made: list[TracedToken]) -> None:
        for position, letter in enumerate(self._letters_of(arc), arc.start):
            if letter:
                self._put_characters(
                    label("character", letter), *self._span(position, position + 1)
                )
        x, width = self._span(arc.start, arc.end)
        pitch = (width + _GAP) // len(made)
        for place, token in enumerate(made):
            self._put_token(token, x + place * pitch, _CHARACTER_ROW, pitch - _GAP)
        score = label("score", _score(arc), tooltip=_tooltip(arc))
        self.put(score, x, _CHARACTER_ROW + _TOKEN_ROW + _ID_ROW, width, _ID_ROW)

    def _add_lane(self, lane: Sequence[Arc], role: str) -> None:
        for arc in lane:
            x, width = self._span(arc.start, arc.end)
            name = shortened(arc.bytes, _LONGEST_UNKNOWN) if arc.kind == "unknown" else arc.bytes
            bar = label(role, name, " ", _score(arc), tooltip=_tooltip(arc))
            self.put(bar, x, self.height, width, _ROW)
        self.height += _ROW + _GAP

    def _add_caption(self, text: str) -> None:
        caption = label("remark", text)
        self.width = max(self.width, caption.width)
        self.put(caption, 0, self.height, max(caption.width, self._edges[-1] - _GAP), _ROW)
        self.height += _ROW

    def _other_lanes(self) -> Iterator[list[Arc]]:
        """Pack the pieces of neither path, the longest first."""
        lattice = self._lattice
        drawn = {*lattice.best, *(lattice.runner_up or ())}
        left = [arc for arc in lattice.arcs if arc.kind == "piece" and arc not in drawn]
        left.sort(key=lambda arc: (arc.start - arc.end, -arc.score))
        while left:
            lane: list[Arc] = []
            for arc in left:
                if all(arc.end <= one.start or one.end <= arc.start for one in lane):
                    lane.append(arc)
            left = [arc for arc in left if arc not in lane]
            yield sorted(lane)


def _tooltip(arc: Arc) -> str:
    name = readable(shortened(arc.bytes))
    if arc.kind == "piece":
        return f"{name}\nscore {score_text(arc.score, 4)}, id {arc.symbols[0].id}"
    return f"{name}\nno piece: the penalty is {score_text(arc.score, 4)}"


def _score(arc: Arc) -> str:
    """A direction mark keeps the minus sign on the left in a right-to-left panel."""
    return f"\u200e{score_text(arc.score, 1)}"
