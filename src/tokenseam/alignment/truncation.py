"""Find what a length limit takes from an input, or the overlapping windows that it is cut into."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np

from tokenseam._base.arrays import as_ints
from tokenseam._base.checks import whole_number
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, listing, quoted
from tokenseam.alignment.annotations import WORD, Span, annotated_tokens
from tokenseam.alignment.placement import Marker, Placement, Region
from tokenseam.backends.settings import Limit

MaxLength = int | Literal["auto"] | None


def check_limit_options(max_length: MaxLength, stride: int | None) -> None:
    if max_length is not None and max_length != "auto":
        alternative = '"auto" for the tokenizer\'s own limit, or None for no limit'
        whole_number("max_length", max_length, least=1, alternative=alternative)
    if stride is not None:
        whole_number("stride", stride, alternative="None for no windows")


def limit_of(own_limit: Limit | None, max_length: MaxLength) -> Limit | None:
    """Return the limit that holds, given the tokenizer's own and the user's choice."""
    if max_length is None or max_length == "auto":
        return own_limit if max_length else None
    return Limit(int(max_length), own_limit.side if own_limit else "right")


def apply_limit(
    placement: Placement,
    own_limit: Limit | None,
    max_length: MaxLength = "auto",
    stride: int | None = None,
) -> Placement:
    """Mark where the input is truncated or, with a stride, cut into windows. All the tokens stay.

    Args:
        placement: The whole input.
        own_limit: The tokenizer's own limit.
        max_length: The user's choice, as for `EncodingVisualizer.align`.
        stride: The user's choice. It takes the place of a saved one.
    """
    if (limit := limit_of(own_limit, max_length)) is None:
        if stride is not None:
            raise ValueError("stride needs a limit to cut windows at. Give a number as max_length.")
        return placement
    stride = limit.stride if stride is None else int(stride)
    if stride is not None:
        return cut_windows(placement, limit, stride)
    if len(placement.tokens) <= limit.tokens:
        return placement

    size = count(limit.tokens, "token")
    if max_length != "auto":
        opening = f"The limit is {size}."
    elif limit.is_requested:
        opening = f"The tokenizer is saved with a limit of {size}."
    else:
        opening = f"The model takes at most {size}."
    return _truncate(placement, limit, opening)


def _truncate(placement: Placement, limit: Limit, opening: str) -> Placement:
    lost = _lost_tokens(placement, limit)
    if not lost:
        message = f"{opening} This input has {len(placement.tokens) - limit.tokens:,} more."
        return placement.with_findings(Finding("over-limit", "warning", message))

    starts, ends = placement.spans_of(as_ints([lost[0], lost[-1]]))
    size = count(limit.tokens, "token")
    marker = Marker("truncated", lost[0], "before", "✂", f"truncating to {size} cuts the text here")
    where = f"from character {starts[0]:,}"
    if limit.side == "left":
        marker = marker._replace(token=lost[-1], side="after")
        where = f"up to character {ends[-1]:,}"
    message = f"{opening} Truncated to that, the input loses {count(len(lost), 'token')}, {where}."
    placement = placement.with_markers(marker)
    # Text past a limit that nobody asked for may never be cut, so it is not faded.
    if limit.is_requested:
        is_lost = np.zeros(len(placement.tokens), bool)
        is_lost[lost.start : lost.stop] = True
        placement = placement.with_region("truncated", Region("tokens", is_lost))
    return placement.with_findings(Finding("over-limit", "warning", message))


def _lost_tokens(placement: Placement, limit: Limit) -> range:
    """Return the tokens that truncation removes, if they are known and in one stretch."""
    excess = len(placement.tokens) - limit.tokens
    own = np.flatnonzero(~placement.from_template)
    if placement.segment_breaks:
        in_first = own < placement.segment_tokens[1]
        shorter, own = sorted((own[in_first], own[~in_first]), key=len)
        if not limit.cuts_longer_of_pair or len(own) - excess < len(shorter):
            return range(0)
    if excess > len(own):  # The special tokens alone are over the limit.
        return range(0)
    removed = own[:excess] if limit.side == "left" else own[-excess:]
    return range(removed[0], removed[-1] + 1)


# How far from a cut to look for the ends of its word, in characters.
_WORD_REACH = 40


def cut_windows(placement: Placement, limit: Limit, stride: int) -> Placement:
    """Cut the last segment's tokens. Every window repeats the special tokens and a pair's first."""
    own = np.flatnonzero(~placement.from_template)
    own = own[own >= placement.segment_tokens[-1]]
    repeated = len(placement.tokens) - len(own)
    room = limit.tokens - repeated
    what = "The first text and special tokens" if placement.segment_breaks else "Special tokens"
    of_each = f" {what} take {repeated:,} of each." if repeated else ""
    size = count(limit.tokens, "token")
    if len(own) > room and stride >= room:
        raise ValueError(
            f"Windows of {size} with a stride of {stride:,} would never move on.{of_each} Raise "
            f"max_length to {repeated + stride + 1:,} or more"
            + (f", or use a stride under {room:,}." if room > 0 else ".")
        )
    if not len(own):
        return placement

    step = max(room - stride, 1)
    starts = range(0, max(len(own) - room, 0) + step, step)
    if limit.side == "left":
        own = own[::-1]
    ends = [own[[start, min(start + room, len(own)) - 1]].tolist() for start in starts]
    windows = tuple(range(min(pair), max(pair) + 1) for pair in ends)

    is_shared = np.zeros(len(placement.tokens), bool)
    for one, other in pairwise(windows):
        is_shared[max(one.start, other.start) : min(one.stop, other.stop)] = True
    cut = replace(placement, windows=windows).with_region("window", Region("tokens", is_shared))
    cut = cut.with_markers(*_markers(windows, repeated))
    summary = f"The input fits in one window of {limit.tokens:,}."
    if len(windows) > 1:
        summary = (
            f"The input is cut into {len(windows):,} windows of at most {size}, and neighbours "
            f"share {stride:,}.{of_each}"
        )
    return cut.with_findings(Finding("windows", "info", summary), *_check_edges(cut))


def check_annotations(placement: Placement, annotations: Sequence[Span]) -> Iterator[Finding]:
    """Name the annotations that no window holds whole. Whitespace at their ends does not count."""
    if len(placement.windows) < 2:
        return
    windows = sorted(placement.windows, key=lambda one: one.start)
    # The first text of a pair is in every window, so it counts as part of the first.
    later_starts = [window.start for window in windows[1:]]
    broken = []
    for annotation, tokens in zip(
        annotations, annotated_tokens(placement, annotations), strict=True
    ):
        if tokens.stop > windows[bisect_right(later_starts, tokens.start)].stop:
            broken.append(str(annotation))
    if broken:
        message = f"No window holds all of {listing(broken)}. Raise stride or max_length."
        yield Finding("annotation-in-no-window", "warning", message)


def _markers(windows: Sequence[range], repeated: int) -> Iterator[Marker]:
    for number, window in enumerate(windows, 1):
        size = count(len(window) + repeated, "token")
        yield Marker("window", window[0], "before", f"{number}▸", f"window {number} starts: {size}")
        yield Marker("window", window[-1], "after", f"◂{number}", f"window {number} ends: {size}")


def _check_edges(placement: Placement) -> Iterator[Finding]:
    """Say where a window starts or ends inside a character or a word."""
    if placement.symbols:
        return
    text, (starts, ends) = placement.text, placement.spans
    outer_edges = {
        min(window.start for window in placement.windows),
        max(window.stop for window in placement.windows),
    }
    is_grapheme_start = np.append(placement.is_grapheme_start, True)
    boundaries = np.flatnonzero(is_grapheme_start)
    in_characters, in_words = [], []
    for number, window in enumerate(placement.windows, 1):
        for verb, token in (("starts", window.start), ("ends", window.stop)):
            if token in outer_edges:
                continue
            position = int(starts[token])
            if ends[token - 1] > position or not is_grapheme_start[position]:
                following = np.searchsorted(boundaries, position, "right")
                start, end = boundaries[following - 1 : following + 1].tolist()
                in_characters.append(
                    f"window {number} {verb} in {quoted(text[start:end])} at {start:,}"
                )
            elif ends[token - 1] == position and (word := _word_around(text, position)):
                in_words.append(f"window {number} {verb} in {quoted(word)} at {position:,}")
    if in_characters:
        message = f"An edge cuts a character: {listing(in_characters)}."
        yield Finding("window-cuts-character", "warning", message)
    if in_words:
        yield Finding("window-cuts-word", "info", f"An edge cuts a word: {listing(in_words)}.")


def _word_around(text: str, position: int) -> str | None:
    nearby = WORD.finditer(text, max(position - _WORD_REACH, 0), position + _WORD_REACH)
    return next((word[0] for word in nearby if word.start() < position < word.end()), None)
