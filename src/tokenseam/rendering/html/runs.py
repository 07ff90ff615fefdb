"""Write the element of every run, with arrays in place of a loop over the tokens.

A run is one element, except that it must be cut into several where a block ends or an annotation
starts or ends inside it. Making a Python string costs several times as much as joining one that
exists, so the markup is held as columns in which each distinct string is made once.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from itertools import groupby, pairwise, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenseam._base import arrays
from tokenseam._base.characters import CharacterTest, text_of
from tokenseam._base.wording import escape_controls, isolate_direction
from tokenseam.backends.tokens import TokenInfo
from tokenseam.rendering.directions import MARK_OF, direction_of, directions_of_boxes
from tokenseam.rendering.html.appearance import CAPTION, INVISIBLES, run_appearance
from tokenseam.rendering.html.styler import FULL_LINE, SOFT_BREAK, Styler, escape, write_tie
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.characters import invisible_kind, stand_in
from tokenseam.rendering.picture.descriptions import bytes_text, piece_text, run_remarks
from tokenseam.rendering.picture.marks import TRUNCATED, unpack_look
from tokenseam.rendering.picture.scores import MOST_STRIPES

# A caption goes above its token, because ticks and annotations are below.
_CAPTIONED = "display:inline-block;margin:6px 2px 0 2px;line-height:14px;text-align:center"
CAPTION_HEIGHT = 16


class Strings(NamedTuple):
    """A string for each row: row `i` is `strings[places[i]]`."""

    strings: list[str]
    places: arrays.Ints

    def followed_by(self, other: "Strings") -> "Strings":
        """Join the two strings of each row."""
        pairs, places = arrays.distinct_array(self.places * len(other.strings) + other.places)
        own, others = np.divmod(pairs, len(other.strings))
        joined = arrays.pick(self.strings, own) + arrays.pick(other.strings, others)
        return Strings(joined.tolist(), places)

    def spread(self, rows: arrays.Ints, length: int, filler: str = "") -> "Strings":
        """Return a longer column, which has these strings in `rows` and `filler` in the rest."""
        places = np.full(length, len(self.strings))
        places[rows] = self.places
        return Strings([*self.strings, filler], places)


def table_of(columns: Sequence[Strings]) -> NDArray[np.object_]:
    """Put columns of one length side by side."""
    strings: list[str] = []
    places = np.empty((len(columns[0].places), len(columns)), np.int64)
    for number, column in enumerate(columns):
        places[:, number] = column.places + len(strings)
        strings += column.strings
    return arrays.pick(strings, places)


NEW_LINE = "&#10;"


def is_long(picture: Picture) -> bool:
    """Tell whether to give up niceties for size. Such a view has the browser's own tooltips."""
    return picture.drawn_tokens > 10_000


class Tooltips:
    """Writes a token's line: its index, and then its details."""

    def __init__(self, picture: Picture) -> None:
        self._picture, self._table = picture, picture.placement.tokens
        # Python-Markdown turns a raw tab into spaces, which only makes the columns ragged.
        self._tab = "\t" if is_long(picture) else "&#9;"
        self._has_bytes = not picture.placement.symbols or any(
            entry.bytes for entry in self._table.entries
        )

    def of_token(self, index: int) -> str:
        token_id = int(self._table.ids[index]) if self._table.has_ids else None
        details = _details(token_id, self._table.entry(index), self._has_bytes, self._tab)
        shown = index + self._picture.details.first_index
        return f"#{shown}{details}{self._further_details(index)}"

    def of_tokens(self, indices: arrays.Ints) -> tuple[Strings, Strings, Strings]:
        """Return the same lines in three pieces. An index is cut in two, so that few are made."""
        shown = indices + self._picture.details.first_index
        thousands = shown // 1000
        starts = [f"#{number or ''}" for number in range(thousands.max(initial=0) + 1)]
        # After a number of thousands, the rest needs its leading zeros.
        rest = Strings(_last_digits(), shown - 1000 * np.maximum(thousands - 1, 0))
        return Strings(starts, thousands), rest, self._details_of(indices)

    def _details_of(self, indices: arrays.Ints) -> Strings:
        table = self._table
        used, places = arrays.distinct(table.places.take(indices))
        ids = [table.distinct_ids[place] for place in used] if table.has_ids else repeat(None)
        entries = [table.entries[place] for place in used]
        lines = map(_details, ids, entries, repeat(self._has_bytes), repeat(self._tab))
        details = Strings(list(lines), places)
        if not (self._picture.scores or self._picture.details.columns):
            return details
        tokens, places = arrays.distinct(indices)
        return details.followed_by(Strings(list(map(self._further_details, tokens)), places))

    def _further_details(self, index: int) -> str:
        scores = self._picture.scores
        lines = [f"{self._tab}{scores.name} {scores.text(index)}" if scores else ""]
        for heading, cell_of in self._picture.details.columns.items():
            if cell := cell_of(index):
                lines.append(self._tab + escape(f"{heading} {cell}"))
        return NEW_LINE.join(lines)


