"""Have typst typeset a document. It is given the blocks as JSON, which `figure.typ` draws."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, partial
from itertools import pairwise
from numbers import Real
from pathlib import Path
from types import ModuleType
from typing import Any

import regex

from tokenseam._base.checks import import_extra
from tokenseam._base.findings import warn_caller
from tokenseam._base.wording import character_name, listing, quoted
from tokenseam.rendering import blocks
from tokenseam.rendering.colors import NOTE_COLORS, OWN_SHARE_IN_TEXT
from tokenseam.rendering.diagram import Diagram
from tokenseam.rendering.figures.lines import PIXELS_IN_EM, write_legend, write_lines
from tokenseam.rendering.phrases import Bar, Cell, Spelling, Text, count_and_bar, parts_of
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.characters import ems_of
from tokenseam.rendering.picture.descriptions import sign_widths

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
# What typst is given for a block.
Part = dict[str, Any]

_MOST_TOKENS = 10_000
# In ems, as `figure.typ` has them: the page's margins, a gutter, a bar with its gutter, and small
# text. The usual font is a little wider than `ems_of` reckons.
_MARGINS, _GUTTER, _BAR, _SMALL, _WIDER_FONT = 0.6, 0.7, 4.7, 0.8, 1.08
_NARROWEST_STRETCH = 8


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


def write_figure(document: blocks.Document, file_format: str, options: FigureOptions) -> bytes:
    content = list(blocks.unfolded(document.blocks, ["essential"]))
    _check_size(blocks.pictures_in(content))
    room = options.width / options.font_size - _MARGINS
    parts = [part for block in content for part in _describe(block, room)]
    described = json.dumps(parts, ensure_ascii=False, default=_as_data)
    typst = import_typst()
    paper = "#16181d" if options.dark else "#ffffff"
    figure = {
        "blocks": parts,
        "title": document.title,
        "fonts": _choose_fonts(options.font, described),
        "font_size": float(options.font_size),
        "width": float(options.width),
        "ink": "#e8eaee" if options.dark else "#1a1c20",
        "own_share_in_text": OWN_SHARE_IN_TEXT,
        "over_limit": NOTE_COLORS["error"],
        "paper": None if options.transparent else paper,
    }
    compiler = typst.Compiler(
        Path(__file__).with_name("figure.typ"),
        font_paths=_installed_fonts(),
        sys_inputs={"figure": json.dumps(figure, default=_as_data)},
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


def _as_data(thing: object) -> str | Part:
    """A dataclass goes as its fields, with the name of its class as its `type`."""
    if isinstance(thing, Spelling):
        return thing.quoted
    return {"type": type(thing).__name__, **vars(thing)}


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


def _describe(block: blocks.Block, room: float) -> Iterator[object]:
    match block:
        case blocks.Heading():
            words = [*parts_of(block.lead, "strong"), Text(block.after_lead, "quiet")]
            yield {"type": "Prose", "words": words, "is_set_off": block.level > 1}
        case blocks.Paragraph():
            if words := parts_of(block.text, "quiet" if block.is_quiet else "plain"):
                yield {"type": "Prose", "words": words, "is_set_off": False}
        case blocks.Notes():
            yield from _describe_notes(block)
        case blocks.Tokens(picture):
            lines = write_lines(blocks.Row("", picture))
            yield {"type": "Lines", "lines": [line for _, line in lines]}
            yield from _describe_notes(blocks.Notes([picture.left_out] if picture.left_out else []))
        case blocks.Rows():
            yield _describe_rows(block, room)
        case blocks.Legend():
            if entries := list(write_legend(block)):
                yield {"type": "Legend", "entries": entries}
        case blocks.Table():
            yield from [_describe_table(block)] if block.rows else ()
        case blocks.Group(content):
            yield from (part for inner in content for part in _describe(inner, room))
        case Diagram():
            yield block


def _describe_table(table: blocks.Table) -> Part:
    """Where a column has counts with bars, each count keeps room for one, so that all line up."""
    body = [row for row in table.rows if not table.is_subheading(row)]
    has_bars = [any(count_and_bar(cell)[1] for cell in cells) for cells in zip(*body, strict=True)]

    def with_room(cell: Cell, has_bar: bool) -> object:
        return [cell, Bar(0, "#0000")] if has_bar and not count_and_bar(cell)[1] else cell

    rows = [list(map(with_room, row, has_bars)) for row in table.rows]
    return {"type": "Table", "columns": table.columns, "has_bars": has_bars, "rows": rows}


def _describe_rows(block: blocks.Rows, room: float) -> Part:
    """Names wrap, at their hyphens, only where they would leave the text too little room."""
    figures = max(_SMALL * ems_of(row.shown_count) for row in block.rows)
    if room < 4 * _BAR:  # Bars would leave too little for the text.
        block = replace(block, rows=[replace(row, bar=None) for row in block.rows])
    room -= figures + _GUTTER * (1 + bool(figures)) + _BAR * any(row.bar for row in block.rows)
    name = max(_SMALL * ems_of(row.name) for row in block.rows)
    names = max(room - _widest_stretch(block), room / 2)
    while block.find_stretches and block.width > _NARROWEST_STRETCH:
        if _widest_stretch(block) <= room - min(name, names):
            break
        block = replace(block, width=block.width * 9 // 10)
    return {
        "type": "Rows",
        "names": max(names, 3),
        "shares_text": block.find_stretches is not None,
        "rows": list(_describe_stretches(block)),
    }


def _widest_stretch(block: blocks.Rows) -> float:
    widths = []
    for picture in (row.picture for row in block.rows):
        margin = max((_SMALL * ems_of(one) + 1 for one in picture.lane_names.values()), default=0)
        signs = sign_widths(picture, block.chip_room)
        for start, end in pairwise(block.stretches):
            pixels = sum(signs[at] for at in range(start, end + (end == picture.end)))
            text = _WIDER_FONT * ems_of(picture.excerpt(start, end))
            widths.append(margin + text + pixels / PIXELS_IN_EM)
    return max(widths)


def _describe_stretches(block: blocks.Rows) -> Iterator[Part]:
    each = (write_lines(row, block.stretches, block.chip_room) for row in block.rows)
    for stretch, number, lines, is_set_off in blocks.interleave(each, block.stretches):
        row = block.rows[number]
        yield {
            "name": row.name,
            "count": "" if stretch else row.shown_count,
            "bar": None if stretch else row.bar,
            "lines": lines,
            "is_set_off": is_set_off,
        }


def _check_size(pictures: Sequence[Picture]) -> None:
    tokens = sum(picture.drawn_tokens for picture in pictures)
    if tokens > _MOST_TOKENS:
        raise ValueError(
            f"A figure holds at most {_MOST_TOKENS:,} tokens, and this view draws {tokens:,}. Draw "
            f"it with max_tokens={max(_MOST_TOKENS // len(pictures), 1)}, or save it as .html."
        )


def _describe_notes(block: blocks.Notes) -> Iterator[Part]:
    for finding in block.findings:
        label = "" if finding.level == "info" else f"{finding.level.capitalize()}:"
        text = f"{finding.message} [{finding.code}]" if block.shows_codes else finding.message
        yield {"type": "Note", "label": label, "text": text, "color": NOTE_COLORS[finding.level]}
