"""Replay WordPiece's search for the longest matches in one word."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tokenseam.backends.rules import Symbol, WordPieceRules


class Step(NamedTuple):
    """The search for one piece, which starts at `start` and first tries all the rest of the word.

    Attributes:
        start: Where in the word it starts.
        end: Where the piece that it found ends; `start` if it found none.
        found: That piece.
    """

    start: int
    end: int
    found: Symbol | None


@dataclass(frozen=True, eq=False)
class Search:
    """How a word was cut.

    Attributes:
        word: The word, in the letters of the vocabulary.
        steps: The searches, in order.
        failure: Why the whole word is one unknown token, if it is.
        prefix: What every piece but the first starts with.
        longest_word: The most characters that the model searches.
        spell: Returns the bytes that some letters stand for.
    """

    word: str
    steps: tuple[Step, ...]
    failure: Literal["too-long", "no-piece"] | None
    prefix: str
    longest_word: int
    spell: Callable[[str], bytes]

    def piece(self, start: int, end: int) -> bytes:
        """Return what is looked up for a part of the word, with its prefix."""
        return (self.prefix.encode() if start else b"") + self.spell(self.word[start:end])

    def failed(self, step: Step) -> list[bytes]:
        """Return the pieces that a step tried and the vocabulary lacks, the longest first."""
        return [self.piece(step.start, end) for end in range(len(self.word), step.end, -1)]


def search_word(word: str, rules: WordPieceRules) -> Search:
    steps: list[Step] = []
    failure: Literal["too-long", "no-piece"] | None = None
    if len(word) > rules.longest_word:
        failure = "too-long"
    start = 0
    while start < len(word) and failure is None:
        steps.append(_longest_match(word, start, rules))
        start = steps[-1].end
        if steps[-1].found is None:
            failure = "no-piece"
    return Search(word, tuple(steps), failure, rules.prefix, rules.longest_word, rules.spell)


def _longest_match(word: str, start: int, rules: WordPieceRules) -> Step:
    prefix = rules.prefix if start else ""
    for end in range(len(word), start, -1):
        if (found := rules.id_of(prefix + word[start:end])) is not None:
            return Step(start, end, Symbol(found, rules.spell(word[start:end])))
    return Step(start, start, None)
