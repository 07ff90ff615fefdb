"""Find where a row's ids are not what their own text encodes to.

Each stretch between special tokens is spelled and encoded again. Truncation and chunking cut a
text at any token, so a difference that such a cut explains is not reported.

Most of a batch is first ruled out by encoding each distinct word only once: unless a token spans
the space between two words, a word is encoded alike wherever it stands.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenseam._base.arrays import Flags, Ints, distinct, edges_of, lengths_of, pick, trailing
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import TokenInfo, starts_inside_character
from tokenseam.batches.batch import BatchRow

_LONGEST_CHARACTER = 4
_SPACE_AFTER_WORD = re.compile(rb"\S ")
# A long row is tried on its first tokens before the rest of it is looked at.
_LONG_ROW, _HEAD = 512, 64
_WORDS_PER_PART = 32
# Words are joined into texts, which cost less than as many calls and are spread over the cores.
_WORDS_PER_TEXT = 256


class Spellings:
    """What ids spell, as arrays by id. `learn` must see an id before anything else does.

    Attributes:
        is_text: Marks the tokens that are neither special nor unknown.
        is_special: Marks the special tokens.
        is_blank: Marks the tokens that spell only whitespace.
        joins_words: Whether a token has been seen that holds the space between two words.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        flags = np.zeros((6, backend.engine.vocab_size), bool)
        self.is_text, self.is_special, self.is_blank = flags[:3]
        self._is_known, self._opens_word, self._closes_word = flags[3:]
        self.joins_words = False
        self._bytes = pick([b""], np.zeros(backend.engine.vocab_size, np.int64))
        # A vocabulary that keeps no spaces marks the start or the end of a word. A token is
        # tested for those marks beside this whole word.
        self._word: TokenInfo | None = None
        if not backend.keeps_spaces:
            sample = backend.encode("a", add_special_tokens=False).ids.tolist()
            self._word = backend.entry(sample[0]) if sample else None

    def learn(self, ids: Ints) -> None:
        backend = self._backend
        new = distinct(ids[~self._is_known[ids]])[0]
        if not new:
            return
        entries = list(map(backend.entry, new))
        spelled = [entry.bytes for entry in entries]
        self._bytes[new] = pick(spelled, np.arange(len(new)))
        self.is_text[new] = [entry.kind in ("text", "byte") for entry in entries]
        self.is_special[new] = [entry.kind == "special" for entry in entries]
        self.is_blank[new] = list(map(bytes.isspace, spelled))
        self.joins_words |= bool(_SPACE_AFTER_WORD.search(b"\n".join(spelled)))
        if self._word is None:
            self._opens_word[new] = [one.startswith(b" ") for one in spelled]
            self._closes_word[new] = [not one[-1:].isspace() for one in spelled]
        else:
            self._opens_word[new] = [backend.implies_space(self._word, one) for one in entries]
            self._closes_word[new] = [backend.implies_space(one, self._word) for one in entries]
        self._is_known[new] = True

    def blanks(self, ids: Ints) -> Flags:
        self.learn(ids)
        flags: Flags = self.is_blank[ids]
        return flags

    def word_starts(self, ids: Ints) -> Flags:
        """Mark the tokens, but the first, whose space follows something other than whitespace."""
        flags: Flags = self._opens_word[ids]
        flags[:1] = False
        flags[1:] &= self._closes_word[ids[:-1]]
        return flags

    def whole_part(self, ids: Ints) -> range:
        """Leave out a character that an edge cuts, and a word that cannot be encoded in part."""
        start, stop = 0, len(ids)
        if self._word is not None or self._backend.inserts_space:
            # Some tokenizers insert their space only before a text that starts with none.
            openers = np.flatnonzero(self._opens_word[ids]).tolist()
            start = next((i for i in openers if self._join(ids[i : i + 2])[:2] != b"  "), stop)
        if self._word is not None:
            stop -= int(trailing(~self._closes_word[ids]).sum())
        while start < stop and starts_inside_character(self._bytes[ids[start]]):
            start += 1
        while start < stop and _ends_in_part(self._join(ids[start:stop][-_LONGEST_CHARACTER:])):
            stop -= 1
        return range(start, stop)

    def spell(self, ids: Ints) -> str:
        """Return the text that should encode to these ids."""
        if self._word is None:
            spelled = self._join(ids)
            spelled = spelled.removeprefix(b" ") if self._backend.inserts_space else spelled
        else:
            pieces = self._bytes[ids]
            pieces[np.flatnonzero(self.word_starts(ids)) - 1] += b" "
            spelled = b"".join(pieces.tolist())
        return spelled.decode(errors="replace")

    def _join(self, ids: Ints) -> bytes:
        return b"".join(self._bytes[ids].tolist())


