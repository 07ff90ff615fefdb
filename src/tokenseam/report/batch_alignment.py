"""Encode each document alone, but place the tokens of many at once, which is far faster.

Every character gets the tokens that `align_text` would give it in its own document.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints, edges_of, lengths_of
from tokenseam.alignment.aligner import align_text, place_exactly, place_through_normalizer
from tokenseam.alignment.matching import Documents
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend, Encoded


class Placed(NamedTuple):
    """Tokens placed on one or more documents, and where each lies in the placement's text."""

    placement: Placement
    documents: Iterator[slice]


def place_documents(backend: Backend, documents: list[str]) -> Iterator[Placed]:
    """Yield placements that hold all the documents, in order."""
    if backend.is_byte_level:
        ids = backend.encode_ids(documents).ids
        encoded = Encoded(ids, np.zeros(len(ids), bool))
        if exact := place_exactly(backend, "".join(documents), encoded):
            return iter([Placed(exact, _spans(documents, gap=0))])
    return _place_joined(backend, documents, backend.encode_each(documents))


def _place_joined(backend: Backend, documents: list[str], each: list[Encoded]) -> Iterator[Placed]:
    if not documents:
        return
    # A line feed keeps one document's accents and jamo off the end of the one before.
    starts = edges_of(lengths_of(documents) + 1)[:-1]
    token_edges = edges_of(lengths_of([one.ids for one in each]))
    joined = place_through_normalizer(
        backend,
        "\n".join(documents),
        Encoded.join(each, starts),
        Documents(starts, token_edges[:-1]),
    )
    doubtful = _doubtful(joined, token_edges)
    if not doubtful:
        yield Placed(joined, _spans(documents, gap=1))
        return
    start = 0
    for index in doubtful:
        yield from _place_joined(backend, documents[start:index], each[start:index])
        alone = align_text(backend, documents[index], add_special_tokens=False)
        yield Placed(alone, _spans([alone.text], gap=0))
        start = index + 1
    yield from _place_joined(backend, documents[start:], each[start:])


def _doubtful(joined: Placement, token_edges: Ints) -> list[int]:
    """List the documents that might be placed otherwise if they stood alone."""
    tokens = [index for stretch in joined.coverage.unaligned for index in stretch.tokens]
    found: list[int] = np.unique(np.searchsorted(token_edges, tokens, "right") - 1).tolist()
    return found


def _spans(documents: list[str], gap: int) -> Iterator[slice]:
    start = 0
    for document in documents:
        yield slice(start, start + len(document))
        start += len(document) + gap
