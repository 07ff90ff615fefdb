"""Small operations on arrays of flags, values and ranges."""

from collections.abc import Sequence, Sized
from typing import AnyStr, TypeVar

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
_Item = TypeVar("_Item", bound=np.generic)

# A table with this many slots for each value is still quicker than sorting the values.
_SPARSEST_TABLE = 16
_HASH_FACTOR = 1_000_003


def as_ints(values: list[int]) -> Ints:
    return np.fromiter(values, np.int64, len(values))


def common_length(one: Ints | Codes, other: Ints | Codes) -> int:
    """Count the leading values that are equal."""
    shorter = min(len(one), len(other))
    return int(leading(one[:shorter] == other[:shorter]).sum())


def lengths_of(items: Sequence[Sized]) -> Ints:
    return np.fromiter(map(len, items), np.int64, len(items))


def edges_of(lengths: Ints | Flags) -> Ints:
    """Return where consecutive items of these lengths start, and where the last one ends."""
    edges = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=edges[1:])
    return edges


def owners_of(edges: Ints) -> Ints:
    """Return for each position the item that holds it, given the items' edges from 0 on."""
    # This is `np.repeat` of the items' numbers, which takes several times as long.
    return np.bincount(edges[1:], minlength=1).cumsum()[:-1]


def any_between(flags: Flags, starts: Ints, ends: Ints) -> Flags:
    """Tell for each half-open range whether it holds a set flag."""
    if not flags.any():
        return np.zeros(len(starts), bool)
    totals = edges_of(flags)
    return np.greater(totals[ends], totals[starts])


def leading(flags: Flags) -> Flags:
    """Keep only the unbroken run of set flags at the start."""
    return np.logical_and.accumulate(flags)


def trailing(flags: Flags) -> Flags:
    """Keep only the unbroken run of set flags at the end."""
    return leading(flags[::-1])[::-1]


def slices(whole: AnyStr, starts: Ints, ends: Ints) -> list[AnyStr]:
    return [whole[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def positions_in(starts: Ints, lengths: Ints) -> Ints:
    """Return every position of some ranges, one range after the other."""
    edges = edges_of(lengths)
    shifts: Ints = starts - edges[:-1]
    return shifts.take(owners_of(edges)) + np.arange(int(edges[-1]))


def distinct(values: Ints | Codes) -> tuple[list[int], Ints]:
    """Return the sorted distinct values, and each value's place among them."""
    found, places = distinct_array(values)
    return found.tolist(), places


def distinct_array(values: Ints | Codes) -> tuple[Ints, Ints]:
    """As `distinct`, with the values in an array."""
    top = int(values.max(initial=0))
    if top > _SPARSEST_TABLE * len(values):
        found, places = np.unique(values, return_inverse=True)
        return found.astype(np.int64, copy=False), places
    is_present = np.zeros(top + 1, bool)
    is_present[values] = True
    (found,) = is_present.nonzero()
    place_of_value = np.empty(top + 1, np.int64)
    place_of_value[found] = np.arange(len(found))
    return found, place_of_value.take(values)


def distinct_slices(codes: Codes | Ints, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Group equal slices of a text, none of them empty, so that each group is worked on once.

    Returns:
        The index of one slice of each group, and each slice's group. Equal slices are nearly
        always in one group, and different ones never.
    """
    lengths, numbers = ends - starts, np.arange(len(starts))
    # A slice is compared with the first that has the same hash.
    hashes: Ints = lengths.copy()
    for sample in (starts, ends - 1, (starts + ends) >> 1, starts + (lengths >> 2)):
        hashes = hashes * _HASH_FACTOR + codes.take(sample)
    hashes &= (1 << (4 * len(starts)).bit_length()) - 1
    first_with_hash = np.full(hashes.max(initial=0) + 1, len(starts))
    np.minimum.at(first_with_hash, hashes, numbers)
    model = first_with_hash.take(hashes)

    edges = edges_of(lengths)
    slice_of, counter = owners_of(edges), np.arange(edges[-1])
    own, theirs = (
        codes.take((start - edges[:-1]).take(slice_of) + counter)
        for start in (starts, starts.take(model))
    )
    differs = lengths != lengths.take(model)
    differs[slice_of[own != theirs]] = True
    return distinct_array(np.where(differs, numbers, model))


def join_picked(items: NDArray[_Item], lengths: Ints, places: Ints) -> NDArray[_Item]:
    """Cut an array into slices of these lengths, and join those that `places` picks."""
    return items.take(positions_in(edges_of(lengths).take(places), lengths.take(places)))


def pick(items: Sequence[object], places: Ints) -> NDArray[np.object_]:
    """Index a list of strings or bytes with an array."""
    return np.fromiter(items, object, len(items)).take(places)
