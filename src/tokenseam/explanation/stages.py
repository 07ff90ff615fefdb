"""Line up what each stage of a tokenizer makes of a text: normalized, cut into words, tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

from tokenseam._base.arrays import common_prefix_length
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend
from tokenseam.explanation.tracing import TracedToken, TracedWord, bytes_of, group_tokens

Stage = Literal["typed", "normalized", "words", "tokens"]

STAGE_NAMES: dict[Stage, str] = {
    "typed": "as typed",
    "normalized": "normalized",
    "words": "words",
    "tokens": "tokens",
}

_MOST_BYTES_IN_COLUMN = 24
# How far past the last column the normalizer reads, so that it does not take that for the end.
_CONTEXT = 64


class WordPart(NamedTuple):
    """A word, or as much of a long one as lies in a column."""

    bytes: bytes
    opens: bool = True
    closes: bool = True


@dataclass
class Column:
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

    def bytes_at(self, stage: Literal["typed", "normalized"]) -> bytes:
        text = self.typed if stage == "typed" else self.normalized
        return text.encode(errors="surrogateescape")


class Stages(NamedTuple):
    """The stages that change something, and the text in columns that run through all of them."""

    shown: tuple[Stage, ...]
    columns: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [STAGE_NAMES[stage] for stage in self.shown]


def find_stages(
    backend: Backend, placement: Placement, words: Sequence[TracedWord], *, is_whole: bool
) -> Stages:
    """Line up these words, which are all of the text's or, unless `is_whole`, its first."""
    text = placement.text
    columns = _join_overlapping(_word_columns(placement, words))
    columns = list(_with_gaps(columns, len(text) if is_whole else 0))
    for column in columns:
        column.typed = column.normalized = text[column.start : column.end]
    for is_normalized, group in groupby(columns, lambda column: column.is_normalized):
        if is_normalized:
            section = list(group)
            goes_on = section[-1] is columns[-1] and not is_whole
            _normalize(backend, text, section, _CONTEXT if goes_on else 0)
    normalized = "".join(column.normalized for column in columns)
    parts = [part for column in columns for part in column.words]
    is_cut = sum(part.opens for part in parts) > 1
    is_rewritten = b"".join(part.bytes for part in parts) != normalized.encode(errors="replace")
    has_words = any(token.origin != "plain" for word in words for token in word.tokens)
    changes: dict[Stage, bool] = {
        "typed": True,
        "normalized": normalized != "".join(column.typed for column in columns),
        "words": has_words and (is_cut or is_rewritten),
        "tokens": True,
    }
    return Stages(tuple(stage for stage in changes if changes[stage]), tuple(columns))


def _word_columns(placement: Placement, words: Sequence[TracedWord]) -> Iterator[Column]:
    starts, ends = placement.spans
    position = 0
    for word in words:
        groups = group_tokens(word.tokens, _MOST_BYTES_IN_COLUMN)
        if not groups:
            yield Column(position, position, [WordPart(word.bytes)])
        for group in groups:
            spelled = word.bytes if len(groups) == 1 else bytes_of(group)
            part = WordPart(spelled, group is groups[0], group is groups[-1])
            numbers = [token.number for token in group]
            start, position = int(starts[numbers].min()), int(ends[numbers].max())
            yield Column(start, position, [part], list(group), word.is_normalized)


def _join_overlapping(columns: Iterator[Column]) -> list[Column]:
    """Join the words that share a character, as the three of `½` do once it is normalized."""
    joined: list[Column] = []
    for column in columns:
        if joined and column.start < joined[-1].end:
            last = joined[-1]
            last.end = max(last.end, column.end)
            last.words += column.words
            last.tokens += column.tokens
        else:
            joined.append(column)
    return joined


def _with_gaps(columns: list[Column], end: int) -> Iterator[Column]:
    """Give a column to the text that is in no token. A word that was dropped lies there."""
    position = 0
    dropped: list[WordPart] = []
    for column in [*columns, None]:
        if column and not column.tokens:
            dropped += column.words
            continue
        start = column.start if column else max(end, position)
        if start > position or dropped:
            yield Column(position, start, dropped)
            dropped = []
        if column:
            yield column
            position = column.end


def _normalize(backend: Backend, text: str, section: list[Column], context: int) -> None:
    """Share the normalizer's real output among the columns, by what it makes of each prefix."""
    start, end = section[0].start, section[-1].end
    whole = backend.normalize(text[start : end + context])
    position = 0
    for column, following in zip(section, [*section[1:], None], strict=True):
        stop = len(whole)
        if following or context:
            prefix = backend.normalize(text[start : column.end])
            stop = max(position, common_prefix_length(whole, prefix))
        column.normalized, position = whole[position:stop], stop
