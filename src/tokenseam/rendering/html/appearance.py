"""The classes and essential styles of runs and chips. The style sheet adds the finish."""

from functools import cache, lru_cache
from typing import NamedTuple

from tokenseam.backends.tokens import Kind
from tokenseam.rendering.colors import DISPUTED_COLOR, Palette, chip_color, tint
from tokenseam.rendering.invisibles import Invisible
from tokenseam.rendering.marks import MOST_TICKS, SPLIT, Look, Mark


class Appearance(NamedTuple):
    """The arguments of `Styler.attributes`."""

    classes: str
    style: str = ""
    fallback: str = ""


@cache
def public_classes(look: Look) -> str:
    """Return the classes of a run that users may rely on. The legend's samples leave them out."""
    shade = "odd-token" if look.is_odd else "even-token"
    further = [mark.html.public_class for mark in look.marks if mark.html.public_class]
    return " ".join([shade if look.is_token else "non-token", *further])


@lru_cache(maxsize=1024)
def run_appearance(look: Look, tokens: int, palette: Palette) -> Appearance:
    classes, fallback = [], ""
    style = {"background-color": palette.odd} if look.is_odd else {}
    if SPLIT in look.marks:
        classes.append(f"ts-{tokens}" if tokens <= MOST_TICKS else "ts-many")
        line = "dotted" if tokens <= MOST_TICKS else "solid"
        fallback = f"border-bottom:3px {line} {palette.split}"
    for form in (mark.html for mark in look.marks):
        if form.own_class:
            classes.append(form.own_class)
        if form.fill and look.is_token:
            style["background-color"] = form.fill.shade(palette, look.is_odd)
        for declaration in filter(None, palette.resolve(form.style).split(";")):
            name, _, value = declaration.partition(":")
            style[name] = value
        fallback = palette.resolve(form.fallback) or fallback
    declarations = ";".join(f"{name}:{value}" for name, value in style.items())
    return Appearance(" ".join(classes), declarations, fallback)


def chip_style(color: str, fill: str | None = None) -> str:
    return (
        "display:inline-block;margin:0 3px;padding:0 5px;border-radius:9px;font-size:12px;"
        f"line-height:18px;vertical-align:2px;font-family:monospace;white-space:pre;"
        f"border:1px solid {color};background-color:{fill or tint(color, 0.2)}"
    )


@lru_cache(maxsize=1024)
def chip_appearance(
    kind: Kind, marks: tuple[Mark, ...], palette: Palette, heat: str | None = None
) -> Appearance:
    """A token with no text. Its border says what it is, and its fill which region it is in."""
    classes = ["ts-chip", f"{kind}-token"] if kind in ("special", "unknown") else ["ts-chip"]
    color = chip_color(kind, palette)
    fill = None
    styles: list[str] = []
    for form in (mark.html for mark in marks):
        classes += filter(None, (form.public_class, form.own_class))
        styles += filter(None, [palette.resolve(form.style)])
        if form.fill:
            fill = form.fill.shade(palette, is_odd=True)
    return Appearance(" ".join(classes), ";".join([chip_style(color, heat or fill), *styles]))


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
    size, height, opacity = (1, 19, 0.4) if is_crowded else (5, 17, 1)
    shadow = f"0 -{height - lowered}px 0 1px {tint(DISPUTED_COLOR, opacity)}"
    return f"font-size:{size}px;line-height:0;box-shadow:{shadow}"
