"""Encode each document alone, but place the tokens of many at once, which is far faster.

Every character gets the tokens that `align_text` would give it in its own document.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import lengths_of
from tokenseam.alignment.aligner import align_text, place_exactly, place_through_normalizer
from tokenseam.alignment.matching import Parts
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Encoded


class Placed(NamedTuple):
    """Tokens placed on one or more documents, with or without a line feed between them."""

    placement: Placement
    documents: Parts


def place_documents(backend: Backend, documents: list[str]) -> Iterator[Placed]:
    """Yield placements that hold all the documents, in order."""
    if backend.engine.is_byte_level:
        ids, lengths = backend.encode_ids(documents)
        encoded = Encoded(ids, np.zeros(len(ids), bool))
        parts = Parts.of(documents, lengths)
        if exact := place_exactly(backend, "".join(documents), encoded, parts):
            return iter([Placed(exact, parts)])
    return _place_joined(backend, documents, backend.encode_each(documents))


def _place_joined(backend: Backend, documents: list[str], each: list[Encoded]) -> Iterator[Placed]:
    if not documents:
        return
    # A line feed keeps one document's words and indentation apart from those of the one before.
    parts = Parts.of(documents, lengths_of([one.ids for one in each]), gap=1)
    encoded = Encoded.join(each, parts.starts)
    joined = place_through_normalizer(backend, "\n".join(documents), encoded, parts)
    # A document with tokens that are not aligned might be placed otherwise if it stood alone.
    unaligned = [index for stretch in joined.coverage.unaligned for index in stretch.tokens]
    doubtful = np.unique(parts.first_tokens.searchsorted(unaligned, "right") - 1).tolist()
    if not doubtful:
        yield Placed(joined, parts)
        return
    start = 0
    for index in doubtful:
        yield from _place_joined(backend, documents[start:index], each[start:index])
        alone = align_text(backend, documents[index], add_special_tokens=False)
        yield Placed(alone, Parts.of([alone.text], lengths_of([alone.tokens])))
        start = index + 1
    yield from _place_joined(backend, documents[start:], each[start:])
