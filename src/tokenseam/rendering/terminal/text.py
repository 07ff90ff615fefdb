"""Write a picture as text for a terminal, with colours or with symbols in their place."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from tokenseam._base.findings import Finding
from tokenseam._base.wording import escape_controls, isolate_direction, quoted
from tokenseam.rendering.legend import DISAGREEMENT, shows_disagreement
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.characters import invisible_kind, stand_in
from tokenseam.rendering.picture.chips import Chip
from tokenseam.rendering.picture.descriptions import chip_text
from tokenseam.rendering.picture.lanes import DISAGREES, describe_score, set_name
from tokenseam.rendering.picture.marks import (
    MARK_NAMED,
    MARKS,
    SEAM,
    SPLIT,
    Look,
    Mark,
    unpack_look,
)
from tokenseam.rendering.picture.scores import NO_LEVEL, STEPS, Scores
from tokenseam.rendering.terminal.tables import paint

CUT, NO_CUT = "│", "┆"
_RAISED_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
# Even and odd backgrounds from the 256-colour table, for a run with no mark that has its own.
_BACKGROUNDS = (153, 111)
_SPECIAL, _DROPPED = MARK_NAMED["special"], MARK_NAMED["dropped"]
_LEVELS = {"info": ("Note:", ""), "warning": ("Warning:", "1;33"), "error": ("Error:", "1;31")}


def write_finding(finding: Finding, color: bool) -> str:
    label, codes = _LEVELS[finding.level]
    return f"{paint(label, codes) if color and codes else label} {finding.message}"


class _Item(NamedTuple):
    """A run or a chip, in reading order. `run` is the number of the run, unless it is a chip."""

    position: int
    look: Look
    run: int = 0
    chip: Chip | None = None


def write_runs(picture: Picture, color: bool) -> Iterator[tuple[int, str]]:
    """Yield the position and text of each run, after those of the chips that stand before it."""
    characters = _visible_characters(picture)
    between_characters = " " if picture.placement.symbols else ""
    breaks = set(picture.placement.segment_breaks) - {0}
    edges, firsts, stops = (
        column.tolist() for column in (picture.runs.edges, picture.runs.first, picture.runs.stop)
    )
    # Chips that stand between runs, those that open a segment's line, and those in a token.
    between, opening, inside = "", "", ""
    previous_stop, follows_token = 0, False
    writes_cuts = not color or picture.scores or SEAM in picture.marks_in_use
    for before, item, after in _items_with_neighbours(picture):
        if item.chip is not None:
            text = _write_chip(picture, item.chip, before, after, color)
            if item.position in breaks and not item.chip.ends_segment:
                opening += text
            elif item.chip.marker and MARK_NAMED[item.chip.marker.mark].terminal.is_in_token:
                inside += text
            else:
                between += text
            continue
        if item.position in breaks:
            between, follows_token = between + "\n", False
        if between:
            yield item.position, between

        run, look = item.run, item.look
        first, stop = firsts[run], stops[run]
        text = inside + between_characters.join(characters[edges[run] : edges[run + 1]])
        ending = "\n" if text.endswith("\n") else ""
        text = _with_signs(
            text.removesuffix("\n"),
            stop - first,
            before,
            look,
            after,
            picture.run_captions.get(run),
        )
        if color:
            heat = _heat(picture.scores, first, stop) if picture.scores else None
            text = "\n".join(_shade(line, look, heat) for line in text.split("\n"))
        if stop and first < previous_stop:
            text = NO_CUT + text
        elif stop and follows_token and writes_cuts:
            text = CUT + text
        previous_stop = max(previous_stop, stop)
        follows_token = not ending and (stop > 0 or _DROPPED in look.marks)
        yield item.position, opening + text + ending
        between, opening, inside = "", "", ""
    yield picture.end, between + opening


def _items_with_neighbours(picture: Picture) -> Iterator[tuple[Look, _Item, Look]]:
    """Yield each item between the looks of the tokens on its two sides."""
    items = [_Item(chip.position, Look(marks=chip.marks), chip=chip) for chip in picture.chips]
    runs = zip(picture.runs.edges.tolist(), picture.looks.tolist(), strict=False)
    items += [_Item(start, unpack_look(look), run) for run, (start, look) in enumerate(runs)]
    items.sort(key=attrgetter("position"))

    # A pair of signs reaches over markers, and over the spaces that a region of tokens leaves out.
    has_token_regions = any(one.unit == "tokens" for one in picture.placement.regions.values())

    def looks_before(ordered: Iterable[_Item]) -> Iterator[Look]:
        previous = Look()
        for item in ordered:
            yield previous
            is_gap = has_token_regions and not item.look.is_token and not item.look.marks
            if not is_gap and not (item.chip and item.chip.marker):
                previous = item.look

    following = list(looks_before(reversed(items)))[::-1]
    return zip(looks_before(items), items, following, strict=True)


def _write_chip(picture: Picture, chip: Chip, before: Look, after: Look, color: bool) -> str:
    if chip.marker is not None:
        return MARK_NAMED[chip.marker.mark].terminal.marker.format(text=chip.marker.text)
    text = f"⟨{chip_text(picture, chip)}⟩"
    text = _with_signs(
        text, 1, before, Look(marks=chip.marks), after, picture.captions.get(chip.token)
    )
    heat = _heat(picture.scores, chip.token, chip.token + 1) if picture.scores else None
    return _shade(text, Look(marks=(_SPECIAL, *chip.marks)), heat) if color else text


def _with_signs(
    text: str, tokens: int, before: Look, look: Look, after: Look, caption: str | None
) -> str:
    for mark in look.listed_marks if look.marks else ():
        form = mark.terminal
        if not (form.joins_runs and mark in before.marks):
            text = form.opening + text
        if not (form.joins_runs and mark in after.marks):
            text += form.closing.replace("ⁿ", str(tokens).translate(_RAISED_DIGITS))
    return text if caption is None else f"{text}[{caption}]"


def write_annotations(picture: Picture) -> list[str]:
    # Terminals disagree on widths and on direction, so a bar could not be trusted to line up.
    drawn = [one for one in picture.annotations if one.start < min(one.end, picture.end)]
    lines = []
    for name, members in groupby(drawn, set_name):
        if name is not None:
            lines.append(f"  {isolate_direction(escape_controls(name))}")
        for one in members:
            cells = [
                isolate_direction(escape_controls(one.label))
                + f" {DISAGREES}" * (one in picture.agreement.disputed),
                f"{one.start}:{one.end}",
                quoted(picture.excerpt(one.start, one.end), 60),
                describe_score(one),
                "(an edge is inside a token)" if one in picture.cut_tokens else "",
            ]
            lines.append(("  " if name is None else "    ") + "  ".join(filter(None, cells)))
    return lines


def legend_items(pictures: Sequence[Picture], color: bool) -> Iterator[str]:
    in_use = set().union(*map(_marks_with_signs, pictures))
    for mark in (mark for mark in MARKS if mark.find):
        if mark is _SPECIAL and any(map(_has_token_chip, pictures)):
            yield "⟨x⟩ special or inserted token"
        elif mark in in_use:
            yield mark.terminal.legend
        if mark is SPLIT and any(map(_has_shared_token, pictures)):
            yield f"{NO_CUT} no cut: one token holds both sides"
    where = "see the table" if all(one.options.table for one in pictures) else "use table=True"
    for scores in {picture.name: picture.scores for picture in pictures if picture.scores}.values():
        low, high = scores.limit_texts
        steps = range(0, STEPS + 1, STEPS // 8)
        bar = "".join(paint(" ", _heat_codes(scores.strength(level))) for level in steps)
        if color:
            yield f"{scores.legend} {low} {bar} {high}"
        else:
            name = "scores" if scores.name == "score" else scores.name
            yield f"{name} {low} to {high}: {where}"
    yield from (mark.terminal.legend for mark in MARKS if mark in in_use and not mark.find)
    for name in dict.fromkeys(picture.caption_name for picture in pictures if picture.captions):
        yield f"x[…] {name}"
    if any(map(shows_disagreement, pictures)):
        yield f"{DISAGREES} {DISAGREEMENT}"


def _has_token_chip(picture: Picture) -> bool:
    return any(chip.marker is None for chip in picture.chips)


def _marks_with_signs(picture: Picture) -> set[Mark]:
    on_tokens = {
        mark for mark in picture.marks_in_use if mark.terminal.legend and not mark.terminal.marker
    }
    markers = {MARK_NAMED[chip.marker.mark] for chip in picture.chips if chip.marker}
    return on_tokens | {mark for mark in markers if mark.terminal.legend}


def _has_shared_token(picture: Picture) -> bool:
    covered = np.flatnonzero(picture.runs.stop[: picture.drawn_runs])
    return bool((picture.runs.first[covered[1:]] < picture.runs.stop[covered[:-1]]).any())


def _visible_characters(picture: Picture) -> list[str]:
    if symbols := picture.placement.symbols:
        return [isolate_direction(escape_controls(name)) for name in symbols.names[: picture.end]]
    characters = list(picture.placement.text[: picture.end])
    for position in np.flatnonzero(picture.is_invisible).tolist():
        char = characters[position]
        signs = {"newline": "↵\n", "tab": "→", "control": stand_in(char)}
        characters[position] = signs.get(invisible_kind(char), f"‹U+{ord(char):04X}›")
    return characters


def _heat(scores: Scores, first: int, stop: int) -> str:
    """Return the colour codes for the strongest score of a run, as a cell has one background."""
    level = scores.strongest(scores.levels[first:stop].tolist())
    return "0" if level == NO_LEVEL else _heat_codes(scores.strength(level))


def _heat_codes(strength: float) -> str:
    ramp = (231, 189, 153, 111, 69) if strength < 0 else (231, 224, 217, 210, 203)
    return f"38;5;16;48;5;{ramp[round(abs(strength) * (len(ramp) - 1))]}"


def _shade(text: str, look: Look, heat: str | None = None) -> str:
    if heat is not None:
        return paint(text, heat)
    own = [mark.terminal.backgrounds for mark in look.marks if mark.terminal.backgrounds]
    if not own and not look.is_token:
        return text
    backgrounds = own[-1] if own else _BACKGROUNDS
    return paint(text, f"38;5;16;48;5;{backgrounds[look.is_odd]}")
