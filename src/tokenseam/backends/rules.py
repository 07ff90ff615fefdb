"""What an engine tells about its merges or its pieces, so that they can be replayed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import regex


class Symbol(NamedTuple):
    """A vocabulary entry and the bytes that it stands for; for an unknown token, the lost ones."""

    id: int
    bytes: bytes


class Word(NamedTuple):
    """A stretch that no merge can leave.

    Attributes:
        symbols: What the merging starts from.
        whole: The token that the tokenizer looks up in place of merging, if there is one.
        is_added: Whether that is an added token, found in the text before the model sees it.
        is_normalized: False for an added token that is cut out before the normalizer runs.
        spelled: The word's bytes, if the symbols may leave some of them out.
    """

    symbols: list[Symbol]
    whole: Symbol | None = None
    is_added: bool = False
    is_normalized: bool = True
    spelled: bytes | None = None


class Merge(NamedTuple):
    """What two neighbours become. The lowest rank in a word goes first; of ties, the leftmost."""

    rank: int
    id: int


class MergeRules(ABC):
    """All that is needed to replay a BPE."""

    @abstractmethod
    def words(self, text: str, split_special_tokens: bool) -> Iterator[Word]:
        """Yield the words of `text`, normalized and cut as the tokenizer does it."""

    @abstractmethod
    def merge(self, left: Symbol, right: Symbol) -> Merge | None:
        """Return the merge that joins two neighbours, if there is one."""


def byte_symbols(letter: str, id_of: Callable[[str], int | None]) -> list[Symbol]:
    """Spell a letter in `<0xNN>` pieces, or return none if the vocabulary lacks one of them."""
    symbols = []
    for byte in letter.encode():
        if (found := id_of(f"<0x{byte:02X}>")) is None:
            return []
        symbols.append(Symbol(found, bytes([byte])))
    return symbols


def any_of(strings: Iterable[str]) -> regex.Pattern[str]:
    """Return a pattern that captures the longest of these strings."""
    options = "|".join(map(regex.escape, sorted(strings, key=len, reverse=True)))
    return regex.compile(f"({options or '(?!)'})")


# Both libraries score an unknown character this far below their lowest piece.
UNKNOWN_PENALTY = 10.0


class PreToken(NamedTuple):
    """A stretch of text that the model is handed alone, or an added token that it never sees.

    Attributes:
        text: The stretch, normalized and in the letters of the vocabulary, such as `▁cat`.
        added: The added token, if it is one.
        is_normalized: False for an added token that is cut out before the normalizer runs.
    """

    text: str
    added: Symbol | None = None
    is_normalized: bool = True


class ScoredPiece(NamedTuple):
    """A piece of a Unigram model. Its score is a log probability."""

    id: int
    score: float


@dataclass(frozen=True)
class PieceRules:
    """What all models without merges have.

    Attributes:
        words: Cuts a text as the tokenizer does. Its second argument is `split_special_tokens`.
        spell: Returns the bytes that some letters of the vocabulary stand for.
        unknown_id: The id of the unknown token, if there is one.
    """

    words: Callable[[str, bool], Iterable[PreToken]]
    spell: Callable[[str], bytes]
    unknown_id: int | None


@dataclass(frozen=True)
class WordLevelRules(PieceRules):
    """Each word is looked up whole."""

    id_of: Callable[[str], int | None]


@dataclass(frozen=True)
class WordPieceRules(PieceRules):
    """The longest piece that starts the rest of the word is taken, again and again.

    Attributes:
        id_of: Looks a piece up in the model, which does not know the added tokens.
        prefix: What every piece but a word's first starts with.
        longest_word: A word of more characters is unknown, whatever it holds.
    """

    id_of: Callable[[str], int | None]
    prefix: str
    longest_word: int


@dataclass(frozen=True)
class UnigramRules(PieceRules):
    """Of all the ways to spell a word, the one whose scores have the highest sum is taken.

    Attributes:
        pieces: The pieces that text can match.
        unknown_score: The score of a character that has no piece of its own.
        fallback: Spells such a character in `<0xNN>` pieces; empty if it is to be unknown.
        precision: The relative error of the library's sums, within which two paths are a tie.
    """

    pieces: Mapping[str, ScoredPiece]
    unknown_score: float
    fallback: Callable[[str], list[Symbol]]
    precision: float

    @cached_property
    def longest_piece(self) -> int:
        return max(map(len, self.pieces), default=1)
