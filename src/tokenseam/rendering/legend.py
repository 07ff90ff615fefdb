"""Choose what a drawn legend explains: the marks that some pictures use, and no others."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from tokenseam.rendering.blocks import Legend
from tokenseam.rendering.colors import chip_color
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.characters import Invisible
from tokenseam.rendering.picture.marks import LISTED_MARKS, MARK_NAMED, MOST_TICKS, SPLIT, Look
from tokenseam.rendering.picture.scores import Scores

_INVISIBLES: dict[Invisible, str] = {
    "newline": "line break",
    "tab": "tab",
    "space": "unusual space",
    "zero-width": "zero-width character",
    "control": "control character",
}


class RunSample(NamedTuple):
    """One run for each look, each in this many tokens."""

    looks: tuple[Look, ...]
    tokens: int = 1


class Sign(NamedTuple):
    """A sample that is no run. A `dot` is the smaller pin on a disputed cut among many others."""

    kind: Literal["chip", "caption", "pin", "dot", "dashed bar"] | Invisible
    text: str = ""
    color: str = ""


DISPUTED = "cut that some rows lack"
TICKS = RunSample((Look(marks=(SPLIT,)),), tokens=2)
# Scores stand for their colour bar.
Sample = RunSample | Sign | Scores


def legend_entries(legend: Legend) -> Iterator[tuple[Sample, str]]:
    """Yield a sample and its meaning for each mark in use."""
    pictures, rows = legend.pictures, legend.rows
    if not pictures:
        return
    yield from _shades(pictures)
    if not all(row.is_crowded.all() for row in rows):
        yield Sign("pin"), DISPUTED
    if any(row.is_crowded.any() for row in rows):
        yield Sign("dot"), f"{DISPUTED}, among many"
    for mark in LISTED_MARKS:
        if any(mark in picture.marks_in_use for picture in pictures):
            looks = (Look(is_token=mark.name != "dropped", marks=(mark,)),)
            yield TICKS if mark is SPLIT else RunSample(looks), mark.legend
            if mark is SPLIT and any(map(_has_solid_bar, pictures)):
                yield RunSample(looks, MOST_TICKS + 1), f"in more than {MOST_TICKS}"
    if any(bar.annotation in picture.cut_tokens for picture in pictures for bar in picture.bars):
        yield Sign("dashed bar"), "label's edge is inside a token"
    for name in dict.fromkeys(picture.caption_name for picture in pictures if picture.captions):
        yield Sign("caption", "7" if name == "id" else "a"), f"{name}, above its token"
    yield from _chips(pictures)
    invisibles = set().union(*(picture.invisibles_in_use for picture in pictures))
    yield from (
        (Sign(kind), meaning) for kind, meaning in _INVISIBLES.items() if kind in invisibles
    )


def _shades(pictures: Sequence[Picture]) -> Iterator[tuple[Sample, str]]:
    # The rows of one model share a fixed scale.
    scales = {picture.name: picture.scores for picture in pictures if picture.scores}
    for name, scores in scales.items():
        has_rivals = any(picture.name != name for picture in pictures)
        yield scores, f"{scores.legend}, {name}" if has_rivals else scores.legend
    if any(map(_has_unscored_token, pictures)):
        yield RunSample((Look(is_token=False),)), "no score"
    has_tokens = any(picture.looks_in_use.is_token for picture in pictures)
    is_shaded_by_region = any("trained" in picture.placement.regions for picture in pictures)
    is_all_scored = all(picture.scores for picture in pictures)
    if has_tokens and not is_all_scored and not is_shaded_by_region:
        yield RunSample((Look(), Look(is_odd=True))), "tokens"


def _chips(pictures: Sequence[Picture]) -> Iterator[tuple[Sample, str]]:
    palette = pictures[0].options.palette
    kinds = {
        picture.placement.tokens.entry(chip.token).kind
        for picture in pictures
        for chip in picture.chips
        if chip.marker is None and not any(mark.joins_chips for mark in chip.marks)
    }
    if "special" in kinds:
        yield Sign("chip", "a", palette.special), "special token"
    if "unknown" in kinds:
        yield Sign("chip", "a", palette.unknown), "unknown token"
    if kinds - {"special", "unknown"}:
        yield Sign("chip", "a", chip_color("text", palette)), "inserted token"
    markers = (chip.marker.mark for picture in pictures for chip in picture.chips if chip.marker)
    for mark in (MARK_NAMED[name] for name in dict.fromkeys(markers)):
        if mark.marker_sample:
            yield Sign("chip", mark.marker_sample, palette.resolve(mark.marker_color)), mark.legend


def _has_unscored_token(picture: Picture) -> bool:
    """Tell whether a token lacks a score although no mark says why."""
    if picture.scores is None:
        return False
    is_unscored = np.isnan(picture.scores.values)
    for name in {"prompt", "padding"} & picture.placement.regions.keys():
        is_unscored &= ~picture.placement.tokens_within(name)[: picture.drawn_tokens]
    return bool(is_unscored.any())


def _has_solid_bar(picture: Picture) -> bool:
    tokens = (picture.runs.stop - picture.runs.first)[: picture.drawn_runs]
    return bool((tokens[picture.runs_with(SPLIT)] > MOST_TICKS).any())
