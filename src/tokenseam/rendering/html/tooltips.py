"""Write the escaped lines of tooltips."""

from functools import lru_cache

import numpy as np

from tokenseam._base.arrays import Ints, as_ints, distinct, edges_of, lengths_of, pick
from tokenseam.backends.base import Entry
from tokenseam.rendering.descriptions import bytes_text, piece_text
from tokenseam.rendering.html.styler import escape
from tokenseam.rendering.picture import Picture

NEW_LINE = "&#10;"
_POWERS_OF_TEN = 10 ** np.arange(1, 19)


def is_long(picture: Picture) -> bool:
    """Tell whether to give up niceties for size. Such a view has the browser's own tooltips."""
    return picture.drawn_tokens > 10_000


class Tooltips:
    """One line for each of some tokens, all in one string: a run's tooltip is a slice of it."""

    def __init__(self, picture: Picture, tokens: range) -> None:
        table, self._first = picture.placement.tokens, tokens.start
        # Python-Markdown turns a raw tab into spaces, which only makes the columns ragged.
        tab = "\t" if is_long(picture) else "&#9;"
        has_bytes = not picture.placement.symbols or any(entry.bytes for entry in table.entries)
        indices = np.arange(tokens.start, tokens.stop)
        used, places = distinct(table.places[indices])
        ids = table.distinct_ids if table.has_ids else [None] * len(table.entries)
        lines = [_line_format(ids[i], table.entries[i], has_bytes, tab) for i in used]
        formats = pick([line_format for line_format, _ in lines], places)
        lengths = as_ints([length for _, length in lines])[places]
        lengths += np.searchsorted(_POWERS_OF_TEN, indices, "right")
        if picture.scores or picture.details.columns:
            further = [_further_details(picture, index, tab) for index in tokens]
            formats += pick([text.replace("%", "%%") for text in further], indices - tokens.start)
            lengths += lengths_of(further)
        self._lines: str = NEW_LINE.join(formats.tolist()) % tuple(tokens)
        self._starts = edges_of(lengths + len(f"#0{NEW_LINE}"))

    def of_token(self, index: int) -> str:
        start, end = self._starts[index - self._first :][:2]
        return self._lines[start : end - len(NEW_LINE)]

    def lengths(self, first: Ints, stop: Ints) -> Ints:
        return np.subtract(self._start_of(stop), self._start_of(first))

    def of_ranges(self, first: Ints, stop: Ints) -> list[str]:
        """Return the lines of the tokens `first[i]` to `stop[i] - 1`, for each `i`."""
        starts, lines = self._start_of(first), self._lines
        ends = np.maximum(self._start_of(stop) - len(NEW_LINE), starts)
        return [lines[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]

    def _start_of(self, tokens: Ints) -> Ints:
        # A run in no token has the empty range at 0, which may lie before the first line.
        return self._starts.take(tokens - self._first, mode="clip")


def _further_details(picture: Picture, index: int, tab: str) -> str:
    scores = picture.scores
    lines = [f"{tab}{scores.name} {scores.text(index)}" if scores else ""]
    for heading, cell_of in picture.details.columns.items():
        if cell := cell_of(index):
            lines.append(tab + escape(f"{heading} {cell}"))
    return NEW_LINE.join(lines)


@lru_cache(maxsize=1 << 16)
def _line_format(token_id: int | None, entry: Entry, has_bytes: bool, tab: str) -> tuple[str, int]:
    """Return a token's line with `%d` for its index, and the length of what follows the index."""
    # Tabs line the columns up in few bytes; the padding puts every id in the same column.
    detail = "" if token_id is None else f"{tab}id {token_id:<3}"
    detail += f"{tab}{escape(piece_text(entry))}"
    if has_bytes:
        detail += f"{tab}{bytes_text(entry)}"
    return f"#%d{detail.replace('%', '%%')}", len(detail)
