"""Find the characters that a model never sees."""

from itertools import compress

import numpy as np

from tokenseam._base.arrays import (
    CharacterTest,
    Flags,
    Ints,
    any_between,
    as_ints,
    code_points,
    distinct,
)
from tokenseam.alignment.normalization import STRAY_BYTE, Normalizer
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend

_is_stray_byte = CharacterTest(STRAY_BYTE.match)


def find_partly_dropped(placement: Placement) -> Ints:
    """Return the positions of the characters of which the vocabulary lacks some bytes."""
    trace = placement.trace
    if trace is None:
        return as_ints([])
    strays = np.flatnonzero(_is_stray_byte(code_points(trace.normalized)))
    return np.searchsorted(trace.edges, strays, "right") - 1


def count_unknown(placement: Placement) -> int:
    return int(np.count_nonzero(find_unknown(placement)))


def find_unknown(placement: Placement) -> Flags:
    """Mark the characters in unknown tokens. One that is typed in the text loses nothing."""
    unknown = np.flatnonzero(placement.tokens.is_kind("unknown"))
    if not len(unknown):
        return np.zeros(len(placement.text), bool)
    piece = placement.tokens.entry(unknown[0]).piece
    starts, ends = (edges[unknown].tolist() for edges in placement.spans)
    is_loss = (placement.text[a:b].strip() != piece for a, b in zip(starts, ends, strict=True))
    loses_text = np.zeros(len(placement.tokens), bool)
    loses_text[list(compress(unknown.tolist(), is_loss))] = True
    coverage = placement.coverage
    return any_between(loses_text, coverage.first, coverage.stop)


def find_dropped(placement: Placement, backend: Backend) -> Flags:
    """Mark the characters that are skipped, whole or in part, with no unknown token to show it.

    Whitespace is no loss, and nor is what the normalizer removes: the model was trained without it.
    """
    if placement.trace is None:
        return np.zeros(len(placement.text), bool)
    is_skipped = np.equal(placement.coverage.stop, 0)
    if backend.engine.is_byte_level:
        is_skipped[find_partly_dropped(placement)] = True
    codes, places = distinct(placement.codes[is_skipped])
    normalized = Normalizer(backend, spells_all=True).inside_text
    is_text = [not char.isspace() and bool(normalized(char).strip()) for char in map(chr, codes)]
    is_skipped[np.flatnonzero(is_skipped)] = np.array(is_text, bool)[places]
    return is_skipped
