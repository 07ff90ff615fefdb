"""Describe the text of a picture as lines of items, which `figure.typ` typesets.

A line is one paragraph of typst, so typst orders mixed directions and wraps it. Each run is shaded
where it stands, and is shaped on its own.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import regex

from tokenseam._base.directions import direction_before, direction_of, directions_of_boxes
from tokenseam._base.wording import escape_controls, isolate_direction
from tokenseam.rendering.chips import Chip
from tokenseam.rendering.figures.items import (
    BREAK,
    Item,
    bar_of,
    chip_item,
    cut_item,
    label_of,
    look_of,
    run_item,
)
from tokenseam.rendering.invisibles import invisible_kind, stand_in
from tokenseam.rendering.marks import unpack_look
from tokenseam.rendering.picture import Picture

SIGNS = {"newline": "↵", "tab": "→", "space": "␣", "zero-width": "⬚"}
# typst drops a space at the end of a line. This one stays, because the line breaks before it.
_KEPT_SPACE = "\u200b\u2060 \u2060"
# A word of more characters than this may break, or it could run off the page.
_LONGEST_WORD = 24
_LONG_WORD = regex.compile(rf"\S{{{_LONGEST_WORD},}}|[\p{{Line_Break=SA}}\p{{Line_Break=ID}}]+")
_GRAPHEME = regex.compile(r"\X")
_JOINS_NEXT = regex.compile(r"(?r)[\p{jt=D}\p{jt=L}\p{jt=C}]\p{jt=T}*")
_JOINS_PREVIOUS = regex.compile(r"[\p{jt=D}\p{jt=R}\p{jt=C}]")
_SHAPES_OR_ORDERS = regex.compile(r"[\p{Bidi_Control}\p{Join_Control}\p{M}]")

Line = dict[str, Any]


def write_lines(
    picture: Picture,
    further_cuts: Iterable[int] = (),
    insertions: Mapping[int, Item] | None = None,
    rivals: Sequence[Picture] = (),
) -> Iterator[tuple[int, Line]]:
    """Yield each line with the position at which it starts.

    Args:
        picture: What to describe.
        further_cuts: Grapheme edges that end a line.
        insertions: Items to put at grapheme edges, after any chips there.
        rivals: Pictures of the same text. Room is left for their chips, so that words line up.
    """
    text = picture.placement.text
    paragraph_ends = [found.end() for found in regex.finditer("\n", text, endpos=picture.end)]
    paragraph_edges = sorted({0, *paragraph_ends, *picture.placement.segment_breaks})
    inner = {at for at in (*paragraph_edges, *further_cuts) if 0 < at < picture.end}
    line_edges = [0, *sorted(inner), picture.end]
    opening, closing = _chips_by_position(picture, rivals)
    elements = _Elements(picture, [*line_edges, *opening, *(insertions or ())])

    direction = "ltr"
    for start, end in pairwise(line_edges):
        if picture.options.direction != "auto":
            direction = picture.options.direction
        elif start in paragraph_edges:
            following = bisect_right(paragraph_edges, start)
            paragraph_end = min([*paragraph_edges[following : following + 1], len(text)])
            is_blank = text[start:paragraph_end].isspace()
            direction = direction_of(text, start, paragraph_end) or (
                direction if is_blank else "ltr"
            )
        items: list[Item] = []
        for position, own in elements.between(start, end, direction):
            items += opening.get(position, [])
            items += [insertions[position]] if insertions and position in insertions else []
            items += own
        items += closing.get(end, [])
        items += opening.get(end, []) if end == picture.end else []
        lanes = [bar["lane"] + 1 for item in items for bar in item.get("bars", ())]
        line = {"items": items, "direction": direction, "lanes": max(lanes, default=0)}
        yield start, {**line, "has_captions": bool(picture.captions)}


def _chips_by_position(
    picture: Picture, rivals: Sequence[Picture]
) -> tuple[dict[int, list[Item]], dict[int, list[Item]]]:
    """Return the chips before the text at each position, and those that end a line there."""

    def grouped(owner: Picture, chips: Iterable[Chip]) -> dict[int, list[Item]]:
        groups: dict[int, list[Item]] = defaultdict(list)
        for chip in chips:
            groups[chip.position].append(chip_item(owner, chip))
        return dict(groups)

    def openers(owner: Picture) -> dict[int, list[Item]]:
        return grouped(owner, (chip for chip in owner.chips if not chip.ends_segment))

    opening = openers(picture)
    others = list(map(openers, rivals))
    for position in {at for chips in others for at in chips if at < picture.end}:
        widest_of = [chips[position] for chips in others if position in chips]
        opening[position] = [
            {"kind": "room", "chips": opening.get(position, []), "rivals": widest_of}
        ]
    return opening, grouped(picture, (chip for chip in picture.chips if chip.ends_segment))


class _Elements:
    """The runs of a picture, cut further wherever a line or an annotation starts or ends."""

    def __init__(self, picture: Picture, cuts: Iterable[int]) -> None:
        self._picture, self._text = picture, picture.placement.text
        bar_edges = [edge for bar in picture.bars for edge in (bar.start, bar.end)]
        run_edges = picture.runs.edges[: picture.drawn_runs + 1].tolist()
        self._edges = sorted({at for at in (*run_edges, *bar_edges, *cuts) if at <= picture.end})
        self._may_break = np.full(picture.end + 1, picture.placement.symbols is not None)
        for word in _LONG_WORD.finditer(self._text, endpos=picture.end):
            self._may_break[word.start() + 1 : word.end()] = True

    def between(self, start: int, end: int, direction: str) -> Iterator[tuple[int, list[Item]]]:
        """Yield the position and the items of each element of a line."""
        picture, runs, text = self._picture, self._picture.runs, self._text
        edges = self._edges[bisect_right(self._edges, start) - 1 : bisect_right(self._edges, end)]
        spans = list(pairwise(edges))
        bars = [bar for bar in picture.bars if bar.start < end and start < bar.end]
        box_directions = directions_of_boxes(self._text[a:b] for a, b in spans)
        previous_stop = 0
        for (left, right), box_direction in zip(spans, box_directions, strict=True):
            run = runs.between(left, right).start
            first, stop = int(runs.first[run]), int(runs.stop[run])
            own_direction = direction_of(self._text, left, left + 1)
            look = look_of(
                unpack_look(int(picture.looks[run])),
                picture.options.palette,
                stop - first,
                picture.scores,
                range(first, stop)[:: -1 if own_direction == "rtl" else 1],
            )
            item = run_item(list(self._parts(left, right)), look)
            item["bars"] = [bar_of(picture, bar) for bar in bars if bar.start <= left < bar.end]
            item["labels"] = [
                label_of(picture, bar, own_direction, direction_before(text, left) or direction)
                for bar in bars
                if bar.start == left
            ]
            item["direction"] = box_direction
            if left == self._longest_element(run):
                item["caption"] = picture.run_captions.get(run)
            items = [BREAK] if self._may_break[left] else []
            # A heat map has no alternating shades, so a hairline shows each cut.
            if picture.scores and not picture.captions and 0 < previous_stop <= first:
                items.append(cut_item())
            previous_stop = stop
            yield left, [*items, item]

    def _longest_element(self, run: int) -> int:
        start, end = self._picture.runs.edges[run : run + 2]
        edges = self._edges[bisect_right(self._edges, start) - 1 : bisect_right(self._edges, end)]
        return max(pairwise(edges), key=lambda span: span[1] - span[0])[0]

    def _parts(self, start: int, end: int) -> Iterator[dict[str, Any]]:
        """Yield an element's text, and the signs for its invisible characters."""
        picture, text = self._picture, self._text
        if symbols := picture.placement.symbols:
            names = (isolate_direction(escape_controls(name)) for name in symbols.names[start:end])
            yield {"text": "".join(f"\u202f{name}\u202f\u200b" for name in names), "is_sign": False}
            return
        for is_sign, positions in groupby(range(start, end), picture.is_invisible.__getitem__):
            part = "".join(text[position] for position in positions)
            if is_sign:
                yield {"text": "".join(map(_sign_for, part)), "is_sign": True}
                start += len(part)
                continue
            # Letters that join across a cut keep their joined forms only beside a joiner.
            before, after = (self._joiner_at(edge) for edge in (start, start + len(part)))
            start += len(part)
            if len(part) >= _LONGEST_WORD:
                part = _LONG_WORD.sub(lambda word: "\u200b".join(_GRAPHEME.findall(word[0])), part)
            yield {"text": before + part.replace(" ", _KEPT_SPACE) + after, "is_sign": False}

    def _joiner_at(self, position: int) -> str:
        is_joined = _JOINS_PREVIOUS.match(self._text, position) and _JOINS_NEXT.match(
            self._text, endpos=position
        )
        return (
            "\u200d" if is_joined and position not in self._picture.placement.segment_breaks else ""
        )


def _sign_for(char: str) -> str:
    kind = invisible_kind(char)
    if kind == "control":
        return stand_in(char)
    return SIGNS[kind] + (char if _SHAPES_OR_ORDERS.match(char) else "")
