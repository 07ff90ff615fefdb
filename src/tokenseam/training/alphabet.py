"""Take integers in any form, and spell them as characters for the tokenizers library."""

import array
import operator
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenseam._base.characters import code_points, text_of

Integers = Iterable[int] | NDArray[np.integer[Any]]
# Of an integer type; of Python integers only where signed and unsigned 64-bit values meet.
IntegerArray = NDArray[Any]

_LOWEST = -(1 << 63)
_HIGHEST = (1 << 64) - 1
_SURROGATES = range(0xD800, 0xE000)
MAX_SYMBOLS = 0x110000 - len(_SURROGATES)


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
            if (values := np.asarray(values)).ndim != 1:
                raise ValueError(f"{what} has the shape {values.shape}. Give it one dimension.")
            if values.dtype.kind in "iu":
                return np.array(values, values.dtype.newbyteorder("="))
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


class Alphabet:
    """Distinct symbols in rising order. The nth is spelled with Unicode's nth character."""

    def __init__(self, symbols: IntegerArray) -> None:
        if len(symbols) > MAX_SYMBOLS:
            raise ValueError(
                f"There are more than {MAX_SYMBOLS:,} distinct symbols, which is the limit. "
                "Bin the values, or break each into smaller symbols."
            )
        self.symbols = symbols
        self.characters = _spell_ranks(np.arange(len(symbols)))
        self.has_just_bytes = np.array_equal(symbols, np.arange(256))

    @classmethod
    def of(cls, *arrays: IntegerArray) -> "Alphabet":
        return cls(np.unique(np.concatenate(arrays, dtype=common_type(arrays), casting="unsafe")))

    @staticmethod
    def declared(given: Integers | None) -> IntegerArray:
        """Read the symbols that a user names."""
        if isinstance(given, range):
            given = given[: MAX_SYMBOLS + 1]  # Enough to be refused; the rest may not fit.
        elif isinstance(given, Set):
            given = list(given)
        return as_integers(() if given is None else given, "The alphabet")

    def spell(self, sequences: Sequence[IntegerArray], name: Callable[[int], str]) -> list[str]:
        """Spell each sequence. `name` says what an error should call the nth."""
        if not sequences:
            return []
        if self.has_just_bytes and all(s.dtype == np.uint8 for s in sequences):
            return [s.tobytes().decode("latin-1") for s in sequences]
        # All at once, because numpy's cost per call would dominate with short sequences.
        shared = common_type([*sequences, self.symbols])
        symbols: IntegerArray = np.concatenate(sequences, dtype=shared, casting="unsafe")
        known: IntegerArray = self.symbols.astype(shared, copy=False)
        ranks = known.searchsorted(symbols)
        bounds = list(accumulate(map(len, sequences), initial=0))
        unknown = np.flatnonzero(known.take(ranks, mode="clip") != symbols)
        if unknown.size:
            first = int(unknown[0])
            index = int(np.searchsorted(bounds, first, "right")) - 1
            raise ValueError(
                f"{name(index)} has the symbol {symbols[first]} at position "
                f"{first - bounds[index]:,}, which is not in the model's alphabet. Train again "
                "with alphabet= naming every symbol that can occur."
            )
        text = _spell_ranks(ranks)
        return [text[start:end] for start, end in pairwise(bounds)]

    def read(self, text: str) -> list[int]:
        """Turn spelled text back into its symbols."""
        points = code_points(text)
        ranks = np.where(points < _SURROGATES.start, points, points - len(_SURROGATES))
        symbols: list[int] = self.symbols[ranks].tolist()
        return symbols


def _spell_ranks(ranks: IntegerArray) -> str:
    points = ranks.astype("<u4")
    points[points >= _SURROGATES.start] += len(_SURROGATES)
    return text_of(points)
