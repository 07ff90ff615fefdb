"""Put counts and characters into words that are safe to print anywhere."""

import itertools
import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeVar

import regex

_Item = TypeVar("_Item")

RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_UNPRINTABLE = regex.compile(r"(?! )[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]")
_UNSAFE = regex.compile(r"[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]")
# What `quoted` and `character_name` write.
_QUOTATION = regex.compile(
    r"“\u200f?([^“”]+?)\u200e?…?”|U\+([0-9A-F]{4,6})[ a-z0-9-]*?(?=[,.;]| and |$)"
)
_CONTROL_NAMES = {"\0": "null", "\t": "tab", "\n": "line feed", "\r": "carriage return"}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Sequence[_Item], most: int = 3, write: Callable[[_Item], str] = str) -> str:
    """Put the first few items into words, and say how many more there are."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(write, items[:most])) + more


def without_middle(text: str, most: int) -> str:
    """Shorten a long text, and keep both its ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2) + 1 :]}"


def distinct_names(names: Sequence[str]) -> list[str]:
    """Number a name from its second use on."""
    distinct: list[str] = []
    for name in names:
        choices = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
        distinct.append(next(choice for choice in choices if choice not in distinct))
    return distinct


def escape_invisibles(text: str) -> str:
    """Write every character that cannot be seen as a backslash escape."""
    return text if text.isascii() and text.isprintable() else _UNPRINTABLE.sub(_escape, text)


def escape_controls(text: str) -> str:
    """Escape only what could break a line, reverse its neighbours or drive a terminal."""
    return _UNSAFE.sub(_escape, text)


def quoted(text: str, most: int = 24) -> str:
    return f"“{isolate_direction(escape_invisibles(text[:most]))}{'…' if len(text) > most else ''}”"


def isolate_direction(text: str) -> str:
    """Fence right-to-left text with direction marks, so that it stays in its place."""
    if text.isascii() or not RIGHT_TO_LEFT.search(text):
        return text
    return f"\u200f{text}\u200e"


def character_name(char: str) -> str:
    name = _CONTROL_NAMES.get(char) or unicodedata.name(char, "").lower()
    return f"U+{ord(char):04X} {name}".rstrip()


def without_quotations(message: str, allowed: str) -> str:
    """Blank each text that a message quotes, and each character that it names, unless allowed."""
    if regex.search("[“”]", _QUOTATION.sub("", message)):
        # A quoted text has quotation marks of its own, so it could end at any of them.
        message = regex.sub("“.*”", "“…”", message)
    escaped = escape_invisibles(allowed)

    def blank(found: regex.Match[str]) -> str:
        if found[2]:
            return found[0] if chr(int(found[2], 16)) in allowed else "…"
        return found[0] if found[1] in escaped else "“…”"

    return _QUOTATION.sub(blank, message)


def _escape(match: regex.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()
