"""Have typst turn a figure's blocks into the bytes of a file."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, partial
from numbers import Real
from pathlib import Path
from types import ModuleType
from typing import Any

import regex

from tokenseam._base.checks import import_extra
from tokenseam._base.findings import warn_caller
from tokenseam._base.wording import character_name, listing, quoted

_TEMPLATES = Path(__file__).parent
# Left to itself, typst falls back to whatever has a glyph, such as serif Hebrew beside sans Latin.
_SANS_FONTS = ("Noto Sans", "Helvetica Neue", "Segoe UI", "Arial", "DejaVu Sans")
_FURTHER_FONTS = ("Noto Color Emoji", "Apple Color Emoji", "Segoe UI Emoji", "Noto Sans CJK JP")
_BUILT_IN_FONT = "DejaVu Sans Mono"
_MISSING_GLYPH = re.compile(r'the text `"(.+?)"` could not be displayed')
_ESCAPED = re.compile(r"\\u\{(\w+)\}")
_MOST_PIXELS = 200_000_000
_RANGES = {
    "width": (72, 5_000, "points"),
    "font_size": (4, 144, "points"),
    "dpi": (24, 2_400, "dots"),
}


@dataclass(frozen=True)
class FigureOptions:
    """See `View.save` for their meanings."""

    width: float = 480
    font: str | Sequence[str] = ()
    font_size: float = 11
    dpi: float = 300
    dark: bool = False
    transparent: bool = False

    def __post_init__(self) -> None:
        for name, (least, most, unit) in _RANGES.items():
            value = getattr(self, name)
            if not isinstance(value, Real) or not least <= float(value) <= most:
                raise ValueError(f"{name} is {value!r}. Give {least} to {most:,} {unit}.")
        if self.width < 8 * self.font_size:
            raise ValueError(
                f"A width of {self.width:g} is too narrow for a font_size of {self.font_size:g}. "
                f"Give a width of {8 * self.font_size:g} or more."
            )


def import_typst() -> ModuleType:
    return import_extra("typst", "figure", "A figure")


def typeset(
    blocks: Sequence[dict[str, Any]], title: str, file_format: str, options: FigureOptions
) -> bytes:
    typst = import_typst()
    content = json.dumps(blocks, ensure_ascii=False)
    paper = "#16181d" if options.dark else "#ffffff"
    figure = {
        "blocks": blocks,
        "title": title,
        "fonts": _choose_fonts(options.font, content),
        "font_size": float(options.font_size),
        "width": float(options.width),
        "ink": "#e8eaee" if options.dark else "#1a1c20",
        "paper": None if options.transparent else paper,
    }
    compiler = typst.Compiler(
        _TEMPLATES / "figure.typ",
        font_paths=_installed_fonts(),
        sys_inputs={"figure": json.dumps(figure)},
    )
    compiled = partial(compiler.compile, pdf_tags=False)
    if file_format == "png":
        _check_pixels(compiled(format="svg"), options.dpi)
    result: bytes = compiled(format=file_format, ppi=float(options.dpi))
    try:
        # This standard forbids missing glyphs, and typst reports them in no other way.
        compiled(format="pdf", pdf_standards=["a-2u"], timestamp=0)
    except typst.TypstError as error:
        _warn_of_missing_glyphs(error.diagnostic)
    return result


@cache
def _installed_fonts() -> Any:
    return import_typst().Fonts()


def _choose_fonts(wanted: str | Sequence[str], text: str) -> list[str]:
    """Return the user's families, and then sans-serif ones for each script of the text."""
    installed = {family.lower(): family for family in sorted(_installed_fonts().families())}
    chosen = [wanted] if isinstance(wanted, str) else list(wanted)
    for family in chosen:
        if str(family).lower() not in installed:
            similar = get_close_matches(str(family).lower(), installed, cutoff=0.3)
            names = [installed[name] for name in similar] or [_BUILT_IN_FONT]
            raise ValueError(
                f"The font {quoted(str(family), 60)} is not installed. Install it, or name a "
                f"family that is, such as {listing(names)}."
            )
    characters = "".join(set(text))
    for_scripts = [family for family in installed.values() if _is_for_script_in(family, characters)]
    defaults = (*_SANS_FONTS[:1], *for_scripts, *_FURTHER_FONTS, *_SANS_FONTS[1:], _BUILT_IN_FONT)
    return [*chosen, *(family for family in defaults if family.lower() in installed)]


def _is_for_script_in(family: str, characters: str) -> bool:
    """Noto names each family after its script, as in "Noto Sans Hebrew"."""
    if not (named := re.fullmatch(r"Noto (?:Sans|Serif) ([\w ]+)", family)):
        return False
    try:
        return bool(regex.search(rf"\p{{Script={named[1]}}}", characters))
    except regex.error:  # The name is no script's, as in "Noto Sans Mono".
        return False


def _check_pixels(svg: bytes, dpi: float) -> None:
    size = re.search(rb'viewBox="0 0 ([\d.]+) ([\d.]+)"', svg)
    assert size is not None
    width, height = (round(float(points) * dpi / 72) for points in size.groups())
    if width * height > _MOST_PIXELS:
        raise ValueError(
            f"The figure would be {width:,} by {height:,} pixels, and at most {_MOST_PIXELS:,} can "
            "be drawn. Lower dpi, draw fewer tokens, or save it as .pdf."
        )


def _warn_of_missing_glyphs(diagnostic: str) -> None:
    texts = "".join(_MISSING_GLYPH.findall(diagnostic))
    missing = dict.fromkeys(_ESCAPED.sub(lambda escape: chr(int(escape[1], 16)), texts))
    if names := [character_name(char) for char in missing if not regex.match(r"\p{Cf}", char)]:
        warn_caller(
            f"No installed font has {listing(names, 5)}, so the figure shows a box there. Install "
            "a font for it, such as one of the Noto family."
        )
