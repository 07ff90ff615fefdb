"""Write the element of every run, with arrays in place of a loop over the tokens.

A run is one element, except that it must be cut into segments where a block ends or an annotation
starts or ends inside it.
"""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from tokenseam.alignment.arrays import distinct, pick, text_of
from tokenseam.alignment.wording import defused
from tokenseam.backends.base import Ints
from tokenseam.rendering.directions import direction_of
from tokenseam.rendering.html.appearance import (
    MOST_TICKS,
    contract_classes,
    mark_appearance,
    run_appearance,
)
from tokenseam.rendering.html.heat import with_heat
from tokenseam.rendering.html.styler import Styler, escape
from tokenseam.rendering.html.tooltips import Tooltips
from tokenseam.rendering.invisibles import mark_of, stand_in
from tokenseam.rendering.picture import Look, Picture

# Past this many tokens, a run has the browser's own tooltip alone, which halves the elements.
MOST_TOKENS_WITH_INSTANT_TOOLTIPS = 10_000
_LONGEST_REPEATED_TOOLTIP = 64
_MOST_STRIPES = 32

# Surrogates cannot occur in the text, so they can carry positions through whole-string operations.
_CUT, _MARK_NEXT = "\ud800", "\ud801"
_MARKED = regex.compile(f"{_MARK_NEXT}(&#10;|.)", regex.DOTALL)


class Segments:
    """The elements of the drawn runs.

    Attributes:
        edges: Segment `s` is `text[edges[s]:edges[s + 1]]`.
        parts: One row of strings per segment, which join to its element. Markup can be put around
            it by adding to the first and the last.
    """

    def __init__(
        self, picture: Picture, cuts: Iterable[int], tooltips: Tooltips, styler: Styler
    ) -> None:
        self._picture, self._styler = picture, styler
        self._has_inner = picture.drawn_tokens <= MOST_TOKENS_WITH_INSTANT_TOOLTIPS
        opens_run = np.zeros(picture.end + 1, bool)
        opens_run[picture.runs.edges[: picture.drawn_runs + 1]] = True
        is_edge = opens_run.copy()
        is_edge[np.fromiter(cuts, np.int64).clip(max=picture.end)] = True
        self.edges = np.flatnonzero(is_edge)
        is_whole_edge = opens_run[self.edges]
        run = np.cumsum(is_whole_edge[:-1]) - 1
        tokens = (picture.runs.stop - picture.runs.first)[run]
        is_part = ~(is_whole_edge[:-1] & is_whole_edge[1:])

        keys = (picture.looks[run] * 16 + tokens.clip(max=MOST_TICKS + 1)) * 2 + is_part

        self.parts: NDArray[np.object_] = np.empty((len(run), 5), object)
        self.parts[:, 0] = self._openings(keys, run)
        self.parts[:, 1] = tooltips.of_run[run]
        self.parts[:, 2] = '">'
        self.parts[:, 3] = self._contents()
        self.parts[:, 4] = "</span></span>" if self._has_inner else "</span>"
        is_repeat = ~is_whole_edge[:-1] & (tokens > _LONGEST_REPEATED_TOOLTIP)
        self.parts[is_repeat, 1] = "the tokens are listed where this stretch starts"

    def joined(self, start: int, end: int) -> str:
        """Return the markup of the segments `start` to `end - 1`."""
        return "".join(self.parts[start:end].ravel().tolist())

    def _openings(self, keys: Ints, run: Ints) -> NDArray[np.object_]:
        """Return each segment's markup up to its tooltip. Equal ones are written once."""
        picture, opening = self._picture, cache(self._opening)
        if picture.scores is None:
            distinct_keys, places = distinct(keys)
            return pick(list(map(opening, distinct_keys)), places)
        levels, text = picture.scores.levels.tolist(), picture.placement.text
        columns = (keys, picture.runs.first[run], picture.runs.stop[run], self.edges[:-1])
        return np.array(
            [
                opening(
                    key,
                    tuple(levels[a : min(b, a + _MOST_STRIPES)]),
                    b - a > 1 and direction_of(text, at, at + 1) == "rtl",
                )
                for key, a, b, at in zip(*(column.tolist() for column in columns), strict=True)
            ],
            object,
        )

    def _opening(self, key: int, levels: tuple[int, ...] = (), is_rtl: bool = False) -> str:
        look, tokens, is_part = Look(key >> 5), key >> 1 & 15, key & 1
        palette, scores = self._picture.options.palette, self._picture.scores
        appearance = run_appearance(look, tokens, palette)
        if scores and levels:
            appearance = with_heat(appearance, [scores.color(level) for level in levels], is_rtl)
        own, style, fallback = appearance
        # A long view saves these bytes: without the sheet, the odd shade alone shows the cuts.
        if self._has_inner and Look.TOKEN in look and "background-color" not in style:
            fallback = ";".join(filter(None, (fallback, f"background-color:{palette.even}")))
        classes = " ".join(filter(None, (contract_classes(look), own, "ts-part" * is_part)))
        attributes = self._styler.attributes(classes, style, fallback)
        # The style sheet hides the inner title from the pointer and shows it at once in its place.
        return f'<span {attributes}{"><span" if self._has_inner else ""} title="'

    def _contents(self) -> list[str]:
        if symbols := self._picture.placement.symbols:
            # A line can break only after a symbol, at the second of these two narrow spaces.
            padded = cache(lambda name: f"\u202f{escape(defused(name))}\u2009")
            spans = pairwise(self.edges.tolist())
            return ["".join(map(padded, symbols.names[start:end])) for start, end in spans]
        codes = self._picture.placement.codes[: self._picture.end]
        cuts, marked = self.edges[1:], np.flatnonzero(self._picture.is_invisible)
        signals = np.repeat([ord(_CUT), ord(_MARK_NEXT)], [len(cuts), len(marked)])
        text = text_of(np.insert(codes, np.concatenate([cuts, marked]), signals))
        mark = cache(self._marked)
        return _MARKED.sub(lambda found: mark(found[1]), escape(text)).split(_CUT)[:-1]

    def _marked(self, escaped: str) -> str:
        char = "\n" if escaped == "&#10;" else escaped
        mark = mark_of(char)
        if mark == "control":
            return stand_in(char)
        opening = f"<span {self._styler.attributes(*mark_appearance(mark))}>"
        reference = f"&#{ord(char)};"
        if mark == "space":
            return f"{opening}{reference}</span>"
        # After a joiner, the mark does not come between it and the letter that it shapes.
        if mark == "zero-width":
            return f"{reference}{opening}</span>"
        return f"{opening}</span>{reference}"
