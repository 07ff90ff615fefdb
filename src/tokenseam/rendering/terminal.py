"""Write a picture as text for a terminal, with colours or with symbols in their place."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TextIO

import numpy as np

from tokenseam.alignment.annotations import shown_label
from tokenseam.alignment.wording import count, defused, kept_in_order, quoted
from tokenseam.rendering.descriptions import HEADINGS, piece_text, table_rows
from tokenseam.rendering.invisibles import mark_of, stand_in
from tokenseam.rendering.picture import Look, Picture
from tokenseam.rendering.scores import NO_LEVEL, STEPS, Scores

MOST_TABLE_ROWS = 50

CUT, NO_CUT = "│", "┆"
_RAISED_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
# Symbols are used with colours too, so that nothing rests on colour alone.
_BRACKETS = {
    Look.SPECIAL: ("⟨", "⟩", "special token"),
    Look.UNKNOWN: ("⟦", "⟧", "unknown token"),
    Look.DROPPED: ("⌊", "⌋", "dropped"),
    Look.PARTLY_DROPPED: ("", "°", "partly dropped"),
    Look.UNALIGNED: ("⟪", "⟫", "not aligned"),
}
# Even and odd backgrounds from the 256-colour table, under black text. The first that fits is used.
_BACKGROUNDS = {
    Look.TRUNCATED: (244, 247),
    Look.UNKNOWN: (217, 210),
    Look.SPECIAL: (183, 183),
    Look.TEMPLATE: (194, 115),
    Look.SPLIT: (223, 215),
    Look.TOKEN: (254, 153),
}


def wants_color(stream: TextIO) -> bool:
    is_refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return stream.isatty() and not is_refused


def write_picture(picture: Picture, color: bool) -> str:
    options = picture.options
    lines = [write_header(picture, color)] if options.header else []
    lines.append("".join(text for _, text in write_runs(picture, color)).removesuffix("\n"))
    lines += [picture.left_out] if picture.left_out else []
    lines += write_annotations(picture)
    if options.legend and (legend := "   ".join(legend_items([picture], color))):
        lines.append(legend)
    if options.notes:
        lines += [f"Note: {note}" for note in picture.notes]
    if options.table and len(picture.placement.tokens):
        lines += ["", *write_table(picture)]
    return "\n".join(lines)


def write_header(picture: Picture, color: bool) -> str:
    name = _paint(picture.name, "1") if color else picture.name
    return f"{name} via {picture.library} · {' · '.join(picture.counts)}"


def write_runs(picture: Picture, color: bool) -> Iterator[tuple[int, str]]:
    """Yield the position and text of each run and chip, with the separator before it."""
    characters = _visible_characters(picture)
    chips: dict[int, list[str]] = defaultdict(list)
    for position, index in picture.chips:
        chip = f"⟨{piece_text(picture.placement.tokens.entry(index))}⟩"
        chips[position].append(_shade(chip, Look.SPECIAL) if color else chip)
    if picture.limit_position is not None:
        chips[picture.limit_position].append("✂")

    is_template = picture.placement.is_template_text
    runs, previous_stop, follows_token = picture.runs, 0, False
    columns = (runs.edges, runs.edges[1:], runs.first, runs.stop, picture.looks)
    for start, end, first, stop, flags in zip(*(c.tolist() for c in columns), strict=False):
        look, text = Look(flags), "".join(characters[start:end])
        if start and start == picture.placement.pair_start:
            chips[start].append("\n")
            follows_token = False
        if start in chips:
            yield start, "".join(chips[start])
        if picture.placement.symbols:
            text = " ".join(characters[start:end])
        ending = "\n" if text.endswith("\n") else ""
        text = text.removesuffix("\n")
        if Look.SPLIT in look:
            text += str(stop - first).translate(_RAISED_DIGITS)
        for flag, (opening, closing, _) in _BRACKETS.items():
            if flag in look:
                text = opening + text + closing
        if Look.TEMPLATE in look and is_template is not None:
            text = "«" * int(start == 0 or not is_template[start - 1]) + text
            text += "»" * int(end == picture.end or not is_template[end])
        if color:
            heat = _heat(picture.scores, first, stop) if picture.scores else None
            text = "\n".join(_shade(line, look, heat) for line in text.split("\n"))
        if stop and first < previous_stop:
            text = NO_CUT + text
        elif stop and follows_token and (picture.scores or not color):
            text = CUT + text
        previous_stop = max(previous_stop, stop)
        follows_token = not ending and (stop > 0 or Look.DROPPED in look)
        yield start, text + ending
    yield picture.end, "".join(chips[picture.end])


def write_annotations(picture: Picture) -> list[str]:
    # Terminals disagree on widths and on direction, so a bar could not be trusted to line up.
    return [
        f"  {kept_in_order(defused(shown_label(one)))}  {one.start}:{one.end}  "
        + quoted(picture.placement.excerpt(one.start, one.end), 60)
        + "  (an edge is inside a token)" * (one in picture.cut_tokens)
        for one in picture.annotations
        if one.start < min(one.end, picture.end)
    ]


def legend_items(pictures: Sequence[Picture], color: bool) -> Iterator[str]:
    def uses(look: Look) -> bool:
        return any(look in picture.looks_in_use for picture in pictures)

    if uses(Look.ODD) and not color:
        yield f"{CUT} cut"
    if uses(Look.SPLIT):
        yield "x² in 2 tokens"
    if any(map(_has_shared_token, pictures)):
        yield f"{NO_CUT} a token goes on"
    for look, (opening, closing, meaning) in _BRACKETS.items():
        if look is Look.SPECIAL and any(picture.chips for picture in pictures):
            yield f"{opening}x{closing} special or inserted token"
        elif uses(look):
            yield f"{opening}x{closing} {meaning}"
    for scores in [picture.scores for picture in pictures if picture.scores]:
        low, high = scores.limit_texts
        steps = range(0, STEPS + 1, STEPS // 8)
        bar = "".join(_paint(" ", _heat_codes(scores.strength(level))) for level in steps)
        yield f"score {low} {bar} {high}" if color else f"scores {low} to {high}: see the table"
    if uses(Look.TEMPLATE):
        yield "«x» chat template"
    if any(picture.limit_position is not None for picture in pictures):
        yield "✂ length limit"


def _has_shared_token(picture: Picture) -> bool:
    covered = np.flatnonzero(picture.runs.stop[: picture.drawn_runs])
    return bool((picture.runs.first[covered[1:]] < picture.runs.stop[covered[:-1]]).any())


def _visible_characters(picture: Picture) -> list[str]:
    if symbols := picture.placement.symbols:
        return [kept_in_order(defused(name)) for name in symbols.names[: picture.end]]
    characters = list(picture.placement.text[: picture.end])
    for position in np.flatnonzero(picture.is_invisible).tolist():
        char = characters[position]
        signs = {"newline": "↵\n", "tab": "→", "control": stand_in(char)}
        characters[position] = signs.get(mark_of(char), f"‹U+{ord(char):04X}›")
    return characters


def write_table(picture: Picture) -> Iterator[str]:
    rows = [HEADINGS, *table_rows(picture, MOST_TABLE_ROWS)]
    # The piece goes last: no two terminals agree on its width.
    columns = [
        (
            row.number,
            row.id,
            *[row.score] * bool(picture.scores),
            row.span,
            row.kind,
            row.bytes,
            row.piece,
        )
        for row in rows
    ]
    widths = [min(max(map(len, column)), 32) for column in zip(*columns, strict=True)]
    for cells in columns:
        yield "  ".join(map(str.ljust, cells, widths)).rstrip(" ")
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
        return _paint(text, heat)
    for flag, backgrounds in _BACKGROUNDS.items():
        if flag in look:
            return _paint(text, f"38;5;16;48;5;{backgrounds[Look.ODD in look]}")
    return text


def _paint(text: str, codes: str) -> str:
    return f"\x1b[{codes}m{text}\x1b[0m"
