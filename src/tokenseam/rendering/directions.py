"""Tell left-to-right text from right-to-left text."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import regex

from tokenseam._base.arrays import Codes, Ints
from tokenseam._base.characters import CharacterTest
from tokenseam._base.wording import RIGHT_TO_LEFT

# The invisible letter of each direction.
MARK_OF: dict[str | None, str] = {"ltr": "\u200e", "rtl": "\u200f", None: ""}
_DIGITS = r"[\p{Bidi_Class=EN}\p{Bidi_Class=AN}]+"
# What is ordered as one number: digits with their separators, and signs such as % and $.
_NUMBER = rf"\p{{bc=ET}}?{_DIGITS}(?:[.,:/+-]{_DIGITS})*\p{{bc=ET}}*"
ARABIC_DIGIT = regex.compile(r"\p{Bidi_Class=AN}")
_LEFT_TO_RIGHT = regex.compile(r"[\p{Bidi_Class=L}\p{Bidi_Class=EN}]")
_STRONG = regex.compile(r"[\p{Bidi_Class=L}\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LAST_STRONG = regex.compile(_STRONG.pattern, regex.REVERSE)
_is_left_to_right = CharacterTest.matching(r"\p{Bidi_Class=L}")
_is_digit = CharacterTest.matching(_DIGITS)
_is_number_sign = CharacterTest.matching(r"\p{Bidi_Class=ET}")
_joins_digits = CharacterTest.matching(r"[.,:/+-]")
_is_kept = CharacterTest.matching(r"[\n()\[\]{}]")
is_right_to_left = CharacterTest(RIGHT_TO_LEFT.match)
# These read the kinds that `_kinds_of` writes. A number goes with the letter before it.
_LINE, _STARTS_RTL = re.compile(rb"[^\n]+"), re.compile(rb"[^LR]*+R")
_BRACKETS = re.compile(rb"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")
_LTR_PHRASE = re.compile(rb"NN*(?:L(?:[^R]*[LN])?)?|L(?:[^R]*[LN])?")
_RTL_PHRASE = re.compile(rb"R(?:[^L]*[RN])?")


def direction_of(text: str, start: int, end: int) -> str | None:
    """Return the direction of the first letter in `text[start:end]` that has one."""
    strong = _STRONG.search(text, start, end)
    return None if strong is None else "rtl" if RIGHT_TO_LEFT.match(strong[0]) else "ltr"


def last_direction_in(text: str, start: int, end: int) -> str | None:
    """Return the direction of the last letter in `text[start:end]` that has one."""
    strong = _LAST_STRONG.search(text, start, end)
    return None if strong is None else direction_of(strong[0], 0, 1)


def direction_before(text: str, position: int) -> str | None:
    """Return the direction of the last letter before `position` on its line that has one."""
    return last_direction_in(text, text.rfind("\n", 0, position) + 1, position)


def direction_between(text: str, position: int, line_direction: str = "auto") -> str | None:
    """Return the direction in which a sign at `position` is read.

    That is the direction of the letters on both its sides, or of its line if they differ.
    """
    line_end = text.find("\n", position)
    line_end = len(text) if line_end < 0 else line_end
    after = direction_of(text, position, line_end)
    if after is not None and after == direction_before(text, position):
        return after
    if line_direction != "auto":
        return line_direction
    return direction_of(text, text.rfind("\n", 0, position) + 1, line_end)


def directions_of_boxes(texts: Iterable[str]) -> Iterator[str | None]:
    """Yield the direction in which to order each piece of a text, where each is drawn as a box.

    Numbers read from left to right in any script, and punctuation follows the text before it.
    Whitespace has no direction, so that it stays between the phrases that it separates.
    """
    direction = None
    for text in texts:
        has_digits = any(map(str.isdecimal, text))
        direction = direction_of(text, 0, len(text)) or ("ltr" if has_digits else direction)
        yield None if text.isspace() else direction
        if "\n" in text:
            direction = None


def find_numbers(text: str, start: int, end: int) -> Iterator[regex.Match[str]]:
    return regex.finditer(_NUMBER, text, pos=start, endpos=end)


def is_mixed(text: str) -> bool:
    return bool(RIGHT_TO_LEFT.search(text) and _LEFT_TO_RIGHT.search(text))


def find_new_neighbours(codes: Codes, direction: str) -> Ints:
    """Return the characters that touch only because directions mix: the left ones, and right.

    This is the Unicode bidirectional algorithm, without controls, nested brackets and wrapping.
    """
    kinds, pairs = _kinds_of(codes), []
    for start, end in (line.span() for line in _LINE.finditer(kinds)):
        starts_rtl = direction == "auto" and _STARTS_RTL.match(kinds, start, end) is not None
        is_rtl = starts_rtl or direction == "rtl"
        _resolve_brackets(kinds, start, end, is_rtl)
        phrases = _phrases(kinds, start, end, is_rtl)
        pairs += [(left, right) for (_, left), (right, _) in pairwise(phrases)]
    return np.array(pairs, np.int64).reshape(-1, 2).T


def _kinds_of(codes: Codes) -> bytearray:
    """Write `L` or `R` for a letter and `N` for a part of a number. Keep brackets and line ends."""
    is_number, is_sign = _is_digit(codes), _is_number_sign(codes)
    is_number[1:-1] |= is_number[:-2] & is_number[2:] & _joins_digits(codes[1:-1])
    is_number[1:] |= is_sign[1:] & is_number[:-1]
    is_number[:-1] |= is_sign[:-1] & is_number[1:]
    tests = _is_left_to_right(codes), is_right_to_left(codes), is_number
    kinds = codes.astype(np.uint8) * _is_kept(codes)
    for kind, holds in zip(b"LRN", tests, strict=True):
        np.maximum(kinds, holds * np.uint8(kind), out=kinds)
    return bytearray(kinds.data)


def _resolve_brackets(kinds: bytearray, start: int, end: int, is_rtl: bool) -> None:
    """A pair goes with its line if a letter inside does, and else with the letter before it."""
    own, other = b"RL" if is_rtl else b"LR"
    before = own
    for pair in _BRACKETS.finditer(kinds, start, end):
        if letters := kinds[start : pair.start()].translate(None, b"\0N()[]{}"):
            before = letters[-1]
        start = pair.start() + 1
        if own in pair[0] or other in pair[0] or b"N" in pair[0]:
            kinds[pair.start()] = kinds[pair.end() - 1] = own if own in pair[0] else before


def _phrases(kinds: bytearray, start: int, end: int, is_rtl: bool) -> list[tuple[int, int]]:
    """Return each phrase's leftmost and rightmost character, in order from the left."""
    opposite = (_LTR_PHRASE if is_rtl else _RTL_PHRASE).finditer(kinds, start, end)
    edges = [start, *(edge for phrase in opposite for edge in phrase.span()), end]
    phrases = []
    for number, (first, stop) in enumerate(pairwise(edges)):
        is_opposite = number % 2 == 1
        if is_opposite and not is_rtl:  # The numbers in it turn round again.
            phrases += _phrases(kinds, first, stop, is_rtl=True)
        elif first < stop:
            phrases.append((first, stop - 1) if is_rtl == is_opposite else (stop - 1, first))
    return phrases[::-1] if is_rtl else phrases
