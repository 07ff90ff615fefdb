"""Trace what a normalizer makes of each character, without trusting its offsets.

The normalizer is a black box that is asked about one character at a time, and again about each
grapheme, where characters can merge. The result is only a prediction: `matching` checks it against
the tokens.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import regex

from tokenseam._base import arrays
from tokenseam._base.characters import code_points, grapheme_starts, text_of
from tokenseam.backends.base import Backend

# Surrounds a sample, so that what a normalizer does at the ends of a text is not counted.
# No character composes with it.
_FRAME = "|"
# Taking a grapheme apart is quadratic; a longer one is treated as a single block.
_LONGEST_ANALYSED_GRAPHEME = 32
_REMEMBERED_SAMPLES = 1 << 15

# An accent, a vowel sign or the like. Variation selectors are marks too, but invisible ones.
ACCENT = regex.compile(r"(?!\p{Default_Ignorable_Code_Point})\p{M}")
# In a trace, what is left of a character when the vocabulary lacks some of its bytes.
STRAY_BYTE = re.compile("[\udc80-\udcff]")

_Answer = TypeVar("_Answer")


class Trace(NamedTuple):
    """The text as the vocabulary meets it.

    Characters that merge form a block, whose output belongs to its first used character.

    Attributes:
        normalized: The predicted text.
        edges: Character `i` produced `normalized[edges[i]:edges[i + 1]]`.
        owner: For each character, the one that holds its block's output. A dropped character
            owns itself and has no output.
        is_changed: Marks the characters that did not come out as themselves, but for spaces around
            them, which normalizers put there only to split words.
        is_rewritten: Marks those that came out as other text, beyond case and composition. An
            accent that the normalizer removes is one of them, so that "é" is rewritten in both of
            its forms. Any other character that comes out as nothing is dropped, not rewritten.
        keeps_spaces: False if the tokens imply spaces and never spell them, so none is a loss.
        is_grapheme_start: The text's graphemes, if tracing found them. They are slow to find.
    """

    normalized: str
    edges: arrays.Ints
    owner: arrays.Ints
    is_changed: arrays.Flags
    is_rewritten: arrays.Flags
    keeps_spaces: bool = True
    is_grapheme_start: arrays.Flags | None = None

    @classmethod
    def unchanged(cls, text: str) -> "Trace":
        positions = np.arange(len(text) + 1)
        none = np.zeros(len(text), bool)
        return cls(text, positions, positions[:-1], none, none)


class _Character(NamedTuple):
    image: str
    is_changed: bool
    is_rewritten: bool


class _Output(NamedTuple):
    position: int
    owner: int
    text: str
    is_rewritten: bool


class Normalizer:
    """Asks a backend about samples of text, and remembers the answers for short ones.

    Attributes:
        backend: The backend.
        strips_start: Whether whitespace at the start of a text is removed without a trace.
    """

    def __init__(self, backend: Backend, *, spells_all: bool = False) -> None:
        self.backend = backend
        self._spells_all = spells_all
        self._opening = backend.engine.normalize(_FRAME)
        self._closing = backend.engine.normalize(2 * _FRAME).removeprefix(self._opening)
        self.strips_start = backend.engine.normalize(" " + _FRAME) == self._opening == _FRAME
        self.inside_text = _cached_if_short(self._inside_text)
        self._rewrites = _cached_if_short(self._is_rewritten)
        self._alone = lru_cache(_REMEMBERED_SAMPLES)(self._trace_alone)
        self._merges_in = _cached_if_short(self._find_merges)

    def as_whole_text(self, sample: str) -> str:
        return self._spellable(self.backend.engine.normalize(sample))

    def _spellable(self, normalized: str) -> str:
        return normalized if self._spells_all else self.backend.engine.drop_unspellable(normalized)

    def _inside_text(self, sample: str) -> str:
        return self._spellable(self._normalize_inside(sample))

    def _normalize_inside(self, sample: str) -> str:
        framed = self.backend.engine.normalize(_FRAME + sample + _FRAME)
        if not (framed.startswith(self._opening) and framed.endswith(self._closing)):
            return self.backend.engine.normalize(sample)
        return framed[len(self._opening) : len(framed) - len(self._closing)]

    def _is_rewritten(self, sample: str) -> bool:
        image = self.inside_text(sample)
        if image == sample or STRAY_BYTE.search(image):
            return False
        if not image:
            # An accent that only the vocabulary lacks is a loss like any other.
            return bool(ACCENT.fullmatch(sample)) and not self._normalize_inside(sample)
        return _essence(image) != _essence(sample)

    def _trace_alone(self, code: int) -> _Character:
        char = chr(code)
        image = self.inside_text(char)
        return _Character(image, char not in (image, image.strip(" ")), self._is_rewritten(char))

    def trace(self, text: str, added_tokens: Iterable[str], cuts: arrays.Ints) -> Trace:
        """Trace `text`. Nothing merges across one of `cuts`, or with an added token."""
        codes = code_points(text)
        characters, places = arrays.distinct(codes)
        alone = list(map(self._alone, characters))
        images = [one.image for one in alone]
        is_changed = np.array([one.is_changed for one in alone], bool)[places]
        is_rewritten = np.array([one.is_rewritten for one in alone], bool)[places]
        owner = np.arange(len(text))

        is_start = grapheme_starts(codes)
        is_edge = np.append(is_start, True)
        is_edge[cuts] = True
        typed = [
            found.span() for added in added_tokens for found in re.finditer(re.escape(added), text)
        ]
        is_edge[[position for span in typed for position in span]] = True
        edges = np.flatnonzero(is_edge)
        long = np.flatnonzero(np.diff(edges) > 1)
        starts, ends = edges[long], edges[long + 1]
        asked, group = arrays.distinct_slices(codes, starts, ends)
        merges = list(map(self._merges_in, arrays.slices(text, starts[asked], ends[asked])))
        merging = np.flatnonzero(arrays.lengths_of(merges)[group])
        for start, number in zip(starts[merging].tolist(), group[merging].tolist(), strict=True):
            for output in merges[number]:
                position = start + output.position
                places[position] = len(images)
                images.append(output.text)
                owner[position], is_changed[position] = start + output.owner, True
                is_rewritten[position] = output.is_rewritten
        for start, end in typed:
            is_changed[start:end] = is_rewritten[start:end] = False
        lengths = arrays.lengths_of(images)
        normalized = text_of(arrays.join_picked(code_points("".join(images)), lengths, places))
        edges = arrays.edges_of(lengths[places])
        keeps_spaces = self.backend.keeps_spaces or self.backend.loses_spaces
        return Trace(normalized, edges, owner, is_changed, is_rewritten, keeps_spaces, is_start)

    def _find_merges(self, grapheme: str) -> list[_Output]:
        """Return the outputs that differ from those of the same characters taken singly."""
        image = self.inside_text
        whole = image(grapheme)
        if whole == "".join(map(image, grapheme)):
            return []
        if len(grapheme) > _LONGEST_ANALYSED_GRAPHEME:
            is_rewritten = self._rewrites(grapheme)
            return [_Output(i, 0, "" if i else whole, is_rewritten) for i in range(len(grapheme))]
        cuts = [0]
        for cut in range(1, len(grapheme)):
            rest = grapheme[cuts[-1] :]
            if image(grapheme[cuts[-1] : cut]) + image(grapheme[cut:]) == image(rest):
                cuts.append(cut)
        blocks = [range(start, end) for start, end in pairwise([*cuts, len(grapheme)])]
        return [out for block in blocks if len(block) > 1 for out in self._merge(grapheme, block)]

    def _merge(self, grapheme: str, block: range) -> list[_Output]:
        """Tell merged characters from dropped ones: leaving out a dropped one changes nothing."""
        result = self.inside_text(grapheme[block.start : block.stop])
        used = list(block)
        for position in block:
            others = [other for other in used if other != position]
            if self.inside_text("".join(grapheme[other] for other in others)) == result:
                used = others
        is_rewritten = self._rewrites("".join(grapheme[i] for i in used))
        return [
            _Output(i, used[0], result if i == used[0] else "", is_rewritten)
            if i in used
            else _Output(i, i, "", bool(ACCENT.match(grapheme[i])))
            for i in block
        ]


def _essence(text: str) -> str:
    """Leave out what is no rewriting: case, composition, and spaces that only separate words."""
    return unicodedata.normalize("NFD", text.lower()).strip(" \t\r\n") or " "


def _cached_if_short(ask: Callable[[str], _Answer]) -> Callable[[str], _Answer]:
    cached = lru_cache(_REMEMBERED_SAMPLES)(ask)

    def answer(sample: str) -> _Answer:
        return cached(sample) if len(sample) <= _LONGEST_ANALYSED_GRAPHEME else ask(sample)

    return answer
