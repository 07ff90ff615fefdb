"""The classes and essential styles of runs and chips, and their samples in a legend."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup

from tokenseam.rendering.blocks import Legend
from tokenseam.rendering.colors import CHIP_TINT, DISPUTED_COLOR, Palette, tint
from tokenseam.rendering.html.styler import QUIET, Styler
from tokenseam.rendering.html.tables import write_bar
from tokenseam.rendering.legend import ABOUT_TICKS, TICKS, RunSample, Sample, Sign, legend_entries
from tokenseam.rendering.phrases import Bar
from tokenseam.rendering.picture.marks import FADED, MOST_TICKS, SPLIT, TRUNCATED, Look, Mark
from tokenseam.rendering.picture.scores import NO_SCORE, STEPS, Scores

_LETTER = "\xa0a\xa0"
CAPTION = "padding:0 1px;font-family:monospace;font-size:11px;line-height:13px;opacity:0.8"
# With the shades gone, a hairline shows where each run ends.
_OUTLINE = "box-shadow:inset 0 0 0 1px #8885"
_FADED_TEXT = "color:color-mix(in srgb,currentColor 75%,#0000)"


class Appearance(NamedTuple):
    """The arguments of `Styler.opening`."""

    name: str
    style: str = ""
    fallback: str = ""


def css_class_of(mark: Mark) -> str:
    return mark.css_class or f"ts-{mark.name}"


@lru_cache(maxsize=1024)
def run_appearance(
    look: Look, tokens: int, palette: Palette, heat: tuple[str, ...] = ()
) -> Appearance:
    """`heat` is the colours of its tokens' scores from left to right, which replace its shade."""
    shade = "odd-token" if look.is_odd else "even-token"
    classes = [shade if look.is_token else "non-token", *map(css_class_of, look.marks)]
    style = palette.resolve(";".join(mark.style for mark in look.marks))
    fallback = palette.resolve(";".join(mark.fallback for mark in look.marks))
    fill = look.fill(palette) or (palette.odd if look.is_odd else "")
    if SPLIT in look.marks:
        is_counted = tokens <= MOST_TICKS
        classes.append("ts-ticks" if is_counted else "ts-many")
        style += f";--ts-n:{tokens}" if is_counted else ""
        fallback += f";border-bottom:3px {'dotted' if is_counted else 'solid'} {palette.split}"
    if heat and TRUNCATED in look.marks:
        # It stays grey under a band. Only the text fades, so the band's colour stays true.
        style = f"box-shadow:0 -5px 0 {heat[0]};{style.replace(FADED, _FADED_TEXT)}"
    elif heat:
        fill, style = heat[0], f"{_OUTLINE};{style}"
    if len(heat) > 1:
        # The style sheet lays the ticks over the stripes; without it, the stripes are drawn alone.
        classes.append("ts-heat")
        fill, style = "#0000", f"{style};--ts-heat:{_stripes(heat)}"
        fallback += f";background-image:{_stripes(heat)}"
    background = f"background-color:{fill};" if fill else ""
    return Appearance(".".join(["span", *classes]), background + style, fallback)


def _stripes(colors: Sequence[str]) -> str:
    stops = ",".join(
        f"{color} {round(100 * edge / len(colors))}%"
        for i, color in enumerate(colors)
        for edge in (i, i + 1)
    )
    return f"linear-gradient(to right,{stops})"


def chip_style(color: str, fill: str) -> str:
    return (
        "display:inline-block;margin:0 3px;padding:0 5px;border-radius:9px;font-size:12px;"
        f"line-height:18px;vertical-align:2px;font-family:monospace;white-space:pre;"
        f"border:1px solid {color};background-color:{fill}"
    )


_DASH = "padding:0 3px;border-bottom:2px solid #888"
# Each has a width even if it is empty and there is no style sheet.
INVISIBLES = {
    "zero-width": Appearance(
        "span.ts-zero-width", "margin:0 1px;padding:0 2px;border:1px dotted #888"
    ),
    "space": Appearance("span.ts-space", "border-bottom:2px solid #888"),
    "newline": Appearance("span.ts-newline", fallback=f"{_DASH};border-right:2px solid #888"),
    "tab": Appearance("span.ts-tab", fallback=_DASH),
}


def pin_style(is_crowded: bool, lowered: int = 0) -> str:
    """An empty element with a shadow takes no room, so it neither unjoins letters nor shifts a row.

    The shadow is short and raised, to keep clear of the letters. Pins that stand close together
    are drawn as dots, since none of them stands out.
    """
    size, height, opacity = (1, 19, 0.75) if is_crowded else (5, 17, 1)
    shadow = f"0 -{height - lowered}px 0 1px {tint(DISPUTED_COLOR, opacity)}"
    return f"font-size:{size}px;line-height:0;box-shadow:{shadow}"


def bar_line(cuts_token: bool) -> str:
    return "2px dashed" if cuts_token else "2px solid"


def _color_bar(scores: Scores, styler: Styler) -> Markup:
    low, high = scores.limit_texts
    styles = (f"padding:0 2px;background-color:{scores.color(level)}" for level in range(STEPS + 1))
    bar = (styler.element("span", style) for style in styles)
    return styler.element("span.ts-color-bar", "", f"{low}\xa0", *bar, f"\xa0{high}")


def write_legend(legend: Legend, styler: Styler) -> Markup:
    entries = []
    for sample, meaning in legend_entries(legend):
        if meaning == SPLIT.legend:
            # Without the style sheet there is a dotted line, whose dots count nothing.
            ticks = styler.element("span.ts-with-sheet", "", ABOUT_TICKS, fallback="display:none")
            meaning = Markup(meaning) + ticks
        entries.append((_write_sample(sample, styler), meaning))
    return write_key(styler, entries)


def write_key(styler: Styler, entries: Sequence[tuple[Markup, str]]) -> Markup:
    """Write a legend of these samples and meanings."""
    items = []
    for sample, meaning in entries:
        label = styler.element("span", f"{QUIET};margin-left:5px", meaning)
        items.append(
            styler.element("span", "display:inline-block;margin-right:16px", sample, label)
        )
    style = "margin-top:6px;font-size:12px;line-height:24px"
    return styler.unindexed("div.ts-legend", style, *items) if items else Markup()


def _write_sample(sample: Sample, styler: Styler) -> Markup:
    match sample:
        case Scores():
            return _color_bar(sample, styler)
        case Bar():
            return write_bar(sample, styler, longest=36)
        case RunSample(look, is_filled, palette):
            heat = () if is_filled else (NO_SCORE,)
            name, style, fallback = run_appearance(look, TICKS, palette, heat)
            # The classes that users may rely on are only those of real runs.
            own = [one for one in name.split(".") if one.startswith("ts-")]
            name = ".".join(["span.ts-sample", "ts-even" * look.is_token, *own])
            return styler.element(name, style, _LETTER, fallback=fallback)
        case Sign("pin"):
            return "a" + styler.element("span", pin_style(False, lowered=6)) + "a"
        case Sign("symbol", text):
            return styler.element("samp", "", text)
        case Sign("chip", text, color):
            return styler.element("span", chip_style(color, tint(color, CHIP_TINT)), text)
        case Sign("caption", text):
            return styler.element("span", CAPTION, text)
        case Sign("dashed bar"):
            return styler.element("span", f"border-bottom:{bar_line(True)} #888", "\xa0" * 6)
        case Sign(kind):
            name, style, fallback = INVISIBLES[kind]
            return styler.element(name, style, "\xa0\xa0" * (kind == "space"), fallback=fallback)
