"""The array operations that stand in for plain loops give what those loops give."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tokenseam._base.arrays import (
    as_ints,
    distinct,
    distinct_slices,
    edges_of,
    lengths_of,
    owners_of,
    positions_in,
)
from tokenseam._base.characters import code_points


@given(st.lists(st.integers(0, 4)))
def test_owners(lengths):
    expected = [item for item, length in enumerate(lengths) for _ in range(length)]
    assert owners_of(edges_of(as_ints(lengths))).tolist() == expected


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 4))))
def test_positions(ranges):
    starts, lengths = np.array(ranges, np.int64).reshape(-1, 2).T
    expected = [start + step for start, length in ranges for step in range(length)]
    assert positions_in(starts, lengths).tolist() == expected


@given(st.lists(st.integers(0, 20) | st.integers(0, 2**40)))
def test_distinct(values):
    found, places = distinct(as_ints(values))
    assert found == sorted(set(values))
    assert [found[place] for place in places] == values


@given(st.lists(st.text("ab💩", min_size=1, max_size=9), max_size=60))
def test_different_slices_are_never_grouped(words):
    edges = edges_of(lengths_of(words))
    models, groups = distinct_slices(code_points("".join(words)), edges[:-1], edges[1:])
    assert [words[models[group]] for group in groups] == words


def test_slices_that_differ_only_where_no_hash_looks():
    words = ["abcdefghij", "abcXefghij", "abcdefghij"]
    edges = edges_of(lengths_of(words))
    _, groups = distinct_slices(code_points("".join(words)), edges[:-1], edges[1:])
    assert groups[0] == groups[2] != groups[1]
