"""Tell left-to-right text from right-to-left text."""

import regex

from tokenseam._base.wording import RIGHT_TO_LEFT

_LEFT_TO_RIGHT = regex.compile(r"[\p{Bidi_Class=L}\p{Bidi_Class=EN}]")
_STRONG = regex.compile(r"[\p{Bidi_Class=L}\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LAST_STRONG = regex.compile(_STRONG.pattern, regex.REVERSE)


def direction_of(text: str, start: int, end: int) -> str | None:
    """Return the direction of the first letter in `text[start:end]` that has one."""
    strong = _STRONG.search(text, start, end)
    return None if strong is None else "rtl" if RIGHT_TO_LEFT.match(strong[0]) else "ltr"


def direction_before(text: str, position: int) -> str | None:
    """Return the direction of the last letter before `position` on its line that has one."""
    strong = _LAST_STRONG.search(text, text.rfind("\n", 0, position) + 1, position)
    return None if strong is None else direction_of(strong[0], 0, 1)


def is_mixed(text: str) -> bool:
    return bool(RIGHT_TO_LEFT.search(text) and _LEFT_TO_RIGHT.search(text))
