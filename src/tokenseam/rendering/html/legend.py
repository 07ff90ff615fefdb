"""Explain the marks that some pictures use, and no others."""

from collections.abc import Iterator, Sequence

import numpy as np
from markupsafe import Markup

from tokenseam.rendering.html.appearance import (
    MOST_TICKS,
    Appearance,
    chip_style,
    mark_appearance,
    run_appearance,
)
from tokenseam.rendering.html.bars import bar_line
from tokenseam.rendering.html.heat import color_bar, with_heat
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.text import INSERTED_COLOR
from tokenseam.rendering.invisibles import Mark
from tokenseam.rendering.picture import Look, Picture

_LOOKS = {
    Look.SPLIT: "in several tokens",
    Look.GOES_ON: "token goes on into a split character",
    Look.SPECIAL: "special token in the text",
    Look.UNKNOWN: "unknown token",
    Look.DROPPED: "dropped",
    Look.PARTLY_DROPPED: "partly dropped",
    Look.UNALIGNED: "not aligned",
    Look.TEMPLATE: "chat template",
    Look.TRUNCATED: "past the length limit",
}
_MARKS: dict[Mark, tuple[str, str]] = {
    "newline": ("", "line break"),
    "tab": ("", "tab"),
    "space": ("&nbsp;&nbsp;", "unusual space"),
    "zero-width": ("", "zero-width character"),
}


def legend_items(pictures: Sequence[Picture], styler: Styler) -> Iterator[tuple[Markup, str]]:
    """Yield a sample and a meaning for each mark in use."""
    palette = pictures[0].options.palette

    def sample(look: Look, tokens: int = 1) -> Markup:
        classes, style, fallback = run_appearance(look, tokens, palette)
        shade = "ts-even" if look != Look.DROPPED else ""
        if scored and look in (Look(0), Look.SPLIT, Look.GOES_ON):
            classes, style, fallback = with_heat(
                Appearance(classes, style, fallback), ["#0000"], False
            )
        elif look is Look.TOKEN:
            fallback = f"background-color:{palette.even}"
        attributes = styler.attributes(f"ts-sample {shade} {classes}", style, fallback)
        return Markup(f"<span {attributes}>&nbsp;a&nbsp;</span>")

    def uses(look: Look) -> bool:
        return any(look in picture.looks_in_use for picture in pictures)

    scored = [(picture.name, picture.scores) for picture in pictures if picture.scores]
    for name, scores in scored:
        yield color_bar(scores, styler), f"score, {name}" if len(pictures) > 1 else "score"
    if any(np.isnan(scores.values).any() for _, scores in scored):
        yield sample(Look(0)), "no score"
    if uses(Look.TOKEN) and len(scored) < len(pictures):
        yield sample(Look.TOKEN) + sample(Look.ODD), "tokens"
    for look, meaning in _LOOKS.items():
        if uses(look):
            if look is Look.SPLIT:
                # Without the style sheet there is a dotted line, whose dots count nothing.
                ticks = styler.attributes("ts-with-sheet", fallback="display:none")
                meaning = Markup(f"{meaning}<span {ticks}>, a tick each</span>")
            yield sample(look | Look.TOKEN if look is Look.TEMPLATE else look, 2), meaning
        if look is Look.SPLIT and any(map(_has_solid_bar, pictures)):
            yield sample(look, MOST_TICKS + 1), f"in more than {MOST_TICKS}"

    if any(bar.annotation in picture.cut_tokens for picture in pictures for bar in picture.bars):
        attributes = styler.attributes("", f"border-bottom:{bar_line(cuts_token=True)} #888")
        yield Markup(f"<span {attributes}>{'&nbsp;' * 6}</span>"), "label's edge is inside a token"

    kinds = {p.placement.tokens.entry(index).kind for p in pictures for _, index in p.chips}
    for is_used, color, meaning in (
        ("special" in kinds, palette.special, "special token"),
        ("unknown" in kinds, palette.unknown, "unknown token"),
        (kinds - {"special", "unknown"}, INSERTED_COLOR, "inserted token"),
    ):
        if is_used:
            yield Markup(f"<span {styler.attributes('', chip_style(color))}>a</span>"), meaning

    marks = set().union(*(picture.marks_in_use for picture in pictures))
    for mark, (content, meaning) in _MARKS.items():
        if mark in marks:
            attributes = styler.attributes(*mark_appearance(mark))
            yield Markup(f"<span {attributes}>{content}</span>"), meaning
    if "control" in marks:
        yield Markup("␀"), "control character"


def _has_solid_bar(picture: Picture) -> bool:
    tokens = (picture.runs.stop - picture.runs.first)[: picture.drawn_runs]
    return bool(((tokens > MOST_TICKS) & (picture.looks & Look.SPLIT.value > 0)).any())
