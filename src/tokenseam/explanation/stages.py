"""Line up what each stage of a tokenizer makes of a text: normalized, cut into words, tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

from tokenseam._base.arrays import common_prefix_length
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend
from tokenseam.explanation.tracing import TracedToken, TracedWord, bytes_of, group_tokens

Stage = Literal["as typed", "normalized", "words", "tokens"]

_MOST_BYTES_IN_PASSAGE = 24
# How far past the last passage the normalizer reads, so that it does not take that for the end.
_CONTEXT = 64


class WordPart(NamedTuple):
    """A word, or as much of a long one as lies in a passage."""

    bytes: bytes
    opens: bool = True
    closes: bool = True


@dataclass
class Passage:
    """A stretch of the text, and what becomes of it. It has no tokens if it is dropped.

    Attributes:
        start: Its first character.
        end: One past its last.
        words: What the model is handed.
        tokens: What the model makes of that.
        is_normalized: False for an added token that is cut out before the normalizer runs.
        typed: The text of the stretch.
        normalized: What the normalizer makes of it.
    """

    start: int
    end: int
    words: list[WordPart] = field(default_factory=list)
    tokens: list[TracedToken] = field(default_factory=list)
    is_normalized: bool = True
    typed: str = ""
    normalized: str = ""


class Stages(NamedTuple):
    """The stages that change something, and the text in passages that run through all of them."""

    shown: tuple[Stage, ...] = ()
    passages: tuple[Passage, ...] = ()


def find_stages(
    backend: Backend, placement: Placement, words: Sequence[TracedWord], *, is_whole: bool
) -> Stages:
    """Line up these words, which are all of the text's or, unless `is_whole`, its first."""
    text = placement.text
    passages = _join_overlapping(_word_passages(placement, words))
    passages = list(_with_gaps(passages, len(text) if is_whole else 0))
    for passage in passages:
        passage.typed = passage.normalized = text[passage.start : passage.end]
    for is_normalized, group in groupby(passages, lambda passage: passage.is_normalized):
        if is_normalized:
            section = list(group)
            goes_on = section[-1] is passages[-1] and not is_whole
            _normalize(backend, text, section, _CONTEXT if goes_on else 0)
    normalized = "".join(passage.normalized for passage in passages)
    parts = [part for passage in passages for part in passage.words]
    is_cut = sum(part.opens for part in parts) > 1
    is_rewritten = b"".join(part.bytes for part in parts) != normalized.encode(errors="replace")
    has_words = any(token.origin != "plain" for word in words for token in word.tokens)
    changes: dict[Stage, bool] = {
        "as typed": True,
        "normalized": normalized != "".join(passage.typed for passage in passages),
        "words": has_words and (is_cut or is_rewritten),
        "tokens": True,
    }
    return Stages(tuple(stage for stage in changes if changes[stage]), tuple(passages))


def _word_passages(placement: Placement, words: Sequence[TracedWord]) -> Iterator[Passage]:
    starts, ends = placement.spans
    position = 0
    for word in words:
        groups = group_tokens(word.tokens, _MOST_BYTES_IN_PASSAGE)
        if not groups:
            yield Passage(position, position, [WordPart(word.bytes)])
        for group in groups:
            spelled = word.bytes if len(groups) == 1 else bytes_of(group)
            part = WordPart(spelled, group is groups[0], group is groups[-1])
            numbers = [token.number for token in group]
            start, position = int(starts[numbers].min()), int(ends[numbers].max())
            yield Passage(start, position, [part], list(group), word.is_normalized)


def _join_overlapping(passages: Iterator[Passage]) -> list[Passage]:
    """Join the words that share a character, as the three of `½` do once it is normalized."""
    joined: list[Passage] = []
    for passage in passages:
        if joined and passage.start < joined[-1].end:
            last = joined[-1]
            last.end = max(last.end, passage.end)
            last.words += passage.words
            last.tokens += passage.tokens
        else:
            joined.append(passage)
    return joined


def _with_gaps(passages: list[Passage], end: int) -> Iterator[Passage]:
    """Give a passage to the text that is in no token. A word that was dropped lies there."""
    position = 0
    dropped: list[WordPart] = []
    for passage in [*passages, None]:
        if passage and not passage.tokens:
            dropped += passage.words
            continue
        start = passage.start if passage else max(end, position)
        if start > position or dropped:
            yield Passage(position, start, dropped)
            dropped = []
        if passage:
            yield passage
            position = passage.end


def _normalize(backend: Backend, text: str, section: list[Passage], context: int) -> None:
    """Share the normalizer's real output among the passages, by what it makes of each prefix."""
    start, end = section[0].start, section[-1].end
    whole = backend.engine.normalize(text[start : end + context])
    position = 0
    for passage, following in zip(section, [*section[1:], None], strict=True):
        stop = len(whole)
        if following or context:
            prefix = backend.engine.normalize(text[start : passage.end])
            stop = max(position, common_prefix_length(whole, prefix))
        passage.normalized, position = whole[position:stop], stop
