"""Find a picture's lines, the order in which they are read, and where a long one can be cut."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Codes, Ints
from tokenseam._base.characters import CharacterTest, is_space
from tokenseam.rendering import directions
from tokenseam.rendering.picture import Picture

# The left-to-right override, and the control that ends it.
_FORCE_LTR, _END_FORCE = "\u202d", "\u202c"


class DrawnLine(NamedTuple):
    """A line of the text, or a part of one."""

    start: int
    end: int
    direction: str
    is_part: bool


def find_lines(picture: Picture, cuts: Iterable[int] = ()) -> list[DrawnLine]:
    """Return the drawn lines, cut again at `cuts`. An empty text has one."""
    edges = find_line_edges(picture) if picture.end else [0, 0]
    cuts = sorted(set(cuts))
    lines = []
    for (start, end), direction in zip(pairwise(edges), _directions(picture, edges), strict=True):
        inner = cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]
        for left, right in pairwise([start, *inner, end]):
            lines.append(DrawnLine(left, right, direction, bool(inner)))
    return lines


def find_line_edges(picture: Picture) -> list[int]:
    """Return where each drawn line starts, and where the last one ends."""
    codes = picture.placement.codes[: picture.end]
    is_break = codes == ord("\n")
    is_break[:-1] |= (codes[:-1] == ord("\r")) & ~is_break[1:]
    breaks = [at for at in picture.placement.segment_breaks if at < picture.end]
    return sorted({0, *(np.flatnonzero(is_break) + 1).tolist(), *breaks, picture.end})


def _directions(picture: Picture, edges: list[int]) -> list[str]:
    """Return `"ltr"` or `"rtl"` for the line between each two edges."""
    text, lines = picture.placement.text, len(edges) - 1
    if picture.options.direction != "auto":
        return [picture.options.direction] * lines
    if picture.placement.symbols or not picture.has_right_to_left:
        return ["ltr"] * lines
    found = []
    latest = directions.direction_of(text, 0, len(text))
    for start, end in pairwise(edges):
        own = directions.direction_of(text, start, end)
        latest = own or latest
        # A blank line has no letter to go by, so it follows the text above it.
        found.append((latest if text[start:end].isspace() else own) or "ltr")
    return found


def find_order_controls(
    picture: Picture, lines: Sequence[DrawnLine], gaps: Sequence[int] | None = None
) -> Iterator[tuple[int, int, str, str]]:
    """Yield pairs of grapheme edges, with the invisible controls that keep the text between whole.

    A gap between two digits, as a label or a chip makes, parts them into two numbers. Those are
    ordered from right to left after a right-to-left word, and anywhere if the digits are Arabic.
    With `gaps`, which are sorted, only numbers that have one get controls.
    """
    if picture.placement.symbols or picture.captions:  # Each run is then ordered as a whole.
        return
    edges = picture.runs.grapheme_edges
    specials = _around_specials(picture, lines[0].start, lines[-1].end)
    for left, right, before, after in (*_around_numbers(picture, lines, gaps), *specials):
        start, end = np.searchsorted(edges, left, "right") - 1, np.searchsorted(edges, right)
        yield int(edges[start]), int(edges[end]), before, after


def _around_numbers(
    picture: Picture, lines: Sequence[DrawnLine], gaps: Sequence[int] | None
) -> Iterator[tuple[int, int, str, str]]:
    def has_gap(start: int, end: int) -> bool:
        return gaps is None or bisect_right(gaps, start) < bisect_left(gaps, end)

    text = picture.placement.text
    for start, end, direction, _ in lines if gaps != [] else ():
        for number in directions.find_numbers(text, start, end) if has_gap(start, end) else ():
            direction = directions.last_direction_in(text, start, number.start()) or direction
            may_reverse = direction == "rtl" or directions.ARABIC_DIGIT.search(number[0])
            if may_reverse and has_gap(*number.span()):
                # These marks keep the number's place among right-to-left words.
                mark = directions.MARK_OF["rtl"] * (direction == "rtl")
                yield *number.span(), mark + _FORCE_LTR, _END_FORCE + mark
            start = number.end()


def _around_specials(picture: Picture, start: int, end: int) -> Iterator[tuple[int, int, str, str]]:
    """Left to the line's order, the brackets of `<|end|>` would part from its letters."""
    placement = picture.placement
    is_typed = placement.tokens.is_kind("special") & ~placement.from_template
    if not picture.has_right_to_left or not is_typed.any():
        return
    starts, ends = placement.spans
    is_drawn = is_typed & (start <= starts) & (ends <= end)
    for left, right in zip(starts[is_drawn].tolist(), ends[is_drawn].tolist(), strict=True):
        if directions.direction_of(placement.text, left, right) == "ltr":
            # Some special tokens take the whitespace beside them.
            covered, mark = placement.text[left:right], directions.MARK_OF["ltr"]
            yield right - len(covered.lstrip()), left + len(covered.rstrip()), mark, mark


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
is_closing = CharacterTest.matching(r"[\p{Po}\p{Pe}\p{Pf}]")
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
        (is_closing(codes)[after] | _opens(codes)[before], Edge.INSIDE_WORD),
        (joins[before] | joins[after], Edge.UNKNOWN),
    ]
    edges = np.full(len(codes) + 1, Edge.SPACE, np.int64)
    edges[1:-1] = np.select([holds for holds, _ in rules], [edge for _, edge in rules], Edge.LIKELY)
    return edges
