"""Align an input that comes in parts: words that are already split, or a pair of texts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tokenseam.alignment.aligner import align_text, check_text, place
from tokenseam.alignment.arrays import edges_of, lengths_of
from tokenseam.alignment.matching import Coverage, Stretch
from tokenseam.alignment.normalization import Trace
from tokenseam.alignment.placement import Placement, TokenTable
from tokenseam.backends.base import Backend, Encoded, as_ints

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
    joined = _join(backend, placements, around)
    if len(placements) == 1:
        return joined
    first_token = len(around[0]) + len(placements[0].tokens) + len(around[1])
    return replace(joined, pair_start=len(placements[0].text), pair_first_token=first_token)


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
        backend.encode(
            word, add_special_tokens=False, split_special_tokens=split, with_offsets=True
        )
        for word in words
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
    word_tokens = np.where(counts > 0, edges_of(counts)[:-1], -1)
    return replace(placement, word_starts=word_starts, word_tokens=word_tokens)


def _join(backend: Backend, parts: list[Placement], around: list[list[int]]) -> Placement:
    """Put `around[i]` before part `i`, and the last of them at the end."""
    ids, from_template = [as_ints(around[0])], [np.ones(len(around[0]), bool)]
    first, stop, unaligned, word_starts, word_tokens = [], [], [], [], []
    tokens, characters = len(around[0]), 0
    for part, after in zip(parts, around[1:], strict=True):
        shift = tokens * (part.coverage.stop > 0)
        first.append(part.coverage.first + shift)
        stop.append(part.coverage.stop + shift)
        unaligned += [
            Stretch(_shifted(stretch.characters, characters), _shifted(stretch.tokens, tokens))
            for stretch in part.coverage.unaligned
        ]
        if part.word_starts is not None and part.word_tokens is not None:
            word_starts.append(part.word_starts + characters)
            word_tokens.append(np.where(part.word_tokens < 0, -1, part.word_tokens + tokens))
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
        backend.keeps_spaces,
        backend.limit,
        word_starts=np.concatenate(word_starts) if word_starts else None,
        word_tokens=np.concatenate(word_tokens) if word_tokens else None,
    )


def _join_traces(parts: list[Placement]) -> Trace | None:
    if not any(part.trace for part in parts):
        return None
    traces = [part.trace or Trace.unchanged(part.text) for part in parts]
    starts = edges_of(lengths_of([part.text for part in parts]))
    return Trace(
        "".join(trace.normalized for trace in traces),
        edges_of(np.concatenate([np.diff(trace.edges) for trace in traces])),
        np.concatenate([trace.owner + at for trace, at in zip(traces, starts, strict=False)]),
        np.concatenate([trace.is_changed for trace in traces]),
    )


def _shifted(numbers: range, shift: int) -> range:
    return range(numbers.start + shift, numbers.stop + shift)
