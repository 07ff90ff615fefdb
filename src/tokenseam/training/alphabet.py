"""Spell integers as characters, because the tokenizers library works only on strings."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from tokenseam._base.arrays import code_points, text_of
from tokenseam.training.integers import IntegerArray, common_type, joined

_SURROGATES = range(0xD800, 0xE000)
MAX_SYMBOLS = 0x110000 - len(_SURROGATES)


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

    def spell(self, sequences: Sequence[IntegerArray], name: Callable[[int], str]) -> list[str]:
        """Spell each sequence. `name` says what an error should call the nth."""
        if not sequences:
            return []
        if self.has_just_bytes and all(s.dtype == np.uint8 for s in sequences):
            return [s.tobytes().decode("latin-1") for s in sequences]
        # All at once, because numpy's cost per call would dominate with short sequences.
        symbols = joined(sequences)
        shared = common_type([symbols, self.symbols])
        symbols = symbols.astype(shared, copy=False)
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
