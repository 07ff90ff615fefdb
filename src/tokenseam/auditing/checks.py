"""What an audit's checks share: their result, and a way to try many texts on a tokenizer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tokenseam._base.findings import Finding
from tokenseam.alignment.inputs import Ids
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Batch
from tokenseam.vocabulary.entries import Entry

_BATCH_SIZE = 5_000


class Result(NamedTuple):
    """Something that a check found.

    Attributes:
        finding: An error is a defect: text is silently lost or misread. A warning is a trap, and
            a choice of the tokenizer's makers is only information.
        example: A small input that shows it, to be drawn.
        entries: The tokens that it is about, most telling first.
        shows_ids: Whether the example needs its ids to make its point.
    """

    finding: Finding
    example: str | Ids | None = None
    entries: Sequence[Entry] = ()
    shows_ids: bool = False


def encode_all(backend: Backend, texts: list[str]) -> Batch:
    """Encode texts with no start or end token. One that the tokenizer refuses gets no ids."""
    if len(texts) <= _BATCH_SIZE:
        try:
            return backend.encode_ids(texts) if texts else Batch.of([])
        except ValueError:
            if len(texts) == 1:
                return Batch.of([[]])
    half = len(texts) // 2
    first, second = encode_all(backend, texts[:half]), encode_all(backend, texts[half:])
    return Batch(np.append(first.ids, second.ids), np.append(first.lengths, second.lengths))


def ids_of_each(backend: Backend, texts: list[str]) -> list[list[int]]:
    ids, lengths = encode_all(backend, texts)
    return [part.tolist() for part in np.split(ids, lengths.cumsum())[:-1]]


def ids_of(backend: Backend, text: str) -> list[int]:
    return ids_of_each(backend, [text])[0]


def spelled_by(backend: Backend, ids: Sequence[int]) -> str:
    return b"".join(backend.entry(token_id).bytes for token_id in ids).decode(errors="replace")


def has_unknown(backend: Backend, ids: Sequence[int]) -> bool:
    return any(backend.entry(token_id).kind == "unknown" for token_id in ids)
