"""Write a picture as text for a terminal, with colours or with symbols in their place."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import attrgetter

import numpy as np

from tokenseam._base.wording import escape_controls, isolate_direction, quoted
from tokenseam.rendering.blocks import Legend, Notes, pictures_in
from tokenseam.rendering.legend import RunSample, Sign, legend_entries
from tokenseam.rendering.phrases import Bar
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.characters import invisible_kind, stand_in
from tokenseam.rendering.picture.chips import Chip
from tokenseam.rendering.picture.descriptions import chip_text
from tokenseam.rendering.picture.lanes import DISAGREES, describe_score
from tokenseam.rendering.picture.marks import MARK_NAMED, MARKERS, SEAM, Look, Mark, unpack_look
from tokenseam.rendering.picture.scores import NO_LEVEL, STEPS, Scores
from tokenseam.rendering.terminal.tables import LIMIT_SIGN, paint

CUT, NO_CUT = "│", "┆"
_RAISED_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
# Even and odd backgrounds from the 256-colour table, for a run with no mark that has its own.
_BACKGROUNDS = (153, 111)
_SPECIAL, _DROPPED = MARK_NAMED["special"], MARK_NAMED["dropped"]
_LEVELS = {"info": ("Note:", ""), "warning": ("Warning:", "1;33"), "error": ("Error:", "1;31")}


def write_notes(notes: Notes, color: bool) -> Iterator[str]:
    for finding in notes.findings:
        label, codes = _LEVELS[finding.level]
        ending = f" [{finding.code}]" if notes.shows_codes else ""
        yield f"{paint(label, codes) if color and codes else label} {finding.message}{ending}"


# A position, and whether the text there is meant or the chips that come before it.
Spot = tuple[int, bool]


@dataclass(slots=True)
class _Item:
    """A run or a chip. Its signs are left open for the marks of the tokens on its two sides."""

    position: int
    text: str
    look: Look
    tokens: range
    caption: str | None
    chip: Chip | None = None
    marks_before: Sequence[Mark] = ()
    marks_after: Sequence[Mark] = ()


def write_runs(picture: Picture, color: bool) -> dict[Spot, str]:
    """Return the chips and the runs in order. Chips that open a line go with the run after them."""
    breaks = picture.placement.breaks_at - {0, picture.end}
    writes_cuts = not color or picture.scores or SEAM in picture.marks_in_use
    written: dict[Spot, str] = defaultdict(str)
    previous_stop, follows_token, opening = 0, False, ""
    for item in _find_items(picture):
        position, tokens, text = item.position, item.tokens, _write_item(picture, item, color)
        if item.chip is not None:
            if position in breaks and not item.chip.ends_segment:
                opening += text
            else:
                written[position, False] += text
            continue
        if position in breaks:
            written[position, False] += "\n"
            text, opening = opening + text, ""
        elif tokens and tokens.start < previous_stop:
            text = NO_CUT + text
        elif tokens and follows_token and writes_cuts:
            text = CUT + text
        previous_stop = max(previous_stop, tokens.stop)
        follows_token = not text.endswith("\n") and (bool(tokens) or _DROPPED in item.look.marks)
        written[position, True] = text
    return written


def _find_items(picture: Picture) -> list[_Item]:
    characters, items = _visible_characters(picture), []
    for chip in picture.chips:
        text, look = chip_text(picture, chip), Look(marks=chip.marks)
        if chip.marker is None:
            tokens, caption = range(chip.token, chip.token + 1), picture.captions.get(chip.token)
            items.append(_Item(chip.position, f"⟨{text}⟩", look, tokens, caption, chip))
        elif chip.marker.mark == "space-inserted" and chip.position < picture.end:
            characters[chip.position] = text + characters[chip.position]  # It follows the cut.
        else:
            items.append(_Item(chip.position, text, look, range(0), None, chip))
    between_characters = " " if picture.placement.symbols else ""
    runs, captions = picture.runs, picture.run_captions
    edges, firsts, stops = runs.edges.tolist(), runs.first.tolist(), runs.stop.tolist()
    looks = map(unpack_look, picture.looks.tolist())
    columns = zip(looks, pairwise(edges), map(range, firsts, stops), strict=False)
    for run, (look, (start, end), tokens) in enumerate(columns):
        text = between_characters.join(characters[start:end])
        items.append(_Item(start, text, look, tokens, captions.get(run)))
    items.sort(key=attrgetter("position"))

    # A pair of signs reaches over markers, and over the spaces that a region of tokens leaves out.
    is_by_tokens = any(one.unit == "tokens" for one in picture.placement.regions.values())
    solid = (one for one in items if one.tokens or one.look.marks or not (one.chip or is_by_tokens))
    for before, after in pairwise(solid) if picture.placement.regions else ():
        before.marks_after, after.marks_before = after.look.marks, before.look.marks
    return items


def _write_item(picture: Picture, item: _Item, color: bool) -> str:
    if item.chip and item.chip.marker:
        return MARKERS[item.chip.marker.mark].signs.format(item.text)
    text, look = item.text.removesuffix("\n"), item.look
    # Signs that can reach over several runs go outside the others.
    for mark in look.marks and sorted(look.marks, key=attrgetter("terminal.joins_runs")):
        opening, _, closing = mark.terminal.signs.partition("x")
        if not (mark.terminal.joins_runs and mark in item.marks_before):
            text = opening + text
        if not (mark.terminal.joins_runs and mark in item.marks_after):
            text += closing.replace("²", str(len(item.tokens)).translate(_RAISED_DIGITS))
    if item.caption is not None:
        text += f"[{item.caption}]"
    if color and (codes := _color_codes(item, picture.scores)):
        text = "\n".join(paint(line, codes) for line in text.split("\n"))
    return text + "\n" * item.text.endswith("\n")


def _color_codes(item: _Item, scores: Scores | None) -> str:
    if scores:  # A cell has one background, so it goes to the strongest score of the run.
        level = scores.strongest(scores.levels[item.tokens.start : item.tokens.stop].tolist())
        return "" if level == NO_LEVEL else _heat_codes(scores.strength(level))
    marks = (_SPECIAL, *item.look.marks) if item.chip else item.look.marks
    backgrounds = [_BACKGROUNDS] if item.look.is_token else []
    backgrounds += filter(None, (mark.terminal.backgrounds for mark in marks))
    return f"38;5;16;48;5;{backgrounds[-1][item.look.is_odd]}" if backgrounds else ""


def write_annotations(picture: Picture) -> list[str]:
    # Terminals disagree on widths and on direction, so a bar could not be trusted to line up.
    drawn = [one for one in picture.annotations if one.start < min(one.end, picture.end)]
    lines = []
    for name, members in groupby(drawn, lambda one: one.set_name):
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


def write_legend(legend: Legend, color: bool) -> Iterator[str]:
    """Yield the entries. Some repeat, and those for what has no sign in a terminal are empty."""
    pictures = pictures_in(legend.drawn)
    where = "see the table" if all(one.options.table for one in pictures) else "use table=True"
    for sample, meaning in legend_entries(legend):
        match sample:
            case Sign():
                yield sample.in_terminal
            case Bar():
                yield f"{LIMIT_SIGN} {meaning}"
            case RunSample(Look(marks=[Mark(terminal=form)])):
                yield form.legend or (form.signs and f"{form.signs} {meaning}")
            case Scores(limit_texts=[low, high]) if color:
                steps = range(0, STEPS + 1, STEPS // 8)
                bar = "".join(paint(" ", _heat_codes(sample.strength(level))) for level in steps)
                yield f"{meaning} {low} {bar} {high}"
            case Scores(name=name, limit_texts=[low, high]):
                yield f"{name} {low} to {high}: {where}"
    if any(map(_has_shared_token, pictures)):
        yield f"{NO_CUT} no cut: one token holds both sides"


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


def _heat_codes(strength: float) -> str:
    ramp = (231, 189, 153, 111, 69) if strength < 0 else (231, 224, 217, 210, 203)
    return f"38;5;16;48;5;{ramp[round(abs(strength) * (len(ramp) - 1))]}"
