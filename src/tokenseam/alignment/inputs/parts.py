"""Align an input that comes in parts: words that are already split, or a pair of texts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tokenseam._base.arrays import as_ints, edges_of, lengths_of
from tokenseam._base.checks import check_text
from tokenseam.alignment.aligner import align_text, place
from tokenseam.alignment.matching import Coverage, Stretch
from tokenseam.alignment.normalization import Trace
from tokenseam.alignment.placement import Placement, Segment, TokenTable, Words
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Encoded

Text = str | Sequence[str]


def align_parts(
    backend: Backend,
    texts: Sequence[Text],
    add_special_tokens: bool,
    split_special_tokens: bool | None,
) -> Placement:
    """Align one or two texts alone, as the libraries encode them, then add the template."""
    placements = [
        align_text(
            backend, text, add_special_tokens=False, split_special_tokens=split_special_tokens
        )
        if isinstance(text, str)
        else _align_words(backend, text, split_special_tokens)
        for text in texts
    ]
    around = backend.template(len(texts)) if add_special_tokens else [[]] * (len(texts) + 1)
    return _join(backend, placements, around)


def _align_words(backend: Backend, words: Sequence[str], split: bool | None) -> Placement:
    """Place the words' tokens on the words joined by spaces."""
    for number, word in enumerate(words):
        if not isinstance(word, str):
            raise TypeError(
                f"Item {number} of the list is of type {type(word).__name__}. This tokenizer takes "
                "a list of words or a list of chat messages; to draw ids, use render_ids."
            )
        check_text(word, f"Word {number}")
    each = [
        backend.encode(word, add_special_tokens=False, split_special_tokens=split) for word in words
    ]
    word_starts = edges_of(lengths_of(words) + 1)[:-1]
    counts = lengths_of([encoded.ids for encoded in each])
    if any(word.split() != [word] for word in words):
        # The words' own whitespace could be taken for a joining space, so each is placed alone.
        nothing = Encoded(as_ints([]), np.zeros(0, bool))
        parts = [place(backend, " ", nothing)] * (2 * len(words) - 1)
        parts[::2] = [place(backend, w, one) for w, one in zip(words, each, strict=True)]
        placement = _join(backend, parts, [[]] * (len(parts) + 1))
    else:
        placement = place(backend, " ".join(words), Encoded.join(each, word_starts))
    first_tokens = np.where(counts > 0, edges_of(counts)[:-1], -1)
    return replace(placement, segments=(Segment(words=Words(word_starts, first_tokens)),))


def _join(backend: Backend, parts: list[Placement], around: list[list[int]]) -> Placement:
    """Put `around[i]` before part `i`, and the last of them at the end."""
    ids, from_template = [as_ints(around[0])], [np.ones(len(around[0]), bool)]
    first, stop, unaligned, segments = [], [], [], []
    tokens, characters = len(around[0]), 0
    for part, after in zip(parts, around[1:], strict=True):
        shift = tokens * (part.coverage.stop > 0)
        first.append(part.coverage.first + shift)
        stop.append(part.coverage.stop + shift)
        unaligned += [
            Stretch(_shifted(stretch.characters, characters), _shifted(stretch.tokens, tokens))
            for stretch in part.coverage.unaligned
        ]
        if (words := part.segments[0].words) is not None:
            first_tokens = np.where(words.first_tokens < 0, -1, words.first_tokens + tokens)
            words = Words(words.starts + characters, first_tokens)
        segments.append(Segment(characters, tokens, words))
        ids += [part.tokens.ids, as_ints(after)]
        from_template += [part.from_template, np.ones(len(after), bool)]
        tokens += len(part.tokens) + len(after)
        characters += len(part.text)
    return Placement(
        "".join(part.text for part in parts),
        TokenTable.look_up(np.concatenate(ids), backend),
        np.concatenate(from_template),
        Coverage(np.concatenate(first), np.concatenate(stop), tuple(unaligned)),
        _join_traces(parts),
        segments=tuple(segments),
    )


def _join_traces(parts: list[Placement]) -> Trace | None:
    if not any(part.trace for part in parts):
        return None
    return Trace.join([part.trace or Trace.unchanged(part.text) for part in parts])


def _shifted(numbers: range, shift: int) -> range:
    return range(numbers.start + shift, numbers.stop + shift)
