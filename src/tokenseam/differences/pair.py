"""Tell which texts two tokenizers cut differently. A token's having another id is no difference."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Flags, Ints, any_between, edges_of
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Batch
from tokenseam.differences.tokens import TokenChanges

_TEXTS_PER_CALL = 8192


def find_changed(old: Batch, new: Batch, new_ids: Ints) -> Flags:
    """Mark the texts whose tokens differ. `new_ids` is as in `TokenChanges`."""
    is_as_long = old.lengths == new.lengths
    old_part = old.ids[np.repeat(is_as_long, old.lengths)]
    new_part = new.ids[np.repeat(is_as_long, new.lengths)]
    edges = edges_of(old.lengths * is_as_long)
    is_changed = any_between(new_ids[old_part] != new_part, edges[:-1], edges[1:])
    is_changed[~is_as_long] = True
    return is_changed


class Changed(NamedTuple):
    """A text that is cut differently, with its ids under each tokenizer."""

    text: str
    old_ids: list[int]
    new_ids: list[int]


@dataclass
class Pair:
    """Two tokenizers that are given the same texts, without special tokens.

    Attributes:
        old: The first.
        new: The second.
        tokens: How their vocabularies match.
        refused: By `"old"` or `"new"`, the shortest text so far that only that one cannot encode.
    """

    old: Backend
    new: Backend
    tokens: TokenChanges
    refused: dict[str, str] = field(default_factory=dict)

    def changed_among(self, texts: Sequence[str]) -> list[Changed]:
        """Return those of the texts that are cut differently, in their order."""
        return [
            changed
            for start in range(0, len(texts), _TEXTS_PER_CALL)
            for changed in self._changed_among(list(texts[start : start + _TEXTS_PER_CALL]))
        ]

    def _changed_among(self, texts: list[str]) -> list[Changed]:
        old, new = _try_encoding(self.old, texts), _try_encoding(self.new, texts)
        if old is None or new is None:
            if len(texts) > 1:
                return [changed for text in texts for changed in self._changed_among([text])]
            if old is not None or new is not None:
                side = "old" if old is None else "new"
                self.refused[side] = min(self.refused.get(side, texts[0]), texts[0], key=len)
            return []
        indices = np.flatnonzero(find_changed(old, new, self.tokens.new_ids))
        old_lists, new_lists = _id_lists(old, indices), _id_lists(new, indices)
        return list(map(Changed, [texts[index] for index in indices], old_lists, new_lists))


def _try_encoding(backend: Backend, texts: list[str]) -> Batch | None:
    try:
        return backend.encode_ids(texts)
    except ValueError:  # Such as a vocabulary that lacks its own unknown token.
        return None


def _id_lists(batch: Batch, indices: Ints) -> list[list[int]]:
    edges = edges_of(batch.lengths)
    spans = zip(edges[indices].tolist(), edges[indices + 1].tolist(), strict=True)
    return [batch.ids[start:end].tolist() for start, end in spans]
