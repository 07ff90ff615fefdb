"""What a result that may be shared says of a corpus: plain words, characters, and no absolute path.

The texts that cost most tokens are by nature keys, addresses and card numbers.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import regex

from tokenseam._base.files import StrPath, printable_path

# The scripts that are written without spaces. SA is Thai, Lao, Khmer, Myanmar and Tai.
UNSPACED = (
    r"[\p{Line_Break=SA}\p{Han}\p{Hiragana}\p{Katakana}\p{Tibetan}\p{Yi}\p{Javanese}\p{Balinese}]"
)
_LONGEST_WORD = 32
# In those scripts, a longer run of letters is a clause and not a word.
_LONGEST_UNSPACED_WORD = 8
_WORD = (
    rf"(?:(?!{UNSPACED})[\p{{L}}\p{{M}}]{{1,{_LONGEST_WORD}}}+"
    rf"|[\p{{L}}\p{{M}}]{{1,{_LONGEST_UNSPACED_WORD}}}+)"
)
# ASCII signs join the parts of keys and addresses, so only these end a word.
_BREAK = r"[\s[[\p{P}\p{S}]--\p{ASCII}]]"
_WORD_IN_PROSE = regex.compile(
    rf"""(?<=^|{_BREAK})["'(\[]*+({_WORD})(?=["')\].,;:!?]*+(?:{_BREAK}|\Z))""", regex.VERSION1
)
_QUOTABLE = regex.compile(rf"\s*+(?:{_WORD}|\S)?\s*")


def may_quote(text: str) -> bool:
    """Tell whether `text`, without the whitespace around it, is a word or a single character.

    A word is a few letters and marks. Take it from its text with `word_spans`, since a part of a
    key or of an address can look like one.
    """
    return _QUOTABLE.fullmatch(text) is not None


def word_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of the words that stand alone, but for the punctuation of prose."""
    return (found.span(1) for found in _WORD_IN_PROSE.finditer(text))


def word_at(text: str, position: int) -> str:
    """Return the word that holds a character, or the character alone if it is in none."""
    start = max(position - 2 * _LONGEST_WORD, 0)
    near = text[start : position + 2 * _LONGEST_WORD]
    words = (near[a:b] for a, b in word_spans(near) if a <= position - start < b)
    return next(words, text[position])


def short_paths(paths: Iterable[StrPath]) -> dict[str, str]:
    """Map the `printable_path` of each file to a name that does not say where the files are kept.

    A relative path stays as it is. Absolute ones start below the folder that holds them all, or,
    if that is the root, have only the last parts that tell them apart.
    """
    names = {name: name for name in map(printable_path, paths)}
    parts = {name: Path(name).parts[1:] for name in names if Path(name).is_absolute()}
    folders = [Path(*own[:-1]) for own in parts.values()]  # With no drive, which may differ.
    shared = len(Path(os.path.commonpath(folders)).parts) if folders else 0
    last = 1
    while len({own[-last:] for own in parts.values()}) < len(set(parts.values())):
        last += 1
    return names | {name: str(Path(*own[shared or -last :])) for name, own in parts.items()}
