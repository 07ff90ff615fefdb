"""Find where a long line can be cut without cutting a word, which a search would then miss."""

from enum import IntEnum

import numpy as np

from tokenseam._base.arrays import CharacterTest, Codes, Ints, is_space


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
