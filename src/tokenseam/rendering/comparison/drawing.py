"""The content of a view that compares tokenizers."""

from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from tokenseam.rendering.colors import Palette
from tokenseam.rendering.comparison import html, terminal
from tokenseam.rendering.comparison.cuts import find_disputed_cuts, find_seams
from tokenseam.rendering.comparison.rows import Row, short_labels
from tokenseam.rendering.comparison.stretches import find_stretches
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.picture import Picture


class ComparisonDrawing:
    """One text under several tokenizers.

    Attributes:
        pictures: One for each tokenizer.
        rows: The pictures with their labels, figures and disputed cuts.
        stretches: Grapheme edges, from 0 to the end of the row that is drawn furthest. Every row
            of one stretch is drawn before the next stretch. A row can end earlier.
        shares_text: Whether all rows have the same text. Chat templates give each its own, and
            then there is one stretch and no cut is disputed.
    """

    def __init__(self, pictures: Sequence[Picture], width: int) -> None:
        self.pictures, self._width = pictures, width
        self.shares_text = len({picture.placement.text for picture in pictures}) == 1
        furthest = max(pictures, key=lambda picture: picture.end)
        self.stretches = [0, furthest.end]
        disputed = [np.zeros(0, np.int64) for _ in pictures]
        if self.shares_text:
            seams = [find_seams(picture) for picture in pictures]
            disputed = find_disputed_cuts(pictures, seams)
            self.stretches = find_stretches(furthest, np.logical_and.reduce(seams), width)
        labels = short_labels([picture.name for picture in pictures])
        counts_graphemes = any(picture.splits_other_graphemes for picture in pictures)
        self.rows = list(map(Row, pictures, labels, disputed, repeat(counts_graphemes)))

    @property
    def title(self) -> str:
        return f"Tokens of {', '.join(picture.name for picture in self.pictures)}"

    @property
    def palette(self) -> Palette:
        return self.pictures[0].options.palette

    def html_body(self, styler: Styler) -> Iterable[str]:
        return html.write_comparison(self.rows, self.stretches, self.shares_text, styler)

    def terminal_text(self, color: bool) -> str:
        return terminal.write_comparison(self.rows, self._width, self.shares_text, color)
