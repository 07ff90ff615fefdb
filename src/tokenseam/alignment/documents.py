"""Encode each document alone, but place the tokens of many at once, which is far faster.

Every character gets the tokens that `align_text` would give it in its own document.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints, as_ints, edges_of, lengths_of
from tokenseam.alignment.aligner import align_text, place_exactly, place_through_normalizer
from tokenseam.alignment.matching import Documents
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Encoded


class Placed(NamedTuple):
    """Tokens placed on one or more documents.

    Attributes:
        placement: Its text holds the documents, with or without a line feed between them.
        starts: Where each document starts in that text.
        ends: Where each ends.
        lengths: How many tokens each has.
    """

    placement: Placement
    starts: Ints
    ends: Ints
    lengths: Ints

    @classmethod
    def of(cls, placement: Placement, documents: list[str], lengths: Ints, gap: int) -> "Placed":
        edges = edges_of(lengths_of(documents) + gap)
        return cls(placement, edges[:-1], edges[1:] - gap, lengths)

    @property
    def separators(self) -> Ints:
        """The positions of the line feeds that are part of no document."""
        ends = self.ends[:-1]
        return np.compress(ends < self.starts[1:], ends)

    def documents(self) -> Iterator[slice]:
        return map(slice, self.starts.tolist(), self.ends.tolist())


def place_documents(backend: Backend, documents: list[str]) -> Iterator[Placed]:
    """Yield placements that hold all the documents, in order."""
    if backend.engine.is_byte_level:
        ids, lengths = backend.encode_ids(documents)
        encoded = Encoded(ids, np.zeros(len(ids), bool))
        if exact := place_exactly(backend, "".join(documents), encoded):
            return iter([Placed.of(exact, documents, lengths, gap=0)])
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
        yield Placed.of(joined, documents, np.diff(token_edges), gap=1)
        return
    start = 0
    for index in doubtful:
        yield from _place_joined(backend, documents[start:index], each[start:index])
        alone = align_text(backend, documents[index], add_special_tokens=False)
        yield Placed.of(alone, [alone.text], as_ints([len(alone.tokens)]), gap=0)
        start = index + 1
    yield from _place_joined(backend, documents[start:], each[start:])


def _doubtful(joined: Placement, token_edges: Ints) -> list[int]:
    """List the documents that might be placed otherwise if they stood alone."""
    tokens = [index for stretch in joined.coverage.unaligned for index in stretch.tokens]
    found: list[int] = np.unique(np.searchsorted(token_edges, tokens, "right") - 1).tolist()
    return found
