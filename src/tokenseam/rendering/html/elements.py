"""Write the element of every run, with arrays in place of a loop over the tokens.

A run is one element, except that it must be cut into several where a block ends or an annotation
starts or ends inside it.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby, pairwise

import numpy as np

from tokenseam._base.arrays import CharacterTest, Flags, Ints, distinct, pick, text_of
from tokenseam._base.directions import direction_of, directions_of_boxes
from tokenseam._base.wording import escape_controls, isolate_direction
from tokenseam.rendering.descriptions import run_remarks
from tokenseam.rendering.html.appearance import (
    invisible_appearance,
    public_classes,
    run_appearance,
)
from tokenseam.rendering.html.chips import write_caption
from tokenseam.rendering.html.heat import with_heat
from tokenseam.rendering.html.styler import Styler, escape
from tokenseam.rendering.html.tooltips import NEW_LINE, Tooltips, is_long
from tokenseam.rendering.invisibles import invisible_kind, stand_in
from tokenseam.rendering.marks import LOOK_BITS, unpack_look
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.scores import MOST_STRIPES

_LONGEST_REPEATED_TOOLTIP = 2_000
# An opening, the tokens' lines, the end of the tooltip, the text and a closing.
_PARTS = 5

# The text's own control characters are replaced, so these can carry positions through escaping.
_CUT, _MARK_NEXT = "\0", "\1"
_MARKED = re.compile(f"{_MARK_NEXT}(&#10;|.)", re.DOTALL)

_is_control = CharacterTest(lambda char: invisible_kind(char) == "control")


class RunElements:
    """The elements of the runs from the first of some sorted cuts to the last.

    Attributes:
        edges: Element `e` is `text[edges[e]:edges[e + 1]]`.
    """

    def __init__(
        self, picture: Picture, cuts: Sequence[int], tooltips: Tooltips, styler: Styler
    ) -> None:
        self._picture, self._styler = picture, styler
        self._has_inner = not (is_long(picture) or styler.is_scripted)
        runs = picture.runs.between(cuts[0], cuts[-1])
        opens_run = np.zeros(picture.end + 1, bool)
        opens_run[picture.runs.edges[runs.start : runs.stop + 1]] = True
        is_edge = opens_run.copy()
        is_edge[cuts] = True
        self.edges = cuts[0] + np.flatnonzero(is_edge[cuts[0] : cuts[-1] + 1])
        is_whole_edge = opens_run[self.edges]
        run = runs.start + np.cumsum(is_whole_edge[:-1]) - is_whole_edge[0]
        first, stop = picture.runs.first[run], picture.runs.stop[run]
        is_part = ~(is_whole_edge[:-1] & is_whole_edge[1:])
        is_repeat = ~is_whole_edge[:-1] & (
            tooltips.lengths(first, stop) > _LONGEST_REPEATED_TOOLTIP
        )

        remarks, remark_of_run = run_remarks(picture, runs)
        endings = [escape("\n" + remark if remark else "") + '">' for remark in remarks]
        # Strings are shared between elements, and copied only when a block is joined.
        self._parts = ["</span></span>" if self._has_inner else "</span>"] * (_PARTS * len(run))
        self._parts[0::_PARTS] = self._openings(picture.looks[run], first, stop, is_part)
        self._parts[1::_PARTS] = tooltips.of_ranges(first, np.where(is_repeat, first, stop))
        self._parts[2::_PARTS] = pick(endings, remark_of_run[run - runs.start]).tolist()
        self._parts[3::_PARTS] = self._contents()
        for element in np.flatnonzero(is_repeat).tolist():
            self._parts[_PARTS * element + 1] = "listed where this stretch starts"
        if picture.run_captions:
            self._add_captions(run)

    def markup(self, start: int, end: int) -> list[str]:
        """Return strings that join to the elements `start` to `end - 1`."""
        return self._parts[_PARTS * start : _PARTS * end]

    def _add_captions(self, run: Ints) -> None:
        """Put each run's caption on its longest element."""
        picture = self._picture
        texts = [picture.placement.text[a:b] for a, b in pairwise(self.edges.tolist())]
        directions: Sequence[str | None] = [None] * len(texts)
        if picture.has_right_to_left:
            directions = list(directions_of_boxes(texts))
        for number, elements in groupby(range(len(texts)), run.tolist().__getitem__):
            if caption := picture.run_captions.get(number):
                element = max(elements, key=lambda element: len(texts[element]))
                before, after = write_caption(caption, directions[element], self._styler)
                first = _PARTS * element
                self._parts[first] = before + self._parts[first]
                self._parts[first + _PARTS - 1] += after

    def _openings(self, looks: Ints, first: Ints, stop: Ints, is_part: Flags) -> list[str]:
        """Return each element's markup up to its tokens' lines. Equal ones are written once."""
        picture = self._picture
        # From its highest bits down, a key holds the number of tokens, the look and `is_part`.
        keys = ((stop - first) << LOOK_BITS | looks) << 1 | is_part
        if picture.scores is None:
            distinct_keys, places = distinct(keys)
            openings: list[str] = pick(list(map(self._opening, distinct_keys)), places).tolist()
            return openings
        opening, levels = cache(self._opening), picture.scores.levels.tolist()
        columns = (keys, first, np.minimum(stop, first + MOST_STRIPES), self.edges[:-1])
        text = picture.placement.text
        return [
            opening(key, tuple(levels[a:b]), b - a > 1 and direction_of(text, at, at + 1) == "rtl")
            for key, a, b, at in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def _opening(self, key: int, levels: tuple[int, ...] = (), is_rtl: bool = False) -> str:
        key, is_part = divmod(key, 2)
        tokens, packed_look = divmod(key, 1 << LOOK_BITS)
        look = unpack_look(packed_look)
        palette, scores = self._picture.options.palette, self._picture.scores
        appearance = run_appearance(look, tokens, palette)
        if scores and levels:
            appearance = with_heat(appearance, [scores.color(level) for level in levels], is_rtl)
        own, style, fallback = appearance
        # A long view saves these bytes: without the sheet, the odd shade alone shows the cuts.
        if self._has_inner and look.is_token and "background-color" not in style:
            fallback = ";".join(filter(None, (fallback, f"background-color:{palette.even}")))
        classes = " ".join(filter(None, (public_classes(look), own, "ts-part" if is_part else "")))
        attributes = self._styler.attributes(classes, style, fallback)
        heading = {0: "in no token", 1: ""}.get(tokens, f"{tokens} tokens{NEW_LINE}")
        # The style sheet hides the inner title from the pointer and shows it at once in its place.
        return f'<span {attributes}{"><span" if self._has_inner else ""} title="{heading}'

    def _contents(self) -> list[str]:
        if symbols := self._picture.placement.symbols:
            # A line can break only after a symbol, at the second of these two narrow spaces.
            padded = cache(
                lambda name: f"\u202f{escape(isolate_direction(escape_controls(name)))}\u2009"
            )
            spans = pairwise(self.edges.tolist())
            return ["".join(map(padded, symbols.names[start:end])) for start, end in spans]
        part = slice(self.edges[0], self.edges[-1])
        codes = self._picture.placement.codes[part].copy()
        is_control = _is_control(codes)
        codes[is_control] = [ord(stand_in(char)) for char in text_of(codes[is_control])]
        cuts = self.edges[1:] - part.start
        marked = np.flatnonzero(self._picture.is_invisible[part] & ~is_control)
        signals = np.repeat([ord(_CUT), ord(_MARK_NEXT)], [len(cuts), len(marked)])
        text = text_of(np.insert(codes, np.concatenate([cuts, marked]), signals))
        mark = cache(self._marked)
        escaped = escape(text)
        if self._has_inner:
            # nbconvert shortens a text of nothing but spaces to one, so each is a text of its own.
            escaped = re.sub(" (?= )", " <span></span>", escaped)
        parts = _MARKED.split(escaped)
        parts[1::2] = map(mark, parts[1::2])
        return "".join(parts).split(_CUT)[:-1]

    def _marked(self, escaped: str) -> str:
        char = "\n" if escaped == "&#10;" else escaped
        kind = invisible_kind(char)
        opening = f"<span {self._styler.attributes(*invisible_appearance(kind))}>"
        reference = f"&#{ord(char)};"
        if kind == "space":
            return f"{opening}{reference}</span>"
        # After a joiner, the mark does not come between it and the letter that it shapes.
        if kind == "zero-width":
            return f"{reference}{opening}</span>"
        return f"{opening}</span>{reference}"