@cache
def _last_digits() -> list[str]:
    """Return the last three digits of the numbers below 2,000."""
    return [str(number)[-3:] for number in range(2000)]


@lru_cache(maxsize=1 << 16)
def _details(token_id: int | None, entry: TokenInfo, has_bytes: bool, tab: str) -> str:
    # Tabs line the columns up in few bytes; the padding puts every id in the same column.
    details = "" if token_id is None else f"{tab}id {token_id:<3}"
    details += f"{tab}{escape(piece_text(entry))}"
    return f"{details}{tab}{bytes_text(entry)}" if has_bytes else details


# A run of more characters or tokens has a tooltip that is too long to repeat on each of its parts.
_LONGEST_REPEATED, _MOST_REPEATED_TOKENS = 400, 64


class RunElements:
    """The elements of the runs from the first of some sorted cuts to the last."""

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
        # Element `e` is `text[edges[e]:edges[e + 1]]`.
        self._edges = cuts[0] + np.flatnonzero(is_edge[cuts[0] : cuts[-1] + 1])
        is_whole_edge = opens_run[self._edges]
        run = runs.start + is_whole_edge[:-1].cumsum() - is_whole_edge[0]
        first, stop = picture.runs.first[run], picture.runs.stop[run]
        is_part = ~(is_whole_edge[:-1] & is_whole_edge[1:])
        is_big = np.diff(picture.runs.edges)[run] > _LONGEST_REPEATED
        is_repeat = ~is_whole_edge[:-1] & (is_big | (stop - first > _MOST_REPEATED_TOKENS))

        openings = self._openings(picture.looks[run], first, stop, is_part)
        remarks = self._remarks(runs, run, is_repeat)
        contents = _write_contents(picture, self._edges, styler, self._has_inner)
        # The markup is a table. An element has a row for each token that its tooltip lists.
        listed = np.where(is_repeat, 0, stop - first)
        self._row_edges = arrays.edges_of(np.maximum(listed, 1))
        first_rows, last_rows = self._row_edges[:-1], self._row_edges[1:] - 1
        rows = int(self._row_edges[-1])
        lines = list(tooltips.of_tokens(arrays.positions_in(first, listed)))
        if not listed.all():
            token_rows = arrays.positions_in(first_rows, listed)
            lines = [column.spread(token_rows, rows) for column in lines]
        line_starts, *line_ends = lines
        before = openings.spread(first_rows, rows, NEW_LINE).followed_by(line_starts)
        after = remarks.followed_by(contents).spread(last_rows, rows)
        self._table = table_of([before, *line_ends, after])
        cut_rows = self._row_edges[self._edges.searchsorted(cuts)].tolist()
        self._row_at = dict(zip(cuts, cut_rows, strict=True))
        if picture.run_captions:
            self._add_captions(run)

    def markup(self, start: int, end: int) -> list[str]:
        """Return strings that join to the elements between two cuts."""
        return self._table[self._row_at[start] : self._row_at[end]].ravel().tolist()

    def surround(self, position: int, before: str, after: str) -> None:
        """Put markup around the element that starts at a position."""
        element = self._edges.searchsorted(position)
        first_row, next_row = self._row_edges[element : element + 2]
        self._table[first_row, 0] = before + self._table[first_row, 0]
        self._table[next_row - 1, -1] += after

    def _remarks(self, runs: range, run: arrays.Ints, is_repeat: arrays.Flags) -> Strings:
        """Return what each element's tooltip says after the lines of its tokens."""
        remarks, remark_of_run = run_remarks(self._picture, runs)
        lines = [escape("\n" + remark if remark else "") for remark in remarks]
        reference = Strings(["", "listed where this stretch starts"], is_repeat.astype(np.int64))
        return reference.followed_by(Strings(lines, remark_of_run[run - runs.start]))

    def _add_captions(self, run: arrays.Ints) -> None:
        """Put each run's caption on its longest element."""
        picture = self._picture
        texts = [picture.placement.text[a:b] for a, b in pairwise(self._edges.tolist())]
        directions: Sequence[str | None] = [None] * len(texts)
        if picture.has_right_to_left:
            directions = list(directions_of_boxes(texts))
        for number, elements in groupby(range(len(texts)), run.tolist().__getitem__):
            if caption := picture.run_captions.get(number):
                element = max(elements, key=lambda element: len(texts[element].strip()))
                around = write_caption(caption, directions[element], self._styler)
                self.surround(self._edges[element], *around)

    def _openings(
        self, looks: arrays.Ints, first: arrays.Ints, stop: arrays.Ints, is_part: arrays.Flags
    ) -> Strings:
        """Return each element's markup up to its tokens' lines. Equal ones are written once."""
        picture = self._picture
        # A key is a look, a number of tokens and `is_part`, as digits of one number.
        base = int((stop - first).max(initial=0)) + 1
        keys = (looks * base + stop - first) * 2 + is_part
        if picture.scores is None:
            distinct_keys, places = arrays.distinct(keys)
            return Strings([self._opening(base, key) for key in distinct_keys], places)
        opening = cache(partial(self._opening, base))
        levels = picture.scores.levels.tolist()
        columns = (keys, first, np.minimum(stop, first + MOST_STRIPES), self._edges[:-1])
        text = picture.placement.text
        openings = [
            opening(key, tuple(levels[a:b]), b - a > 1 and direction_of(text, at, at + 1) == "rtl")
            for key, a, b, at in zip(*(column.tolist() for column in columns), strict=True)
        ]
        return Strings(openings, np.arange(len(openings)))

    def _opening(
        self, base: int, key: int, levels: tuple[int, ...] = (), is_rtl: bool = False
    ) -> str:
        key, is_part = divmod(key, 2)
        packed_look, tokens = divmod(key, base)
        look = unpack_look(packed_look)
        palette, scores = self._picture.options.palette, self._picture.scores
        if scores and levels and TRUNCATED in look.marks:
            levels = (scores.strongest(levels),)
        heat = tuple(map(scores.color, levels[::-1] if is_rtl else levels)) if scores else ()
        name, style, fallback = run_appearance(look, tokens, palette, heat)
        # A long view saves these bytes: without the sheet, the odd shade alone shows the cuts.
        if self._has_inner and look.is_token and "background-color" not in style:
            fallback += f";background-color:{palette.even}"
        tag = self._styler.opening(name + ".ts-part" * is_part, style, fallback)
        heading = {0: "in no token", 1: ""}.get(tokens, f"{tokens} tokens{NEW_LINE}")
        # The style sheet hides the inner title from the pointer and shows it at once in its place.
        titled = f"{tag}<span" if self._has_inner else tag.removesuffix(">")
        return f'{titled} title="{heading}'


