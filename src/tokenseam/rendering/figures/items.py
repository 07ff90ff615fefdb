"""Describe one run, chip, bar or label for `lines.typ`, from the table of marks."""

from collections.abc import Sequence
from typing import Any

from tokenseam._base.wording import isolate_direction
from tokenseam.alignment.annotations import shown_label
from tokenseam.rendering.chips import Chip
from tokenseam.rendering.colors import DISPUTED_COLOR, Palette, chip_color, tint
from tokenseam.rendering.descriptions import drawn_chip_text
from tokenseam.rendering.lanes import Bar, drawn_label
from tokenseam.rendering.marks import MARK_NAMED, MOST_TICKS, SPLIT, Look, Stroke
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.scores import MOST_STRIPES, Scores

Item = dict[str, Any]

GREY = "#888888"
# A place where the line may break.
BREAK: Item = {"kind": "break"}
# In greyscale, red and blue are alike, so a score below zero has this line too.
BELOW_ZERO = Stroke("above", "#2878f0", thickness=0.12)


def look_of(
    look: Look,
    palette: Palette,
    tokens: int = 1,
    scores: Scores | None = None,
    scored_tokens: Sequence[int] = (),
) -> dict[str, Any]:
    """Say how to paint a run.

    Args:
        look: Its shade and its marks.
        palette: The colours.
        tokens: How many tokens it is in.
        scores: The heat map, if there is one. It takes the place of the shades.
        scored_tokens: The run's tokens, from left to right.
    """
    fills = [palette.odd if look.is_odd else palette.even] if look.is_token else []
    for fill in (mark.html.fill for mark in look.marks if look.is_token):
        if fill is not None:
            fills = [fill.shade(palette, look.is_odd)]
    strokes = [stroke for mark in look.marks for stroke in mark.figure.strokes]
    if scores is not None and scored_tokens:
        fills = [scores.color(scores.levels[token]) for token in scored_tokens[:MOST_STRIPES]]
        if scores.has_both_signs and scores.values[list(scored_tokens)].sum() < 0:
            strokes.append(BELOW_ZERO)
    ticks = {"color": palette.split, "count": tokens if tokens <= MOST_TICKS else None}
    return {
        "fills": fills,
        "lines": [line_of(stroke, palette) for stroke in strokes],
        "ticks": ticks if SPLIT in look.marks else None,
        "italic": any(mark.figure.is_italic for mark in look.marks),
        "faded": any(mark.figure.is_faded for mark in look.marks),
    }


def line_of(stroke: Stroke, palette: Palette | None = None) -> dict[str, Any]:
    return {**stroke._asdict(), "color": palette.resolve(stroke.color) if palette else stroke.color}


def run_item(
    parts: Sequence[dict[str, Any]], look: dict[str, Any], bars: Sequence[dict[str, Any]] = ()
) -> Item:
    return {"kind": "run", "parts": parts, "look": look, "bars": bars}


def captioned(items: Sequence[Item], caption: str, direction: str | None = None) -> Item:
    """One box, which holds the items under their caption."""
    return {"kind": "captioned", "items": items, "caption": caption, "direction": direction}


def plain_chip(text: str, color: str) -> Item:
    look = look_of(Look(is_token=False), Palette())
    look |= {"fills": [tint(color, 0.2)], "lines": [line_of(Stroke("around", color))]}
    return {"kind": "chip", "text": text, "look": look}


def chip_item(picture: Picture, chip: Chip) -> Item:
    """A chip's border says what it is, and its fill which region it is in."""
    palette, text = picture.options.palette, drawn_chip_text(picture, chip)
    if chip.marker is not None:
        return plain_chip(text, palette.resolve(MARK_NAMED[chip.marker.mark].html.marker_color))
    item = plain_chip(text, chip_color(picture.placement.tokens.entry(chip.token).kind, palette))
    marked = look_of(Look(is_odd=True, marks=chip.marks), palette, 1, picture.scores, [chip.token])
    if not picture.scores and not any(mark.html.fill for mark in chip.marks):
        marked["fills"] = item["look"]["fills"]
    marked["lines"] = [*item["look"]["lines"], *marked["lines"]]
    item["look"] = marked
    caption = picture.captions.get(chip.token)
    return item if caption is None else captioned([item], caption)


def cut_item(
    color: str = GREY, top: float = 1.1, bottom: float = -0.45, thickness: float = 0.05
) -> Item:
    """An upright line between two runs. Its ends are in ems above the baseline."""
    line = line_of(Stroke("through", color, thickness=thickness))
    return {"kind": "cut", "line": line, "top": top, "bottom": bottom}


def pin_item(is_crowded: bool) -> Item:
    """Pins that stand close together are drawn as dots, since none of them stands out."""
    if is_crowded:
        return cut_item(tint(DISPUTED_COLOR, 0.55), top=1.22, bottom=1.08, thickness=0.11)
    return cut_item(DISPUTED_COLOR, top=1.25, bottom=0.8, thickness=0.11)


def bar_line(color: str, cuts_token: bool) -> dict[str, Any]:
    return line_of(Stroke("below", color, "dashed" if cuts_token else "solid", 0.11))


def bar_of(picture: Picture, bar: Bar) -> dict[str, Any]:
    line = bar_line(_color_of(picture, bar), bar.annotation in picture.cut_tokens)
    return {"lane": bar.lane, "line": line}


def label_item(
    picture: Picture, bar: Bar, letter_direction: str | None, surrounding_direction: str
) -> Item:
    """A mark of the first letter's direction ties the label to that letter, and moves no text."""
    return {
        "kind": "label",
        "text": isolate_direction(drawn_label(shown_label(bar.annotation))),
        "color": _color_of(picture, bar),
        "lane": bar.lane,
        "letter_direction": letter_direction,
        "direction": letter_direction or surrounding_direction,
    }


def _color_of(picture: Picture, bar: Bar) -> str:
    return picture.palette.label(bar.annotation.label)
