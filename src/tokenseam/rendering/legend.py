"""Choose what a legend explains: the marks that some pictures use, and no others."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from tokenseam.rendering.blocks import Legend, pictures_in, rows_in
from tokenseam.rendering.colors import GREY, Palette
from tokenseam.rendering.phrases import Bar
from tokenseam.rendering.picture import Picture, marks
from tokenseam.rendering.picture.characters import Invisible
from tokenseam.rendering.picture.lanes import DISAGREES
from tokenseam.rendering.picture.scores import Scores

_INVISIBLES: dict[Invisible, str] = {
    "newline": "line break",
    "tab": "tab",
    "space": "unusual space",
    "zero-width": "zero-width character",
    "control": "control character",
}


class RunSample(NamedTuple):
    """A run. It has no fill where a score takes the place of that."""

    look: marks.Look
    is_filled: bool
    palette: Palette


class Sign(NamedTuple):
    """A sample that is no run. `in_terminal` is its whole entry there, if it has one."""

    kind: Literal["chip", "caption", "symbol", "pin", "dashed bar"] | Invisible
    text: str = ""
    color: str = ""
    in_terminal: str = ""


DISPUTED_CUT = "┃"
_DISPUTED, _DISAGREEMENT = "a cut that not every row makes", "the sets disagree here"
# A sample of a split run has this many ticks, which is said wherever they are drawn.
TICKS, ABOUT_TICKS = 2, " (here 2)"
# Scores stand for their colour bar.
Sample = RunSample | Sign | Bar | Scores


def legend_entries(legend: Legend) -> Iterator[tuple[Sample, str]]:
    """Yield a sample and its meaning for each mark in use."""
    pictures, rows = pictures_in(legend.drawn), list(rows_in(legend.drawn))
    if not pictures:
        return
    palette = pictures[0].options.palette
    yield from _scales(pictures)
    if any(map(_has_unscored_token, pictures)):
        yield RunSample(marks.Look(), False, palette), "no score"
    if any(row.pins for row in rows):
        yield Sign("pin", in_terminal=f"{DISPUTED_CUT} {_DISPUTED}"), _DISPUTED
    if limited := [row.bar for row in rows if row.bar and row.bar.limit is not None]:
        is_passed = any(bar.is_over for bar in limited)
        yield Bar(1 if is_passed else 0.4, limited[0].color, 0.7), marks.LIMIT + " (✂)" * is_passed
    for mark in marks.MARKS:
        if mark.legend and any(mark in picture.marks_in_use for picture in pictures):
            look = marks.Look(is_token=mark.name != "dropped", marks=(mark,))
            is_filled = mark == marks.TRUNCATED or not any(picture.scores for picture in pictures)
            yield RunSample(look, is_filled, palette), mark.legend
    bars = [(bar.annotation, picture) for picture in pictures for bar in picture.bars]
    if any(annotation in picture.cut_tokens for annotation, picture in bars):
        yield Sign("dashed bar"), "the label starts or ends inside a token"
    if any(annotation in picture.agreement.disputed for annotation, picture in bars):
        yield Sign("symbol", DISAGREES, in_terminal=f"{DISAGREES} {_DISAGREEMENT}"), _DISAGREEMENT
    for name in dict.fromkeys(picture.caption_name for picture in pictures if picture.captions):
        sample = Sign("caption", "7" if name == "id" else "a", in_terminal=f"x[…] {name}")
        yield sample, f"{name}, above its token"
    yield from (one for one in _chips(pictures, palette) if not (limited and one[1] == marks.LIMIT))
    invisibles = set().union(*(picture.invisibles_in_use for picture in pictures))
    for kind, meaning in _INVISIBLES.items():
        if kind in invisibles:
            yield Sign("symbol", "␀") if kind == "control" else Sign(kind), meaning


def _scales(pictures: Sequence[Picture]) -> Iterator[tuple[Sample, str]]:
    # The rows of one model share a fixed scale.
    scales = {picture.name: picture.scores for picture in pictures if picture.scores}
    for name, scores in scales.items():
        has_rivals = any(picture.name != name for picture in pictures)
        yield scores, f"{scores.legend}, {name}" if has_rivals else scores.legend


def _chips(pictures: Sequence[Picture], palette: Palette) -> Iterator[tuple[Sample, str]]:
    kinds = {
        picture.placement.tokens.entry(chip.token).kind
        for picture in pictures
        for chip in picture.chips
        if chip.marker is None and marks.PADDING not in chip.marks
    }
    if "special" in kinds:
        yield Sign("chip", "a", palette.special, marks.ANY_CHIP), "special token"
    if "unknown" in kinds:
        yield Sign("chip", "a", palette.unknown, marks.ANY_CHIP), "unknown token"
    if kinds - {"special", "unknown"}:
        yield Sign("chip", "a", GREY, marks.ANY_CHIP), "a token that the tokenizer inserts"
    markers = (chip.marker.mark for picture in pictures for chip in picture.chips if chip.marker)
    for color, signs, text, meaning in (marks.MARKERS[name] for name in dict.fromkeys(markers)):
        if meaning:
            written = "".join(map(signs.format, text.split())).strip()
            yield Sign("chip", text, palette.resolve(color), f"{written} {meaning}"), meaning


def _has_unscored_token(picture: Picture) -> bool:
    """Tell whether a token lacks a score although no mark says why."""
    if picture.scores is None:
        return False
    is_unscored = np.isnan(picture.scores.values)
    for name in {"prompt", "padding"} & picture.placement.regions.keys():
        is_unscored &= ~picture.placement.tokens_within(name)[: picture.drawn_tokens]
    return bool(is_unscored.any())