# The text's own control characters are replaced, so these can carry positions through escaping.
_CUT, _MARK_NEXT = "\0", "\1"
_MARKED = re.compile(f"{_MARK_NEXT}(&#10;|.)", re.DOTALL)

_is_control = CharacterTest(lambda char: invisible_kind(char) == "control")


def _write_contents(
    picture: Picture, edges: arrays.Ints, styler: Styler, has_inner: bool
) -> Strings:
    """Write what follows each element's tooltip: the end of its tag, its text and its closing."""
    if symbols := picture.placement.symbols:
        texts, places = _write_symbols(symbols.names, edges), np.arange(len(edges) - 1)
    else:
        # The same character can need a mark in one place and not in another.
        characters = picture.placement.codes[: edges[-1]] << 1 | picture.is_invisible[: edges[-1]]
        written, places = arrays.distinct_slices(characters, edges[:-1], edges[1:])
        texts = _write_texts(picture, edges[written], np.diff(edges)[written], styler)
    if has_inner:
        # nbconvert shortens a text of nothing but spaces to one, so each is a text of its own.
        texts = re.sub(" (?= )", " <span></span>", texts)
    closing = "</span></span>" if has_inner else "</span>"
    return Strings(f'">{texts}'.replace(_CUT, f'{closing}{_CUT}">').split(_CUT)[:-1], places)


