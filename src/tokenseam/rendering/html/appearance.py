"""The classes and essential styles of runs, chips and marks. `view.css` adds the finish."""

from functools import cache, lru_cache
from typing import NamedTuple

from tokenseam.rendering.colors import Palette, tint
from tokenseam.rendering.invisibles import Mark
from tokenseam.rendering.picture import Look

# More ticks than this blur together under one character, so a solid bar is drawn.
MOST_TICKS = 8
_TEMPLATE_COLOR = "#2aa889"


class Appearance(NamedTuple):
    """The arguments of `Styler.attributes`."""

    classes: str
    style: str = ""
    fallback: str = ""


@cache
def contract_classes(look: Look) -> str:
    """Return the public classes of a run. The legend's samples leave them out."""
    shade = "odd-token" if Look.ODD in look else "even-token"
    further = {
        Look.SPLIT: "multi-token",
        Look.UNKNOWN: "unknown-token",
        Look.SPECIAL: "special-token",
    }
    classes = [name for flag, name in further.items() if flag in look]
    return " ".join([shade if Look.TOKEN in look else "non-token", *classes])


@lru_cache(maxsize=1024)
def run_appearance(look: Look, tokens: int, palette: Palette) -> Appearance:
    classes, fallback = [], ""
    style = {"background-color": palette.odd} if Look.ODD in look else {}
    if Look.SPLIT in look:
        classes.append(f"ts-{tokens}" if tokens <= MOST_TICKS else "ts-many")
        style["background-color"] = tint(palette.split, 0.4 if Look.ODD in look else 0.18)
        line = "dotted" if tokens <= MOST_TICKS else "solid"
        fallback = f"border-bottom:3px {line} {palette.split}"
    if Look.GOES_ON in look:
        classes.append("ts-on")
        fallback = f"border-bottom:1px solid {palette.split}"
    if Look.TEMPLATE in look:
        classes.append("ts-template")
        style["font-style"] = "italic"
        if Look.TOKEN in look:
            style["background-color"] = tint(_TEMPLATE_COLOR, 0.3 if Look.ODD in look else 0.12)
    for flag, color in ((Look.SPECIAL, palette.special), (Look.UNKNOWN, palette.unknown)):
        if flag in look:
            style["background-color"] = tint(color, 0.3 if Look.ODD in look else 0.2)
            style["box-shadow"] = f"inset 0 0 0 {2 if flag is Look.UNKNOWN else 1}px {color}"
    if Look.DROPPED in look:
        classes.append("ts-dropped")
        style["text-decoration"] = "line-through"
    if look & (Look.DROPPED | Look.PARTLY_DROPPED):
        style["border-top"] = f"2px dotted {palette.dropped}"
    if Look.UNALIGNED in look:
        classes.append("ts-unaligned")
        style["outline"] = f"2px dashed {palette.unknown}"
    if Look.TRUNCATED in look:
        classes.append("ts-truncated")
        style["opacity"] = "0.45"
    declarations = ";".join(f"{name}:{value}" for name, value in style.items())
    return Appearance(" ".join(classes), declarations, fallback)


def chip_style(color: str, fill: str | None = None) -> str:
    return (
        "display:inline-block;margin:0 3px;padding:0 5px;border-radius:9px;font-size:12px;"
        f"line-height:18px;vertical-align:2px;font-family:monospace;white-space:pre;"
        f"border:1px solid {color};background-color:{fill or tint(color, 0.2)}"
    )


def mark_appearance(mark: Mark) -> Appearance:
    """An empty element, which has a width even with no style sheet."""
    if mark == "zero-width":
        return Appearance("ts-zero-width", "margin:0 1px;padding:0 2px;border:1px dotted #888")
    if mark == "space":
        return Appearance("ts-space", "border-bottom:2px solid #888")
    hook = ";border-right:2px solid #888" * (mark == "newline")
    return Appearance(f"ts-{mark}", fallback=f"padding:0 3px;border-bottom:2px solid #888{hook}")
