"""Find where a row's ids are not what their own text encodes to.

Each stretch between special tokens is spelled and encoded again. Truncation and chunking cut a
text at any token, so a difference that such a cut explains is not reported.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints, distinct, edges_of, pick, trailing
from tokenseam.backends.base import Backend, Entry
from tokenseam.batches.model import Row, TrainingBatch

_LONGEST_CHARACTER = 4


class Difference(NamedTuple):
    """The tokens `start` to `stop - 1` of a row, and the ids that their text encodes to."""

    start: int
    stop: int
    expected: list[int]


class _Stretch(NamedTuple):
    """Ordinary tokens of a row that follow each other, and their text."""

    start: int
    ids: Ints
    text: str
    is_closed: bool  # Whether a special token follows it, so that no cut does.


class Reencoding:
    """The rows of a batch beside what their text encodes to."""

    def __init__(self, batch: TrainingBatch, backend: Backend) -> None:
        self._backend = backend
        self._stretches: dict[Row, list[tuple[_Stretch, Ints]]] = {}
        found = [(row, one) for row in batch.rows for one in self._cut(row, batch.text_ids(row))]
        encoded = backend.encode_ids([stretch.text for _, stretch in found])
        edges = edges_of(encoded.lengths).tolist()
        for number, (row, stretch) in enumerate(found):
            expected = encoded.ids[edges[number] : edges[number + 1]]
            if not np.array_equal(stretch.ids, expected):
                self._stretches.setdefault(row, []).append((stretch, expected))

    def differences(self, row: Row) -> Iterator[Difference]:
        """Yield a row's differences in order. Each is worked out only when it is asked for."""
        stretches = self._stretches.get(row, [])
        return chain.from_iterable(self._compare(*pair) for pair in stretches)

    def _cut(self, row: Row, ids: Ints) -> Iterator[_Stretch]:
        spellings = self._backend.derived(_Spellings)
        spellings.learn(ids.clip(min=0))
        is_special = spellings.is_special[ids.clip(min=0)] & ~row.is_padding & (ids >= 0)
        is_text = spellings.is_text[ids.clip(min=0)] & ~row.is_padding & (ids >= 0)
        goes_on = is_text & np.append(False, is_text[:-1]) & ~row.opens_document
        starts = np.flatnonzero(is_text & ~goes_on)
        stops = np.flatnonzero(is_text & ~np.append(goes_on[1:], False)) + 1
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
            whole = spellings.whole_part(ids[start:stop])
            if whole:
                own = ids[start + whole.start : start + whole.stop]
                is_closed = start + whole.stop == stop < len(ids) and bool(is_special[stop])
                yield _Stretch(start + whole.start, own, spellings.spell(own), is_closed)

    def _compare(self, stretch: _Stretch, expected: Ints) -> Iterator[Difference]:
        backend = self._backend
        given, encoded = stretch.ids.tolist(), expected.tolist()
        for own, other in _find_mismatches(given, encoded, backend):
            is_space = not b"".join(backend.entry(given[i]).bytes for i in own).strip()
            # How whitespace is cut depends on what follows it.
            is_cut_off = own.stop == len(given) and not stretch.is_closed
            # Such a tokenizer adds or strips spaces at the edges of any text that it is given.
            is_at_edge = backend.inserts_space and (own.start == 0 or own.stop == len(given))
            theirs = encoded[other.start : other.stop]
            # Pieces in another order have the same score, so rounding chooses between them.
            is_tie = backend.model_kind == "Unigram" and (
                sorted(given[own.start : own.stop]) == sorted(theirs)
            )
            if not (is_tie or (is_space and (is_cut_off or is_at_edge))):
                start = min(own.start, len(given) - 1)
                stop = max(own.stop, start + 1)
                yield Difference(stretch.start + start, stretch.start + stop, theirs)


class _Spellings:
    """What ids spell, as arrays by id. An id is looked up when a batch first holds it."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._is_known, self.is_text, self.is_special = np.zeros((3, backend.vocab_size), bool)
        self._bytes = pick([b""], np.zeros(backend.vocab_size, np.int64))
        # A vocabulary that keeps no spaces marks the start or the end of a word.
        self._word: Entry | None = None
        if not backend.keeps_spaces:
            sample = backend.encode("a", add_special_tokens=False).ids.tolist()
            self._word = backend.entry(sample[0]) if sample else None
        self._opens_word, self._closes_word = np.zeros((2, backend.vocab_size), bool)

    def learn(self, ids: Ints) -> None:
        backend = self._backend
        new = distinct(ids[~self._is_known[ids]])[0]
        entries = list(map(backend.entry, new))
        self._bytes[new] = pick([entry.bytes for entry in entries], np.arange(len(new)))
        self.is_text[new] = [entry.kind in ("text", "byte") for entry in entries]
        self.is_special[new] = [entry.kind == "special" for entry in entries]
        if self._word is not None:
            self._opens_word[new] = [backend.implies_space(self._word, one) for one in entries]
            self._closes_word[new] = [backend.implies_space(one, self._word) for one in entries]
        elif backend.inserts_space:
            self._opens_word[new] = [entry.bytes.startswith(b" ") for entry in entries]
        self._is_known[new] = True

    def whole_part(self, ids: Ints) -> range:
        """Leave out a character that an edge cuts, and a word that cannot be encoded in part."""
        start, stop = 0, len(ids)
        if self._word is not None or self._backend.inserts_space:
            # Some tokenizers insert their space only before a text that starts with none.
            openers = np.flatnonzero(self._opens_word[ids]).tolist()
            start = next((i for i in openers if self._join(ids[i : i + 2])[:2] != b"  "), stop)
        if self._word is not None:
            stop -= int(trailing(~self._closes_word[ids]).sum())
        while start < stop and b"\x80" <= self._bytes[ids[start]][:1] < b"\xc0":
            start += 1
        while start < stop and _ends_in_part(self._join(ids[start:stop][-_LONGEST_CHARACTER:])):
            stop -= 1
        return range(start, stop)

    def spell(self, ids: Ints) -> str:
        if self._word is None:
            spelled = self._join(ids)
            spelled = spelled.removeprefix(b" ") if self._backend.inserts_space else spelled
        else:
            pieces = self._bytes[ids]
            has_space = np.append(self._closes_word[ids[:-1]] & self._opens_word[ids[1:]], False)
            pieces[has_space] += b" "
            spelled = b"".join(pieces.tolist())
        return spelled.decode(errors="replace")

    def _join(self, ids: Ints) -> bytes:
        return b"".join(self._bytes[ids].tolist())


def _ends_in_part(spelled: bytes) -> bool:
    return "\udc80" <= spelled.decode(errors="surrogateescape")[-1:] <= "\udcff"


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
