"""Spell long runs of ids, and find their words, with arrays in place of a loop over the tokens."""

import re

import numpy as np

from tokenseam._base.arrays import Flags, Ints, distinct, pick, trailing
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import TokenInfo, starts_inside_character

_LONGEST_CHARACTER = 4
_SPACE_AFTER_WORD = re.compile(rb"\S ")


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