def _ends_in_part(spelled: bytes) -> bool:
    return "\udc80" <= spelled.decode(errors="surrogateescape")[-1:] <= "\udcff"


class Recut(NamedTuple):
    """Some tokens of a row, and the ids that their text encodes to."""

    tokens: range
    expected: list[int]


class _Stretch(NamedTuple):
    """Ordinary tokens of a row that follow each other."""

    start: int
    ids: Ints
    is_closed: bool  # Whether a special token follows it, so that no cut does.


class Reencoding:
    """Compares the rows of a batch with what their text encodes to."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._spellings = backend.derived(Spellings)

    def differences(self, row: BatchRow, most_tokens: int | None = None) -> Iterator[Recut]:
        """Yield the differences of one row, or of its first tokens, in order."""
        for stretch in self._cut(row, most_tokens):
            yield from self._compare(stretch)

    def first_differences(self, rows: Sequence[BatchRow]) -> dict[BatchRow, Recut]:
        """Return the first difference of each row that has any, encoding as little as will do."""
        found = {}
        if self._backend.engine.has_target_model:
            rows = [row for row in rows if row.side != "decoder"]
        for row in rows:
            if len(row.ids) >= _LONG_ROW and (first := next(self.differences(row, _HEAD), None)):
                found[row] = first
        rest = [(row, stretch) for row in rows if row not in found for stretch in self._cut(row)]
        suspects = _find_suspects([stretch.ids for _, stretch in rest], self._backend)
        for (row, stretch), is_suspect in zip(rest, suspects, strict=True):
            if row not in found and is_suspect.any():
                parts = self._parts_with(is_suspect, stretch)
                if first := next((one for part in parts for one in self._compare(part)), None):
                    found[row] = first
        return found

    def _cut(self, row: BatchRow, most_tokens: int | None = None) -> Iterator[_Stretch]:
        spellings, part = self._spellings, slice(most_tokens)
        given = row.text_ids[part]
        ids, is_own = given.clip(min=0), ~row.is_padding[part] & (given >= 0)
        spellings.learn(ids)
        is_special, is_text = spellings.is_special[ids] & is_own, spellings.is_text[ids] & is_own
        goes_on = is_text & np.append(False, is_text[:-1]) & ~row.opens_document[part]
        starts = np.flatnonzero(is_text & ~goes_on)
        stops = np.flatnonzero(is_text & ~np.append(goes_on[1:], False)) + 1
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
            if whole := spellings.whole_part(ids[start:stop]):
                is_closed = start + whole.stop == stop < len(ids) and bool(is_special[stop])
                own = ids[start + whole.start : start + whole.stop]
                yield _Stretch(start + whole.start, own, is_closed)

    def _parts_with(self, is_suspect: Flags, stretch: _Stretch) -> Iterator[_Stretch]:
        """Cut a stretch between words, and yield the parts that hold a suspect token."""
        spellings, ids = self._spellings, stretch.ids
        can_cut = spellings.word_starts(ids) & ~spellings.is_blank[ids]
        cuts = np.flatnonzero(can_cut)[_WORDS_PER_PART::_WORDS_PER_PART].tolist()
        for start, stop in pairwise([0, *([] if spellings.joins_words else cuts), len(ids)]):
            if is_suspect[start:stop].any():
                is_closed = stretch.is_closed and stop == len(ids)
                yield _Stretch(stretch.start + start, ids[start:stop], is_closed)

    def _compare(self, stretch: _Stretch) -> Iterator[Recut]:
        backend, given = self._backend, stretch.ids.tolist()
        encoded = backend.encode_ids([self._spellings.spell(stretch.ids)]).ids.tolist()
        for own, other in _find_mismatches(given, encoded, backend):
            ours, theirs = given[own.start : own.stop], encoded[other.start : other.stop]
            is_blank = self._spellings.is_blank[ours].all()
            # How whitespace is cut depends on what follows it.
            is_cut_off = own.stop == len(given) and not stretch.is_closed
            # Such a tokenizer adds or strips spaces at the edges of any text that it is given.
            is_at_edge = backend.inserts_space and (own.start == 0 or own.stop == len(given))
            # Pieces in another order have the same score, so rounding chooses between them.
            is_tie = backend.engine.model_kind == "Unigram" and sorted(ours) == sorted(theirs)
            if not (is_tie or (is_blank and (is_cut_off or is_at_edge))):
                start = min(own.start, len(given) - 1)
                stop = max(own.stop, start + 1)
                yield Recut(range(stretch.start + start, stretch.start + stop), theirs)


def _find_mismatches(
    given: Sequence[int], encoded: Sequence[int], backend: Backend
) -> Iterator[tuple[range, range]]:
    """Yield the indices of the tokens that differ, in both sequences.

    After a mismatch, the two meet again where they have spelled equally much and have the same id.
    Spaces are not counted, since a normalizer may collapse them.
    """

    def size(ids: Sequence[int], index: int) -> float:
        return len(backend.entry(ids[index]).bytes.replace(b" ", b""))

    own_end, other_end = len(given), len(encoded)
    while own_end and other_end and given[own_end - 1] == encoded[other_end - 1]:
        own_end, other_end = own_end - 1, other_end - 1
    own = other = 0

    def agree() -> bool:
        return own < own_end and other < other_end and given[own] == encoded[other]

    while own < own_end or other < other_end:
        if agree():
            own, other = own + 1, other + 1
            continue
        own_start, other_start, lead = own, other, 0.0
        while (own < own_end or other < other_end) and (lead or not agree()):
            own_reach = lead + size(given, own) if own < own_end else np.inf
            other_reach = size(encoded, other) if other < other_end else np.inf
            if own_reach <= other_reach:
                own, lead = own + 1, own_reach
            else:
                other, lead = other + 1, lead - other_reach
        yield range(own_start, own), range(other_start, other)


def _find_suspects(stretches: Sequence[Ints], backend: Backend) -> list[Flags]:
    """Mark the tokens of each stretch that may differ from what their text encodes to."""
    if not stretches:
        return []
    spellings = backend.derived(Spellings)
    ids, stretch_edges = np.concatenate(stretches), edges_of(lengths_of(stretches))
    is_start = spellings.word_starts(ids)
    is_start[stretch_edges[:-1]] = True
    hashes, word_of_token = _hash_words(ids, is_start), np.cumsum(is_start) - 1
    is_first_use = np.isin(word_of_token, np.unique(hashes, return_index=True)[1])
    canonical = _encode_words(ids[is_first_use], is_start[is_first_use], backend)
    is_suspect = ~np.isin(hashes, canonical)[word_of_token] | spellings.joins_words
    return [is_suspect[start:stop] for start, stop in pairwise(stretch_edges)]


def _encode_words(ids: Ints, is_start: Flags, backend: Backend) -> NDArray[np.uint64]:
    """Encode what some words spell, and return the hashes of the words that come out."""
    spellings = backend.derived(Spellings)
    starts = np.flatnonzero(is_start)
    # A word that would run into the one before it starts a new text.
    opens_text = ~spellings.word_starts(ids)[starts]
    opens_text[::_WORDS_PER_TEXT] = True
    encoded = backend.encode_ids([*map(spellings.spell, np.split(ids, starts[opens_text][1:]))])
    spellings.learn(encoded.ids)
    is_encoded_start = spellings.word_starts(encoded.ids)
    is_encoded_start[edges_of(encoded.lengths)[:-1][encoded.lengths > 0]] = True
    return _hash_words(encoded.ids, is_encoded_start)


def _hash_words(ids: Ints, is_start: Flags) -> NDArray[np.uint64]:
    """Sum a 64-bit mix of each id and its place in its word. The constants are SplitMix64's."""
    starts = np.flatnonzero(is_start)
    place_in_word = np.arange(len(ids)) - starts[np.cumsum(is_start) - 1]
    mixed = ((place_in_word + 1) << 32 | ids).astype(np.uint64)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(factor)
    return np.add.reduceat(mixed ^ mixed >> np.uint64(31), starts)
