"""Show one text under several tokenizers."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tokenseam._base.findings import Finding
from tokenseam.comparison import html, terminal
from tokenseam.comparison.cuts import find_boundaries, find_disputed_cuts
from tokenseam.comparison.old_ids import find_other_ids
from tokenseam.comparison.old_rows import ComparisonRow, short_labels
from tokenseam.comparison.stretches import find_stretches
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.picture import Picture


class Comparison:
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
            boundaries = [find_boundaries(picture) for picture in pictures]
            disputed = find_disputed_cuts(pictures, boundaries)
            self.stretches = find_stretches(furthest, np.logical_and.reduce(boundaries), width)
        labels = short_labels([picture.name for picture in pictures])
        other_ids = find_other_ids([picture.placement for picture in pictures], labels)
        self.rows = list(map(ComparisonRow, pictures, labels, disputed, other_ids))

    @property
    def title(self) -> str:
        return f"Tokens of {', '.join(picture.name for picture in self.pictures)}"

    @property
    def palette(self) -> Palette:
        return self.pictures[0].options.palette

    @property
    def findings(self) -> Sequence[Finding]:
        return [finding for row in self.rows for finding in row.findings]

    def html_body(self, styler: Styler) -> Iterable[str]:
        return html.write_comparison(self.rows, self.stretches, self.shares_text, styler)

    def terminal_text(self, color: bool) -> str:
        return terminal.write_comparison(self.rows, self._width, self.shares_text, color)

    def figure_blocks(self) -> Iterable[dict[str, Any]]:
        from tokenseam.comparison.figure import comparison_blocks  # Few programs need it.

        return comparison_blocks(self.rows, self.stretches, self.shares_text)
