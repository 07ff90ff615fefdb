"""Describe the text of a picture as lines of items, which `lines.typ` typesets.

A line is one paragraph of typst, so typst orders mixed directions and wraps it. Each run is shaded
where it stands, and is shaped on its own.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import regex

from tokenseam._base.directions import direction_before, direction_of, directions_of_boxes
from tokenseam._base.wording import escape_controls, isolate_direction
from tokenseam.rendering.colors import CHIP_TINT, DISPUTED_COLOR, DISPUTED_TINT, Palette, tint
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.characters import invisible_kind, stand_in
from tokenseam.rendering.picture.chips import Chip
from tokenseam.rendering.picture.descriptions import drawn_chip_text
from tokenseam.rendering.picture.lanes import LabelBar
from tokenseam.rendering.picture.lines import (
    END_FORCE,
    FORCE_LTR,
    DrawnLine,
    find_lines,
    find_order_controls,
)
from tokenseam.rendering.picture.marks import (
    FADED,
    MOST_TICKS,
    SPLIT,
    TRUNCATED,
    Look,
    Stroke,
    unpack_look,
)
from tokenseam.rendering.picture.scores import MOST_STRIPES, Scores

Item = dict[str, Any]

GREY = "#888888"
# For the sizes that are reckoned for a page.
PIXELS_IN_EM = 16
# A place where the line may break.
BREAK: Item = {"kind": "break"}
# In greyscale, red and blue are alike, so a score below zero has this line too.
BELOW_ZERO = Stroke("above", "#2878f0", thickness=0.12)


def look_of(
    look: Look,
    palette: Palette,
    tokens: int = 1,
    scores: Scores | None = None,
    scored_tokens: Sequence[int] = (),
) -> dict[str, Any]:
    """Say how to paint a run.

    Args:
        look: Its shade and its marks.
        palette: The colours.
        tokens: How many tokens it is in.
        scores: The heat map, if there is one. It takes the place of the shades.
        scored_tokens: The run's tokens, from left to right.
    """
    shade = look.fill(palette) or (palette.odd if look.is_odd else palette.even)
    fills = [shade] if look.is_token else []
    strokes = [stroke for mark in look.marks for stroke in mark.strokes]
    if scores is not None and scored_tokens:
        levels = [scores.levels[token] for token in scored_tokens[:MOST_STRIPES]]
        if TRUNCATED in look.marks:
            strokes.append(Stroke("above", scores.color(scores.strongest(levels)), thickness=0.3))
        else:
            fills = list(map(scores.color, levels))
        if scores.has_both_signs and scores.values[list(scored_tokens)].sum() < 0:
            strokes.append(BELOW_ZERO)
    ticks = {"color": palette.split, "count": tokens if tokens <= MOST_TICKS else None}
    return {
        "fills": fills,
        "lines": [line_of(stroke, palette) for stroke in strokes],
        "ticks": ticks if SPLIT in look.marks else None,
        "italic": any("italic" in mark.style for mark in look.marks),
        "faded": any(FADED in mark.style for mark in look.marks),
    }


def line_of(stroke: Stroke, palette: Palette | None = None) -> dict[str, Any]:
    return {**stroke._asdict(), "color": palette.resolve(stroke.color) if palette else stroke.color}


def run_item(
    parts: Sequence[dict[str, Any]], look: dict[str, Any], bars: Sequence[dict[str, Any]] = ()
) -> Item:
    return {"kind": "run", "parts": parts, "look": look, "bars": bars}


def captioned(items: Sequence[Item], caption: str, direction: str | None = None) -> Item:
    """One box, which holds the items under their caption."""
    return {"kind": "captioned", "items": items, "caption": caption, "direction": direction}


def plain_chip(text: str, color: str) -> Item:
    look = outlined(Stroke("around", color)) | {"fills": [tint(color, CHIP_TINT)]}
    return {"kind": "chip", "text": text, "look": look}


def outlined(*strokes: Stroke) -> dict[str, Any]:
    """Return the look of text that has these lines and no shade."""
    return look_of(Look(is_token=False), Palette()) | {"lines": list(map(line_of, strokes))}


def chip_item(picture: Picture, chip: Chip) -> Item:
    border, fill = picture.colors_of(chip)
    is_token = chip.marker is None
    palette, scores = picture.options.palette, picture.scores
    look = look_of(Look(marks=chip.marks), palette, 1, scores, [chip.token] * is_token)
    look |= {"fills": [fill], "lines": [line_of(Stroke("around", border)), *look["lines"]]}
    item = {"kind": "chip", "text": drawn_chip_text(picture, chip), "look": look}
    caption = picture.captions.get(chip.token) if is_token else None
    return item if caption is None else captioned([item], caption)


def cut_item(
    color: str = GREY, top: float = 1.1, bottom: float = -0.45, thickness: float = 0.05
) -> Item:
    """An upright line between two runs. Its ends are in ems above the baseline."""
    line = line_of(Stroke("through", color, thickness=thickness))
    return {"kind": "cut", "line": line, "top": top, "bottom": bottom}


def pin_item(is_crowded: bool) -> Item:
    """Pins that stand close together are drawn as dots, since none of them stands out."""
    if is_crowded:
        return cut_item(tint(DISPUTED_COLOR, 0.55), top=1.22, bottom=1.08, thickness=0.11)
    return cut_item(DISPUTED_COLOR, top=1.25, bottom=0.8, thickness=0.11)


def bar_stroke(color: str, cuts_token: bool) -> Stroke:
    return Stroke("below", color, "dashed" if cuts_token else "solid", 0.11)


def bar_of(picture: Picture, bar: LabelBar) -> dict[str, Any]:
    color = picture.palette.label(bar.annotation.label)
    stroke = bar_stroke(color, bar.annotation in picture.cut_tokens)
    is_disputed = bar.annotation in picture.agreement.disputed
    return {
        "lane": bar.lane,
        "line": line_of(stroke),
        "tint": DISPUTED_TINT if is_disputed else None,
    }


def label_item(
    picture: Picture, bar: LabelBar, letter_direction: str | None, surrounding_direction: str
) -> Item:
    """A mark of the first letter's direction ties the label to that letter, and moves no text."""
    return {
        "kind": "label",
        "text": isolate_direction(picture.label_of(bar.annotation)),
        "lane_name": picture.lane_names.get(bar.annotation),
        "color": picture.palette.label(bar.annotation.label),
        "lane": bar.lane,
        "letter_direction": letter_direction,
        "direction": letter_direction or surrounding_direction,
    }


