"""Write the text of elements, with a mark on each invisible character."""

import re
from functools import cache
from itertools import pairwise

import numpy as np

from tokenseam._base.arrays import (
    CharacterTest,
    Ints,
    distinct_slices,
    edges_of,
    positions_in,
    text_of,
)
from tokenseam._base.wording import escape_controls, isolate_direction
from tokenseam.rendering.html.appearance import invisible_appearance
from tokenseam.rendering.html.columns import Column
from tokenseam.rendering.html.styler import Styler, escape
from tokenseam.rendering.invisibles import invisible_kind, stand_in
from tokenseam.rendering.picture import Picture

# The text's own control characters are replaced, so these can carry positions through escaping.
_CUT, _MARK_NEXT = "\0", "\1"
_MARKED = re.compile(f"{_MARK_NEXT}(&#10;|.)", re.DOTALL)

_is_control = CharacterTest(lambda char: invisible_kind(char) == "control")


class ContentWriter:
    """Writes what follows an element's tooltip: the end of its tag, its text and its closing."""

    def __init__(self, picture: Picture, styler: Styler, *, has_inner: bool) -> None:
        self._picture, self._styler, self._has_inner = picture, styler, has_inner
        self._before, self._after = '">', "</span></span>" if has_inner else "</span>"

    def write(self, edges: Ints) -> Column:
        """Write the elements between each two of `edges`."""
        if symbols := self._picture.placement.symbols:
            return self._write_symbols(symbols.names, edges)
        # The same character can need a mark in one place and not in another.
        is_invisible = self._picture.is_invisible[: edges[-1]]
        characters = self._picture.placement.codes[: edges[-1]] << 1 | is_invisible
        written, places = distinct_slices(characters, edges[:-1], edges[1:])
        return Column(self._write_texts(edges[written], np.diff(edges)[written]), places)

    def _write_symbols(self, names: list[str], edges: Ints) -> Column:
        # A line can break only after a symbol, at the second of these two narrow spaces.
        padded = cache(
            lambda name: f"\u202f{escape(isolate_direction(escape_controls(name)))}\u2009"
        )
        texts = ("".join(map(padded, names[start:end])) for start, end in pairwise(edges.tolist()))
        return Column(
            [self._before + text + self._after for text in texts], np.arange(len(edges) - 1)
        )

    def _write_texts(self, starts: Ints, lengths: Ints) -> list[str]:
        """Escape all the texts in one call, with a signal after each and before each mark."""
        positions = positions_in(starts, lengths + 1)
        cuts = edges_of(lengths + 1)[1:] - 1
        codes = self._picture.placement.codes.take(positions, mode="clip")
        is_invisible = self._picture.is_invisible.take(positions, mode="clip")
        codes[cuts], is_invisible[cuts] = ord(" "), False
        is_control = _is_control(codes)
        codes[is_control] = [ord(stand_in(char)) for char in text_of(codes[is_control])]
        codes[cuts] = ord(_CUT)
        marked = np.flatnonzero(is_invisible & ~is_control)
        escaped = escape(text_of(np.insert(codes, marked, ord(_MARK_NEXT))))
        if self._has_inner:
            # nbconvert shortens a text of nothing but spaces to one, so each is a text of its own.
            escaped = re.sub(" (?= )", " <span></span>", escaped)
        parts = _MARKED.split(self._before + escaped)
        parts[1::2] = map(cache(self._marked), parts[1::2])
        return "".join(parts).replace(_CUT, self._after + _CUT + self._before).split(_CUT)[:-1]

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
