"""Explain the marks that some pictures use, and no others."""

from collections.abc import Iterator, Sequence

import numpy as np
from markupsafe import Markup

from tokenseam.rendering.colors import Palette
from tokenseam.rendering.html.appearance import (
    INSERTED_COLOR,
    MOST_TICKS,
    chip_style,
    invisible_appearance,
    run_appearance,
)
from tokenseam.rendering.html.bars import bar_line
from tokenseam.rendering.html.chips import CAPTION
from tokenseam.rendering.html.heat import color_bar, with_heat
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.invisibles import Invisible
from tokenseam.rendering.marks import LISTED_MARKS, MARK_NAMED, SPLIT, Look
from tokenseam.rendering.picture import Picture

_INVISIBLES: dict[Invisible, tuple[str, str]] = {
    "newline": ("", "line break"),
    "tab": ("", "tab"),
    "space": ("&nbsp;&nbsp;", "unusual space"),
    "zero-width": ("", "zero-width character"),
}


def legend_items(pictures: Sequence[Picture], styler: Styler) -> Iterator[tuple[Markup, str]]:
    """Yield a sample and a meaning for each mark in use."""
    palette = pictures[0].options.palette

    scored = [(picture.name, picture.scores) for picture in pictures if picture.scores]

    def sample(look: Look, tokens: int = 1) -> Markup:
        return _write_sample(look, tokens, palette, styler, is_scored=bool(scored))

    # The rows of one model share a fixed scale.
    for name, scores in dict(scored).items():
        has_rivals = any(picture.name != name for picture in pictures)
        yield color_bar(scores, styler), f"{scores.name}, {name}" if has_rivals else scores.name
    if any(map(_has_unscored_token, pictures)):
        yield sample(Look(is_token=False)), "no score"
    has_tokens = any(picture.looks_in_use.is_token for picture in pictures)
    is_shaded_by_region = any("trained" in picture.placement.regions for picture in pictures)
    if has_tokens and len(scored) < len(pictures) and not is_shaded_by_region:
        yield sample(Look()) + sample(Look(is_odd=True)), "tokens"
    for mark in LISTED_MARKS:
        if not any(mark in picture.marks_in_use for picture in pictures):
            continue
        look = Look(is_token=mark.name != "dropped", marks=(mark,))
        if mark is not SPLIT:
            yield sample(look), mark.html.legend
            continue
        # Without the style sheet there is a dotted line, whose dots count nothing.
        ticks = styler.attributes("ts-with-sheet", fallback="display:none")
        yield sample(look, 2), Markup(f"{mark.html.legend}<span {ticks}>, a tick each</span>")
        if any(map(_has_solid_bar, pictures)):
            yield sample(look, MOST_TICKS + 1), f"in more than {MOST_TICKS}"

    if any(bar.annotation in picture.cut_tokens for picture in pictures for bar in picture.bars):
        attributes = styler.attributes("", f"border-bottom:{bar_line(cuts_token=True)} #888")
        yield Markup(f"<span {attributes}>{'&nbsp;' * 6}</span>"), "label's edge is inside a token"

    for name in dict.fromkeys(picture.caption_name for picture in pictures if picture.captions):
        yield (
            Markup(f"<span {styler.attributes('', CAPTION)}>{'7' if name == 'id' else 'a'}</span>"),
            f"{name}, above its token",
        )

    kinds = {
        picture.placement.tokens.entry(chip.token).kind
        for picture in pictures
        for chip in picture.chips
        if chip.marker is None and not any(mark.joins_chips for mark in chip.marks)
    }
    for is_used, color, meaning in (
        ("special" in kinds, palette.special, "special token"),
        ("unknown" in kinds, palette.unknown, "unknown token"),
        (kinds - {"special", "unknown"}, INSERTED_COLOR, "inserted token"),
    ):
        if is_used:
            yield Markup(f"<span {styler.attributes('', chip_style(color))}>a</span>"), meaning

    markers = (chip.marker.mark for picture in pictures for chip in picture.chips if chip.marker)
    for form in (MARK_NAMED[name].html for name in dict.fromkeys(markers)):
        if form.marker_sample:
            attributes = styler.attributes("", chip_style(palette.resolve(form.marker_color)))
            yield Markup(f"<span {attributes}>{form.marker_sample}</span>"), form.legend

    invisibles = set().union(*(picture.invisibles_in_use for picture in pictures))
    for kind, (content, meaning) in _INVISIBLES.items():
        if kind in invisibles:
            attributes = styler.attributes(*invisible_appearance(kind))
            yield Markup(f"<span {attributes}>{content}</span>"), meaning
    if "control" in invisibles:
        yield Markup("␀"), "control character"


def _write_sample(
    look: Look, tokens: int, palette: Palette, styler: Styler, *, is_scored: bool
) -> Markup:
    appearance = run_appearance(look, tokens, palette)
    is_plain = not look.marks
    # In a heat map, a run whose mark is only a line under it has no shade of its own.
    is_underlined = any(mark is SPLIT or mark.html.fallback for mark in look.marks)
    if is_scored and (is_underlined or (is_plain and not look.is_token)):
        appearance = with_heat(appearance, ["#0000"], False)
    elif is_plain and not look.is_odd:
        appearance = appearance._replace(fallback=f"background-color:{palette.even}")
    shade = "ts-even" if look.is_token or is_plain else ""
    classes, style, fallback = appearance
    attributes = styler.attributes(f"ts-sample {shade} {classes}", style, fallback)
    return Markup(f"<span {attributes}>&nbsp;a&nbsp;</span>")


def _has_unscored_token(picture: Picture) -> bool:
    """Tell whether a token lacks a score although no mark says why."""
    if picture.scores is None:
        return False
    is_unscored = np.isnan(picture.scores.values)
    for name in {"prompt", "padding"} & picture.placement.regions.keys():
        is_unscored &= ~picture.placement.tokens_within(name)
    return bool(is_unscored.any())


def _has_solid_bar(picture: Picture) -> bool:
    tokens = (picture.runs.stop - picture.runs.first)[: picture.drawn_runs]
    return bool((tokens[picture.runs_with(SPLIT)] > MOST_TICKS).any())
