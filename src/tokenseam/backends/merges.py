"""What an adapter of a BPE tells about its merges, so that they can be replayed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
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
    def words(self, text: str, split_special_tokens: bool | None) -> Iterator[Word]:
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
