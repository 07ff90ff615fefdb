"""Place the tokens of a BPE over integers on their symbols."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from tokenseam._base.arrays import Ints, lengths_of
from tokenseam.alignment.matching import Coverage
from tokenseam.alignment.placement import Placement, SymbolRow, TokenTable
from tokenseam.backends.libraries.sequence import SequenceBackend, SymbolNames, Symbols

# Each symbol is one plain letter to the code that finds runs, lanes and lines.
_PLACEHOLDER = "x"


def align_sequence(
    backend: SequenceBackend, sequence: Symbols, names: SymbolNames | None
) -> Placement:
    return place_symbols(backend, backend.encode_symbols(sequence), names)


def place_symbols(backend: SequenceBackend, ids: Ints, names: SymbolNames | None) -> Placement:
    tokens = TokenTable.look_up(ids, backend)
    name_of = cache(_namer(backend, names))
    symbols = [backend.symbols_of(token_id) for token_id in tokens.distinct_ids]
    entries = [
        entry._replace(piece=" ".join(map(name_of, own)))
        for entry, own in zip(tokens.entries, symbols, strict=True)
    ]
    values = tuple(symbol for place in tokens.places.tolist() for symbol in symbols[place])
    first = np.repeat(np.arange(len(ids)), lengths_of(symbols)[tokens.places])
    return Placement(
        _PLACEHOLDER * len(values),
        replace(tokens, entries=entries),
        np.zeros(len(ids), bool),
        Coverage(first, first + 1),
        symbols=SymbolRow(values, list(map(name_of, values))),
    )


def _namer(backend: SequenceBackend, names: SymbolNames | None) -> Callable[[int], str]:
    if callable(names):
        return lambda symbol: (
            backend.default_name(symbol) if (name := names(symbol)) is None else str(name)
        )
    try:
        table = (
            names if isinstance(names, Mapping) else dict(enumerate([] if names is None else names))
        )
    except TypeError:
        raise TypeError(
            f"symbol_names must be a dict, a list or a function, not {type(names).__name__}."
        ) from None
    return lambda symbol: str(table[symbol]) if symbol in table else backend.default_name(symbol)
