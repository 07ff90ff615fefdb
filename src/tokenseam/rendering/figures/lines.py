"""Describe a picture's lines and a legend's samples as items, which `lines.typ` typesets.

A line is one paragraph of typst, so typst orders mixed directions and wraps it. Each run is shaded
where it stands, and is shaped on its own.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import regex

from tokenseam._base.characters import GRAPHEME
from tokenseam._base.wording import escape_controls, isolate_direction
from tokenseam.rendering.blocks import Legend, Row
from tokenseam.rendering.colors import CHIP_TINT, DISPUTED_COLOR, DISPUTED_TINT, GREY, Palette, tint
from tokenseam.rendering.directions import direction_before, direction_of, directions_of_boxes
from tokenseam.rendering.legend import ABOUT_TICKS, TICKS, RunSample, Sample, legend_entries
from tokenseam.rendering.phrases import Bar
from tokenseam.rendering.picture import Picture, marks
from tokenseam.rendering.picture.characters import invisible_kind, stand_in
from tokenseam.rendering.picture.chips import Chip
from tokenseam.rendering.picture.descriptions import drawn_chip_text
from tokenseam.rendering.picture.lanes import LabelBar
from tokenseam.rendering.picture.lines import DrawnLine, find_lines, find_order_controls
from tokenseam.rendering.picture.scores import MOST_STRIPES, STEPS, Scores

# What typst is given for a line or for a thing in one.
Item = dict[str, Any]

_LETTER = "\xa0a\xa0"
# For the sizes that are reckoned for a page.
PIXELS_IN_EM = 16
# In greyscale, red and blue are alike, so a score below zero has this line too.
_BELOW_ZERO = marks.Stroke("above", "#2878f0", thickness=0.12)


def _look_of(
    look: marks.Look,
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
    own = (stroke for mark in look.marks for stroke in mark.strokes)
    strokes = [replace(stroke, color=palette.resolve(stroke.color)) for stroke in own]
    if scores is not None and scored_tokens:
        levels = [scores.levels[token] for token in scored_tokens[:MOST_STRIPES]]
        if marks.TRUNCATED in look.marks:
            band = scores.color(scores.strongest(levels))
            strokes.append(marks.Stroke("above", band, thickness=0.3))
        else:
            fills = list(map(scores.color, levels))
        if scores.has_both_signs and scores.values[list(scored_tokens)].sum() < 0:
            strokes.append(_BELOW_ZERO)
    ticks = {"color": palette.split, "count": tokens if tokens <= marks.MOST_TICKS else None}
    return {
        "fills": fills,
        "lines": strokes,
        "ticks": ticks if marks.SPLIT in look.marks else None,
        "italic": any("italic" in mark.style for mark in look.marks),
        "faded": any(marks.FADED in mark.style for mark in look.marks),
    }


def _outlined(*strokes: marks.Stroke) -> dict[str, Any]:
    """Return the look of text that has these lines and no shade."""
    return _look_of(marks.Look(is_token=False), Palette()) | {"lines": strokes}


def _plain_chip(text: str, color: str) -> Item:
    look = _outlined(marks.Stroke("around", color)) | {"fills": [tint(color, CHIP_TINT)]}
    return {"kind": "chip", "text": text, "look": look}


def _chip_item(picture: Picture, chip: Chip) -> Item:
    border, fill = picture.colors_of(chip)
    is_token = chip.marker is None
    palette, scores = picture.options.palette, picture.scores
    look = _look_of(marks.Look(marks=chip.marks), palette, 1, scores, [chip.token] * is_token)
    look |= {"fills": [fill], "lines": [marks.Stroke("around", border), *look["lines"]]}
    item = {"kind": "chip", "text": drawn_chip_text(picture, chip), "look": look}
    caption = picture.captions.get(chip.token) if is_token else None
    return item if caption is None else _captioned([item], caption)


def _captioned(items: Sequence[Item], caption: str, direction: str | None = None) -> Item:
    """One box, which holds the items under their caption."""
    return {"kind": "captioned", "items": items, "caption": caption, "direction": direction}


def _run_item(parts: Sequence[Item], look: dict[str, Any], bars: Sequence[Item] = ()) -> Item:
    return {"kind": "run", "parts": parts, "look": look, "bars": bars}


def _cut_item(color: str, top: float, bottom: float, thickness: float = 0.11) -> Item:
    """An upright line between two runs. Its ends are in ems above the baseline."""
    line = marks.Stroke("through", color, thickness=thickness)
    return {"kind": "cut", "line": line, "top": top, "bottom": bottom}


_HAIRLINE, _PIN = _cut_item(GREY, 1.1, -0.45, 0.05), _cut_item(DISPUTED_COLOR, 1.25, 0.8)
# Pins that stand close together are drawn as dots, since none of them stands out.
_DOT = _cut_item(tint(DISPUTED_COLOR, 0.55), 1.22, 1.08)


def _bar_stroke(color: str, cuts_token: bool) -> marks.Stroke:
    return marks.Stroke("below", color, "dashed" if cuts_token else "solid", 0.11)


def _bar_of(picture: Picture, bar: LabelBar) -> dict[str, Any]:
    one = bar.annotation
    line = _bar_stroke(picture.palette.labels[one.label], one in picture.cut_tokens)
    shade = DISPUTED_TINT if one in picture.agreement.disputed else None
    return {"lane": bar.lane, "line": line, "tint": shade}


def _label_item(picture: Picture, bar: LabelBar, direction: str, is_boxed: bool) -> Item:
    """A mark of the first letter's direction ties the label to that letter, and moves no text."""
    text, start = picture.placement.text, bar.start
    letter_direction = direction_of(text, start, start + 1)
    before = None if is_boxed else direction_before(text, start)
    if start > 0 and text[start - 1 : start + 1].isdecimal():
        before = "ltr"
    return {
        "kind": "label",
        "text": isolate_direction(picture.label_of(bar.annotation)),
        "lane_name": picture.lane_names.get(bar.annotation),
        "color": picture.palette.labels[bar.annotation.label],
        "lane": bar.lane,
        "letter_direction": letter_direction,
        "direction": letter_direction or before or direction,
    }