def _write_symbols(names: list[str], edges: arrays.Ints) -> str:
    # A line can break only after a symbol, at the second of these two narrow spaces.
    padded = cache(lambda name: f"\u202f{escape(isolate_direction(escape_controls(name)))}\u2009")
    return "".join("".join(map(padded, names[a:b])) + _CUT for a, b in pairwise(edges.tolist()))


def _write_texts(
    picture: Picture, starts: arrays.Ints, lengths: arrays.Ints, styler: Styler
) -> str:
    """Escape all the texts in one call, with a signal after each and before each mark."""
    positions = arrays.positions_in(starts, lengths + 1)
    cuts = arrays.edges_of(lengths + 1)[1:] - 1
    codes = picture.placement.codes.take(positions, mode="clip")
    is_invisible = picture.is_invisible.take(positions, mode="clip")
    codes[cuts], is_invisible[cuts] = ord(" "), False
    is_control = _is_control(codes)
    codes[is_control] = [ord(stand_in(char)) for char in text_of(codes[is_control])]
    codes[cuts] = ord(_CUT)
    marked = np.flatnonzero(is_invisible & ~is_control)
    parts = _MARKED.split(escape(text_of(np.insert(codes, marked, ord(_MARK_NEXT)))))
    parts[1::2] = map(cache(partial(_write_invisible, styler)), parts[1::2])
    return "".join(parts)


def _write_invisible(styler: Styler, escaped: str) -> str:
    char = "\n" if escaped == NEW_LINE else escaped
    kind = invisible_kind(char)
    opening, reference = styler.opening(*INVISIBLES[kind]), f"&#{ord(char)};"
    if kind == "space":
        return f"{opening}{reference}</span>"
    # After a joiner, the mark does not come between it and the letter that it shapes.
    if kind == "zero-width":
        return f"{reference}{opening}</span>"
    return f"{opening}</span>{reference}"


def write_caption(caption: str, direction: str | None, styler: Styler) -> tuple[str, str]:
    """Return the markup before and after something that has a caption.

    The two are one box, which browsers order like a space. A `direction` has it ordered like a
    letter of that direction.
    """
    mark = write_tie(MARK_OF[direction])
    box = styler.opening("span.ts-captioned", _CAPTIONED, dir=direction)
    rule = "box-sizing:border-box;border-bottom:1px solid #8886"
    label = styler.unindexed("span.ts-caption", f"{FULL_LINE};{rule};{CAPTION}", caption, dir="ltr")
    under = styler.opening("span", "line-height:28px")
    return f"{mark}{box}{label}{SOFT_BREAK}{under}", f"</span></span>{mark}"
