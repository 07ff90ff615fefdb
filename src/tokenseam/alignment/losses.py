"""Find the characters that a model never sees, and where it reads other text than was typed."""

import unicodedata
from collections import Counter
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
    is_space,
)
from tokenseam.alignment.normalization import ACCENT, STRAY_BYTE, Normalizer
from tokenseam.alignment.placement import Marker, Placement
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


INSERTED_SPACE = "␣"


def find_rewritten(placement: Placement) -> Flags:
    """Mark the characters of which the normalizer changes more than case and composition."""
    if placement.trace is None:
        return np.zeros(len(placement.text), bool)
    return placement.trace.is_rewritten


def count_removed_accents(placement: Placement) -> Counter[str]:
    """Count the accents that the normalizer takes off letters, whether composed or not."""
    removed: Counter[str] = Counter()
    if (trace := placement.trace) is None:
        return removed
    positions = np.flatnonzero(trace.is_rewritten)
    if not len(positions):
        return removed
    # A character that merged with others has no reading of its own.
    is_alone = np.bincount(trace.owner, minlength=len(placement.text))[positions] == 1
    positions = positions[is_alone]
    _, firsts, uses = np.unique(placement.codes[positions], return_index=True, return_counts=True)
    for position, times in zip(positions[firsts].tolist(), uses.tolist(), strict=True):
        reading = trace.normalized[trace.edges[position] : trace.edges[position + 1]]
        for accent in accents_in(placement.text[position]) - accents_in(reading):
            removed[accent] += times
    return removed


def accents_in(text: str) -> Counter[str]:
    return Counter(ACCENT.findall(unicodedata.normalize("NFD", text)))


def find_inserted_spaces(placement: Placement) -> Ints:
    """Return the indices of the tokens that start with a space where the text has none.

    The first token of a text is left out, since many tokenizers start every text with a space.
    """
    tokens, trace = placement.tokens, placement.trace
    if trace is None or not trace.normalized or not trace.keeps_spaces:
        return as_ints([])
    is_candidate = tokens.starts_with_space.copy()
    is_candidate[1:] &= ~placement.from_template[:-1]
    words = placement.words
    openings = words.first_tokens if words else np.array(placement.segment_tokens)
    is_candidate[openings[openings < len(tokens)]] = False
    is_covered = placement.coverage.stop > 0
    # Nearly all start at typed whitespace, and that is far quicker to find than their spans.
    is_candidate[placement.coverage.first.compress(is_space(placement.codes) & is_covered)] = False
    candidates = np.flatnonzero(is_candidate)
    if not len(candidates):
        return candidates

    starts, ends = placement.spans_of(candidates)
    has_text = starts < ends
    starts = starts.clip(max=len(placement.text) - 1)
    readings = code_points(trace.normalized).take(trace.edges[starts], mode="clip")
    # One character can be read as several words, whose spaces are then its own.
    is_inside_character = placement.coverage.first[starts] < candidates
    is_typed = is_space(readings) | (readings == ord("▁")) | placement.is_unaligned[starts]
    return candidates.compress(~(has_text & (is_typed | is_inside_character)))


def mark_inserted_spaces(placement: Placement, tokens: int) -> list[Marker]:
    """Return a marker for each inserted space in the first `tokens` tokens.

    A token that is nothing but such a space needs none, since it is drawn as a chip.
    """
    inserted = find_inserted_spaces(placement)
    inserted = inserted[inserted < tokens]
    starts, ends = placement.spans_of(inserted)
    tooltip = "the next token starts with a space that is not in the text"
    return [
        Marker("space-inserted", index, "before", INSERTED_SPACE, tooltip)
        for index in inserted[starts < ends].tolist()
    ]
