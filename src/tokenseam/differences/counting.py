"""Count what changes over a corpus, in memory that does not grow with it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints, as_ints
from tokenseam._base.findings import Finding
from tokenseam._base.quoting import short_paths, word_spans
from tokenseam._base.wording import count
from tokenseam.backends.base import Backend
from tokenseam.corpus.documents import Batches, DocumentBatch, worker_tokenizer
from tokenseam.corpus.places import Place
from tokenseam.corpus.reading import Source
from tokenseam.differences.pair import Pair, find_changed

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
class CorpusCount:
    """All that is kept of the documents seen so far.

    Attributes:
        first_changed: Where the first document that is cut differently is.
        words: What stands between the spaces of such documents. Not all of it may be quoted.
        has_every_word: False once rare words were forgotten to save memory.
    """

    documents: int = 0
    documents_changed: int = 0
    old_tokens: int = 0
    new_tokens: int = 0
    first_changed: Place | str | None = None
    words: Counter[str] = field(default_factory=Counter)
    has_every_word: bool = True

    def add(self, other: "CorpusCount") -> None:
        self.documents += other.documents
        self.documents_changed += other.documents_changed
        self.old_tokens += other.old_tokens
        self.new_tokens += other.new_tokens
        self.first_changed = self.first_changed or other.first_changed
        self.words.update(other.words)
        self.has_every_word &= other.has_every_word
        # Waiting until there are twice too many keeps the sorting rare.
        if len(self.words) > 2 * MOST_WORDS:
            self.words = Counter(dict(self.words.most_common(MOST_WORDS)))
            self.has_every_word = False

    @property
    def summary(self) -> str:
        documents, changed = count(self.documents, "document"), self.documents_changed
        if not changed:
            return f"None of {documents} is cut differently: {count(self.old_tokens, 'token')}."
        effect = "As many tokens"
        if saved := self.old_tokens - self.new_tokens:
            share = f" ({abs(saved) / self.old_tokens:.1%})" if self.old_tokens else ""
            effect = f"{'Saves' if saved > 0 else 'Adds'} {count(abs(saved), 'token')}{share}"
        return (
            f"{effect}: {self.old_tokens:,} → {self.new_tokens:,}. {changed:,} of {documents} "
            f"{'is' if changed == 1 else 'are'} cut differently, the first at {self.first_changed}."
        )


def count_corpus(pair: Pair, source: Source) -> tuple[CorpusCount, list[Finding]]:
    """Return a tally that may be shown, and warnings about the corpus."""
    tally = CorpusCount()
    backends = [worker_tokenizer(backend, source.has_chats) for backend in (pair.old, pair.new)]
    for counted in source.map(partial(_count, backends, pair.new_ids), "diff"):
        tally.add(counted)
    warnings = list(source.findings)
    if not tally.documents:
        message = "The corpus has no documents, so it shows nothing. Check the path and the field."
        warnings.append(Finding("corpus-empty", "warning", message))
    tally.first_changed = _without_folders(str(tally.first_changed), source)
    tally.words = _quotable_words(tally.words)
    return tally, [replace(one, message=_without_folders(one.message, source)) for one in warnings]


def _count(backends: list[Backend], new_ids: Ints, batches: Batches) -> CorpusCount:
    tally = CorpusCount()
    for batch in batches:
        old, new = (
            batch.encode_chats(one)[1] if batch.has_chats else one.encode_ids(batch.documents)
            for one in backends
        )
        is_changed = find_changed(old, new, new_ids)
        changed = DocumentBatch(batch.has_chats, list(compress(batch.documents, is_changed)))
        first = batch.place(int(is_changed.argmax())) if changed else None
        words = _count_words(changed.contents())
        tally.add(CorpusCount(len(batch), len(changed), len(old.ids), len(new.ids), first, words))
    return tally


def _count_words(texts: list[str]) -> Counter[str]:
    """Count each word with the space before it, which is part of its first token."""
    # One word to a line. This takes a third of the time of a regular expression.
    lines = "\n".join(texts).replace("\t", "\n").replace("\r", "\n").replace(" ", "\n ")
    words = Counter(lines.split("\n"))
    for word in [word for word in words if len(word) > _LONGEST_WORD or not word.strip()]:
        del words[word]
    return words


def _without_folders(message: str, source: Source) -> str:
    """A saved file must not tell where the corpus is kept."""
    for path, name in short_paths(source.files).items():
        message = message.replace(path, name)
    return message


def _quotable_words(counted: Counter[str]) -> Counter[str]:
    """Keep the words that may be quoted, without their punctuation and with the space before."""
    words: Counter[str] = Counter()
    for form, uses in counted.items():
        for start, end in word_spans(form):
            words[form[0 if form[:start] == " " else start : end]] += uses
    return words


def rank_words(words: Counter[str], pair: Pair) -> list[tuple[WordChange, ...]]:
    """Return the words that gained most tokens in all, and those that lost most."""
    bare = [form.lstrip(" ") for form in words]
    uses = as_ints(list(words.values()))
    lengths = [
        backend.encode_ids(bare if backend.inserts_space else list(words)).lengths
        for backend in (pair.old, pair.new)
    ]
    numbers: dict[str, int] = {}
    owners = as_ints([numbers.setdefault(word, len(numbers)) for word in bare])
    totals = [uses, *(uses * own for own in lengths)]
    sums = [np.bincount(owners, own).astype(int).tolist() for own in totals]
    changes = [WordChange(*own) for own in zip(numbers, *sums, strict=True) if own[2] != own[3]]
    changes.sort(key=lambda one: (-abs(one.new_tokens - one.old_tokens), one.word))
    gained = [one for one in changes if one.new_tokens > one.old_tokens]
    lost = [one for one in changes if one.new_tokens < one.old_tokens]
    return [tuple(gained[:_LISTED_WORDS]), tuple(lost[:_LISTED_WORDS])]
