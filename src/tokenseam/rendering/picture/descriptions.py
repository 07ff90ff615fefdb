"""Describe tokens and runs in plain text, for tooltips and tables."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import starmap
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints, any_between, slices
from tokenseam._base.directions import direction_between
from tokenseam._base.wording import (
    character_name,
    count,
    escape_invisibles,
    isolate_direction,
    listing,
    quoted,
)
from tokenseam.backends.tokens import Entry
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.chips import Chip
from tokenseam.rendering.picture.marks import BIT_OF, MARK_NAMED, MARKS, unpack_look

# Why a tooltip names a character. Any other character has the state 0.
_INVISIBLE, _DROPPED = 1, 2
_MARKS_WITH_TOOLTIPS = sum(BIT_OF[mark] for mark in MARKS if mark.tooltip)


class TableRow(NamedTuple):
    """One line of the token table. `further` has the score and a feature's columns, by heading."""

    number: str
    id: str
    piece: str
    bytes: str
    span: str
    kind: str
    text: str
    further: tuple[tuple[str, str], ...] = ()

    @property
    def cells(self) -> dict[str, str]:
        """The cells by their headings. Tokens known by their bytes alone have no id."""
        cells = dict(zip(HEADINGS, self[:-1], strict=True))
        if not self.id:
            del cells["id"]
        return cells | dict(self.further)

    @property
    def values(self) -> Sequence[str]:
        """The cells alone, which is quicker."""
        return self[:-1] if self.id and not self.further else list(self.cells.values())


HEADINGS = ("#", "id", "piece", "bytes", "span", "kind", "text")


@lru_cache(maxsize=1 << 14)
def piece_text(entry: Entry) -> str:
    return isolate_direction(escape_invisibles(entry.piece))


def chip_text(picture: Picture, chip: Chip) -> str:
    if chip.marker is not None:
        return chip.marker.text
    piece = piece_text(picture.placement.tokens.entry(chip.token))
    # Without colours, only its count tells one token of padding from a special token.
    is_counted = any(mark.joins_chips for mark in chip.marks)
    return f"{piece} ×{chip.repeats:,}" if is_counted else piece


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


def bytes_text(entry: Entry) -> str:
    return entry.bytes.hex(" ").upper() or "none"


def table_rows(picture: Picture, most: int) -> list[TableRow]:
    placement, scores = picture.placement, picture.scores
    tokens, most = placement.tokens, min(most, picture.drawn_tokens)

    @cache
    def cells(place: int) -> tuple[str, str, str]:
        entry = tokens.entries[place]
        token_id = str(tokens.distinct_ids[place]) if tokens.has_ids else ""
        return token_id, piece_text(entry), bytes_text(entry)

    further: dict[str, Callable[[int], str]] = {scores.name: scores.text} if scores else {}
    further |= picture.details.columns
    shown = cache(lambda text: quoted(text) if text else "")
    spans = placement.spans_of(np.arange(most))
    columns = (column.tolist() for column in (tokens.places[:most], *spans))
    return [
        TableRow(
            str(index),
            *cells(place),
            f"{start}:{end}",
            tokens.entries[place].kind,
            shown(picture.excerpt(start, end)),
            tuple((name, cell(index)) for name, cell in further.items()) if further else (),
        )
        for index, (place, start, end) in enumerate(zip(*columns, strict=True))
    ]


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
    lines = [mark.tooltip for mark in unpack_look(look).listed_marks]
    # Normalizers put spaces around some characters only to split words there.
    if reading and text not in reading:
        lines.append(f"{quoted(text)} is read as {quoted(reading)}")
    for state, heading in ((_INVISIBLE, ""), (_DROPPED, "dropped: ")):
        if state in states:
            found = dict.fromkeys(c for c, own in zip(text, states, strict=True) if own == state)
            lines.append(heading + listing([character_name(char) for char in found]))
    return "\n".join(lines)


def describe_unlisted(picture: Picture, listed: int) -> str:
    """Count the drawn tokens that a table has no room for."""
    more = picture.drawn_tokens - listed
    return f"… and {count(more, 'more token')}" if more > 0 else ""
