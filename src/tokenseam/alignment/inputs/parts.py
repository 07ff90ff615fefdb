"""Align an input that comes in parts: words that are already split, or a pair of texts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tokenseam._base.arrays import lengths_of
from tokenseam._base.checks import check_length, check_text
from tokenseam.alignment.aligner import place
from tokenseam.alignment.matching import Parts
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Encoded

Segment = str | Sequence[str]


def align_parts(
    backend: Backend, given: Sequence[Segment], add_special_tokens: bool, split: bool | None
) -> Placement:
    """Encode each text or word alone, as the libraries do, and put the template around the texts.

    The texts are placed end to end, and the words of each with a space between them.
    """
    lists = [[one] if isinstance(one, str) else _checked_words(one) for one in given]
    check_length(sum(len(" ".join(own)) for own in lists))
    before, *afters = backend.template(len(given)) if add_special_tokens else [[]] * 3
    text, first_token = "", len(before)
    encodings: list[Encoded] = []
    of_texts, of_words = [], []
    for own, after in zip(lists, afters, strict=False):
        each = [
            backend.encode(one, add_special_tokens=False, split_special_tokens=split) for one in own
        ]
        words, joined = Parts.of(own, lengths_of([one.ids for one in each]), gap=1), " ".join(own)
        encoded = Encoded.join(each, words.starts)
        of_words.append(words.moved(len(text), first_token))
        of_texts.append(Parts.of([joined], lengths_of([encoded.ids])).moved(len(text), first_token))
        encodings.append(encoded.with_template([] if encodings else before, after))
        text, first_token = text + joined, first_token + len(encoded.ids) + len(after)
    texts, words = (Parts(*np.concatenate(parts, axis=1)) for parts in (of_texts, of_words))

    # A marker covers the space that joins two words, unless their own could be taken for that.
    has_whitespace = any(word.split() != [word] for own in lists for word in own)
    encoded = Encoded.join(encodings, texts.starts)
    return replace(
        place(backend, text, encoded, words if has_whitespace else texts),
        segment_breaks=texts.starts[1:].tolist(),
        segment_tokens=texts.first_tokens.tolist(),
        words=None if isinstance(given[0], str) else words,
    )


def _checked_words(words: Sequence[str]) -> Sequence[str]:
    for number, word in enumerate(words):
        if not isinstance(word, str):
            raise TypeError(
                f"Item {number} of the list is of type {type(word).__name__}. This tokenizer takes "
                "a list of words or a list of chat messages; to draw ids, use render_ids."
            )
        check_text(word, f"Word {number}")
    return words
