"""Show one text under several tokenizers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tokenseam._base.checks import whole_number
from tokenseam._base.findings import Finding
from tokenseam._base.wording import listing, quoted
from tokenseam.alignment.annotations import Converter
from tokenseam.alignment.inputs.dispatch import Input
from tokenseam.backends.named import Tokenizers, resolve_tokenizers
from tokenseam.comparison import html, terminal
from tokenseam.comparison.cuts import find_boundaries, find_disputed_cuts
from tokenseam.comparison.ids import find_other_ids
from tokenseam.comparison.rows import ComparisonRow, short_labels
from tokenseam.comparison.stretches import find_stretches
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.picture import Picture, make_picture
from tokenseam.rendering.view import View


def compare(
    tokenizers: Tokenizers,
    text: Input,
    annotations: Iterable[Any] | None = None,
    *,
    width: int = 64,
    annotation_converter: Converter | None = None,
    scores: Mapping[str, Iterable[float | None]] | None = None,
    table: bool = False,
    **options: Any,
) -> View:
    """Draw one text under several tokenizers, a row each, and mark the cuts they disagree on.

    Args:
        tokenizers: A list of anything that `EncodingVisualizer` takes, or a mapping from the name
            to show to such a tokenizer.
        text: As for `EncodingVisualizer.render`.
        annotations: As for `EncodingVisualizer.render`. They are drawn on every row.
        width: A text of more columns than this is cut into stretches, each with all the rows, so
            that the same words stay under each other.
        annotation_converter: As for `EncodingVisualizer`.
        scores: For any of the rows, by its name, one number per token to draw as a heat map.
        table: List each tokenizer's first tokens in a table.
        **options: Any other option of `EncodingVisualizer.render`. It applies to every row.

    Raises:
        TypeError: If `tokenizers` is a single tokenizer, or `scores` is not a mapping.
        ValueError: If there are no tokenizers, `width` is under 1, or `scores` names no row.

    Example:
        >>> compare(["gpt2", "hebrew-bpe"], "Shalom, שלום", header=False, legend=False)
        gpt2        Sh┈│al│om│,│ ┆ש²┃ל┃ו┃ם²
        hebrew-bpe  S┃h│al│om│,│ שלום
    """
    width = whole_number("width", width, least=1)
    named = resolve_tokenizers(tokenizers)
    scores = _checked_scores(scores, list(named))
    text, annotations = _reusable(text), _reusable(annotations)
    pictures = [
        make_picture(
            tokenizer,
            text,
            annotations,
            converter=annotation_converter,
            scores=scores.get(name),
            table=table,
            **options,
        )
        for name, tokenizer in named.items()
    ]
    return View(Comparison(pictures, width))


def _checked_scores(scores: object, names: list[str]) -> Mapping[str, Any]:
    if scores is None:
        return {}
    remedy = f"Map the name of a row to its scores. The rows are {listing(names, 10)}."
    if not isinstance(scores, Mapping):
        raise TypeError(f"Each row has its own tokens, so scores cannot be one list. {remedy}")
    if strangers := [quoted(str(name), 60) for name in scores if name not in names]:
        raise ValueError(f"There are scores for {listing(strangers)}, but no such row. {remedy}")
    return scores


def _reusable(given: Any) -> Any:
    """Read iterators into lists, or the first row would use them up."""
    if isinstance(given, Mapping):
        return {name: _reusable(members) for name, members in given.items()}
    return list(given) if isinstance(given, Iterator) else given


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
