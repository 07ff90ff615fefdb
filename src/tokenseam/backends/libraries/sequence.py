"""The adapter for a `SequenceBPE`, whose input is integers and not text."""

import copy
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from tokenseam._base.arrays import Ints, as_ints
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Encoded, Entry

# What a saved model calls its format, by which it is told from other JSON files.
SEQUENCE_FORMAT = "tokenseam-sequence-bpe"

Symbols = Iterable[int]
SymbolNames = Mapping[int, str] | Sequence[str] | Callable[[int], str]


class SequenceBackend(Backend):
    """Encodes a sequence of symbols where other adapters encode a text."""

    name = "SequenceBPE"
    library = "tokenseam"
    model_kind = "BPE"

    def __init__(self, model: Any) -> None:
        super().__init__()
        self._model = model
        self.vocab_size = model.vocab_size
        self.is_bytes: bool = model._is_bytes

    def encode(
        self,
        text: str | Symbols,
        *,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
    ) -> Encoded:
        if isinstance(text, str):
            raise TypeError("A SequenceBPE encodes integers, not text. Use a text tokenizer here.")
        ids = self.encode_symbols(text)
        return Encoded(ids, np.zeros(len(ids), bool))

    def definition(self) -> bytes:
        alphabet, merges, _ = self._model._vocabulary
        return json.dumps([list(map(int, alphabet.symbols)), merges]).encode()

    def recipe(self) -> Callable[[], object]:
        return partial(copy.copy, self._model)

    def encode_symbols(self, sequence: Symbols) -> Ints:
        return as_ints(self._model.encode(sequence))

    def symbols_of(self, token_id: int) -> list[int]:
        return list(self._model.decode([token_id]))

    def default_name(self, symbol: int) -> str:
        return f"{symbol:02X}" if self.is_bytes else str(symbol)

    def _look_up(self, token_id: int) -> Entry:
        symbols = self.symbols_of(token_id)
        piece = " ".join(map(self.default_name, symbols))
        return Entry(piece, bytes(symbols) if self.is_bytes else b"", "text")
