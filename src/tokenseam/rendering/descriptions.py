"""Describe tokens and runs in plain text, for tooltips and tables."""

from functools import cache
from itertools import starmap
from typing import AnyStr, NamedTuple

import numpy as np

from tokenseam.alignment.arrays import any_between
from tokenseam.alignment.wording import character_name, kept_in_order, listing, quoted, spelled_out
from tokenseam.backends.base import Entry, Ints
from tokenseam.rendering.picture import Look, Picture

_REMARKS = {
    Look.UNKNOWN: "unknown: the model does not see this text",
    Look.SPECIAL: "a special token",
    Look.UNALIGNED: "not aligned: where these tokens cut this text is not known",
    Look.TEMPLATE: "written by the chat template",
    Look.TRUNCATED: "past the length limit: lost if the text is truncated",
}


class Row(NamedTuple):
    """One line of the token table."""

    number: str
    id: str
    piece: str
    bytes: str
    span: str
    kind: str
    text: str
    score: str = ""


HEADINGS = Row("#", "id", "piece", "bytes", "span", "kind", "text", "score")


def piece_text(entry: Entry) -> str:
    return kept_in_order(spelled_out(entry.piece))


def bytes_text(entry: Entry) -> str:
    return entry.bytes.hex(" ").upper() or "none"


def table_rows(picture: Picture, most: int) -> list[Row]:
    placement, scores = picture.placement, picture.scores
    tokens = placement.tokens

    @cache
    def cells(place: int) -> tuple[str, str, str]:
        entry = tokens.entries[place]
        return str(tokens.distinct_ids[place]), piece_text(entry), bytes_text(entry)

    shown = cache(lambda text: text and quoted(text))
    columns = (column[:most].tolist() for column in (tokens.places, *placement.first_spans(most)))
    return [
        Row(
            str(index),
            *cells(place),
            f"{start}:{end}",
            tokens.entries[place].kind,
            shown(placement.excerpt(start, end)),
            scores.text(index) if scores else "",
        )
        for index, (place, start, end) in enumerate(zip(*columns, strict=True))
    ]


def run_remarks(picture: Picture, runs: range) -> tuple[list[str], Ints]:
    """Return the distinct texts that go under a run's tokens, and which one each of `runs` has."""
    placement, trace = picture.placement, picture.placement.trace
    looks = picture.looks[runs.start : runs.stop]
    edges = picture.runs.edges[runs.start : runs.stop + 1]
    is_marked = picture.is_invisible & ~placement.is_dropped[: picture.end]
    is_changed = np.zeros(len(looks), bool)
    if trace is not None:
        is_read = trace.is_changed & (placement.coverage.stop > 0)
        is_changed = any_between(is_read, edges[:-1], edges[1:]) & (looks & Look.SPECIAL.value == 0)
    notable = looks & sum([*_REMARKS, Look.DROPPED, Look.PARTLY_DROPPED])
    chosen = np.flatnonzero(
        is_changed | any_between(is_marked, edges[:-1], edges[1:]) | (notable > 0)
    )

    starts, ends = edges[chosen], edges[chosen + 1]
    readings = [""] * len(chosen)
    if trace is not None:
        readings = _slices(
            trace.normalized, trace.edges[starts], trace.edges[ends] * is_changed[chosen]
        )
    states = (is_marked + 2 * placement.is_dropped[: picture.end].astype(np.uint8)).tobytes()
    facts = zip(
        _slices(placement.text, starts, ends),
        _slices(states, starts, ends),
        notable[chosen].tolist(),
        readings,
        strict=True,
    )
    numbers: dict[tuple[str, bytes, int, str], int] = {}
    remark_of_run = np.zeros(len(looks), np.int64)
    remark_of_run[chosen] = [numbers.setdefault(fact, len(numbers) + 1) for fact in facts]
    return ["", *starmap(_remark, numbers)], remark_of_run


def _remark(text: str, states: bytes, look: int, reading: str) -> str:
    """Each character's state is 1 if it has a mark and 2 if it was dropped."""
    lines = [line for flag, line in _REMARKS.items() if look & int(flag)] if look else []
    # Normalizers put spaces around some characters only to split words there.
    if reading and text not in reading:
        lines.append(f"{quoted(text)} is read as {quoted(reading)}")
    for state, heading in ((1, ""), (2, "dropped: ")):
        if state in states:
            found = dict.fromkeys(c for c, own in zip(text, states, strict=True) if own == state)
            lines.append(heading + listing([character_name(char) for char in found]))
    return "\n".join(lines)


def _slices(whole: AnyStr, starts: Ints, ends: Ints) -> list[AnyStr]:
    return [whole[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
