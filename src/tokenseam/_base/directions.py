"""Tell left-to-right text from right-to-left text."""

from collections.abc import Iterable, Iterator

import numpy as np
import regex

from tokenseam._base.arrays import CharacterTest, Codes, Flags, Ints, positions_in
from tokenseam._base.wording import RIGHT_TO_LEFT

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
_ends_rtl_phrase = CharacterTest.matching(rf"[\n\p{{Bidi_Class=L}}]|{_DIGITS}")
_joins_digits = CharacterTest.matching(r"[.,:/+-]")
is_right_to_left = CharacterTest(RIGHT_TO_LEFT.match)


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
    """Return the characters that touch only because directions mix: the left ones, and right."""
    others = np.flatnonzero(_ends_rtl_phrase(codes))
    if not len(codes) or (direction != "ltr" and (codes[others] == ord("\n")).all()):
        return np.zeros((2, 0), np.int64)
    # Nothing happens inside a right-to-left phrase, and most of a text is such. Its ends will do.
    letters = np.flatnonzero(is_right_to_left(codes))
    bounds = np.unique(np.searchsorted(letters, np.append(others, [0, len(codes)])))
    starts = np.append(0, letters[bounds[1:] - 1])
    stops = np.append(letters[bounds[:-1]] + 1, len(codes))
    kept = np.unique(positions_in(starts, stops - starts))
    order = _visual_order(codes[kept], direction)
    is_break = codes[kept] == ord("\n")
    is_new = (np.abs(np.diff(order)) > 1) & ~is_break[:-1] & ~is_break[1:]
    return kept.take([order[:-1][is_new], order[1:][is_new]])


def _visual_order(codes: Codes, direction: str) -> Ints:
    """The Unicode bidirectional algorithm, without its controls, brackets and line wrapping."""
    is_ltr, is_rtl, is_number = _is_left_to_right(codes), is_right_to_left(codes), _is_digit(codes)
    is_number[1:-1] |= is_number[:-2] & is_number[2:] & _joins_digits(codes[1:-1])
    is_number |= _is_number_sign(codes) & (np.roll(is_number, 1) | np.roll(is_number, -1))
    is_break = codes == ord("\n")
    is_letter = is_ltr | is_rtl
    line_is_rtl = np.full(len(codes), direction == "rtl")
    if direction == "auto":
        first_letter_is_rtl = _carried(is_rtl[::-1], (is_letter | is_break)[::-1])[::-1]
        line_is_rtl = _carried(first_letter_is_rtl, np.roll(is_break, 1))
    # A number goes with the letter before it. What has no direction goes with its two sides.
    is_edge = is_break | np.roll(is_break, 1)
    goes_left = _carried(np.where(is_letter, is_rtl, line_is_rtl), is_letter | is_edge)
    is_fixed = is_letter | is_number
    own = np.where(is_fixed, goes_left, line_is_rtl)
    before, after = (_carried(own[::way], (is_fixed | is_edge)[::way])[::way] for way in (1, -1))
    goes_left = np.where(before == after, before, line_is_rtl)
    levels = np.where(goes_left & ~is_number, 1, 2 * (goes_left | line_is_rtl))
    levels[is_break] = 0

    order = np.arange(len(codes))
    for level in (2, 1):
        inside = np.flatnonzero(levels >= level)
        starts, stops = (
            np.flatnonzero(np.diff(levels >= level, prepend=0, append=0)).reshape(-1, 2).T
        )
        order[inside] = order[np.repeat(starts + stops - 1, stops - starts) - inside]
    return order


def _carried(values: Flags, is_source: Flags) -> Flags:
    """Give each position the value at the last source up to it, or else the first value."""
    sources = np.flatnonzero(np.append(True, is_source[1:]))
    return values[sources].repeat(np.diff(sources, append=len(values)))
