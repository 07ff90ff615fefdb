"""Write the samples of a legend as HTML."""

from collections.abc import Sequence

from markupsafe import Markup

from tokenseam.rendering.blocks import Legend
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.html.appearance import (
    chip_style,
    invisible_appearance,
    pin_style,
    run_appearance,
)
from tokenseam.rendering.html.bars import bar_line
from tokenseam.rendering.html.chips import CAPTION
from tokenseam.rendering.html.heat import color_bar, with_heat
from tokenseam.rendering.html.styler import QUIET, Styler, element
from tokenseam.rendering.legend import (
    TICKS,
    CaptionSample,
    ChipSample,
    PinSample,
    RunSample,
    Sample,
    legend_entries,
)
from tokenseam.rendering.marks import MARK_NAMED, SPLIT, Look
from tokenseam.rendering.scores import Scores


def write_legend(legend: Legend, styler: Styler) -> Markup:
    is_scored = any(picture.scores for picture in legend.pictures)
    entries = []
    for sample, meaning in legend_entries(legend):
        palette = legend.pictures[0].options.palette
        markup = _write_sample(sample, palette, styler, is_scored=is_scored)
        if sample == TICKS:
            # Without the style sheet there is a dotted line, whose dots count nothing.
            ticks = styler.attributes("ts-with-sheet", fallback="display:none")
            meaning = Markup(f"{meaning}<span {ticks}>, a tick each</span>")
        entries.append((markup, meaning))
    return write_key(styler, entries)


def write_key(styler: Styler, entries: Sequence[tuple[Markup, str]]) -> Markup:
    """Write a legend of these samples and meanings."""
    if not entries:
        return Markup()
    box = styler.attributes("ts-legend", "margin-top:6px;font-size:12px;line-height:24px")
    item = styler.attributes("", "display:inline-block;margin-right:16px")
    label = styler.attributes("", f"{QUIET};margin-left:5px")
    items = (
        element("span", item, sample, element("span", label, meaning))
        for sample, meaning in entries
    )
    return element("div", box, *items)


def _write_sample(sample: Sample, palette: Palette, styler: Styler, *, is_scored: bool) -> Markup:
    if isinstance(sample, Scores):
        return color_bar(sample, styler)
    if isinstance(sample, RunSample):
        return Markup().join(
            _write_run(look, sample.tokens, palette, styler, is_scored=is_scored)
            for look in sample.looks
        )
    if isinstance(sample, PinSample):
        pin = f"<span {styler.attributes('', pin_style(sample.is_crowded, lowered=6))}></span>"
        return Markup(pin.join("aaaa" if sample.is_crowded else "aa"))
    if sample == "control":
        return Markup("␀")
    if isinstance(sample, ChipSample):
        attributes, text = styler.attributes("", chip_style(sample.color)), sample.text
    elif isinstance(sample, CaptionSample):
        attributes, text = styler.attributes("", CAPTION), sample.text
    elif sample == "dashed bar":
        attributes = styler.attributes("", f"border-bottom:{bar_line(cuts_token=True)} #888")
        text = "&#160;" * 6
    else:
        attributes = styler.attributes(*invisible_appearance(sample))
        text = "&#160;&#160;" if sample == "space" else ""
    return Markup(f"<span {attributes}>{text}</span>")


def _write_run(
    look: Look, tokens: int, palette: Palette, styler: Styler, *, is_scored: bool
) -> Markup:
    appearance = run_appearance(look, tokens, palette)
    is_plain = not look.marks
    # In a heat map, a run whose mark is only a line under it has no shade of its own.
    is_underlined = any(mark is SPLIT or mark.html.fallback for mark in look.marks)
    is_unscored = (is_plain and not look.is_token) or MARK_NAMED["prompt"] in look.marks
    if is_scored and (is_underlined or is_unscored):
        appearance = with_heat(appearance, ["#0000"], False)
    elif is_plain and not look.is_odd:
        appearance = appearance._replace(fallback=f"background-color:{palette.even}")
    shade = "ts-even" if look.is_token or is_plain else ""
    classes, style, fallback = appearance
    attributes = styler.attributes(f"ts-sample {shade} {classes}", style, fallback)
    return Markup(f"<span {attributes}>&#160;a&#160;</span>")
