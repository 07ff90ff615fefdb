"""Add up any number of batches, and keep only the rows that may be drawn or listed."""

from array import array
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np

from tokenseam._base.findings import WORST_FIRST, Finding
from tokenseam.batches.batch import BatchRow, Counts, Mistake
from tokenseam.rendering.documents import MOST_TABLE_ROWS, choose_rows

# As many as `choose_rows` takes by itself.
_KEPT_PER_FINDING = 8
_MOST_NAMED_RUNS = 12


class CheckedRows(NamedTuple):
    """The row or the two rows of one number, and their mistakes."""

    number: int
    rows: list[BatchRow]
    mistakes: list[Mistake]


class RowSummary(NamedTuple):
    """What a table says of a row."""

    number: int
    side: str
    counts: Counts
    codes: list[str]


class Survey:
    """The figures and findings of all batches so far.

    Attributes:
        size: How many examples there are.
        counts: Their tokens.
    """

    def __init__(self, choice: Any) -> None:
        self.size, self.counts = 0, Counts(0, 0, 0, 0)
        is_list = isinstance(choice, Iterable) and not isinstance(choice, str)
        self._choice = (
            choice.tolist() if hasattr(choice, "tolist") else [*choice] if is_list else choice
        )
        self._wanted = {one for one in np.ravel(self._choice).tolist() if isinstance(one, int)}
        self._kept: dict[int, CheckedRows] = {}
        self._last: deque[CheckedRows] = deque(maxlen=-min([0, *self._wanted]))
        self._found: dict[tuple[str, ...], tuple[Mistake, array[int]]] = {}
        self._lines: dict[bool, list[RowSummary]] = {True: [], False: []}

    def add(self, rows: Sequence[BatchRow], mistakes: Iterable[Mistake]) -> None:
        by_number = defaultdict(list)
        for mistake in mistakes:
            by_number[mistake.row.number].append(mistake)
        self.counts = Counts(*np.sum([self.counts, *(row.counts for row in rows)], 0).tolist())
        for number, sides in groupby(rows, lambda row: row.number):
            self._add_example(CheckedRows(number, list(sides), by_number[number]))

    def _add_example(self, example: CheckedRows) -> None:
        number, self.size = example.number, self.size + 1
        is_kept = self._choice is None or number in self._wanted or number < _KEPT_PER_FINDING
        for one in example.mistakes:
            _, numbers = self._found.setdefault(
                (one.code, one.level, one.message), (one, array("q"))
            )
            if not numbers or numbers[-1] != number:
                numbers.append(number)
            is_kept |= len(numbers) <= _KEPT_PER_FINDING
        if is_kept:
            self._kept[number] = example
        self._last.append(example)
        for row in example.rows:
            codes = list(dict.fromkeys(one.code for one in example.mistakes if one.row is row))
            if len(lines := self._lines[bool(codes)]) < MOST_TABLE_ROWS:
                lines.append(RowSummary(number, row.side, row.counts, codes))

    def findings(self) -> list[Finding]:
        """What spoils training most comes first."""
        findings = [_join(first, numbers) for first, numbers in self._found.values()]
        return sorted(findings, key=lambda one: WORST_FIRST.index(one.level))

    def lines(self) -> list[RowSummary]:
        """There is room only for the rows with findings and the first of the others."""
        listed = [*self._lines[True], *self._lines[False]][:MOST_TABLE_ROWS]
        return sorted(listed, key=lambda line: line.number)

    def choose(self) -> list[CheckedRows]:
        """Take the user's choice, or one example of each mistake and then others that have one."""
        if self._choice != "auto":
            kept = self._kept | {one.number: one for one in self._last}
            return [kept[number] for number in choose_rows(self._choice, range(self.size))]
        examples, places = list(self._kept.values()), {n: at for at, n in enumerate(self._kept)}
        sizes = [sum(len(row.ids) - row.counts.padding for row in one.rows) for one in examples]
        faulty = [
            own[:_KEPT_PER_FINDING] for one, own in self._found.values() if one.level != "info"
        ]
        preferred = [places[number] for number in chain([own[0] for own in faulty], *faulty)]
        return [examples[place] for place in choose_rows("auto", sizes, preferred)]


def _join(first: Mistake, numbers: Sequence[int]) -> Finding:
    """Make one finding, whose message starts as `In rows 0 to 5, 7 and 9, ` does."""
    edges = np.flatnonzero(np.diff(numbers) > 1)[:_MOST_NAMED_RUNS] + 1
    runs = np.split(np.array(numbers), edges)
    names: list[str] = []
    for run in runs[:_MOST_NAMED_RUNS]:
        names += [f"{run[0]} to {run[-1]}"] if len(run) > 4 else map(str, run)
    names += [f"{len(rest):,} more" for rest in runs[_MOST_NAMED_RUNS:]]
    place = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    message = f"In row{'s' * (len(numbers) > 1)} {place}, {first.message}{first.example}"
    return Finding(first.code, first.level, message, tuple(numbers))
