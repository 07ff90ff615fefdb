"""The engine of a `SequenceBPE`, whose input is integers and not text."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from tokenseam._base.arrays import Ints, as_ints
from tokenseam.backends.engine import Engine
from tokenseam.backends.settings import ModelSettings
from tokenseam.backends.tokens import TokenInfo

# What a saved model calls its format, by which it is told from other JSON files.
SEQUENCE_FORMAT = "tokenseam-sequence-bpe"

Symbols = Iterable[int]
SymbolNames = Mapping[int, str] | Sequence[str] | Callable[[int], str]


class SequenceEngine(Engine):
    """Encodes a sequence of symbols where other engines encode a text."""

    library = "tokenseam"
    model_kind = "BPE"
    takes_text = False

    def __init__(self, model: Any) -> None:
        self.tokenizer = model
        self.is_bytes: bool = model._is_bytes

    def read_settings(self) -> ModelSettings:
        return ModelSettings("SequenceBPE")

    def encode(self, texts: list[str], add_special_tokens: bool, split: bool) -> NoReturn:
        raise AssertionError("A backend hands no text to an engine that takes none.")

    encode_ids = encode

    def encode_symbols(self, sequence: Symbols) -> Ints:
        return as_ints(self.tokenizer.encode(sequence))

    def symbols_of(self, token_id: int) -> list[int]:
        return list(self.tokenizer.decode([token_id]))

    def default_name(self, symbol: int) -> str:
        return f"{symbol:02X}" if self.is_bytes else str(symbol)

    def look_up(self, token_id: int) -> TokenInfo:
        symbols = self.symbols_of(token_id)
        piece = " ".join(map(self.default_name, symbols))
        return TokenInfo(piece, bytes(symbols) if self.is_bytes else b"", "text")

    def all_ids(self) -> Sequence[int]:
        return range(self.tokenizer.vocab_size)

    def identity(self) -> bytes:
        alphabet, merges, _ = self.tokenizer._vocabulary
        return json.dumps([list(map(int, alphabet.symbols)), merges]).encode()
