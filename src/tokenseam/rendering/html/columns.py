"""Hold the pieces of a long view's markup as columns, in which each distinct string is made once.

Making a Python string costs several times as much as joining one that exists.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenseam._base.arrays import Ints, distinct_array, pick


class Column(NamedTuple):
    """A string for each row: row `i` is `strings[places[i]]`."""

    strings: list[str]
    places: Ints

    def followed_by(self, other: "Column") -> "Column":
        """Join the two strings of each row."""
        pairs, places = distinct_array(self.places * len(other.strings) + other.places)
        own, others = np.divmod(pairs, len(other.strings))
        joined = pick(self.strings, own) + pick(other.strings, others)
        return Column(joined.tolist(), places)

    def spread(self, rows: Ints, length: int, filler: str = "") -> "Column":
        """Return a longer column, which has these strings in `rows` and `filler` in the rest."""
        places = np.full(length, len(self.strings))
        places[rows] = self.places
        return Column([*self.strings, filler], places)


def table_of(columns: Sequence[Column]) -> NDArray[np.object_]:
    """Put columns of one length side by side."""
    strings: list[str] = []
    places = np.empty((len(columns[0].places), len(columns)), np.int64)
    for number, column in enumerate(columns):
        places[:, number] = column.places + len(strings)
        strings += column.strings
    return pick(strings, places)
