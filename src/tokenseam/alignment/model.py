"""The public, immutable result of aligning a text."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast, overload

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, quoted
from tokenseam.alignment.annotations import Converter, read_annotations, token_labels
from tokenseam.alignment.findings import findings_of
from tokenseam.alignment.placement import Placement
from tokenseam.backends.tokens import Kind

_MOST_TOKENS_IN_REPR = 100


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
    _converter: Converter | None = None

    @property
    def text(self) -> str:
        """The text that positions refer to.

        That is the string as given; words joined by spaces; a pair end to end; or a chat as its
        template writes it. For a `SequenceBPE` it is a tuple of the integers.
        """
        symbols = self._placement.symbols
        return cast(str, symbols.values) if symbols else self._placement.text

    @cached_property
    def ids(self) -> tuple[int, ...]:
        """What the tokenizer gives for the whole text, with truncation and padding off."""
        return tuple(self._placement.tokens.ids.tolist())

    @property
    def tokens(self) -> Sequence[Token]:
        """The tokens, in order. Each is made when it is asked for."""
        return _Tokens(self._placement)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Anything that the reader should know, such as dropped text."""
        return findings_of(self._placement)

    @property
    def notes(self) -> tuple[str, ...]:
        """The messages of the findings."""
        return tuple(finding.message for finding in self.findings)

    @cached_property
    def windows(self) -> tuple[tuple[int, int], ...]:
        """The `(start, end)` of each window, in characters. There are none without a stride.

        For a pair, these are in the second text; every window also holds all of the first.
        """
        tokens = self.tokens
        return tuple((tokens[one[0]].start, tokens[one[-1]].end) for one in self._placement.windows)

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

    def labels(
        self, annotations: Iterable[Any], *, first_token_only: bool = False, outermost: bool = False
    ) -> list[str | None]:
        """Return one label per token: `"B-LOC"`, `"I-LOC"`, `"O"`, or `None` for a special token.

        A token has an annotation's label if any of its text other than whitespace is inside the
        annotation. If that leaves an annotation with no token, a warning names it.

        Args:
            annotations: In any form that `EncodingVisualizer.render` takes, but one set only.
            first_token_only: Give `None` to every token that starts neither a word nor an
                annotation. Words are those given, if the input was split; otherwise runs of
                letters and digits, with each other character, and each Han or kana one, alone.
            outermost: Leave out annotations that lie inside another.

        Raises:
            ValueError: If two annotations overlap, or one does not fit the text.

        Example:
            >>> from tokenseam import EncodingVisualizer
            >>> alignment = EncodingVisualizer("bert-base-uncased").align("in Tel Aviv")
            >>> alignment.labels([(3, 11, "LOC")])
            [None, 'O', 'B-LOC', 'I-LOC', None]
        """
        checked = read_annotations(annotations, self._placement, self._converter)
        return token_labels(self._placement, checked, first_token_only, outermost)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Alignment):
            return NotImplemented
        return all(
            getattr(self, part) == getattr(other, part)
            for part in ("text", "findings", "windows", "tokens")
        )

    def __hash__(self) -> int:
        return hash((self.text, self.ids))

    def __repr__(self) -> str:
        opening = quoted(self._placement.excerpt(0, 25))
        return f"<Alignment of {opening}: {count(len(self.tokens), 'token')}>"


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
        shown = [repr(token) for token in self[:_MOST_TOKENS_IN_REPR]]
        if len(self) > _MOST_TOKENS_IN_REPR:
            shown.append("...")
        return "(" + ",\n ".join(shown) + ")"
