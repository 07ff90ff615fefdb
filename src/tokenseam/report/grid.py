"""Arrange rows as side-by-side panels of bars, for the charts in HTML and in pictures."""

from collections.abc import Sequence
from typing import NamedTuple

from tokenseam.report.columns import Column, groups_of
from tokenseam.report.rows import Row

BYTE_COLOR = "#e07b00"
NON_BYTE_COLOR = "#9db9f2"
PREMIUM_COLOR = "#4f7fe0"
DOUBTFUL_COLOR = "#a5a8b0"


class Grid(NamedTuple):
    """The bars' labels, and for each panel a row per label; combined reports can leave gaps."""

    labels: list[str]
    panels: dict[str, list[Row | None]]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Grid":
        groups = groups_of(rows)
        labels = list(dict.fromkeys(label for group in groups for label, _ in group.rows))
        return cls(labels, {one.heading: list(map(dict(one.rows).get, labels)) for one in groups})


def largest(rows: Sequence[Row], column: Column) -> float:
    """Return the length of a full bar. All panels share it, so that they can be compared."""
    if column.field == "byte_share":
        return 1
    return max([column.value(row) or 0 for row in rows], default=0) or 1
