"""Describe tokens and runs in plain text, for tooltips and tables."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import starmap
from math import ceil

import numpy as np

from tokenseam._base import wording
from tokenseam._base.arrays import Ints, any_between, slices
from tokenseam.alignment.placement import Placement
from tokenseam.backends.tokens import TokenInfo
from tokenseam.rendering.directions import direction_between
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.characters import ems_of
from tokenseam.rendering.picture.chips import Chip
from tokenseam.rendering.picture.marks import BIT_OF, MARK_NAMED, MARKS, PADDING, unpack_look

# In pixels: a letter of the widest usual monospace font, and a chip's margins, border and padding.
_CHIP_LETTER, _CHIP_FRAME = 7.3, 18
TEXT_SIZE, _CAPTION_FRAME = 18, 8
# Why a tooltip names a character. Any other character has the state 0.
_INVISIBLE, _DROPPED = 1, 2
_MARKS_WITH_TOOLTIPS = sum(BIT_OF[mark] for mark in MARKS if mark.tooltip)


@lru_cache(maxsize=1 << 14)
def piece_text(entry: TokenInfo) -> str:
    return wording.isolate_direction(wording.escape_invisibles(entry.piece))


def chip_text(picture: Picture, chip: Chip) -> str:
    if chip.marker is not None:
        return chip.marker.text
    piece = piece_text(picture.placement.tokens.entry(chip.token))
    # Without colours, only its count tells one token of padding from a special token.
    return f"{piece} ×{chip.repeats:,}" if PADDING in chip.marks else piece


def drawn_chip_text(picture: Picture, chip: Chip) -> str:
    """In right-to-left text a marker's arrow is turned round, so that it points at its text."""
    text = chip_text(picture, chip)
    if chip.marker is None or not picture.has_right_to_left:
        return text
    if direction_between(picture.placement.text, chip.position, picture.options.direction) != "rtl":
        return text
    if text.endswith("▸"):
        return f"◂{text[:-1]}"
    return f"{text[1:]}▸" if text.startswith("◂") else text


def chip_widths(picture: Picture) -> Counter[int]:
    """Return, by position, how many pixels the chips before the text there take at most."""
    widths: Counter[int] = Counter()
    for chip in picture.chips:
        if not chip.ends_segment:
            # A character that the font lacks comes from another, and can be twice as wide.
            letters = sum(1 if char.isascii() else 2 for char in chip_text(picture, chip))
            widths[chip.position] += ceil(letters * _CHIP_LETTER) + _CHIP_FRAME
    return widths


def sign_widths(picture: Picture, chip_room: Counter[int] | None = None) -> Counter[int]:
    """Return, by position, the pixels that chips, the room left for them and captions add."""
    widths, edges = chip_widths(picture) | (chip_room or Counter()), picture.runs.edges
    for run, caption in picture.run_captions.items():
        own = TEXT_SIZE * ems_of(picture.excerpt(edges[run], edges[run + 1]))
        widths[int(edges[run])] += max(round(_CHIP_LETTER * len(caption) - own), 0) + _CAPTION_FRAME
    return widths


@lru_cache(maxsize=1 << 14)
def bytes_text(entry: TokenInfo) -> str:
    return entry.bytes.hex(" ").upper() or "none"


def token_columns(picture: Picture, indices: range) -> dict[str, list[str]]:
    """Return the table of some tokens, by its headings."""
    tokens, scores = picture.placement.tokens, picture.scores
    chosen = np.arange(indices.start, indices.stop)
    entries = [tokens.entries[place] for place in tokens.places[chosen].tolist()]
    starts, ends = picture.placement.spans_of(chosen)
    further: dict[str, Callable[[int], str]] = {scores.name: scores.text} if scores else {}
    if picture.placement.windows:
        further["windows"] = partial(_windows_of, picture.placement)
    further |= picture.details.columns
    texts = map(picture.placement.excerpt, starts.tolist(), np.minimum(ends, picture.end).tolist())
    return {
        "#": list(map(str, indices)),
        **({"id": list(map(str, tokens.ids[chosen].tolist()))} if tokens.has_ids else {}),
        "piece": list(map(piece_text, entries)),
        **{name: list(map(cell, indices)) for name, cell in further.items()},
        "bytes": list(map(bytes_text, entries)),
        "span": [f"{a}:{b}" for a, b in zip(starts.tolist(), ends.tolist(), strict=True)],
        "kind": [entry.kind for entry in entries],
        "text": list(map(_quoted_text, texts)),
    }


