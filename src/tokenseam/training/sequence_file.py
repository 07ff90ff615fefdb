"""The JSON file of a `SequenceBPE`."""

import json
from itertools import pairwise
from typing import Any, NamedTuple

from tokenseam._base.files import StrPath, stored_file, write_text
from tokenseam.backends.libraries.sequence import SEQUENCE_FORMAT
from tokenseam.training.alphabet import Alphabet, as_integers

VERSION = 1
# Without a bound, forty merges that each double a token would fill the memory.
MAX_TOKEN_SYMBOLS = 1024


class Vocabulary(NamedTuple):
    """All that a model is. Each merge joins two earlier ids and takes the next free one."""

    alphabet: Alphabet
    merges: list[tuple[int, int]]
    is_bytes: bool

    def pieces(self) -> list[str]:
        """Spell every token, in the order of the ids."""
        pieces = list(self.alphabet.characters)
        for number, (left, right) in enumerate(self.merges):
            if not (0 <= left < len(pieces) and 0 <= right < len(pieces)):
                raise ValueError(f"merge {number} joins an id that does not exist yet")
            pieces.append(pieces[left] + pieces[right])
            if len(pieces[-1]) > MAX_TOKEN_SYMBOLS:
                raise ValueError(f"merge {number} makes over {MAX_TOKEN_SYMBOLS:,} symbols")
        return pieces

    def save(self, path: StrPath) -> None:
        content = {
            "format": SEQUENCE_FORMAT,
            "version": VERSION,
            "symbols": "bytes" if self.is_bytes else "integers",
            "alphabet": self.alphabet.symbols.tolist(),
            "merges": self.merges,
        }
        write_text(path, json.dumps(content, separators=(",", ":")) + "\n")

    @staticmethod
    def load(path: StrPath) -> "Vocabulary":
        with stored_file(path, "SequenceBPE file", SEQUENCE_FORMAT, VERSION) as content:
            return _checked(content)


def _checked(content: dict[str, Any]) -> Vocabulary:
    kind, symbols, merges = map(content.get, ("symbols", "alphabet", "merges"))
    if kind not in ("bytes", "integers"):
        raise ValueError('"symbols" is neither "bytes" nor "integers"')
    if not (symbols and _is_integer_list(symbols) and all(a < b for a, b in pairwise(symbols))):
        raise ValueError("the alphabet is not a rising list of integers")
    if not (isinstance(merges, list) and all(_is_integer_list(m) and len(m) == 2 for m in merges)):
        raise ValueError("the merges are not a list of pairs of ids")
    alphabet = Alphabet(as_integers(symbols, "the alphabet"))
    if kind == "bytes" and not alphabet.has_just_bytes:
        raise ValueError("the alphabet is not the 256 bytes")
    vocabulary = Vocabulary(alphabet, list(map(tuple, merges)), kind == "bytes")
    pieces = vocabulary.pieces()
    if len(set(pieces)) < len(pieces):
        raise ValueError("two merges make the same token")
    return vocabulary


def _is_integer_list(value: object) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {int}
