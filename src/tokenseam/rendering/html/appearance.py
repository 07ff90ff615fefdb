"""The classes and essential styles of runs and chips, and their samples in a legend."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from markupsafe import Markup

from tokenseam.rendering.blocks import Legend
from tokenseam.rendering.colors import CHIP_TINT, DISPUTED_COLOR, Palette, tint
from tokenseam.rendering.html.styler import QUIET, Styler, element, unindexed
from tokenseam.rendering.html.tables import write_bar
from tokenseam.rendering.legend import ABOUT_TICKS, TICKS, RunSample, Sample, legend_entries
from tokenseam.rendering.phrases import Bar
from tokenseam.rendering.picture.characters import Invisible
from tokenseam.rendering.picture.marks import FADED, MOST_TICKS, SPLIT, Look, Mark
from tokenseam.rendering.picture.scores import NO_SCORE, STEPS, Scores

_LETTER = "\xa0a\xa0"
CAPTION = "padding:0 1px;font-family:monospace;font-size:11px;line-height:13px;opacity:0.8"


class Appearance(NamedTuple):
    """The arguments of `Styler.attributes`."""

    classes: str
    style: str = ""
    fallback: str = ""


@cache
def run_classes(look: Look) -> str:
    """Return the classes of a run that users may rely on. The legend's samples leave them out."""
    shade = "odd-token" if look.is_odd else "even-token"
    public = [name for name in map(class_of, look.marks) if not name.startswith("ts-")]
    return " ".join([shade if look.is_token else "non-token", *public])


def class_of(mark: Mark) -> str:
    return mark.css_class or f"ts-{mark.name}"


@lru_cache(maxsize=1024)
def run_appearance(look: Look, tokens: int, palette: Palette) -> Appearance:
    classes = [name for name in map(class_of, look.marks) if name.startswith("ts-")]
    fill = look.fill(palette) or (palette.odd if look.is_odd else None)
    style, fallback = {"background-color": fill} if fill else {}, ""
    if SPLIT in look.marks:
        classes.append(f"ts-{tokens}" if tokens <= MOST_TICKS else "ts-many")
        line = "dotted" if tokens <= MOST_TICKS else "solid"
        fallback = f"border-bottom:3px {line} {palette.split}"
    for mark in look.marks:
        for declaration in filter(None, palette.resolve(mark.style).split(";")):
            name, _, value = declaration.partition(":")
            style[name] = value
        fallback = palette.resolve(mark.fallback) or fallback
    declarations = ";".join(f"{name}:{value}" for name, value in style.items())
    return Appearance(" ".join(classes), declarations, fallback)


def chip_style(color: str, fill: str) -> str:
    return (
        "display:inline-block;margin:0 3px;padding:0 5px;border-radius:9px;font-size:12px;"
        f"line-height:18px;vertical-align:2px;font-family:monospace;white-space:pre;"
        f"border:1px solid {color};background-color:{fill}"
    )


def invisible_appearance(kind: Invisible) -> Appearance:
    """An empty element, which has a width even with no style sheet."""
    if kind == "zero-width":
        return Appearance("ts-zero-width", "margin:0 1px;padding:0 2px;border:1px dotted #888")
    if kind == "space":
        return Appearance("ts-space", "border-bottom:2px solid #888")
    dash = "padding:0 3px;border-bottom:2px solid #888"
    if kind == "newline":
        return Appearance("ts-newline", fallback=f"{dash};border-right:2px solid #888")
    return Appearance(f"ts-{kind}", fallback=dash)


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


# With the shades gone, a hairline shows where each run ends.
_OUTLINE = "box-shadow:inset 0 0 0 1px #8885"


def with_heat(plain: Appearance, colors: Sequence[str], is_right_to_left: bool) -> Appearance:
    """Replace a run's shade by its tokens' colours, side by side in reading order."""
    kept = [rule for rule in plain.style.split(";") if rule and not rule.startswith("background")]
    fill = colors[0] if len(colors) == 1 else "#0000"
    style = ";".join([f"background-color:{fill}", _OUTLINE, *kept])
    if len(colors) == 1:
        return plain._replace(style=style)
    stops = ",".join(
        f"{color} {round(100 * edge / len(colors))}%"
        for i, color in enumerate(colors)
        for edge in (i, i + 1)
    )
    stripes = f"linear-gradient(to {'left' if is_right_to_left else 'right'},{stops})"
    # The style sheet lays the ticks over the stripes; without it, the stripes are drawn alone.
    fallback = ";".join(filter(None, (plain.fallback, f"background-image:{stripes}")))
    return Appearance(f"{plain.classes} ts-heat", f"{style};--ts-heat:{stripes}", fallback)


def with_band(plain: Appearance, color: str) -> Appearance:
    """Put a score's colour above a faded run. Only the text fades, so the colour stays true."""
    faded = plain.style.replace(FADED, "color:color-mix(in srgb,currentColor 75%,#0000)")
    return plain._replace(style=f"box-shadow:0 -5px 0 {color};{faded}")


def _color_bar(scores: Scores, styler: Styler) -> Markup:
    def swatch(level: int) -> str:
        style = f"padding:0 2px;background-color:{scores.color(level)}"
        return f"<span {styler.attributes('', style)}></span>"

    low, high = scores.limit_texts
    bar = "".join(map(swatch, range(STEPS + 1)))
    return Markup(f'<span class="ts-color-bar">{low}&#160;{bar}&#160;{high}</span>')


def write_legend(legend: Legend, styler: Styler) -> Markup:
    entries = []
    for sample, meaning in legend_entries(legend):
        markup = _write_sample(sample, legend.pictures[0].options.palette, styler)
        if meaning == SPLIT.legend:
            # Without the style sheet there is a dotted line, whose dots count nothing.
            ticks = styler.attributes("ts-with-sheet", fallback="display:none")
            meaning = Markup(f"{meaning}<span {ticks}>{ABOUT_TICKS}</span>")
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
    return unindexed("div", box, *items)


def _write_sample(sample: Sample, palette: Palette, styler: Styler) -> Markup:
    if isinstance(sample, Scores):
        return _color_bar(sample, styler)
    if isinstance(sample, RunSample):
        plain = run_appearance(sample.look, TICKS, palette)
        classes, *styles = plain if sample.is_filled else with_heat(plain, [NO_SCORE], False)
        shade = "ts-even" if sample.look.is_token else ""
        return element("span", styler.attributes(f"ts-sample {shade} {classes}", *styles), _LETTER)
    if isinstance(sample, Bar):
        return write_bar(sample, styler, longest=36)
    kind, text, color, _ = sample
    match kind:
        case "pin":
            return Markup(f"a<span {styler.attributes('', pin_style(False, lowered=6))}></span>a")
        case "symbol":
            return element("samp", "", text)
        case "chip":
            look = Appearance("", chip_style(color, tint(color, CHIP_TINT)))
        case "caption":
            look = Appearance("", CAPTION)
        case "dashed bar":
            look, text = Appearance("", f"border-bottom:{bar_line(True)} #888"), "\xa0" * 6
        case _:
            look, text = invisible_appearance(kind), "\xa0\xa0" * (kind == "space")
    return element("span", styler.attributes(*look), text)
