"""Place the tokens of a BPE over integers on their symbols."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from tokenseam._base.arrays import lengths_of
from tokenseam.alignment.matching import Coverage
from tokenseam.alignment.placement import Placement, SymbolRow, TokenTable
from tokenseam.backends.base import Backend
from tokenseam.backends.libraries.sequence import SequenceEngine, SymbolNames, Symbols

# Each symbol is one plain letter to the code that finds runs, lanes and lines.
_PLACEHOLDER = "x"


def align_sequence(
    backend: Backend, engine: SequenceEngine, sequence: Symbols, names: SymbolNames | None
) -> Placement:
    if isinstance(sequence, str):
        backend.require_text("A string")
    return place_symbols(
        TokenTable.look_up(engine.encode_symbols(sequence), backend), engine, names
    )


def place_symbols(
    tokens: TokenTable, engine: SequenceEngine, names: SymbolNames | None
) -> Placement:
    name_of = cache(_namer(engine, names))
    symbols = [engine.symbols_of(token_id) for token_id in tokens.distinct_ids]
    entries = [
        entry._replace(piece=" ".join(map(name_of, own)))
        for entry, own in zip(tokens.entries, symbols, strict=True)
    ]
    values = tuple(symbol for place in tokens.places.tolist() for symbol in symbols[place])
    first = np.repeat(np.arange(len(tokens)), lengths_of(symbols)[tokens.places])
    return Placement(
        _PLACEHOLDER * len(values),
        replace(tokens, entries=entries),
        np.zeros(len(tokens), bool),
        Coverage(first, first + 1),
        symbols=SymbolRow(values, list(map(name_of, values))),
    )


def _namer(engine: SequenceEngine, names: SymbolNames | None) -> Callable[[int], str]:
    if callable(names):
        return lambda symbol: (
            engine.default_name(symbol) if (name := names(symbol)) is None else str(name)
        )
    try:
        table = (
            names if isinstance(names, Mapping) else dict(enumerate([] if names is None else names))
        )
    except TypeError:
        raise TypeError(
            f"symbol_names must be a dict, a list or a function, not {type(names).__name__}."
        ) from None
    return lambda symbol: str(table[symbol]) if symbol in table else engine.default_name(symbol)
