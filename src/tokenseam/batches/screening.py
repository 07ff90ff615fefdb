"""Rule out most of a batch as canonical, by encoding each distinct word only once.

Unless a token spans the space between two words, a word is encoded alike wherever it stands. A
quarter of a million tokens of English hold about 25,000 distinct words.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tokenseam._base.arrays import Flags, Ints, edges_of, lengths_of
from tokenseam.backends.base import Backend
from tokenseam.batches.spellings import Spellings

# Words are joined into texts, which cost less than as many calls and are spread over the cores.
_WORDS_PER_TEXT = 256


def find_suspects(stretches: Sequence[Ints], backend: Backend) -> list[Flags]:
    """Mark the tokens of each stretch that may differ from what their text encodes to."""
    if not stretches:
        return []
    spellings = backend.derived(Spellings)
    ids, stretch_edges = np.concatenate(stretches), edges_of(lengths_of(stretches))
    is_start = spellings.word_starts(ids)
    is_start[stretch_edges[:-1]] = True
    hashes = _hash_words(ids, is_start)
    _, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
    word_of_token = np.cumsum(is_start) - 1
    is_first = np.zeros(len(places), bool)
    is_first[firsts] = True

    is_kept = is_first[word_of_token]
    is_doubtful = np.zeros(len(places), bool)
    is_doubtful[is_first] = _check_words(ids[is_kept], is_start[is_kept], backend)
    is_suspect = is_doubtful[firsts][places][word_of_token] | spellings.joins_words
    return [is_suspect[start:stop] for start, stop in pairwise(stretch_edges)]


def _check_words(ids: Ints, is_start: Flags, backend: Backend) -> Flags:
    """Mark the words that encode to other ids, or that cannot be found in what was encoded."""
    spellings = backend.derived(Spellings)
    starts = np.flatnonzero(is_start)
    # A word that would run into the one before it starts a new text.
    opens_text = ~spellings.word_starts(ids)[starts]
    opens_text[::_WORDS_PER_TEXT] = True
    token_edges = np.append(starts[opens_text], len(ids))
    encoded = backend.encode_ids([spellings.spell(ids[a:b]) for a, b in pairwise(token_edges)])
    if not len(encoded.ids):
        return np.ones(len(starts), bool)

    spellings.learn(encoded.ids)
    encoded_edges = edges_of(encoded.lengths)
    is_encoded_start = spellings.word_starts(encoded.ids)
    is_encoded_start[encoded_edges[:-1][encoded.lengths > 0]] = True
    given_counts = np.diff(edges_of(is_start)[token_edges])
    encoded_counts = np.diff(edges_of(is_encoded_start)[encoded_edges])
    has_same_count = given_counts == encoded_counts
    is_paired = np.repeat(has_same_count, given_counts)
    partners = _hash_words(encoded.ids, is_encoded_start)[np.repeat(has_same_count, encoded_counts)]
    is_doubtful = ~is_paired
    is_doubtful[is_paired] = _hash_words(ids, is_start)[is_paired] != partners
    return is_doubtful


def _hash_words(ids: Ints, is_start: Flags) -> NDArray[np.uint64]:
    """Sum a 64-bit mix of each id and its place in its word. The constants are SplitMix64's."""
    starts = np.flatnonzero(is_start)
    place_in_word = np.arange(len(ids)) - starts[np.cumsum(is_start) - 1]
    mixed = ((place_in_word + 1) << 32 | ids).astype(np.uint64)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(factor)
    return np.add.reduceat(mixed ^ mixed >> np.uint64(31), starts)
