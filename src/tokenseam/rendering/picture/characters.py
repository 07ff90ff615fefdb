"""Find the characters that need a mark to be seen, and guess how wide others will be drawn."""

import unicodedata
from functools import lru_cache
from typing import Literal

import numpy as np
import regex

from tokenseam._base.arrays import Codes, Flags, Ints
from tokenseam._base.characters import CharacterTest

Invisible = Literal["newline", "tab", "control", "space", "zero-width"]

_is_invisible = CharacterTest.matching(
    r"(?! |\p{Prepended_Concatenation_Mark})[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}]"
)
_is_combining = CharacterTest.matching(r"[\p{Mn}\p{Me}]")
_is_selector = CharacterTest.matching(r"\p{Variation_Selector}")
# The tags that turn a black flag into the flag of a region, such as Wales.
_FLAG_TAGS = regex.compile(r"(?<=\U0001f3f4)[\U000e0030-\U000e007a]{3,7}\U000e007f")


def find_invisibles(text: str, codes: Codes, grapheme_edges: Ints) -> Flags:
    """Mark the invisible characters, except those that shape a visible one, as in an emoji."""
    is_invisible = _is_invisible(codes)
    if len(grapheme_edges) <= len(codes) and is_invisible.any():
        _unmark_shaping_characters(text, codes, grapheme_edges, is_invisible)
    # A combining mark with no letter to sit on has no width either.
    starts = grapheme_edges[:-1]
    is_invisible[starts[_is_combining(codes[starts])]] = True
    return is_invisible


def _unmark_shaping_characters(
    text: str, codes: Codes, grapheme_edges: Ints, is_invisible: Flags
) -> None:
    found = np.flatnonzero(is_invisible)
    visible = np.append(np.flatnonzero(~is_invisible), len(codes))
    grapheme_end = grapheme_edges[np.searchsorted(grapheme_edges, found, "right")]
    is_inside = visible[np.searchsorted(visible, found)] < grapheme_end
    chooses_a_form = _is_selector(codes[found]) & (found > 0) & ~is_invisible[found - 1]
    is_invisible[found[is_inside | chooses_a_form]] = False
    if "\U0001f3f4" in text:
        for tags in _FLAG_TAGS.finditer(text):
            is_invisible[slice(*tags.span())] = False


def invisible_kind(char: str) -> Invisible:
    if char in "\n\t":
        return "newline" if char == "\n" else "tab"
    category = unicodedata.category(char)
    return "control" if category == "Cc" else "space" if category == "Zs" else "zero-width"


def stand_in(control: str) -> str:
    """Return a visible symbol for a control character, which HTML and terminals would act on."""
    code = ord(control)
    return chr(0x2400 + code) if code < 0x20 else "␡" if code == 0x7F else "▯"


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
# DejaVu Sans and Verdana, against Arial.
_WIDEST_FONT = 1.15
_JOINED_EMOJI = regex.compile(r"\u200d\p{Extended_Pictographic}")


def widest_pixels(text: str, size: float) -> float:
    """Return the room that a short text needs in any usual font of a size in pixels."""
    return ems_of(text) * size * _WIDEST_FONT


def ems_of(text: str) -> float:
    return sum(map(_ems_of_character, _JOINED_EMOJI.sub("", text)))


@lru_cache(maxsize=4096)
def _ems_of_character(char: str) -> float:
    return next(ems for pattern, ems in _EMS if regex.match(pattern, char))