_SIGNS = {"newline": "↵", "tab": "→", "space": "␣", "zero-width": "⬚"}
_EMPTY_BOX = "\0"
# An isolate hides an override of direction from the text around it.
_ISOLATED = str.maketrans({"\u202d": "\u2066\u202d", "\u202c": "\u202c\u2069"})
# A word of more characters than this may break, or it could run off the page.
_LONGEST_WORD = 24
_LONG_WORD = regex.compile(rf"\S{{{_LONGEST_WORD},}}|[\p{{Line_Break=SA}}\p{{Line_Break=ID}}]+")
_SPACES = regex.compile(f" {{1,{_LONGEST_WORD}}}(?=( ?))")
_JOINS_NEXT = regex.compile(r"(?r)[\p{jt=D}\p{jt=L}\p{jt=C}]\p{jt=T}*")
_JOINS_PREVIOUS = regex.compile(r"[\p{jt=D}\p{jt=R}\p{jt=C}]")
_SHAPES_OR_ORDERS = regex.compile(r"[\p{Bidi_Control}\p{Join_Control}\p{M}]")


def write_lines(
    row: Row, further_cuts: Iterable[int] = (), chip_room: Mapping[int, int] | None = None
) -> Iterator[tuple[int, Item]]:
    """Yield each line with the position at which it starts.

    Args:
        row: What to describe.
        further_cuts: Grapheme edges that end a line.
        chip_room: The pixels to leave at the edges of runs, whether or not chips fill them.
    """
    picture, lines = row.picture, find_lines(row.picture, further_cuts)
    # The items before the text at each position, and the chips that end a line there.
    opening: dict[int, list[Item]] = defaultdict(list)
    closing: dict[int, list[Item]] = defaultdict(list)
    for chip in picture.chips:
        (closing if chip.ends_segment else opening)[chip.position].append(_chip_item(picture, chip))
    for at, pixels in (chip_room or {}).items():
        if at < picture.end:
            opening[at] = [{"kind": "room", "chips": opening[at], "ems": pixels / PIXELS_IN_EM}]
    for at, is_crowded in row.pins.items():
        opening[at].append(_DOT if is_crowded else _PIN)
    if row.stop_sign:
        opening[picture.end].append(_plain_chip(row.stop_sign, GREY))
    runs, has_captions = _RunWriter(picture, lines), bool(picture.captions)
    for line in lines:
        items = [*runs.items_in(line, opening), *closing[line.end]]
        items += opening[line.end] if line.end == picture.end else []
        described = {"items": items, "direction": line.direction, "has_captions": has_captions}
        yield line.start, described


