"""The lengths of documents in tokens: counting them, their percentiles and their histogram."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints
from tokenseam._base.wording import count
from tokenseam.corpus.documents import DocumentBatch
from tokenseam.corpus.places import Place

# Each length that occurs, in order, with its number of documents. A corpus of n tokens has fewer
# than √(2n) + 1 of them, so exact percentiles need no list of all the documents.
LengthCounts = tuple[tuple[int, int], ...]

_MOST_LONGEST = 5
_MOST_BINS = 32
# A limit that is this many times the longest document would squeeze all of them into a few bars.
_FARTHEST_LIMIT = 3


@dataclass(frozen=True)
class LongDocument:
    """One of the longest documents of a corpus.

    Attributes:
        tokens: Its length, with special tokens.
        place: Where it is, in words, such as `data/a.txt, line 12`.
        file: The file that holds it, or `None` if the corpus was in memory. An absolute path is
            given from the folder that holds the whole corpus.
        number: Its line, row or item, from 1; or in memory its index, from 0.
    """

    tokens: int
    place: str
    file: str | None
    number: int


@dataclass
class LengthTally:
    """The lengths seen so far. Of documents that are equally long, the first are kept."""

    counts: Counter[int] = field(default_factory=Counter)
    longest: list[tuple[int, Place]] = field(default_factory=list)

    def count(self, lengths: Ints, batch: DocumentBatch) -> None:
        self.counts.update(lengths.tolist())
        indices = np.argsort(-lengths, kind="stable")[:_MOST_LONGEST].tolist()
        self._keep_longest((int(lengths[index]), batch.place(index)) for index in indices)

    def add(self, other: "LengthTally") -> None:
        self.counts.update(other.counts)
        self._keep_longest(other.longest)

    def longest_documents(self, short_names: Mapping[str, str]) -> tuple[LongDocument, ...]:
        """`short_names` are the `short_paths` of the corpus's files."""
        places = ((tokens, _renamed(place, short_names)) for tokens, place in self.longest)
        return tuple(LongDocument(tokens, str(one), one.file, one.number) for tokens, one in places)

    def _keep_longest(self, later: Iterable[tuple[int, Place]]) -> None:
        self.longest = sorted([*self.longest, *later], key=lambda one: -one[0])[:_MOST_LONGEST]


def _renamed(place: Place, names: Mapping[str, str]) -> Place:
    part = place.part
    return place if part is None else place._replace(part=part._replace(name=names[part.name]))


def sum_counts(each: Iterable[LengthCounts]) -> LengthCounts:
    return tuple(sorted(sum((Counter(dict(one)) for one in each), Counter[int]()).items()))


def percentile(counts: LengthCounts, percent: int) -> int | None:
    """Return the least length that `percent` of the documents do not exceed: the nearest rank."""
    if not counts:
        return None
    so_far = list(accumulate(documents for _, documents in counts))
    rank = -(-percent * so_far[-1] // 100)
    return counts[bisect_left(so_far, rank)][0]


def cut_by(counts: LengthCounts, limit: int) -> tuple[int, int]:
    """Return how many documents are longer than `limit`, and how many tokens lie beyond it."""
    over = [(length, documents) for length, documents in counts if length > limit]
    return sum(n for _, n in over), sum((length - limit) * n for length, n in over)


class Bin(NamedTuple):
    """The documents of `least` to `most` tokens. The last bin may have no upper end."""

    least: int
    most: int | None
    documents: int
    is_cut: bool

    @property
    def description(self) -> str:
        upper = " or more" if self.most is None else f" to {self.most:,}" * (self.most > self.least)
        return f"{count(self.documents, 'document')} of length {self.least:,}{upper}"


class Histogram(NamedTuple):
    """Bins of one width. The limit falls between two, so each is either cut or not.

    Attributes:
        bins: In order.
        limit: The `max_length`, if one was given.
        bins_within_limit: How many bins lie before the limit; `None` if it is beyond them all.
    """

    bins: list[Bin]
    limit: int | None
    bins_within_limit: int | None


def axis_end(each: Iterable[tuple[LengthCounts, int | None]]) -> int:
    """Choose the last length that has a bin of its own, for histograms that are to be compared."""
    ends = [1]
    for counts, limit in each:
        longest = percentile(counts, 100) or 0
        # A few very long documents must not squeeze the rest.
        ends.append(min(longest, (percentile(counts, 99) or 0) * 3 // 2))
        if limit is not None and limit <= _FARTHEST_LIMIT * longest:
            ends.append(limit + limit // 8 + 1)
    return max(ends)


def histogram(counts: LengthCounts, limit: int | None, end: int) -> Histogram:
    width = -(-end // _MOST_BINS)
    first_most = (limit or 0) % width or width
    mosts = list(range(first_most, end + width, width))
    documents = [0] * (len(mosts) + 1)
    for length, number in counts:
        documents[bisect_left(mosts, length)] += number
    leasts = [0, *(most + 1 for most in mosts)]
    bins = [
        Bin(least, most, number, limit is not None and least > limit)
        for least, most, number in zip(leasts, [*mosts, None], documents, strict=True)
    ]
    within = mosts.index(limit) + 1 if limit is not None and limit in mosts else None
    return Histogram(bins, limit, within)
