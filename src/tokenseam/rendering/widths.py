"""Guess how wide a browser will draw some text, whose font only the reader knows."""

from functools import lru_cache

import regex

# In ems of Arial, a little over what is usual. The first pattern that matches a character decides.
_EMS = (
    (r"[\p{Mn}\p{Me}\p{Cf}\p{Emoji_Modifier}]", 0.0),
    (r"\t", 1.5),
    (r"[\u2006\u2009\u200a\u202f]", 0.2),
    (r"[ \xa0!',./:;I\[\\\]fijlt|·]", 0.29),
    (r'["()*\-`r{}]', 0.36),
    (r"[%@MWmw]", 0.9),
    (r"[ -@^-~]", 0.57),
    (r"\p{Regional_Indicator}", 0.65),
    (r"\p{Extended_Pictographic}", 1.3),
    (r"[\p{ea=W}\p{ea=F}]", 1.02),
    (r"\p{Lu}", 0.74),
    (r"(?!\p{Tamil})\p{Mc}", 0.35),
    (r"[\p{Hebrew}\p{Arabic}\p{Thai}\p{Lao}]", 0.55),
    (r"[\p{Latin}\p{Greek}\p{Cyrillic}]", 0.6),
    (r"[\p{Armenian}\p{Georgian}\p{Devanagari}\p{Bengali}]", 0.66),
    (r"[\p{Tamil}\p{Malayalam}]", 0.9),
    (r".|\n", 0.8),
)
_MONOSPACE = 0.61
# DejaVu Sans and Verdana, against Arial.
_WIDEST_FONT = 1.15
_JOINED_EMOJI = regex.compile(r"\u200d\p{Extended_Pictographic}")


def widest_pixels(text: str, size: float) -> float:
    """Return the room that a short text needs in any usual font of a size in pixels."""
    return ems_of(text, is_monospace=False) * size * _WIDEST_FONT


def ems_of(text: str, *, is_monospace: bool) -> float:
    widths = map(_ems_of_character, _JOINED_EMOJI.sub("", text))
    return sum(max(ems, _MONOSPACE) if is_monospace and ems else ems for ems in widths)


@lru_cache(maxsize=4096)
def _ems_of_character(char: str) -> float:
    return next(ems for pattern, ems in _EMS if regex.match(pattern, char))
