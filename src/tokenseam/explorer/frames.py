"""Draw a text and pack it for the browser: whole, or the part in sight while keys are coming."""

import json
from bisect import bisect_right
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np

from tokenseam.backends.base import Backend
from tokenseam.backends.named import NamedTokenizer
from tokenseam.comparison.comparison import Comparison
from tokenseam.comparison.html import GAP, write_figures, write_lines, write_notes
from tokenseam.comparison.rows import ComparisonRow
from tokenseam.explanation.tracing import TracedWord, trace_words
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.html.bars import LINE_HEIGHT
from tokenseam.rendering.html.document import open_root
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.picture import Picture, make_picture
from tokenseam.rendering.view import View

# In pixels: the box that the lines scroll in.
BOX_HEIGHT = 340
_COLUMNS = 64


class State:
    """One state of the explorer, tokenized once for the drawing and for every selection in it.

    Attributes:
        pictures: By name, for each tokenizer that could encode the text.
        backends: The adapters that they were made with.
        errors: A sentence for each of the others.
        drawing: The comparison, if there is anything to compare.
        view: The same, to save or show.
    """

    def __init__(
        self, tokenizers: Mapping[str, NamedTokenizer], text: str, options: Mapping[str, Any]
    ) -> None:
        self.pictures: dict[str, Picture] = {}
        self.backends: dict[str, Backend] = {}
        self.errors: list[str] = []
        self._traces: dict[str, list[TracedWord]] = {}
        self._split_special_tokens = options["split_special_tokens"]
        # Encoding is a third of the work, and the libraries let other threads run meanwhile.
        with ThreadPoolExecutor() as pool:
            jobs = {
                name: pool.submit(make_picture, tokenizer, text, table=False, **options)
                for name, tokenizer in tokenizers.items()
            }
        for name, tokenizer in tokenizers.items():
            try:
                self.pictures[name] = jobs[name].result()
            except Exception as error:  # A tokenizer may run the user's own code.
                self.errors.append(f"{name}: {error}")
                continue
            self.backends[name] = tokenizer.backend()
        pictures = list(self.pictures.values())
        self.drawing = Comparison(pictures, _COLUMNS) if pictures else None
        self.view = View(self.drawing) if self.drawing else None

    def trace(self, name: str) -> list[TracedWord]:
        """Return a row's tokens by word, with the steps that led to them."""
        if name not in self._traces:
            backend, placement = self.backends[name], self.pictures[name].placement
            self._traces[name] = trace_words(backend, placement, self._split_special_tokens)
        return self._traces[name]


class FrameWriter:
    """Gives a style the same class in every frame, so that a line that stays can be kept.

    Attributes:
        root: The empty element that every frame is drawn in.
    """

    def __init__(self) -> None:
        self._styler = Styler(is_inline=False, is_scripted=True)
        self.root = open_root(Palette(), self._styler) + "</div>"

    def write(self, drawing: Comparison | None, near: int | None = None) -> dict[str, bytes]:
        """Return a frame.

        With `near`, lines too far from there to be in sight are `None`. If there are any, so are
        the notes, which take long to find in so long a text.
        """
        rows = drawing.rows if drawing else []
        lines = self._lines(drawing, near) if drawing else []
        notes = None
        if all(line["markup"] is not None for line in lines):
            notes = write_notes(rows, self._styler) if rows else ""
        layout = {
            "figures": write_figures(rows, self._styler) if rows else "",
            "notes": notes,
            "rows": [
                {"name": row.picture.name, "label": row.label, "size": row.picture.drawn_tokens}
                for row in rows
            ],
            "lines": lines,
            "rules": self._styler.rules(),
        }
        # Bytes travel as they are; ipywidgets would walk through a list and escape a string.
        return {"layout": json.dumps(layout).encode(), "tokens": b"".join(map(_pack_tokens, rows))}

    def _lines(self, drawing: Comparison, near: int | None) -> list[dict[str, object]]:
        rows, edges = drawing.rows, drawing.stretches
        starts = None if near is None else _in_sight(edges, near, len(rows))
        markups = write_lines(rows, edges, drawing.shares_text, self._styler, starts)
        return [
            {"row": number, "start": start, "end": end, "markup": markups.get((stretch, number))}
            for stretch, (start, end) in enumerate(pairwise(edges))
            for number, row in enumerate(rows)
            if start < max(row.picture.end, 1)
        ]


def _in_sight(edges: list[int], position: int, rows: int) -> range:
    """Return where the stretches start that can be in the box together with a position."""
    reach = ceil((BOX_HEIGHT - rows * LINE_HEIGHT) / (rows * LINE_HEIGHT + GAP))
    own = bisect_right(edges, position, hi=len(edges) - 1) - 1
    stop = own + reach + 1
    return range(
        edges[max(own - reach, 0)], edges[stop] if stop < len(edges) - 1 else edges[-1] + 1
    )


def _pack_tokens(row: ComparisonRow) -> bytes:
    """Return the ids, then the starts, then the ends."""
    placement = row.picture.placement
    columns = np.array([placement.tokens.ids, *placement.spans], "<u4")
    return columns[:, : row.picture.drawn_tokens].tobytes()
