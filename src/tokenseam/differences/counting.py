"""Count what changes over a corpus, in memory that does not grow with it."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints
from tokenseam._base.quoting import word_spans
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Batch
from tokenseam.corpus.documents import DocumentBatch
from tokenseam.corpus.places import Place
from tokenseam.corpus.running import Batches
from tokenseam.differences.pair import find_changed

# A longer stretch without a space is a sentence of Chinese, a URL or the like, and seldom repeats.
_LONGEST_WORD = 40
MOST_WORDS = 50_000
_LISTED_WORDS = 10


class WordChange(NamedTuple):
    """A word of the corpus, and the tokens that all its occurrences take in each tokenizer."""

    word: str
    occurrences: int
    old_tokens: int
    new_tokens: int


@dataclass
class Tally:
    """All that is kept of the documents seen so far.

    Attributes:
        totals: The `documents`, `documents_changed`, `old_tokens` and `new_tokens`.
        first_changed: Where the first document that is cut differently is.
        words: What stands between the spaces of such documents. Not all of it may be quoted.
        has_every_word: False once rare words were forgotten to save memory.
    """

    totals: Counter[str] = field(default_factory=Counter)
    first_changed: Place | None = None
    words: Counter[str] = field(default_factory=Counter)
    has_every_word: bool = True

    def add(self, other: "Tally") -> None:
        self.totals.update(other.totals)
        self.first_changed = self.first_changed or other.first_changed
        self.words.update(other.words)
        self.has_every_word &= other.has_every_word
        # Waiting until there are twice too many keeps the sorting rare.
        if len(self.words) > 2 * MOST_WORDS:
            self.words = Counter(dict(self.words.most_common(MOST_WORDS)))
            self.has_every_word = False


@dataclass(frozen=True)
class Count:
    """The job that a worker is sent. `new_ids` is as in `TokenChanges`."""

    old: Backend
    new: Backend
    new_ids: Ints

    def __call__(self, batches: Batches) -> Tally:
        tally = Tally()
        for batch in batches:
            tally.add(self._count(batch))
        return tally

    def _count(self, batch: DocumentBatch) -> Tally:
        old, new = _encode(batch, self.old), _encode(batch, self.new)
        is_changed = find_changed(old, new, self.new_ids)
        totals = Counter(
            documents=len(batch),
            documents_changed=int(is_changed.sum()),
            old_tokens=len(old.ids),
            new_tokens=len(new.ids),
        )
        if not is_changed.any():
            return Tally(totals)
        changed = DocumentBatch(batch.has_chats, list(compress(batch.documents, is_changed)))
        first = batch.place(int(is_changed.argmax()))
        return Tally(totals, first, _count_words(changed.contents()))


def _count_words(texts: list[str]) -> Counter[str]:
    """Count each word with the space before it, which is part of its first token."""
    # One word to a line. This takes a third of the time of a regular expression.
    lines = "\n".join(texts).replace("\t", "\n").replace("\r", "\n").replace(" ", "\n ")
    words = Counter(lines.split("\n"))
    for word in [word for word in words if len(word) > _LONGEST_WORD or not word.strip()]:
        del words[word]
    return words


def _encode(batch: DocumentBatch, backend: Backend) -> Batch:
    if batch.has_chats:
        return batch.encode_chats(backend)[1]
    return backend.encode_ids(batch.documents)


def quotable_words(counted: Counter[str]) -> Counter[str]:
    """Keep the words that may be quoted, without their punctuation and with the space before."""
    words: Counter[str] = Counter()
    for form, uses in counted.items():
        for start, end in word_spans(form):
            words[form[0 if form[:start] == " " else start : end]] += uses
    return words


def rank_words(
    words: Counter[str], old: Backend, new: Backend
) -> tuple[tuple[WordChange, ...], tuple[WordChange, ...]]:
    """Return the words that gained most tokens in all, and those that lost most."""
    forms, uses = list(words), np.fromiter(words.values(), np.int64, len(words))
    old_tokens, new_tokens = (_count_tokens(forms, backend) * uses for backend in (old, new))
    differing = {forms[index].lstrip(" ") for index in np.flatnonzero(old_tokens != new_tokens)}
    sums: dict[str, tuple[int, int, int]] = {}
    for form, *own in zip(
        forms, *(one.tolist() for one in (uses, old_tokens, new_tokens)), strict=True
    ):
        if (word := form.lstrip(" ")) in differing:
            so_far = sums.get(word, (0, 0, 0))
            sums[word] = (so_far[0] + own[0], so_far[1] + own[1], so_far[2] + own[2])
    changes = [WordChange(word, *figures) for word, figures in sums.items()]
    gained = [one for one in changes if one.new_tokens > one.old_tokens]
    lost = [one for one in changes if one.new_tokens < one.old_tokens]
    return _largest(gained), _largest(lost)


def _count_tokens(forms: list[str], backend: Backend) -> Ints:
    if backend.inserts_space:
        forms = [form.lstrip(" ") for form in forms]
    return backend.encode_ids(forms).lengths if forms else np.zeros(0, np.int64)


def _largest(changes: list[WordChange]) -> tuple[WordChange, ...]:
    def rank(change: WordChange) -> tuple[int, str]:
        return -abs(change.new_tokens - change.old_tokens), change.word

    return tuple(heapq.nsmallest(_LISTED_WORDS, changes, key=rank))
