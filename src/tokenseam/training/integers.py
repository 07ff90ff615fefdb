"""Turn what users call a sequence of integers into an array, never changing a value."""

import array
import operator
import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = Iterable[int] | NDArray[np.integer[Any]]
# Of an integer type; of Python integers only where signed and unsigned 64-bit values meet.
IntegerArray = NDArray[Any]

_LOWEST = -(1 << 63)
_HIGHEST = (1 << 64) - 1


def is_bytes(values: object) -> bool:
    if isinstance(values, memoryview):
        return values.format == "B" and values.ndim == 1
    return isinstance(values, bytes | bytearray)


def as_integers(values: Any, what: str) -> IntegerArray:
    """Copy `values`, which errors call `what`. A generator may well reuse its buffer."""
    if is_bytes(values):
        return np.frombuffer(bytes(values), np.uint8)
    if not isinstance(values, list):
        if isinstance(values, str):
            raise TypeError(f"{what} is a str. Pass integers, or the text's bytes: text.encode().")
        if isinstance(values, Mapping | Set) or not isinstance(values, Iterable):
            raise TypeError(
                f"{what} is of type {type(values).__name__}. Pass a list of integers, an array or "
                "bytes; where several are expected, put a single one in a list."
            )
        if hasattr(values, "__array__"):
            return _from_array(np.array(np.asarray(values)), what)
        values = list(values)
    try:
        # numpy would take floats and strings of digits, and round integers of mixed sign.
        return np.frombuffer(array.array("q", values), np.int64)
    except (TypeError, OverflowError):
        wide = [_integer(value, position, what) for position, value in enumerate(values)]
        return np.array(wide, object if min(wide) < 0 else np.uint64)


def common_type(arrays: Sequence[IntegerArray]) -> type:
    """Find a type that holds every value. numpy's own choice can be a float."""
    if not any(a.dtype in (np.uint64, object) for a in arrays):
        return np.int64
    return object if any(a.size and a.min() < 0 for a in arrays) else np.uint64


def joined(arrays: Sequence[IntegerArray]) -> IntegerArray:
    return np.concatenate(arrays, dtype=common_type(arrays), casting="unsafe")


def _from_array(values: NDArray[Any], what: str) -> IntegerArray:
    if values.ndim != 1:
        raise ValueError(
            f"{what} has the shape {values.shape}. Give each sequence as a one-dimensional array."
        )
    if values.dtype == object or not values.size:
        return as_integers(values.tolist(), what)
    if values.dtype.kind not in "iu":
        raise TypeError(
            f"{what} is an array of {values.dtype}, not of integers. Round or bin the values "
            "yourself, then convert them with astype(int)."
        )
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _integer(value: Any, position: int, what: str) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(
            f"{what} has the {type(value).__name__} {reprlib.repr(value)} at position "
            f"{position:,}. Pass a flat list of integers; round or bin other values first."
        ) from None
    if not _LOWEST <= number <= _HIGHEST:
        raise ValueError(
            f"{what} has an integer of more than 64 bits at position {position:,}. Number such "
            "symbols, and pass the numbers."
        )
    return number
