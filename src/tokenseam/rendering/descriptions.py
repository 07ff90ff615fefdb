"""Describe tokens and runs in plain text, for tooltips and tables."""

from functools import cache
from typing import NamedTuple

import numpy as np

from tokenseam.alignment.arrays import any_between
from tokenseam.alignment.wording import character_name, listing, quoted, spelled_out
from tokenseam.backends.base import Entry
from tokenseam.rendering.directions import RIGHT_TO_LEFT
from tokenseam.rendering.picture import Look, Picture

_REMARKS = {
    Look.UNKNOWN: "unknown: the model does not see this text",
    Look.SPECIAL: "a special token",
    Look.UNALIGNED: "not aligned: where these tokens cut this text is not known",
    Look.TEMPLATE: "written by the chat template",
    Look.TRUNCATED: "past the length limit: lost when truncation is on",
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


def kept_in_order(text: str) -> str:
    """Fence right-to-left text with direction marks, so that it does not swap with numbers."""
    return f"\u200f{text}\u200e" if not text.isascii() and RIGHT_TO_LEFT.search(text) else text


def table_rows(picture: Picture, most: int) -> list[Row]:
    placement = picture.placement
    rows = []
    for index, start, end in zip(
        range(most), *(e[:most].tolist() for e in placement.spans), strict=False
    ):
        entry = placement.tokens.entry(index)
        text = kept_in_order(quoted(placement.excerpt(start, end))) if start < end else ""
        score = picture.scores.text(index) if picture.scores else ""
        numbers = str(index), str(placement.tokens.ids[index])
        rows.append(
            Row(
                *numbers,
                piece_text(entry),
                bytes_text(entry),
                f"{start}:{end}",
                entry.kind,
                text,
                score,
            )
        )
    return rows


def run_remarks(picture: Picture) -> dict[int, str]:
    """Return the lines to add under a run's tokens, for the runs that have any."""
    placement, trace = picture.placement, picture.placement.trace
    edges = picture.runs.edges[: picture.drawn_runs + 1]
    looks = picture.looks
    is_changed = np.zeros(len(looks), bool)
    if trace is not None:
        is_changed = any_between(
            trace.is_changed & (placement.coverage.stop > 0), edges[:-1], edges[1:]
        )
    has_marks = any_between(picture.is_invisible, edges[:-1], edges[1:])
    notable = sum([*_REMARKS, Look.DROPPED, Look.PARTLY_DROPPED])
    chosen = np.flatnonzero(is_changed | has_marks | (looks & notable > 0))

    @cache
    def remark(text: str, look: int, reading: str | None, marked: bytes, dropped: bytes) -> str:
        lines = [line for flag, line in _REMARKS.items() if look & flag.value]
        # Normalizers put spaces around some characters only to split words there.
        if reading is not None and text not in reading and not look & Look.SPECIAL:
            before, after = kept_in_order(quoted(text)), kept_in_order(quoted(reading))
            lines.append(f"{before} is read as {after}")
        if names := _names(text, bytes(m > d for m, d in zip(marked, dropped, strict=True))):
            lines.append(names)
        if names := _names(text, dropped):
            lines.append(f"dropped: {names}")
        return "\n".join(lines)

    marked, dropped = picture.is_invisible.tobytes(), placement.is_dropped.tobytes()
    remarks = {}
    columns = (chosen, edges[chosen], edges[chosen + 1], looks[chosen], is_changed[chosen])
    for run, start, end, look, changed in zip(*(c.tolist() for c in columns), strict=True):
        reading = (
            trace.normalized[trace.edges[start] : trace.edges[end]] if trace and changed else None
        )
        lines = remark(
            placement.text[start:end], look, reading, marked[start:end], dropped[start:end]
        )
        if lines:
            remarks[run] = lines
    return remarks


def _names(text: str, flags: bytes) -> str:
    characters = dict.fromkeys(char for char, flag in zip(text, flags, strict=True) if flag)
    return listing([character_name(char) for char in characters])