class _RunWriter:
    """Describes the runs of a picture. One in which a line or a bar ends is several items."""

    def __init__(self, picture: Picture, lines: Sequence[DrawnLine]) -> None:
        self._picture, self._text = picture, picture.placement.text
        run_edges = picture.runs.edges[: picture.drawn_runs + 1].tolist()
        self._edges = sorted({*run_edges, *(line.start for line in lines)})
        bar_edges = (edge for bar in picture.bars for edge in (bar.start, bar.end))
        self._item_edges = sorted({*self._edges, *bar_edges})
        self._bars_at: dict[int, list[LabelBar]] = defaultdict(list)
        for bar in picture.bars:
            for left, _ in _spans(self._item_edges, bar.start, bar.end):
                self._bars_at[left].append(bar)
        self._characters = _written_characters(picture, lines, self._item_edges)

    def items_in(self, line: DrawnLine, opening: Mapping[int, list[Item]]) -> Iterator[Item]:
        picture, runs = self._picture, self._picture.runs
        spans = _spans(self._edges, line.start, line.end)
        box_directions = directions_of_boxes(self._text[left:right] for left, right in spans)
        previous_stop = 0
        for (left, right), box_direction in zip(spans, box_directions, strict=True):
            run = runs.between(left, right).start
            yield from opening.get(left, ())
            # A heat map has no alternating shades, so a hairline shows each cut.
            if picture.scores and not picture.captions and 0 < previous_stop <= runs.first[run]:
                yield _HAIRLINE
            previous_stop = int(runs.stop[run])
            if run in picture.run_captions and left == self._longest_part(run):
                own = list(self._items(run, left, right, box_direction or "ltr", is_boxed=True))
                yield _captioned(own, picture.run_captions[run], box_direction)
            else:
                yield from self._items(run, left, right, line.direction, is_boxed=False)

    def _longest_part(self, run: int) -> int:
        """Return where it starts. A caption goes over a word, not the line break before it."""
        start, end = self._picture.runs.edges[run : run + 2]
        return max(_spans(self._edges, start, end), key=lambda span: span[1] - span[0])[0]

    def _items(
        self, run: int, start: int, end: int, direction: str, is_boxed: bool
    ) -> Iterator[Item]:
        """Yield the text and the labels of a run, in a line or a box with this direction."""
        picture = self._picture
        look = marks.unpack_look(int(picture.looks[run]))
        tokens = range(picture.runs.first[run], picture.runs.stop[run])
        for left, right in _spans(self._item_edges, start, end):
            bars = self._bars_at.get(left, [])
            for bar in (bar for bar in bars if bar.start == left):
                yield _label_item(picture, bar, direction, is_boxed)
            is_rtl = direction_of(self._text, left, left + 1) == "rtl"
            from_left = tokens[::-1] if is_rtl else tokens
            paint = _look_of(look, picture.options.palette, len(tokens), picture.scores, from_left)
            parts = list(self._parts(left, right))
            yield _run_item(parts, paint, [_bar_of(picture, bar) for bar in bars])

    def _parts(self, start: int, end: int) -> Iterator[Item]:
        """Yield some text, and the signs for its invisible characters."""
        for is_sign, group in groupby(range(start, end), self._picture.is_invisible.__getitem__):
            positions = list(group)
            part = "".join(self._characters[at] for at in positions)
            if len(positions) >= _LONGEST_WORD:
                part = _LONG_WORD.sub(lambda word: "\u200b".join(GRAPHEME.findall(word[0])), part)
            part = _SPACES.sub(_keep_spaces, part)
            part += _EMPTY_BOX * self._text.startswith("  ", positions[-1])
            yield {"text": part, "is_sign": bool(is_sign)}


