"""Find a picture's lines, the order in which they are read, and where a long one can be cut."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import CharacterTest, Codes, Ints, is_space
from tokenseam._base.directions import ARABIC_DIGIT, direction_of, find_numbers, last_direction_in
from tokenseam.rendering.picture import Picture


class Number(NamedTuple):
    """Some digits, and the direction of the letter before them or else of their line."""

    start: int
    end: int
    direction: str


def find_line_edges(picture: Picture) -> list[int]:
    """Return where each drawn line starts, and where the last one ends."""
    codes = picture.placement.codes[: picture.end]
    is_break = codes == ord("\n")
    is_break[:-1] |= (codes[:-1] == ord("\r")) & ~is_break[1:]
    breaks = [at for at in picture.placement.segment_breaks if at < picture.end]
    return sorted({0, *(np.flatnonzero(is_break) + 1).tolist(), *breaks, picture.end})


def find_line_directions(picture: Picture, edges: list[int]) -> list[str]:
    """Return `"ltr"` or `"rtl"` for the line between each two edges."""
    text, lines = picture.placement.text, len(edges) - 1
    if picture.options.direction != "auto":
        return [picture.options.direction] * lines
    if picture.placement.symbols or not picture.has_right_to_left:
        return ["ltr"] * lines
    directions = []
    latest = direction_of(text, 0, len(text))
    for start, end in pairwise(edges):
        own = direction_of(text, start, end)
        latest = own or latest
        # A blank line has no letter to go by, so it follows the text above it.
        directions.append((latest if text[start:end].isspace() else own) or "ltr")
    return directions


def find_reversible_numbers(
    picture: Picture, start: int, end: int, direction: str
) -> Iterator[Number]:
    """Yield the numbers whose digits must be kept in order, in a line with this direction.

    A label or a chip between two digits makes two numbers of them. Those are ordered from right to
    left after a right-to-left word, and anywhere if the digits are Arabic.
    """
    text = picture.placement.text
    if picture.placement.symbols or picture.captions:  # Each run is then ordered as a whole.
        return
    for number in find_numbers(text, start, end):
        direction = last_direction_in(text, start, number.start()) or direction
        if direction == "rtl" or ARABIC_DIGIT.search(number[0]):
            yield Number(*number.span(), direction)
        start = number.end()


class Edge(IntEnum):
    """How sure it is that a position lies between two words."""

    INSIDE_WORD = 0
    # Only a dictionary could tell, as between two Chinese or Thai characters.
    UNKNOWN = 1
    # After punctuation, or where the script changes.
    LIKELY = 2
    SPACE = 3


_is_letter = CharacterTest.matching(r"[\w\p{Katakana}]")
_is_han = CharacterTest.matching(r"\p{Han}")
_is_hiragana = CharacterTest.matching(r"\p{Hiragana}")
_is_katakana = CharacterTest.matching(r"\p{Word_Break=Katakana}|[\uff9e\uff9f]")
_is_southeast_asian = CharacterTest.matching(r"\p{Line_Break=SA}")
# These can stand inside a word or a number, as in "don't", "3.14" and "well-known".
_joins = CharacterTest.matching(r"[-'’.,:/@·‐]")
_closes = CharacterTest.matching(r"[\p{Po}\p{Pe}\p{Pf}]")
_opens = CharacterTest.matching(r"[\p{Ps}\p{Pi}]")


def find_word_edges(codes: Codes) -> Ints:
    """Return the `Edge` of each position, from 0 to the length of the text."""
    is_letter, is_han, is_hiragana = _is_letter(codes), _is_han(codes), _is_hiragana(codes)
    is_unspaced = is_han | is_hiragana | _is_southeast_asian(codes)
    scripts = np.select([is_han, is_hiragana, _is_katakana(codes), is_unspaced], [1, 2, 3, 4])
    spaces, joins = is_space(codes), _joins(codes)
    before, after = slice(None, -1), slice(1, None)

    are_letters = is_letter[before] & is_letter[after]
    is_same_script = are_letters & (scripts[before] == scripts[after])
    # Hiragana after a kanji is most often that word's ending.
    may_be_ending = is_han[before] & is_hiragana[after]
    # The first rule that holds decides.
    rules = [
        (spaces[before] != spaces[after], Edge.SPACE),
        ((is_same_script & is_unspaced[after]) | may_be_ending, Edge.UNKNOWN),
        (is_same_script, Edge.INSIDE_WORD),
        (_closes(codes)[after] | _opens(codes)[before], Edge.INSIDE_WORD),
        (joins[before] | joins[after], Edge.UNKNOWN),
    ]
    edges = np.full(len(codes) + 1, Edge.SPACE, np.int64)
    edges[1:-1] = np.select([holds for holds, _ in rules], [edge for _, edge in rules], Edge.LIKELY)
    return edges
