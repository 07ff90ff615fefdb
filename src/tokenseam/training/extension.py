"""Teach a BPE new tokens, by going on training from its own cuts."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, Unpack

import numpy as np

from tokenseam._base.checks import whole_number
from tokenseam._base.findings import warn_caller
from tokenseam._base.wording import count
from tokenseam.backends.libraries.tokenizers.extending import ExtensibleBpe, Parts
from tokenseam.backends.libraries.tokenizers.training import BpeTrainer, require_training
from tokenseam.backends.load import load_backend
from tokenseam.corpus.options import CorpusOptions
from tokenseam.corpus.reading import open_corpora
from tokenseam.corpus.sources import Corpus
from tokenseam.training import (
    CUT_EVERY,
    EMPTY_CORPUS,
    check_vocab_size,
    run_trainer,
    why_fewer,
    without_tokens,
)
from tokenseam.training.alphabet import Alphabet

# Two symbols that are no token. A gap parts words. A missing character, once for each use, follows
# a mark, so that the trainer ranks making it a token among the merges, before any that needs it.
_GAP, _MARK = -2, -1
_MOST_HELD_CHARACTERS = 1 << 20
# The trainer is given about this much of one word at once, and so many of those in a batch.
_TEXT_CHARACTERS = 1 << 10
_BATCH_TEXTS = 64
_SPARE_MERGES = 64
_STRETCH = re.compile(" *[^ ]+| +")


def extend_bpe(
    tokenizer: object,
    corpus: Corpus,
    new_tokens: int,
    *,
    min_frequency: int = 2,
    **options: Unpack[CorpusOptions],
) -> Any:
    """Return a copy of a BPE with more tokens, whose merges come after the old ones.

    Every old id is kept, and every new token can be reached. The same input gives the same
    tokenizer. If the corpus has fewer tokens to give, a warning says why.

    Args:
        tokenizer: A BPE in any form that runs on tokenizers, byte-level or with byte fallback.
        corpus: The text to learn from, in any form. Of chats, what the messages say is learned.
        new_tokens: How many tokens to add.
        min_frequency: How often a pair, or a missing character, must occur to become a token.
        **options: `field`, `format`, `encoding`, `keep_whitespace`, `whole_files` and `progress`,
            as for `measure`.

    Returns:
        A transformers tokenizer if one was given, and otherwise a `tokenizers.Tokenizer`.

    Raises:
        FileNotFoundError: The corpus does not exist.
        ImportError: tokenizers is version 1.0 or later, which cannot train.
        ValueError: The tokenizer is no such BPE, or the corpus is empty or unreadable.

    Example:
        >>> extended = extend_bpe("gpt2", ["שלום", "שלום"], 4)
        >>> extended.get_vocab_size(), extended.encode("Hi").ids, extended.encode("שלום").ids
        (50261, [17250], [50260])
    """
    require_training()
    new_tokens = whole_number("new_tokens", new_tokens, least=1)
    min_frequency = whole_number("min_frequency", min_frequency)
    [source] = open_corpora([corpus], options)
    old = ExtensibleBpe(load_backend(tokenizer))
    check_vocab_size(len(old.ids) + new_tokens, 1, "the new tokens")
    words = _count_words(old, source.contents())
    if not words:
        raise ValueError(EMPTY_CORPUS)

    # A merge that spells an old token adds none, so a few more are learned than are wanted.
    wanted = new_tokens + _SPARE_MERGES
    while True:
        learned = _learn(old, words, wanted, min_frequency, source.options.progress)
        chosen, added = old.choose(learned, new_tokens)
        if added == new_tokens or len(learned) < wanted:
            break
        wanted *= 2
    if added < new_tokens:
        warn_caller(f"Added {count(added, 'token')}. {why_fewer(new_tokens, min_frequency)}")
    return old.extended(chosen, tokenizer)


def _count_words(old: ExtensibleBpe, batches: Iterable[list[str]]) -> Counter[str]:
    """Count the stretches between spaces first, so that each is cut into words only once."""
    words: Counter[str] = Counter()
    held: Counter[str] = Counter()

    def count_held() -> None:
        for stretch, uses in held.items():
            for word in old.words_in(stretch):
                for start in range(0, len(word), CUT_EVERY):
                    words[word[start : start + CUT_EVERY]] += uses
        held.clear()

    for texts in batches:
        held.update(chain.from_iterable(map(_STRETCH.findall, without_tokens(texts, old.added))))
        # In a script with no spaces, stretches seldom repeat and would fill the memory.
        if sum(map(len, held)) > _MOST_HELD_CHARACTERS:
            count_held()
    count_held()
    return words


def _learn(
    old: ExtensibleBpe, words: Counter[str], wanted: int, min_frequency: int, progress: bool
) -> list[Parts]:
    """Train a BPE whose symbols are the old tokens, and spell its merges back."""
    (ids, lengths), pieces = old.cut(list(words))
    alphabet = Alphabet(np.unique(np.append(ids, [_GAP, _MARK])))
    gap, mark = alphabet.characters[0], alphabet.characters[1]
    spellings = ["", "", *(pieces[token_id] for token_id in alphabet.symbols[2:].tolist())]
    [text] = alphabet.spell([np.insert(ids, lengths.cumsum(), _GAP)], str)
    spelled = list(zip(text.split(gap), words.values(), strict=False))
    if missing := {
        alphabet.characters[at]
        for at, piece in enumerate(spellings)
        if piece and piece not in old.ids
    }:
        spelled += [(mark + one, uses) for word, uses in spelled for one in word if one in missing]

    size = len(spellings) + wanted
    trainer = BpeTrainer.for_symbols(size, min_frequency, alphabet.characters, gap)
    texts = _repeated(spelled, gap)
    run_trainer(trainer, iter(lambda: list(islice(texts, _BATCH_TEXTS)), []), progress=progress)
    learned = []
    for left, right in trainer.merges():
        learned.append(tuple(filter(None, (spellings[left], spellings[right]))))
        spellings.append(spellings[left] + spellings[right])
    return learned


def _repeated(words: Iterable[tuple[str, int]], gap: str) -> Iterator[str]:
    """Write each word that has a pair as often as it occurs, since the trainer takes no counts."""
    for word, uses in words:
        most = _TEXT_CHARACTERS // len(word + gap) or 1
        for done in range(0, uses if len(word) > 1 else 0, most):
            yield (word + gap) * min(uses - done, most)
