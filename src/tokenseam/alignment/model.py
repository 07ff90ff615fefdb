"""The public, immutable result of aligning a text."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import overload

from tokenseam.alignment.notes import write_notes
from tokenseam.alignment.placement import Placement
from tokenseam.alignment.wording import count, quoted
from tokenseam.backends.base import Kind


@dataclass(frozen=True, slots=True)
class Token:
    """One token that the model receives.

    Attributes:
        index: Its place among the tokens.
        id: Its id in the vocabulary.
        piece: Its vocabulary string.
        bytes: The bytes that it spells, after normalization. An unknown token has none.
        start: The first character that it covers, as a Python string index.
        end: One past the last. A token with no text of its own has `start == end`.
        kind: `"special"`, `"unknown"`, `"byte"` (a `<0xNN>` piece, or bytes that are not valid
            UTF-8 alone) or `"text"`.

    Example:
        >>> from tokenseam import EncodingVisualizer
        >>> EncodingVisualizer("gpt2").align("a cat").tokens[1]
        Token(index=1, id=3797, piece='Ġcat', bytes=b' cat', start=1, end=5, kind='text')
    """

    index: int
    id: int
    piece: str
    bytes: bytes
    start: int
    end: int
    kind: Kind


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """Which tokens cover which characters. Made by `EncodingVisualizer.align`.

    Example:
        >>> from tokenseam import EncodingVisualizer
        >>> alignment = EncodingVisualizer("gpt2").align("a 💩")
        >>> alignment.ids
        (64, 12520, 240, 102)
        >>> alignment.tokens_at(2)
        (1, 2, 3)
    """

    _placement: Placement

    @property
    def text(self) -> str:
        """The text, as it was given."""
        return self._placement.text

    @cached_property
    def ids(self) -> tuple[int, ...]:
        """What the tokenizer gives for the whole text, with truncation and padding off."""
        return tuple(self._placement.tokens.ids.tolist())

    @property
    def tokens(self) -> Sequence[Token]:
        """The tokens, in order. Each is made when it is asked for."""
        return _Tokens(self._placement)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Plain sentences on anything that the reader should know, such as dropped text."""
        return write_notes(self._placement)

    def tokens_at(self, i: int) -> tuple[int, ...]:
        """Return the indices of the tokens that cover code point `i`.

        A character that the model never sees is in no token. In a stretch that `notes` reports as
        not aligned, every character gets all the tokens of the stretch.

        Raises:
            IndexError: If the text has no such position.
        """
        if not -len(self.text) <= operator.index(i) < len(self.text):
            raise IndexError(f"Position {i} is outside a text of length {len(self.text)}.")
        coverage = self._placement.coverage
        return tuple(range(coverage.first[i], coverage.stop[i]))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Alignment):
            return NotImplemented
        return (self.text, self.notes, self.tokens) == (other.text, other.notes, other.tokens)

    def __hash__(self) -> int:
        return hash((self.text, self.ids))

    def __repr__(self) -> str:
        return f"<Alignment of {quoted(self.text)}: {count(len(self.tokens), 'token')}>"


class _Tokens(Sequence[Token]):
    def __init__(self, placement: Placement) -> None:
        self._placement = placement

    def __len__(self) -> int:
        return len(self._placement.tokens)

    @overload
    def __getitem__(self, key: int) -> Token: ...
    @overload
    def __getitem__(self, key: slice) -> tuple[Token, ...]: ...
    def __getitem__(self, key: int | slice) -> Token | tuple[Token, ...]:
        if isinstance(key, slice):
            return tuple(self[index] for index in range(len(self))[key])
        index = range(len(self))[key]
        table, (starts, ends) = self._placement.tokens, self._placement.spans
        entry, token_id = table.entry(index), int(table.ids[index])
        span = int(starts[index]), int(ends[index])
        return Token(index, token_id, entry.piece, entry.bytes, *span, entry.kind)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __repr__(self) -> str:
        shown = [repr(token) for token in self[:100]] + ["..."] * (len(self) > 100)
        return "(" + ",\n ".join(shown) + ")"
