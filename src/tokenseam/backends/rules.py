"""What an engine tells about its model, so that its cuts can be replayed."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tokenseam.backends.tokens import Notation

# Both libraries score an unknown character this far below their lowest piece.
UNKNOWN_PENALTY = 10.0


class Symbol(NamedTuple):
    """A vocabulary entry and the bytes that it stands for; for an unknown token, the lost ones."""

    id: int
    bytes: bytes


class Word(NamedTuple):
    """A stretch of text that the model is handed alone, or an added token that it never sees.

    Attributes:
        text: The stretch, normalized and in the letters of the vocabulary, such as `▁cat`.
        added: The added token, if it is one.
        is_normalized: False for an added token that is cut out before the normalizer runs.
    """

    text: str
    added: Symbol | None = None
    is_normalized: bool = True


class Merge(NamedTuple):
    """What two neighbours become. The lowest rank in a word goes first; of ties, the leftmost."""

    rank: int
    id: int


FindMerge = Callable[[Symbol, Symbol], Merge | None]


class ScoredPiece(NamedTuple):
    """A piece of a Unigram model. Its score is a log probability."""

    id: int
    score: float


@dataclass(frozen=True)
class Rules:
    """What every model has, and all that one needs which only looks each word up.

    Attributes:
        words: Cuts a text as the tokenizer does. Its second argument is `split_special_tokens`.
        notation: How the vocabulary writes text.
        id_of: Looks a piece up in the model, which does not know the added tokens.
        unknown_id: The id of the unknown token, if there is one.
    """

    words: Callable[[str, bool], Iterable[Word]]
    notation: Notation
    id_of: Callable[[str], int | None]
    unknown_id: int | None

    def symbol(self, piece: str) -> Symbol | None:
        found = self.id_of(piece)
        return None if found is None else Symbol(found, self.notation.entry(piece).bytes)

    def fallback(self, letter: str) -> list[Symbol]:
        """Spell a letter in `<0xNN>` pieces, or return none if the model cannot."""
        if not self.notation.has_byte_fallback:
            return []
        symbols = [self._byte_symbols[byte] for byte in letter.encode()]
        return list(filter(None, symbols)) if all(symbols) else []

    @cached_property
    def _byte_symbols(self) -> list[Symbol | None]:
        return [self.symbol(f"<0x{byte:02X}>") for byte in range(256)]


@dataclass(frozen=True)
class MergeRules(Rules):
    """A word starts as its letters, and neighbours are merged while any can be.

    Attributes:
        merge: Returns the merge that joins two neighbours, if there is one.
        ignores_merges: Whether a word that is in the vocabulary is one token without merging.
        fuses_unknown: Whether unknown letters in a row are one token.
    """

    merge: FindMerge
    ignores_merges: bool = False
    fuses_unknown: bool = False

    def letters(self, word: str) -> list[Symbol]:
        """Return what the merging of a word starts from."""
        symbols: list[Symbol] = []
        # tokenizers holds an unknown token back until the next letter that it knows, so the bytes
        # of a fallback can overtake it.
        held: list[Symbol] = []
        for place, letter in enumerate(word, 1):
            prefix = self.notation.prefix if place > 1 else ""
            suffix = self.notation.suffix if place == len(word) else ""
            piece = prefix + letter + suffix
            if known := self.symbol(piece):
                symbols += [*held, known]
                held = []
            elif fallback := self.fallback(piece):
                symbols += fallback
            elif self.unknown_id is not None:
                lost = held.pop().bytes if held and self.fuses_unknown else b""
                symbols += held
                held = [Symbol(self.unknown_id, lost + self.notation.spell(letter))]
        return symbols + held


@dataclass(frozen=True)
class WordPieceRules(Rules):
    """The longest piece that starts the rest of the word is taken, again and again.

    Attributes:
        longest_word: A word of more characters is unknown, whatever it holds.
    """

    longest_word: int


@dataclass(frozen=True)
class UnigramRules(Rules):
    """Of all the ways to spell a word, the one whose scores have the highest sum is taken.

    Attributes:
        pieces: The pieces that text can match.
        unknown_score: The score of a character that has no piece of its own.
        precision: The relative error of the library's sums, within which two paths are a tie.
    """

    pieces: Mapping[str, ScoredPiece]
    unknown_score: float
    precision: float

    @cached_property
    def longest_piece(self) -> int:
        return max(map(len, self.pieces), default=1)


def any_of(strings: Iterable[str]) -> re.Pattern[str]:
    """Return a pattern that captures the longest of these strings."""
    options = "|".join(map(re.escape, sorted(strings, key=len, reverse=True)))
    return re.compile(f"({options or '(?!)'})")


def cutter_at(added: Mapping[str, Symbol]) -> Callable[[str], Iterator[Word]]:
    """Return what cuts a text into these added tokens, and the stretches between them."""
    pattern = any_of(added)
    return lambda text: (Word(part, added.get(part)) for part in pattern.split(text) if part)
