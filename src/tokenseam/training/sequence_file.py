"""The JSON file of a `SequenceBPE`."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from tokenseam._base.files import StrPath, write_text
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


def write_vocabulary(vocabulary: Vocabulary, path: StrPath) -> None:
    content = {
        "format": SEQUENCE_FORMAT,
        "version": VERSION,
        "symbols": "bytes" if vocabulary.is_bytes else "integers",
        "alphabet": vocabulary.alphabet.symbols.tolist(),
        "merges": vocabulary.merges,
    }
    write_text(path, json.dumps(content, separators=(",", ":")) + "\n")


def read_vocabulary(path: StrPath) -> Vocabulary:
    try:
        content = json.loads(Path(path).expanduser().read_bytes())
    except FileNotFoundError:
        raise FileNotFoundError(f"There is no model file at {path}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise _damaged(path, f"it is not JSON: {error}") from None
    if not isinstance(content, dict) or content.get("format") != SEQUENCE_FORMAT:
        raise ValueError(f"{path} is not a SequenceBPE file. Pass one that SequenceBPE.save wrote.")
    version = content.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this tokenseam reads up to {VERSION}. "
            "Upgrade tokenseam."
        )
    try:
        return _checked(content)
    except ValueError as error:
        raise _damaged(path, str(error)) from None


def _checked(content: dict[str, Any]) -> Vocabulary:
    kind, symbols, merges = map(content.get, ("symbols", "alphabet", "merges"))
    if content.get("version") != VERSION:
        raise ValueError("it has no valid version")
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
    return isinstance(value, list) and all(type(item) is int for item in value)


def _damaged(path: StrPath, reason: str) -> ValueError:
    return ValueError(f"{path} is damaged ({reason}). Copy or save the model again.")
