"""Train a byte-level BPE on text."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Unpack

import regex

from tokenseam._base.checks import whole_number
from tokenseam._base.wording import count
from tokenseam.backends.libraries.tokenizers.training import (
    BpeTrainer,
    TrainedTokenizer,
    decode_byte_level,
    require_training,
)
from tokenseam.corpus.options import CorpusOptions
from tokenseam.corpus.reading import open_corpora
from tokenseam.corpus.sources import Corpus
from tokenseam.training import (
    CUT_EVERY,
    EMPTY_CORPUS,
    check_vocab_size,
    run_trainer,
    without_tokens,
)

# The kinds of run that GPT-2's rule keeps together as one word.
_ONE_WORD = regex.compile(r"\p{L}++|\p{N}++|\s++|[^\s\p{L}\p{N}]++")


def train_bpe(
    corpus: Corpus,
    vocab_size: int,
    *,
    min_frequency: int = 2,
    special_tokens: Iterable[str] = (),
    **options: Unpack[CorpusOptions],
) -> TrainedTokenizer:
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
    require_training()
    specials = _checked_special_tokens(special_tokens)
    also = f" and {count(len(specials), 'special token')}" if specials else ""
    vocab_size = check_vocab_size(vocab_size, 256 + len(specials), f"the 256 bytes{also}")
    min_frequency = whole_number("min_frequency", min_frequency)
    [source] = open_corpora([corpus], options)
    trainer = BpeTrainer.for_text(vocab_size, min_frequency, specials)
    batches = filter(any, source.contents())
    if (first := next(batches, None)) is None:
        raise ValueError(EMPTY_CORPUS)
    unmarked = (without_tokens(texts, specials) for texts in chain([first], batches))
    cut = (list(_with_long_words_cut(texts)) for texts in unmarked)
    run_trainer(trainer, cut, progress=source.options.progress)
    return trainer.tokenizer


def _with_long_words_cut(texts: Iterable[str]) -> Iterator[str]:
    """Cut a text at each multiple of `CUT_EVERY` that has that much of one word on either side."""
    for text in texts:
        start = 0
        for cut in range(CUT_EVERY, len(text) - CUT_EVERY + 1, CUT_EVERY):
            if _ONE_WORD.fullmatch(text, cut - CUT_EVERY, cut + CUT_EVERY):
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
        if (decoded := decode_byte_level(token)) != token:
            raise ValueError(
                f"The special token {token!r} would decode as {decoded!r}, because a byte-level "
                "vocabulary uses its letters for bytes. Spell it in ASCII."
            )
    return list(dict.fromkeys(listed))
