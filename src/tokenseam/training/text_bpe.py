"""Learn a BPE from text: a new one, or more tokens for an old one."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any, Unpack

import numpy as np
import regex

from tokenseam._base.checks import whole_number
from tokenseam._base.findings import warn_caller
from tokenseam._base.wording import count
from tokenseam.backends.libraries.tokenizers import training
from tokenseam.backends.libraries.tokenizers.extending import ExtensibleBpe, NewToken
from tokenseam.backends.load import load_backend
from tokenseam.backends.rules import any_of
from tokenseam.corpus.options import CorpusOptions
from tokenseam.corpus.reading import open_corpora
from tokenseam.corpus.sources import Corpus
from tokenseam.training import check_vocab_size, run_trainer
from tokenseam.training.alphabet import Alphabet

_EMPTY_CORPUS = "The corpus is empty. Give at least one document with text in it."
# Each merge rereads every word that it occurs in, so one long word would make training quadratic.
_CUT_EVERY = 512
# The kinds of run that GPT-2's rule keeps together as one word.
_ONE_WORD = regex.compile(r"\p{L}++|\p{N}++|\s++|[^\s\p{L}\p{N}]++")
# Two symbols that are no token. A gap parts words. A missing character, once for each use, follows
# a mark, so that the trainer ranks making it a token among the merges, before any that needs it.
_GAP, _MARK = -2, -1
_MOST_HELD_CHARACTERS = 1 << 20
# The trainer is given about this much of one word at once, and so many of those in a batch.
_TEXT_CHARACTERS = 1 << 10
_BATCH_TEXTS = 64
_SPARE_MERGES = 64
_STRETCH = re.compile(" *[^ ]+| +")


def train_bpe(
    corpus: Corpus,
    vocab_size: int,
    *,
    min_frequency: int = 2,
    special_tokens: Iterable[str] = (),
    **options: Unpack[CorpusOptions],
) -> training.TrainedTokenizer:
    """Train a byte-level BPE of GPT-2's kind. The same input gives the same tokenizer.

    For training only, a word of 1,024 characters or more may be cut into shorter ones.

    Args:
        corpus: A file, folder or glob; an iterable of `Path`; a data frame, table or dataset; or
            an iterable of documents or dicts. Of chats, what the messages say is learned.
        vocab_size: The most tokens to have, counting the 256 bytes and the special tokens.
            The result has fewer if the corpus runs out of pairs to merge.
        min_frequency: How often a pair must occur to be merged.
        special_tokens: Tokens that are never cut, such as `<|endoftext|>`. They get the first ids,
            and nothing is learned from their spelling.
        **options: `field`, `format`, `encoding`, `keep_whitespace`, `whole_files` and `progress`,
            as for `measure`.

    Returns:
        A `tokenizers.Tokenizer` that encodes any text without loss.

    Raises:
        FileNotFoundError: The corpus does not exist.
        ImportError: tokenizers is version 1.0 or later, which cannot train.
        ValueError: The corpus is empty or unreadable, the vocabulary is too small, or a special
            token would not decode as itself.

    Example:
        >>> tokenizer = train_bpe(["low lower lowest", "slow slower"], 300)
        >>> tokenizer.encode("lower").tokens
        ['lowe', 'r']
    """
    training.require_training()
    specials = _checked_special_tokens(special_tokens)
    also = f" and {count(len(specials), 'special token')}" if specials else ""
    vocab_size = check_vocab_size(vocab_size, 256 + len(specials), f"the 256 bytes{also}")
    min_frequency = whole_number("min_frequency", min_frequency)
    [source] = open_corpora([corpus], options)
    trainer = training.BpeTrainer(vocab_size, min_frequency, special_tokens=specials)
    batches = filter(any, source.contents())
    if (first := next(batches, None)) is None:
        raise ValueError(_EMPTY_CORPUS)
    unmarked = (_without_tokens(texts, specials) for texts in chain([first], batches))
    cut = (list(_with_long_words_cut(texts)) for texts in unmarked)
    run_trainer(trainer, cut, progress=source.options.progress)
    return trainer.tokenizer


def _with_long_words_cut(texts: Iterable[str]) -> Iterator[str]:
    """Cut a text at each multiple of `_CUT_EVERY` that has that much of one word on either side."""
    for text in texts:
        start = 0
        for cut in range(_CUT_EVERY, len(text) - _CUT_EVERY + 1, _CUT_EVERY):
            if _ONE_WORD.fullmatch(text, cut - _CUT_EVERY, cut + _CUT_EVERY):
                yield text[start:cut]
                start = cut
        yield text[start:]


def _checked_special_tokens(tokens: Iterable[str]) -> list[str]:
    if isinstance(tokens, str):
        raise TypeError(f"special_tokens must be a list of strings. Write [{tokens!r}].")
    listed = list(tokens)
    for token in listed:
        if not isinstance(token, str):
            raise TypeError(f"A special token must be a string, not {token!r}.")
        if len(token) < 2:
            raise ValueError(
                f"The special token {token!r} is too short to tell from ordinary text. "
                "Use a marker such as <|endoftext|>."
            )
        if (decoded := training.decode_byte_level(token)) != token:
            raise ValueError(
                f"The special token {token!r} would decode as {decoded!r}, because a byte-level "
                "vocabulary uses its letters for bytes. Spell it in ASCII."
            )
    return list(dict.fromkeys(listed))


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
    training.require_training()
    new_tokens = whole_number("new_tokens", new_tokens, least=1)
    min_frequency = whole_number("min_frequency", min_frequency)
    [source] = open_corpora([corpus], options)
    old = ExtensibleBpe(load_backend(tokenizer))
    check_vocab_size(len(old.ids) + new_tokens, 1, "the new tokens")
    words = _count_words(old, source.contents())
    if not words:
        raise ValueError(_EMPTY_CORPUS)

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
                for start in range(0, len(word), _CUT_EVERY):
                    words[word[start : start + _CUT_EVERY]] += uses
        held.clear()

    for texts in batches:
        held.update(chain.from_iterable(map(_STRETCH.findall, _without_tokens(texts, old.added))))
        # In a script with no spaces, stretches seldom repeat and would fill the memory.
        if sum(map(len, held)) > _MOST_HELD_CHARACTERS:
            count_held()
    count_held()
    return words


def _learn(
    old: ExtensibleBpe, words: Counter[str], wanted: int, min_frequency: int, progress: bool
) -> list[NewToken]:
    """Train a BPE whose symbols are the old tokens, and spell its merges back."""
    (ids, lengths), pieces = old.cut(list(words))
    alphabet = Alphabet.of(ids, np.array([_GAP, _MARK]))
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
    trainer = training.BpeTrainer(size, min_frequency, alphabet.characters, gap)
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


def why_fewer(wanted: int, min_frequency: int) -> str:
    reason = "the corpus has no more pairs to merge. Give more data."
    if min_frequency > 1:
        reason = (
            f"no other pair occurs {min_frequency:,} times or more. Give more data, or lower the "
            "option min_frequency (--min-frequency)."
        )
    return f"That is fewer than {wanted:,}: {reason}"


def _without_tokens(texts: Iterable[str], tokens: Collection[str]) -> Iterable[str]:
    """Cut added tokens out, as encoding will. The trainer would learn their spelling."""
    split = any_of(tokens).split
    return (part for text in texts for part in split(text)[::2]) if tokens else texts
