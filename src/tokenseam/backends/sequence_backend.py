"""The adapter for a `SequenceBPE`, whose input is integers and not text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from tokenseam._base.arrays import Ints, as_ints
from tokenseam.backends.base import Backend, Entry

Symbols = Iterable[int]
SymbolNames = Mapping[int, str] | Sequence[str] | Callable[[int], str]


class SequenceBackend(Backend):
    """Can be drawn, and refuses whatever needs text."""

    name = "SequenceBPE"
    library = "tokenseam"

    def __init__(self, model: Any) -> None:
        super().__init__()
        self._model = model
        self.vocab_size = model.vocab_size
        self.is_bytes: bool = model._is_bytes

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

    def _refuse_text(self, *args: object, **options: object) -> NoReturn:
        raise TypeError("A SequenceBPE encodes integers, not text. Use a text tokenizer here.")

    encode = definition = recipe = _refuse_text
