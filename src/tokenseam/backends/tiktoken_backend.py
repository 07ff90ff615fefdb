"""The adapter for `tiktoken`."""

from typing import Any

import numpy as np

from tokenseam.backends.base import Backend, Encoded, Entry, as_ints, ordinary_entry
from tokenseam.backends.byte_alphabet import piece_of


class TiktokenBackend(Backend):
    """tiktoken has no vocabulary strings, so pieces are written as GPT-2 writes them."""

    library = "tiktoken"
    is_byte_level = True

    def __init__(self, encoding: Any) -> None:
        super().__init__()
        self._encoding = encoding
        self._special_ids = {
            encoding.encode(piece, allowed_special="all")[0]
            for piece in encoding.special_tokens_set
        }
        self.name = encoding.name
        self.vocab_size = encoding.n_vocab

    def encode(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
        with_offsets: bool = False,
    ) -> Encoded:
        allowed = set() if split_special_tokens else "all"
        try:
            # Unlike encode_ordinary, this reports a failure as an error and not as a panic.
            ids = self._encoding.encode(text, allowed_special=allowed, disallowed_special=())
        except ValueError as error:
            raise ValueError(
                f"tiktoken cannot encode this text ({error}). Shorten its longest run of "
                "whitespace or letters."
            ) from error
        return Encoded(as_ints(ids), np.zeros(len(ids), bool))

    def _look_up(self, token_id: int) -> Entry:
        try:
            spelled = self._encoding.decode_single_token_bytes(token_id)
        except (KeyError, OverflowError):
            raise self._no_such_id(token_id) from None
        if token_id in self._special_ids:
            return Entry(spelled.decode(), spelled, "special", is_added=True)
        return ordinary_entry(piece_of(spelled), spelled)
