"""The adapter for `sentencepiece`."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tokenseam._base.arrays import Ints, as_ints
from tokenseam.backends.base import Backend, Batch, Encoded, Entry

# Overrides whatever the processor was made with.
_BARE = {"add_bos": False, "add_eos": False, "reverse": False, "emit_unk_piece": False}


class SentencePieceBackend(Backend):
    """Follows the processor's own `add_bos` and `add_eos`. Typed control pieces are plain text."""

    library = "sentencepiece"
    name = "SentencePiece"

    def __init__(self, processor: Any) -> None:
        super().__init__()
        self.processor = processor
        self.vocab_size = processor.get_piece_size()
        if not self.vocab_size:
            raise ValueError("This SentencePieceProcessor has no model. Load a .model file first.")
        self._before = processor.encode("", return_type=int, add_eos=False)
        self._after = processor.encode("", return_type=int, add_bos=False)

    def encode(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
        with_offsets: bool = False,
    ) -> Encoded:
        result = self.processor.encode(text, return_type="offset_mapping", **_BARE)
        return self._read(result, add_special_tokens)

    def encode_ids(
        self,
        texts: list[str],
        *,
        add_special_tokens: bool = False,
        split_special_tokens: bool | None = None,
    ) -> Batch:
        id_lists = self.processor.encode(texts, return_type=int, **_BARE)
        if add_special_tokens:
            id_lists = [self._before + ids + self._after for ids in id_lists]
        return Batch.of(id_lists)

    def encode_each(self, texts: list[str]) -> list[Encoded]:
        results = self.processor.encode(texts, return_type="offset_mapping", **_BARE)
        return [self._read(result, add_special_tokens=False) for result in results]

    def id_of(self, piece: str) -> int | None:
        found: int = self.processor.piece_to_id(piece)
        return found if self.processor.id_to_piece(found) == piece else None

    def randomness(self) -> str | None:
        return "enable_sampling" if self.processor._enable_sampling else None

    def definition(self) -> bytes:
        return bytes(self.processor.serialized_model_proto())

    def recipe(self) -> Callable[[], object]:
        return partial(copy.copy, self.processor)

    def _read(self, result: Any, add_special_tokens: bool) -> Encoded:
        before, after = (self._before, self._after) if add_special_tokens else ([], [])
        ids = as_ints([*before, *result["ids"], *after])
        own = slice(len(before), len(ids) - len(after))
        from_template = np.ones(len(ids), bool)
        from_template[own] = False

        def offsets() -> Ints:
            claims = np.zeros((len(ids), 2), np.int64)
            claims[own] = np.reshape(result["offsets"], (-1, 2))
            return claims

        unknown_text = {
            index: result["pieces"][index - own.start].replace("▁", " ")
            for index in np.flatnonzero(ids == self.processor.unk_id()).tolist()
        }
        return Encoded(ids, from_template, offsets, unknown_text)

    def template(self, texts: int) -> list[list[int]]:
        return [self._before, *[self._after + self._before] * (texts - 1), self._after]

    def normalize(self, text: str) -> str:
        return str(self.processor.normalize(text)).replace("▁", " ")

    def _look_up(self, token_id: int) -> Entry:
        if not 0 <= token_id < self.vocab_size:
            raise self._no_such_id(token_id)
        piece = self.processor.id_to_piece(token_id)
        if self.processor.is_unknown(token_id):
            return Entry(piece, b"", "unknown")
        if self.processor.is_control(token_id):
            return Entry(piece, piece.encode(), "special")
        if self.processor.is_byte(token_id):
            return Entry(piece, bytes.fromhex(piece[3:5]), "byte")
        return Entry(piece, piece.replace("▁", " ").encode(), "text")
