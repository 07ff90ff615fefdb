"""Take the ids of many texts from tokenizers 1.0 without one Python object for each text.

For short texts, making and reading an `Encoding` costs more than the encoding itself. A tokenizer
treats the stretches between added tokens as texts of their own, so the texts are joined by one.
"""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tokenseam._base.arrays import as_ints
from tokenseam.backends.base import Batch

# Encodes texts with no template, and returns an `Encoding` for each.
EncodeBatch = Callable[[list[str]], Any]

_JOINED_TEXTS_FOR_EACH_CORE = 8
# These come out differently if the separator takes spaces, or only a first text gets a prefix.
_SAMPLE = ["a", "a", " a ", "", "\n", "a"]


def ids_of(encodings: Any) -> Batch:
    each = [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings]
    return Batch(np.concatenate([as_ints([]), *each]), as_ints(list(map(len, each))))


class Joiner:
    """Encodes texts joined by an added token, and cuts the ids apart again."""

    def __init__(self, encode_batch: EncodeBatch, separator: str, separator_id: int) -> None:
        self._encode_batch = encode_batch
        self._separator, self._separator_id = separator, separator_id

    @classmethod
    def find(
        cls, encode_batch: EncodeBatch, added: Mapping[int, Any], has_normalizer: bool
    ) -> "Joiner | None":
        """Return a joiner that changes no id, or `None` if this tokenizer has none."""
        usable = [
            (token.content, token_id)
            for token_id, token in added.items()
            if token.special and not (token.normalized and has_normalizer)
        ]
        # Whether a token is a whole word would depend on the separator beside it.
        if not usable or any(token.single_word for token in added.values()):
            return None
        joiner = cls(encode_batch, *usable[0])
        try:
            joined, apart = joiner.encode(_SAMPLE, len(_SAMPLE)), ids_of(encode_batch(_SAMPLE))
        except ValueError:
            return None
        return joiner if joined and all(map(np.array_equal, joined, apart)) else None

    def encode(self, texts: list[str], group_size: int | None = None) -> Batch | None:
        """Return the ids, or `None` if a text holds the separator or runs into it."""
        size = group_size or len(texts) // (_JOINED_TEXTS_FOR_EACH_CORE * (os.cpu_count() or 1)) + 1
        groups = [texts[start : start + size] for start in range(0, len(texts), size)]
        joined = [self._separator.join([*group, ""]) for group in groups]
        if sum(text.count(self._separator) for text in joined) != len(texts):
            return None
        ids = ids_of(self._encode_batch(joined)).ids
        is_separator = ids == self._separator_id
        ends = np.flatnonzero(is_separator)
        if len(ends) != len(texts):
            return None
        return Batch(ids[~is_separator], np.diff(ends, prepend=-1) - 1)
