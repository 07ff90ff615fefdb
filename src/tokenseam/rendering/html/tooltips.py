"""Write the escaped lines of tooltips, as columns in which each distinct string is made once.

Making a Python string costs several times as much as joining one that exists.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenseam._base.arrays import Ints, distinct, distinct_array, pick
from tokenseam.backends.tokens import Entry
from tokenseam.rendering.html.styler import escape
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.descriptions import bytes_text, piece_text


class Strings(NamedTuple):
    """A string for each row: row `i` is `strings[places[i]]`."""

    strings: list[str]
    places: Ints

    def followed_by(self, other: "Strings") -> "Strings":
        """Join the two strings of each row."""
        pairs, places = distinct_array(self.places * len(other.strings) + other.places)
        own, others = np.divmod(pairs, len(other.strings))
        joined = pick(self.strings, own) + pick(other.strings, others)
        return Strings(joined.tolist(), places)

    def spread(self, rows: Ints, length: int, filler: str = "") -> "Strings":
        """Return a longer column, which has these strings in `rows` and `filler` in the rest."""
        places = np.full(length, len(self.strings))
        places[rows] = self.places
        return Strings([*self.strings, filler], places)


def table_of(columns: Sequence[Strings]) -> NDArray[np.object_]:
    """Put columns of one length side by side."""
    strings: list[str] = []
    places = np.empty((len(columns[0].places), len(columns)), np.int64)
    for number, column in enumerate(columns):
        places[:, number] = column.places + len(strings)
        strings += column.strings
    return pick(strings, places)


NEW_LINE = "&#10;"


def is_long(picture: Picture) -> bool:
    """Tell whether to give up niceties for size. Such a view has the browser's own tooltips."""
    return picture.drawn_tokens > 10_000


class Tooltips:
    """Writes a token's line: its index, and then its details."""

    def __init__(self, picture: Picture) -> None:
        self._picture, self._table = picture, picture.placement.tokens
        # Python-Markdown turns a raw tab into spaces, which only makes the columns ragged.
        self._tab = "\t" if is_long(picture) else "&#9;"
        self._has_bytes = not picture.placement.symbols or any(
            entry.bytes for entry in self._table.entries
        )

    def of_token(self, index: int) -> str:
        token_id = int(self._table.ids[index]) if self._table.has_ids else None
        details = _details(token_id, self._table.entry(index), self._has_bytes, self._tab)
        return f"#{index}{details}{self._further_details(index)}"

    def of_tokens(self, indices: Ints) -> tuple[Strings, Strings, Strings]:
        """Return the same lines in three pieces. An index is cut in two, so that few are made."""
        thousands = indices // 1000
        starts = [f"#{number or ''}" for number in range(thousands.max(initial=0) + 1)]
        # After a number of thousands, the rest needs its leading zeros.
        rest = Strings(_last_digits(), indices - 1000 * np.maximum(thousands - 1, 0))
        return Strings(starts, thousands), rest, self._details_of(indices)

    def _details_of(self, indices: Ints) -> Strings:
        table = self._table
        used, places = distinct(table.places.take(indices))
        ids = [table.distinct_ids[place] for place in used] if table.has_ids else repeat(None)
        entries = [table.entries[place] for place in used]
        lines = map(_details, ids, entries, repeat(self._has_bytes), repeat(self._tab))
        details = Strings(list(lines), places)
        if not (self._picture.scores or self._picture.details.columns):
            return details
        tokens, places = distinct(indices)
        return details.followed_by(Strings(list(map(self._further_details, tokens)), places))

    def _further_details(self, index: int) -> str:
        scores = self._picture.scores
        lines = [f"{self._tab}{scores.name} {scores.text(index)}" if scores else ""]
        for heading, cell_of in self._picture.details.columns.items():
            if cell := cell_of(index):
                lines.append(self._tab + escape(f"{heading} {cell}"))
        return NEW_LINE.join(lines)


@cache
def _last_digits() -> list[str]:
    """Return the last three digits of the numbers below 2,000."""
    return [str(number)[-3:] for number in range(2000)]


@lru_cache(maxsize=1 << 16)
def _details(token_id: int | None, entry: Entry, has_bytes: bool, tab: str) -> str:
    # Tabs line the columns up in few bytes; the padding puts every id in the same column.
    details = "" if token_id is None else f"{tab}id {token_id:<3}"
    details += f"{tab}{escape(piece_text(entry))}"
    return f"{details}{tab}{bytes_text(entry)}" if has_bytes else details
