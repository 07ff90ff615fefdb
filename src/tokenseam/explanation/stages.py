"""Line up what each stage of a tokenizer makes of a text: normalized, cut into words, tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from tokenseam._base.characters import common_prefix_length
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend
from tokenseam.explanation.tracing import TracedToken, TracedWord, group_tokens, spelled_by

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


def find_passages(
    backend: Backend, placement: Placement, words: Sequence[TracedWord], *, is_whole: bool
) -> list[Passage]:
    """Line up these words, which are all of the text's or, unless `is_whole`, its first."""
    text, passages = placement.text, _cut_passages(placement, words, is_whole)
    for passage in passages:
        passage.typed = passage.normalized = text[passage.start : passage.end]
    for is_normalized, group in groupby(passages, lambda passage: passage.is_normalized):
        if is_normalized:
            section = list(group)
            goes_on = section[-1] is passages[-1] and not is_whole
            _normalize(backend, text, section, _CONTEXT if goes_on else 0)
    return passages


def _cut_passages(
    placement: Placement, words: Sequence[TracedWord], is_whole: bool
) -> list[Passage]:
    """After each passage with tokens comes a gap, for the text and the words that are dropped."""
    (starts, ends), passages = placement.spans, [Passage(0, 0)]
    for word in words:
        groups = group_tokens(word.tokens, _MOST_BYTES_IN_PASSAGE)
        if not groups:
            passages[-1].words.append(WordPart(word.bytes))
        for group in groups:
            numbers = [token.number for token in group]
            start, end = int(starts[numbers].min()), int(ends[numbers].max())
            # Words that share a character, as the three of `½` do, share a passage.
            if start >= passages[-1].start:
                passages[-1].end = start
                passages += [Passage(start, end, is_normalized=word.is_normalized), Passage(0, 0)]
            passage, gap = passages[-2:]
            spelled = word.bytes if len(groups) == 1 else spelled_by(group)
            passage.words.append(WordPart(spelled, group is groups[0], group is groups[-1]))
            passage.tokens += group
            passage.end = gap.start = gap.end = max(passage.end, end)
    if is_whole:
        passages[-1].end = len(placement.text)
    return [passage for passage in passages if passage.words or passage.start < passage.end]


def stages_shown(passages: Sequence[Passage]) -> list[str]:
    """Name the stages that change something."""
    normalized = "".join(passage.normalized for passage in passages)
    parts = [part for passage in passages for part in passage.words]
    is_cut = sum(part.opens for part in parts) > 1
    is_rewritten = b"".join(part.bytes for part in parts) != normalized.encode(errors="replace")
    has_words = any(token.origin != "plain" for passage in passages for token in passage.tokens)
    changes = {
        "as typed": True,
        "normalized": normalized != "".join(passage.typed for passage in passages),
        "words": has_words and (is_cut or is_rewritten),
        "tokens": True,
    }
    return [stage for stage in changes if changes[stage]]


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