def _written_characters(picture: Picture, lines: Sequence[DrawnLine], cuts: list[int]) -> list[str]:
    """Return each character or its sign, with the controls that shape, order and break them."""
    text = picture.placement.text[: picture.end]
    if symbols := picture.placement.symbols:
        names = (isolate_direction(escape_controls(name)) for name in symbols.names[: picture.end])
        return [f"\u202f{name}\u202f\u200b" for name in names]
    characters = list(text)
    for at in np.flatnonzero(picture.is_invisible).tolist():
        characters[at] = _sign_for(text[at])
    # Every number gets controls, since typst also parts digits at the pin between two runs.
    for start, end, before, after in find_order_controls(picture, lines):
        characters[start] = before.translate(_ISOLATED) + characters[start]
        characters[end - 1] += after.translate(_ISOLATED)
    # Letters that join across a cut keep their joined forms only beside a joiner.
    for at in set(cuts) - picture.placement.breaks_at:
        if _JOINS_PREVIOUS.match(text, at) and _JOINS_NEXT.match(text, endpos=at):
            characters[at - 1] += "\u200d"
            characters[at] = "\u200d" + characters[at]
    for word in _LONG_WORD.finditer(text):
        for at in cuts[bisect_right(cuts, word.start()) : bisect_left(cuts, word.end())]:
            characters[at - 1] += "\u200b"
    return characters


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
    return _SIGNS[kind] + (char if _SHAPES_OR_ORDERS.match(char) else "")


def write_legend(legend: Legend) -> Iterator[Item]:
    for sample, meaning in legend_entries(legend):
        drawn = _draw_sample(sample)
        yield {"sample": drawn, "meaning": meaning + ABOUT_TICKS * (meaning == marks.SPLIT.legend)}
        if isinstance(sample, Scores) and sample.has_both_signs:
            yield {"sample": [_text(_LETTER, _outlined(_BELOW_ZERO))], "meaning": "below zero"}


def _draw_sample(sample: Sample) -> list[Item] | Item | Bar:
    if isinstance(sample, Scores):
        colors = list(map(sample.color, range(STEPS + 1)))
        return {"type": "Scale", "limits": sample.limit_texts, "colors": colors}
    if isinstance(sample, Bar):
        return sample
    if isinstance(sample, RunSample):
        look = _look_of(sample.look, sample.palette, TICKS)
        if not sample.is_filled:
            look["fills"] = []
            look["lines"].insert(0, marks.Stroke("around", GREY, thickness=0.03))
        return [_text(_LETTER, look)]
    match sample.kind:
        case "pin":
            return [_text("a", _outlined()), _PIN, _text("a", _outlined())]
        case "chip":
            return [_plain_chip(sample.text, sample.color)]
        case "dashed bar":
            return [_text(_LETTER, _outlined(_bar_stroke(GREY, cuts_token=True)))]
    return [_text(sample.text or _SIGNS[sample.kind], _outlined(), is_sign=True)]


def _text(text: str, look: Item, is_sign: bool = False) -> Item:
    return _run_item([{"text": text, "is_sign": is_sign}], look)