@lru_cache(maxsize=1 << 14)
def _quoted_text(text: str) -> str:
    return wording.quoted(text) if text else ""


def _windows_of(placement: Placement, index: int) -> str:
    windows = placement.windows
    if placement.from_template[index] or index < placement.segment_tokens[-1]:
        return "all"
    numbers = [number for number, window in enumerate(windows, 1) if index in window]
    return f"{numbers[0]}–{numbers[-1]}" if len(numbers) > 1 else str(numbers[0])


def run_remarks(picture: Picture, runs: range) -> tuple[list[str], Ints]:
    """Return the distinct texts that go under a run's tokens, and which one each of `runs` has."""
    placement, trace = picture.placement, picture.placement.trace
    looks = picture.looks[runs.start : runs.stop]
    edges = picture.runs.edges[runs.start : runs.stop + 1]
    states = picture.is_invisible * np.uint8(_INVISIBLE)
    states[placement.is_dropped[: picture.end]] = _DROPPED
    is_changed = np.zeros(len(looks), bool)
    if trace is not None:
        is_removed_accent = trace.is_rewritten & (placement.coverage.stop == 0)
        states[is_removed_accent[: picture.end]] = _DROPPED
        is_read = trace.is_rewritten | (trace.is_changed & (placement.coverage.stop > 0))
        is_special = looks & BIT_OF[MARK_NAMED["special"]] > 0
        is_changed = any_between(is_read, edges[:-1], edges[1:]) & ~is_special
    notable = looks & _MARKS_WITH_TOOLTIPS
    chosen = np.flatnonzero(
        is_changed | any_between(states > 0, edges[:-1], edges[1:]) | (notable > 0)
    )

    starts, ends = edges[chosen], edges[chosen + 1]
    readings = [""] * len(chosen)
    if trace is not None:
        readings = slices(
            trace.normalized, trace.edges[starts], trace.edges[ends] * is_changed[chosen]
        )
    facts = zip(
        slices(placement.text, starts, ends),
        slices(states.tobytes(), starts, ends),
        notable[chosen].tolist(),
        readings,
        strict=True,
    )
    numbers: dict[tuple[str, bytes, int, str], int] = {}
    remark_of_run = np.zeros(len(looks), np.int64)
    remark_of_run[chosen] = [numbers.setdefault(fact, len(numbers) + 1) for fact in facts]
    return ["", *starmap(_remark, numbers)], remark_of_run


def _remark(text: str, states: bytes, look: int, reading: str) -> str:
    lines = [mark.tooltip for mark in unpack_look(look).marks]
    # Normalizers put spaces around some characters only to split words there.
    if reading and text not in reading:
        lines.append(f"{wording.quoted(text)} is read as {wording.quoted(reading)}")
    for state, heading in ((_INVISIBLE, ""), (_DROPPED, "dropped: ")):
        if state in states:
            found = dict.fromkeys(c for c, own in zip(text, states, strict=True) if own == state)
            names = [wording.character_name(char) for char in found]
            lines.append(heading + wording.listing(names))
    return "\n".join(lines)


def describe_unlisted(picture: Picture, listed: int) -> str:
    """Count the drawn tokens that a table has no room for."""
    more = picture.drawn_tokens - listed
    return f"… and {wording.count(more, 'more token')}" if more > 0 else ""
