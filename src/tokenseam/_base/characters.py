"""Text as an array of code points: tests of characters, and the shapes that must not be cut."""

import re
from collections.abc import Callable
from functools import cache, cached_property, partial

import numpy as np
import regex
from numpy.typing import NDArray

from tokenseam._base.arrays import Codes, Flags, common_length, distinct, edges_of, lengths_of


def code_points(text: str) -> Codes:
    # Surrogates occur inside the package only, where they stand for stray bytes.
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def text_of(codes: Codes) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


def common_prefix_length(one: str, other: str) -> int:
    return common_length(code_points(one[: len(other)]), code_points(other[: len(one)]))


class CharacterTest:
    """A test of single characters, applied to whole arrays and evaluated once per code point."""

    def __init__(self, test: Callable[[str], object]) -> None:
        self._test = test

    @cached_property
    def _answers(self) -> NDArray[np.uint8]:
        """By code point; 0 is "not asked yet". Threads can only race to write the same answer."""
        return np.zeros(0x110000, np.uint8)

    @classmethod
    def matching(cls, pattern: str) -> "CharacterTest":
        """Test with a pattern. It is compiled on first use, since that would slow every import."""
        compiled = cache(partial(regex.compile, pattern))
        return cls(lambda char: compiled().match(char))

    def __call__(self, codes: Codes) -> Flags:
        known = self._answers
        answers = known.take(codes)
        if not answers.all():
            for code in distinct(codes[answers == 0])[0]:
                known[code] = 2 if self._test(chr(code)) else 1
            answers = known.take(codes)
        return np.equal(answers, 2)


is_space = CharacterTest(str.isspace)


GRAPHEME = regex.compile(r"\X")
# The pattern is quadratic in a row of flags, so a letter and a mark take the place of each.
_FLAG, _LIKE_A_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{2}"), "a\u0903"
# A mark joins the character before it, unless that is a control.
_is_mark = CharacterTest.matching(r"[\p{GCB=Extend}\p{GCB=SpacingMark}]")
_is_control = CharacterTest.matching(r"[\p{GCB=Control}\p{GCB=LF}]")
# Any other two neighbours that both fail this test have a boundary between them.
_can_join = CharacterTest.matching(
    r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=LF}\p{GCB=LV}\p{GCB=LVT}\p{GCB=Extend}"
    r"\p{GCB=SpacingMark}]|\p{InCB=Linker}"
)

# Pairs of graphemes that fonts fuse into one shape. A boundary inside one would leave a run
# with no width, whose token could be neither seen nor hovered. Each match ends at the boundary.
_LIGATURES = (
    r"ل\p{Mn}{0,4}(?=[آأإاٱ])",  # Arabic lam-alef
    r"\u0ccd(?=[\u0c95-\u0cb9])",  # Kannada conjuncts
    r"\u0a4d(?=[ਯਰਵਹ])",  # Gurmukhi subjoined letters
    r"\u0dca\u200d(?=[\u0d9a-\u0dc6])",  # Sinhala conjuncts
    r"[\u1000-\u109f](?=\p{Mc})",  # Myanmar vowel signs and tone marks
    r"க்(?=ஷ)",  # Tamil ksha
    r"[ஸஶ]்(?=ரீ)",  # Tamil shri
)
_is_in_ligature = CharacterTest(
    lambda char: char in "ل\u0ccd\u0a4d\u0dca\u0bcd" or "\u1000" <= char <= "\u109f"
)


def grapheme_starts(codes: Codes) -> Flags:
    """Mark the code points that begin an extended grapheme cluster."""
    is_start, is_doubtful = ~_is_mark(codes), _can_join(codes)
    if not is_start.all():
        is_doubtful[1:] |= ~is_start[1:] & _is_control(codes[:-1])
        is_start[0] = True
    if is_doubtful.any():
        # The pattern is slow, so it reads only the doubtful letters and their neighbours, each
        # with its marks.
        letter = np.cumsum(is_start)
        is_near = np.zeros(letter[-1] + 2, bool)
        is_near[np.add.outer(letter[is_doubtful], [-1, 0, 1])] = True
        near = np.flatnonzero(is_near.take(letter))
        lengths = lengths_of(GRAPHEME.findall(_FLAG.sub(_LIKE_A_FLAG, text_of(codes[near]))))
        is_start[near] = False
        is_start[near[edges_of(lengths)[:-1]]] = True
    return is_start


def shape_starts(text: str, codes: Codes, is_grapheme_start: Flags) -> Flags:
    """Mark the starts of graphemes, except those inside a ligature that the script requires."""
    is_start = is_grapheme_start.copy()
    if _is_in_ligature(codes).any():
        # Searching for each alone is several times as quick as searching for all at once.
        for ligature in _LIGATURES:
            is_start[[match.end() for match in regex.finditer(ligature, text)]] = False
    return is_start
