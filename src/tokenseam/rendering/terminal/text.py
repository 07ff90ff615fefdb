"""Write a picture as text for a terminal, with colours or with symbols in their place."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import TextIO

import numpy as np

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, escape_controls, isolate_direction, quoted
from tokenseam.alignment.annotations import shown_label
from tokenseam.rendering.descriptions import HEADINGS, piece_text, table_rows
from tokenseam.rendering.invisibles import invisible_kind, stand_in
from tokenseam.rendering.marks import MARK_NAMED, MARKS, SPLIT, Look, Mark, unpack_look
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.scores import NO_LEVEL, STEPS, Scores
from tokenseam.rendering.terminal.tables import lay_out_table

MOST_TABLE_ROWS = 50
_WIDEST_COLUMN = 32

CUT, NO_CUT = "│", "┆"
_RAISED_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
# Even and odd backgrounds from the 256-colour table, for a run with no mark that has its own.
_BACKGROUNDS = (254, 153)
_SPECIAL, _DROPPED = MARK_NAMED["special"], MARK_NAMED["dropped"]
_LEVELS = {"info": ("Note:", ""), "warning": ("Warning:", "1;33"), "error": ("Error:", "1;31")}


def wants_color(stream: TextIO) -> bool:
    is_refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return stream.isatty() and not is_refused


def write_picture(picture: Picture, color: bool) -> str:
    options = picture.options
    lines = [write_header(picture, color)] if options.header else []
    lines.append("".join(text for _, text in write_runs(picture, color)).removesuffix("\n"))
    lines += [picture.left_out.message] if picture.left_out else []
    lines += write_annotations(picture)
    if options.legend and (legend := "   ".join(legend_items([picture], color))):
        lines.append(legend)
    if options.notes:
        lines += [write_finding(finding, color) for finding in picture.notes]
    if options.table and len(picture.placement.tokens):
        lines += ["", *write_table(picture)]
    return "\n".join(lines)


def write_header(picture: Picture, color: bool) -> str:
    name = paint(picture.name, "1") if color else picture.name
    return f"{name} via {picture.library} · {' · '.join(picture.counts)}"


def write_finding(finding: Finding, color: bool) -> str:
    label, codes = _LEVELS[finding.level]
    return f"{paint(label, codes) if color and codes else label} {finding.message}"


def write_runs(picture: Picture, color: bool) -> Iterator[tuple[int, str]]:
    """Yield the position and text of each run and chip, with the separator before it."""
    characters = _visible_characters(picture)
    between_characters = " " if picture.placement.symbols else ""
    chips, breaks = _write_chips(picture, color), set(picture.placement.segment_breaks) - {0}
    looks = list(map(unpack_look, picture.looks.tolist()))
    # An empty look stands for what lies beyond each end.
    neighbours = [Look(), *looks, Look()]

    runs, previous_stop, follows_token = picture.runs, 0, False
    columns = (column.tolist() for column in (runs.edges, runs.edges[1:], runs.first, runs.stop))
    for number, (look, start, end, first, stop) in enumerate(zip(looks, *columns, strict=False)):
        if start in breaks:
            chips[start].append("\n")
            follows_token = False
        if start in chips:
            yield start, "".join(chips[start])
        text = between_characters.join(characters[start:end])
        ending = "\n" if text.endswith("\n") else ""
        text = text.removesuffix("\n")
        if look.marks:
            text = _with_signs(text, stop - first, *neighbours[number : number + 3])
        if color:
            heat = _heat(picture.scores, first, stop) if picture.scores else None
            text = "\n".join(_shade(line, look, heat) for line in text.split("\n"))
        if stop and first < previous_stop:
            text = NO_CUT + text
        elif stop and follows_token and (picture.scores or not color):
            text = CUT + text
        previous_stop = max(previous_stop, stop)
        follows_token = not ending and (stop > 0 or _DROPPED in look.marks)
        yield start, text + ending
    yield picture.end, "".join(chips[picture.end])


def _write_chips(picture: Picture, color: bool) -> dict[int, list[str]]:
    chips: dict[int, list[str]] = defaultdict(list)
    for position, index in picture.chips:
        chip = f"⟨{piece_text(picture.placement.tokens.entry(index))}⟩"
        chips[position].append(_shade(chip, Look(marks=(_SPECIAL,))) if color else chip)
    for position, marker in picture.markers:
        chips[position].append(MARK_NAMED[marker.mark].terminal.marker.format(text=marker.text))
    return chips


def _with_signs(text: str, tokens: int, before: Look, look: Look, after: Look) -> str:
    for mark in look.listed_marks:
        form = mark.terminal
        if not (form.joins_runs and mark in before.marks):
            text = form.opening + text
        if not (form.joins_runs and mark in after.marks):
            text += form.closing.format(tokens=str(tokens).translate(_RAISED_DIGITS))
    return text


def write_annotations(picture: Picture) -> list[str]:
    # Terminals disagree on widths and on direction, so a bar could not be trusted to line up.
    lines = []
    for one in picture.annotations:
        if one.start < min(one.end, picture.end):
            label = isolate_direction(escape_controls(shown_label(one)))
            excerpt = quoted(picture.placement.excerpt(one.start, one.end), 60)
            remark = "  (an edge is inside a token)" if one in picture.cut_tokens else ""
            lines.append(f"  {label}  {one.start}:{one.end}  {excerpt}{remark}")
    return lines


def legend_items(pictures: Sequence[Picture], color: bool) -> Iterator[str]:
    if not color and any(picture.looks_in_use.is_odd for picture in pictures):
        yield f"{CUT} cut"
    in_use = set().union(*map(_marks_with_signs, pictures))
    for mark in (mark for mark in MARKS if mark.find):
        if mark is _SPECIAL and any(picture.chips for picture in pictures):
            yield "⟨x⟩ special or inserted token"
        elif mark in in_use:
            yield mark.terminal.legend
        if mark is SPLIT and any(map(_has_shared_token, pictures)):
            yield f"{NO_CUT} a token goes on"
    for scores in [picture.scores for picture in pictures if picture.scores]:
        low, high = scores.limit_texts
        steps = range(0, STEPS + 1, STEPS // 8)
        bar = "".join(paint(" ", _heat_codes(scores.strength(level))) for level in steps)
        yield f"score {low} {bar} {high}" if color else f"scores {low} to {high}: see the table"
    yield from (mark.terminal.legend for mark in MARKS if mark in in_use and not mark.find)


def _marks_with_signs(picture: Picture) -> set[Mark]:
    on_runs = {mark for mark in picture.looks_in_use.marks if mark.terminal.closing}
    return on_runs | {MARK_NAMED[marker.mark] for _, marker in picture.markers}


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


def write_table(picture: Picture) -> Iterator[str]:
    # The piece goes last: no two terminals agree on its width.
    columns = ["number", "id", "score", "span", "kind", "bytes", "piece"]
    if not picture.scores:
        columns.remove("score")
    rows = [HEADINGS, *table_rows(picture, MOST_TABLE_ROWS)]
    yield from lay_out_table(list(map(attrgetter(*columns), rows)), widest=_WIDEST_COLUMN)
    if (more := len(picture.placement.tokens) - MOST_TABLE_ROWS) > 0:
        yield f"… and {count(more, 'more token')}"


def _heat(scores: Scores, first: int, stop: int) -> str:
    """Return the colour codes for the strongest score of a run, as a cell has one background."""
    levels = [level for level in scores.levels[first:stop].tolist() if level != NO_LEVEL]
    if not levels:
        return "0"
    return _heat_codes(max(map(scores.strength, levels), key=abs))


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


def paint(text: str, codes: str) -> str:
    return f"\x1b[{codes}m{text}\x1b[0m"