SIGNS = {"newline": "↵", "tab": "→", "space": "␣", "zero-width": "⬚"}
_EMPTY_BOX = "\0"
# A word of more characters than this may break, or it could run off the page.
_LONGEST_WORD = 24
_LONG_WORD = regex.compile(rf"\S{{{_LONGEST_WORD},}}|[\p{{Line_Break=SA}}\p{{Line_Break=ID}}]+")
_SPACES = regex.compile(f" {{1,{_LONGEST_WORD}}}(?=( ?))")
_GRAPHEME = regex.compile(r"\X")
_JOINS_NEXT = regex.compile(r"(?r)[\p{jt=D}\p{jt=L}\p{jt=C}]\p{jt=T}*")
_JOINS_PREVIOUS = regex.compile(r"[\p{jt=D}\p{jt=R}\p{jt=C}]")
_SHAPES_OR_ORDERS = regex.compile(r"[\p{Bidi_Control}\p{Join_Control}\p{M}]")

Line = dict[str, Any]


def write_lines(
    picture: Picture,
    further_cuts: Iterable[int] = (),
    insertions: Mapping[int, Item] | None = None,
    chip_room: Mapping[int, int] | None = None,
) -> Iterator[tuple[int, Line]]:
    """Yield each line with the position at which it starts.

    Args:
        picture: What to describe.
        further_cuts: Grapheme edges that end a line.
        insertions: Items to put at grapheme edges, after any chips there.
        chip_room: The pixels to leave at grapheme edges, whether or not chips fill them.
    """
    lines = find_lines(picture, further_cuts)
    opening, closing = _chips_by_position(picture, chip_room or {})
    runs = _RunWriter(picture, lines, [*opening, *(insertions or ())])
    for start, end, direction, _ in lines:
        items: list[Item] = []
        for position, own in runs.between(start, end, direction):
            items += opening.get(position, [])
            items += [insertions[position]] if insertions and position in insertions else []
            items += own
        items += closing.get(end, [])
        items += opening.get(end, []) if end == picture.end else []
        yield start, _line(items, direction, has_captions=bool(picture.captions))


