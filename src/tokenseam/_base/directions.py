"""Tell left-to-right text from right-to-left text."""

from collections.abc import Iterable, Iterator

import regex

from tokenseam._base.wording import RIGHT_TO_LEFT

_DIGITS = r"[\p{Bidi_Class=EN}\p{Bidi_Class=AN}]+"
# What is ordered as one number: digits with their separators, and signs such as % and $.
_NUMBER = rf"\p{{bc=ET}}?{_DIGITS}(?:[.,:/+-]{_DIGITS})*\p{{bc=ET}}*"
ARABIC_DIGIT = regex.compile(r"\p{Bidi_Class=AN}")
_LEFT_TO_RIGHT = regex.compile(r"[\p{Bidi_Class=L}\p{Bidi_Class=EN}]")
_STRONG = regex.compile(r"[\p{Bidi_Class=L}\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LAST_STRONG = regex.compile(_STRONG.pattern, regex.REVERSE)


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
