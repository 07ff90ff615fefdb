"""Write the element of every run, with arrays in place of a loop over the tokens.

A run is one element, except that it must be cut into several where a block ends or an annotation
starts or ends inside it.
"""

from collections.abc import Sequence
from functools import cache, partial
from itertools import groupby, pairwise

import numpy as np

from tokenseam._base.arrays import Flags, Ints, distinct, edges_of, positions_in
from tokenseam._base.directions import direction_of, directions_of_boxes
from tokenseam.rendering.descriptions import run_remarks
from tokenseam.rendering.html.appearance import public_classes, run_appearance
from tokenseam.rendering.html.chips import write_caption
from tokenseam.rendering.html.columns import Column, table_of
from tokenseam.rendering.html.contents import ContentWriter
from tokenseam.rendering.html.heat import with_heat
from tokenseam.rendering.html.styler import Styler, escape
from tokenseam.rendering.html.tooltips import NEW_LINE, Tooltips, is_long
from tokenseam.rendering.marks import unpack_look
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.scores import MOST_STRIPES

_LONGEST_REPEATED_TOOLTIP = 2_000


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
        is_repeat = _has_long_tooltip(tooltips, first, stop, among=~is_whole_edge[:-1])

        openings = self._openings(picture.looks[run], first, stop, is_part)
        remarks = self._remarks(runs, run, is_repeat)
        contents = ContentWriter(picture, styler, has_inner=self._has_inner).write(self.edges)
        # The markup is a table. An element has a row for each token that its tooltip lists.
        listed = np.where(is_repeat, 0, stop - first)
        self._row_edges = edges_of(np.maximum(listed, 1))
        first_rows, last_rows = self._row_edges[:-1], self._row_edges[1:] - 1
        rows = int(self._row_edges[-1])
        lines = list(tooltips.of_tokens(positions_in(first, listed)))
        if not listed.all():
            token_rows = positions_in(first_rows, listed)
            lines = [column.spread(token_rows, rows) for column in lines]
        line_starts, *line_ends = lines
        before = openings.spread(first_rows, rows, NEW_LINE).followed_by(line_starts)
        after = remarks.followed_by(contents).spread(last_rows, rows)
        self._table = table_of([before, *line_ends, after])
        if picture.run_captions:
            self._add_captions(run)

    def markup(self, start: int, end: int) -> list[str]:
        """Return strings that join to the elements `start` to `end - 1`."""
        return self._table[self._row_edges[start] : self._row_edges[end]].ravel().tolist()

    def _remarks(self, runs: range, run: Ints, is_repeat: Flags) -> Column:
        """Return what each element's tooltip says after the lines of its tokens."""
        remarks, remark_of_run = run_remarks(self._picture, runs)
        lines = [escape("\n" + remark if remark else "") for remark in remarks]
        reference = Column(["", "listed where this stretch starts"], is_repeat.astype(np.int64))
        return reference.followed_by(Column(lines, remark_of_run[run - runs.start]))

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
                first_row, next_row = self._row_edges[element : element + 2]
                self._table[first_row, 0] = before + self._table[first_row, 0]
                self._table[next_row - 1, -1] += after

    def _openings(self, looks: Ints, first: Ints, stop: Ints, is_part: Flags) -> Column:
        """Return each element's markup up to its tokens' lines. Equal ones are written once."""
        picture = self._picture
        # A key is a look, a number of tokens and `is_part`, as digits of one number.
        base = int((stop - first).max(initial=0)) + 1
        keys = (looks * base + stop - first) * 2 + is_part
        opening = cache(partial(self._opening, base))
        if picture.scores is None:
            distinct_keys, places = distinct(keys)
            return Column(list(map(opening, distinct_keys)), places)
        levels = picture.scores.levels.tolist()
        columns = (keys, first, np.minimum(stop, first + MOST_STRIPES), self.edges[:-1])
        text = picture.placement.text
        openings = [
            opening(key, tuple(levels[a:b]), b - a > 1 and direction_of(text, at, at + 1) == "rtl")
            for key, a, b, at in zip(*(column.tolist() for column in columns), strict=True)
        ]
        return Column(openings, np.arange(len(openings)))

    def _opening(
        self, base: int, key: int, levels: tuple[int, ...] = (), is_rtl: bool = False
    ) -> str:
        key, is_part = divmod(key, 2)
        packed_look, tokens = divmod(key, base)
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


def _has_long_tooltip(tooltips: Tooltips, first: Ints, stop: Ints, among: Flags) -> Flags:
    """Mark the chosen elements whose lines are too long to repeat on each part of a run."""

    @cache
    def is_too_long(first: int, stop: int) -> bool:
        lines = map(tooltips.of_token, range(first, stop))
        return sum(len(line + NEW_LINE) for line in lines) > _LONGEST_REPEATED_TOOLTIP

    flags = np.zeros(len(among), bool)
    flags[among] = list(map(is_too_long, first[among].tolist(), stop[among].tolist()))
    return flags