def _line(items: list[Item], direction: str, has_captions: bool) -> Line:
    unboxed = [inner for item in items for inner in item.get("items", [item])]
    return {
        "items": items,
        "direction": direction,
        "labels": [item for item in unboxed if item["kind"] == "label"],
        "has_captions": has_captions,
    }


def _chips_by_position(
    picture: Picture, room: Mapping[int, int]
) -> tuple[dict[int, list[Item]], dict[int, list[Item]]]:
    """Return the chips before the text at each position, and those that end a line there."""
    opening: dict[int, list[Item]] = defaultdict(list)
    closing: dict[int, list[Item]] = defaultdict(list)
    for chip in picture.chips:
        (closing if chip.ends_segment else opening)[chip.position].append(chip_item(picture, chip))
    for position in (at for at in room if at < picture.end):
        ems = room[position] / PIXELS_IN_EM
        opening[position] = [{"kind": "room", "chips": opening[position], "ems": ems}]
    return opening, closing


class _RunWriter:
    """Describes the runs of a picture. One with a cut inside it is described in stretches."""

    def __init__(self, picture: Picture, lines: Sequence[DrawnLine], cuts: Iterable[int]) -> None:
        self._picture, self._text = picture, picture.placement.text
        run_edges = picture.runs.edges[: picture.drawn_runs + 1].tolist()
        starts = (line.start for line in lines)
        self._edges = sorted({at for at in (*run_edges, *starts, *cuts) if at <= picture.end})
        # A bar can start or end inside a stretch, which is then drawn as several items.
        bar_edges = (edge for bar in picture.bars for edge in (bar.start, bar.end))
        self._item_edges = sorted({*self._edges, *bar_edges})
        self._bars_at: dict[int, list[LabelBar]] = defaultdict(list)
        for bar in picture.bars:
            for left, _ in _spans(self._item_edges, bar.start, bar.end):
                self._bars_at[left].append(bar)
        self._controls_before: dict[int, str] = {}
        self._controls_after: dict[int, str] = {}
        # Every number gets controls, since typst also parts digits at the pin between two runs.
        # The isolates hide them from the text around.
        for start, end, before, after in find_order_controls(picture, lines):
            self._controls_before[start] = before.replace(FORCE_LTR, f"\u2066{FORCE_LTR}")
            self._controls_after[end - 1] = after.replace(END_FORCE, f"{END_FORCE}\u2069")
        self._may_break = np.full(picture.end + 1, picture.placement.symbols is not None)
        for word in _LONG_WORD.finditer(self._text, endpos=picture.end):
            self._may_break[word.start() + 1 : word.end()] = True

    def between(self, start: int, end: int, direction: str) -> Iterator[tuple[int, list[Item]]]:
        """Yield the position and the items of each stretch of a line with this direction."""
        picture, runs = self._picture, self._picture.runs
        spans = _spans(self._edges, start, end)
        box_directions = directions_of_boxes(self._text[left:right] for left, right in spans)
        previous_stop = 0
        for (left, right), box_direction in zip(spans, box_directions, strict=True):
            run = runs.between(left, right).start
            items = [BREAK] if self._may_break[left] else []
            # A heat map has no alternating shades, so a hairline shows each cut.
            if picture.scores and not picture.captions and 0 < previous_stop <= runs.first[run]:
                items.append(cut_item())
            previous_stop = int(runs.stop[run])
            if run in picture.run_captions and left == self._longest_stretch(run):
                own = list(self._items(run, left, right, box_direction or "ltr", is_boxed=True))
                items.append(captioned(own, picture.run_captions[run], box_direction))
            else:
                items += self._items(run, left, right, direction, is_boxed=False)
            yield left, items

    def _items(
        self, run: int, start: int, end: int, direction: str, is_boxed: bool
    ) -> Iterator[Item]:
        """Yield the text and the labels of a stretch, in a line or a box with this direction."""
        picture, text = self._picture, self._text
        look = unpack_look(int(picture.looks[run]))
        tokens = range(picture.runs.first[run], picture.runs.stop[run])
        for left, right in _spans(self._item_edges, start, end):
            letter_direction = direction_of(text, left, left + 1)
            bars = self._bars_at.get(left, [])
            for bar in (bar for bar in bars if bar.start == left):
                before = None if is_boxed else direction_before(text, left)
                if left > 0 and text[left - 1 : left + 1].isdecimal():
                    before = "ltr"
                yield label_item(picture, bar, letter_direction, before or direction)
            parts = list(self._parts(left, right))
            from_left = tokens[::-1] if letter_direction == "rtl" else tokens
            paint = look_of(look, picture.options.palette, len(tokens), picture.scores, from_left)
            yield run_item(parts, paint, [bar_of(picture, bar) for bar in bars])

    def _longest_stretch(self, run: int) -> int:
        start, end = self._picture.runs.edges[run : run + 2]
        return max(_spans(self._edges, start, end), key=lambda span: span[1] - span[0])[0]

    def _parts(self, start: int, end: int) -> Iterator[dict[str, Any]]:
        """Yield some text, and the signs for its invisible characters."""
        picture, text = self._picture, self._text
        if symbols := picture.placement.symbols:
            names = (isolate_direction(escape_controls(name)) for name in symbols.names[start:end])
            yield {"text": "".join(f"\u202f{name}\u202f\u200b" for name in names), "is_sign": False}
            return
        for is_sign, group in groupby(range(start, end), picture.is_invisible.__getitem__):
            positions = list(group)
            if is_sign:
                yield {"text": "".join(_sign_for(text[at]) for at in positions), "is_sign": True}
                continue
            part = "".join(map(self._character_at, positions))
            if len(part) >= _LONGEST_WORD:
                part = _LONG_WORD.sub(lambda word: "\u200b".join(_GRAPHEME.findall(word[0])), part)
            part = _SPACES.sub(_keep_spaces, part)
            part += _EMPTY_BOX * text.startswith("  ", positions[-1])
            # Letters that join across a cut keep their joined forms only beside a joiner.
            before, after = self._joiner_at(positions[0]), self._joiner_at(positions[-1] + 1)
            yield {"text": before + part + after, "is_sign": False}

    def _character_at(self, position: int) -> str:
        before = self._controls_before.get(position, "")
        after = self._controls_after.get(position, "")
        return before + self._text[position] + after

    def _joiner_at(self, position: int) -> str:
        is_joined = _JOINS_PREVIOUS.match(self._text, position) and _JOINS_NEXT.match(
            self._text, endpos=position
        )
        return "\u200d" if is_joined and position not in self._picture.placement.breaks_at else ""


def _spans(edges: list[int], start: int, end: int) -> list[tuple[int, int]]:
    """Return each pair of neighbouring edges from `start` to `end`."""
    return list(pairwise(edges[bisect_left(edges, start) : bisect_right(edges, end)]))


def _keep_spaces(found: regex.Match[str]) -> str:
    """Let a line break only before these or after a box, since typst drops spaces that end one."""
    return "\u200b" + "\u2060 \u2060" * len(found[0]) + _EMPTY_BOX * len(found[1])


def _sign_for(char: str) -> str:
    kind = invisible_kind(char)
    if kind == "control":
        return stand_in(char)
    return SIGNS[kind] + (char if _SHAPES_OR_ORDERS.match(char) else "")
