"""Decide what a view shows of one alignment, whatever the medium."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from tokenseam._base.arrays import Flags, Ints, distinct
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, escape_controls, listing, quoted, without_quotations
from tokenseam.alignment.annotations import Converter, Span, find_cut_tokens, read_sets
from tokenseam.alignment.findings import findings_of
from tokenseam.alignment.inputs import Ids, Input, InputOptions, align_input, check_input_options
from tokenseam.alignment.placement import Placement
from tokenseam.alignment.runs import find_runs
from tokenseam.alignment.truncation import check_annotations
from tokenseam.backends.base import Backend
from tokenseam.rendering.colors import CHIP_TINT, GREY, Palette, tint
from tokenseam.rendering.directions import find_new_neighbours, is_right_to_left
from tokenseam.rendering.options import Options, PictureOptions
from tokenseam.rendering.picture import lanes, marks
from tokenseam.rendering.picture.characters import Invisible, find_invisibles, invisible_kind
from tokenseam.rendering.picture.chips import Chip, find_chips, find_repeats
from tokenseam.rendering.picture.scores import Scores, read_scores

_MOST_NOTES_ON_EDGES = 5


class RenderOptions(InputOptions, PictureOptions):
    """How to read an input, and how to draw it."""


def read_options(given: Input | Ids, /, **options: Any) -> tuple[dict[str, Any], Options]:
    """Part those for reading an input from those for drawing it, and refuse any other."""
    check_input_options(given, options, RenderOptions.__annotations__, "EncodingVisualizer.render")
    reading = {name: options.pop(name) for name in InputOptions.__annotations__ if name in options}
    return reading, Options(**options)


def make_picture(
    backend: Backend,
    given: Input | Ids,
    annotations: Iterable[Any] | None = None,
    /,
    *,
    converter: Converter | None = None,
    scores: object = None,
    **options: Any,
) -> "Picture":
    """Align an input and decide what to show of it. Every feature that draws tokens starts here.

    Args:
        backend: What to encode with.
        given: The input.
        annotations: In any form that `EncodingVisualizer.render` takes.
        converter: Turns the user's own annotations into such a form.
        scores: One number per token.
        **options: Any other of `RenderOptions`.
    """
    reading, drawing = read_options(given, **options)
    placement = align_input(backend, given, **reading)
    return Picture(
        placement,
        read_sets(annotations, placement, converter),
        drawing,
        backend.name,
        backend.engine.library,
        read_scores(scores, placement, drawing.score_range),
    )


@dataclass(frozen=True)
class TokenDetails:
    """What a feature knows about tokens beyond what they spell. All of it is plain, printable text.

    Attributes:
        labels: By index, a few characters to write by a token, such as the label that it predicts.
        label_name: What the legend calls those.
        columns: By heading, a function from a token's index to a cell of the table. Each that is
            not empty is also a line of the token's tooltip.
        first_index: For an excerpt, the index that its first token has in the whole.
    """

    labels: Mapping[int, str] = field(default_factory=dict)
    label_name: str = "label"
    columns: Mapping[str, Callable[[int], str]] = field(default_factory=dict)
    first_index: int = 0


class Picture:
    """The runs, chips, bars and remarks of one text under one tokenizer.

    Attributes:
        name: The tokenizer's name, safe to print.
        library: The library that encoded the text.
        scores: The numbers of a heat map, if there is one.
        details: Further facts about the tokens.
        drawn_runs: How many of `runs` fit in `max_tokens`.
        drawn_tokens: How many tokens that is.
        end: How many characters that is.
        bars: The annotations that start before `end`.
    """

    def __init__(
        self,
        placement: Placement,
        annotations: Sequence[Span],
        options: Options,
        name: str,
        library: str,
        scores: Scores | None = None,
        details: TokenDetails | None = None,
    ) -> None:
        self.placement, self.annotations, self.options = placement, annotations, options
        self.name, self.library = escape_controls(name), library
        self.scores, self.details = scores, details or TokenDetails()
        self.runs = find_runs(placement)
        self.drawn_tokens = _count_drawn_tokens(placement, options.max_tokens)
        self.drawn_runs = len(self.runs)
        if len(beyond := np.flatnonzero(self.runs.stop > self.drawn_tokens)):
            self.drawn_runs = int(beyond[0])
            drawn_in_part = self.runs.stop[: self.drawn_runs].max(initial=0)
            reached = max(self.runs.first[self.drawn_runs], drawn_in_part)
            self.drawn_tokens = min(self.drawn_tokens, int(reached))
        self.end = int(self.runs.edges[self.drawn_runs])
        drawn = [one for one in annotations if one.start < min(one.end, self.end)]
        if scores and self.is_cut:  # The ends of the colour bar would give the others away.
            self.scores = replace(scores, values=scores.values[: self.drawn_tokens])
        self.bars = lanes.stack_in_lanes(drawn, placement.text, self.runs.grapheme_edges)

    @property
    def is_cut(self) -> bool:
        return self.drawn_tokens < len(self.placement.tokens)

    def excerpt(self, start: int, end: int) -> str:
        """Return as much of a stretch of the input as is drawn."""
        return self.placement.excerpt(start, min(end, self.end))

    @cached_property
    def palette(self) -> Palette:
        """The colours of the options, and a different one for each label where there are enough."""
        return self.options.palette.with_labels(one.label for one in self.annotations)

    @cached_property
    def has_right_to_left(self) -> bool:
        text = self.placement.text
        if self.options.direction == "rtl":
            return True
        return not text.isascii() and bool(is_right_to_left(self.placement.codes).any())

    @cached_property
    def looks(self) -> Ints:
        """The look of each drawn run, packed as `marks.py` describes."""
        looks = marks.find_looks(self.placement, self.runs)[: self.drawn_runs]
        if self.has_right_to_left and not self.placement.symbols:
            looks[self._find_hidden_cuts()] |= marks.BIT_OF[marks.SEAM]
        return looks

    def _find_hidden_cuts(self) -> Ints:
        """Return the runs that mixed directions put to the right of a stranger of their shade."""
        runs = self.runs
        pairs = find_new_neighbours(self.placement.codes[: self.end], self.options.direction)
        left, right = np.searchsorted(runs.edges, pairs, "right") - 1
        are_strangers = (runs.first[left] >= runs.stop[right]) | (
            runs.first[right] >= runs.stop[left]
        )
        are_shaded = runs.is_in_token[left] & runs.is_in_token[right]
        hidden: Ints = right.compress(
            are_strangers & are_shaded & (runs.is_odd[left] == runs.is_odd[right])
        )
        return hidden

    @cached_property
    def chips(self) -> list[Chip]:
        return find_chips(self.placement, self.runs, self.drawn_tokens, self.end)

    def colors_of(self, chip: Chip) -> tuple[str, str]:
        """Return a chip's border, which says what it is, and its fill: its score or its region."""
        palette = self.options.palette
        if chip.marker is not None:
            border = palette.resolve(marks.MARKERS[chip.marker.mark].color)
            return border, tint(border, CHIP_TINT)
        kind = self.placement.tokens.entry(chip.token).kind
        border = {"special": palette.special, "unknown": palette.unknown}.get(kind, GREY)
        if self.scores:
            return border, self.scores.color(self.scores.levels[chip.token])
        fill = marks.Look(is_odd=True, marks=chip.marks).fill(palette)
        return border, fill or tint(border, CHIP_TINT)

    @cached_property
    def marks_in_use(self) -> set[marks.Mark]:
        """The marks of the drawn runs and of the chips' tokens."""
        of_runs = marks.unpack_look(int(np.bitwise_or.reduce(self.looks))).marks
        return {*of_runs, *(mark for chip in self.chips for mark in chip.marks)}

    @cached_property
    def captions(self) -> Mapping[int, str]:
        """What is written by the drawn tokens: their labels, and their ids if those are wanted."""
        labels = self.details.labels
        if not self.options.show_ids or not self.placement.tokens.has_ids:
            return labels
        ids = self.placement.tokens.ids[: self.drawn_tokens].tolist()
        return {
            index: f"{token_id} {labels[index]}" if index in labels else str(token_id)
            for index, token_id in enumerate(ids)
        }

    @cached_property
    def run_captions(self) -> dict[int, str]:
        """The captions by the number of the drawn run in which their token starts."""
        if not self.captions:
            return {}
        written, reached = {}, 0
        tokens = zip(self.runs.first.tolist(), self.runs.stop.tolist(), strict=True)
        for run, (first, stop) in enumerate(islice(tokens, self.drawn_runs)):
            own = [self.captions[i] for i in range(max(first, reached), stop) if i in self.captions]
            if own:
                goes_on = first < reached and first in self.captions
                written[run] = " ".join(["…", *own] if goes_on else own)
            reached = max(reached, stop)
        return written

    @cached_property
    def is_invisible(self) -> Flags:
        """Marks the drawn characters that need a mark."""
        edges = self.runs.grapheme_edges
        edges = edges[: np.searchsorted(edges, self.end, "right")]
        text, codes = self.placement.text[: self.end], self.placement.codes[: self.end]
        return find_invisibles(text, codes, edges)

    @cached_property
    def invisibles_in_use(self) -> set[Invisible]:
        codes = self.placement.codes[: self.end][self.is_invisible]
        return {invisible_kind(chr(code)) for code in distinct(codes)[0]}

    @property
    def splits_other_graphemes(self) -> bool:
        """Whether the marks, which are on graphemes, are not as many as the split characters."""
        return self.runs.split_graphemes != int(self.placement.is_split.sum())

    @cached_property
    def counts(self) -> list[str]:
        """Figures for the whole text, however much of it is drawn. Only the first may be zero."""
        placement = self.placement
        words = len(placement.words.starts) if placement.words else 0
        figures = {
            placement.unit: len(placement.text),
            "split character": int(placement.is_split.sum()),
            "split grapheme": self.runs.split_graphemes if self.splits_other_graphemes else 0,
        }
        for name in placement.regions:
            if noun := marks.MARK_NAMED[name].counted_as:
                figures[noun] = int(placement.tokens_within(name).sum())
        figures["window"] = len(placement.windows)
        counts = [count(len(placement.tokens), "token")]
        counts += [count(number, noun) for noun, number in figures.items() if number]
        if words:
            counts.append(f"{count(words, 'word')} encoded apart")
        if self.agreement.spans:
            counts.append(str(self.agreement))
        if self.is_cut:
            counts.append(f"only the first {count(self.drawn_tokens, 'token')} drawn")
        return counts

    @cached_property
    def agreement(self) -> lanes.Agreement:
        return lanes.find_agreement(self.annotations, self.placement.text)

    @cached_property
    def lane_names(self) -> dict[Span, str]:
        """The name of each set, by its first drawn annotation, beside which it is written."""
        firsts = {bar.annotation.set_name: bar.annotation for bar in reversed(self.bars)}
        return {one: lanes.drawn_label(name) for name, one in firsts.items() if name is not None}

    def label_of(self, annotation: Span) -> str:
        """Return what is written under an annotation."""
        sign = f" {lanes.DISAGREES}" if annotation in self.agreement.disputed else ""
        return lanes.drawn_label(annotation.label) + sign

    @property
    def caption_name(self) -> str:
        """What the captions are, for the legend."""
        names = ["id"] if self.options.show_ids and self.placement.tokens.has_ids else []
        if self.details.labels:
            names.append(self.details.label_name)
        return " and ".join(names)

    @cached_property
    def cut_tokens(self) -> dict[Span, list[int]]:
        """For each annotation with an edge inside a token, those tokens."""
        return find_cut_tokens(self.placement, self.annotations)

    def describe_cut(self, annotation: Span) -> str:
        tokens = [
            f"token {index}, {quoted(self.placement.tokens.entry(index).piece)}"
            for index in self.cut_tokens[annotation]
        ]
        return f"an edge inside {', and '.join(tokens)}"

    @cached_property
    def _remarks(self) -> list[Finding]:
        remarks = list(findings_of(self.placement))
        if empty := [str(one) for one in self.annotations if one.start == one.end]:
            message = f"These annotations cover no text and are not drawn: {listing(empty)}."
            remarks.append(Finding("annotation-empty", "warning", message))
        messages = [
            f"The annotation {one} has {self.describe_cut(one)}."
            for one in islice(self.cut_tokens, _MOST_NOTES_ON_EDGES)
        ]
        if (more := len(self.cut_tokens) - _MOST_NOTES_ON_EDGES) > 0:
            messages.append(f"The same holds for {count(more, 'more annotation')}.")
        remarks += check_annotations(self.placement, self.annotations)
        return remarks + [Finding("annotation-cuts-token", "warning", one) for one in messages]

    @property
    def notes(self) -> list[Finding]:
        """The findings as the option `notes` shows them. They quote only what is drawn."""
        return quoting_only([self], self._remarks) if self.is_cut else self._remarks

    @property
    def row_notes(self) -> list[Finding]:
        """The notes of a row, under which there is no room to say what is left out."""
        return [self.left_out, *self.notes] if self.left_out else self.notes

    @property
    def findings(self) -> list[Finding]:
        """Every finding in full, for a program to read."""
        return [self.left_out, *self._remarks] if self.left_out else self._remarks

    @cached_property
    def left_out(self) -> Finding | None:
        """What `max_tokens` kept from being drawn. It is shown even when notes are off."""
        if not self.is_cut:
            return None
        parts = [
            count(len(self.placement.tokens) - self.drawn_tokens, "token"),
            count(len(self.placement.text) - self.end, self.placement.unit),
        ]
        if hidden := sum(one.end > max(one.start, self.end) for one in self.annotations):
            parts.append(f"and all or part of {count(hidden, 'annotation')}")
        message = f"Not drawn: the last {', '.join(parts)}. Raise max_tokens to see more."
        return Finding("not-drawn", "info", message)


def quoting_only(pictures: Sequence[Picture], findings: Sequence[Finding]) -> list[Finding]:
    """Blank whatever findings quote that these pictures do not draw.

    A view that leaves something out shows its findings so, or a saved file would hold it after all.
    """
    drawn = []
    for picture in pictures if findings else ():
        tokens = picture.placement.tokens
        places = distinct(tokens.places[: picture.drawn_tokens])[0]
        drawn += [picture.excerpt(0, picture.end), *(tokens.entries[at].piece for at in places)]
        drawn += {bar.annotation.shown_label for bar in picture.bars}
    allowed = " ".join(drawn)
    return [replace(one, message=without_quotations(one.message, allowed)) for one in findings]


def _count_drawn_tokens(placement: Placement, max_tokens: int | None) -> int:
    if max_tokens is None or len(placement.tokens) <= max_tokens:
        return len(placement.tokens)
    # A row of padding is one chip, and must not use up the room of the text after it.
    counted = np.flatnonzero(~find_repeats(placement))
    return int(counted[max_tokens]) if len(counted) > max_tokens else len(placement.tokens)
