"""Show one text under several tokenizers."""

import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

from tokenseam.alignment.annotations import Converter
from tokenseam.rendering.comparison.drawing import ComparisonDrawing
from tokenseam.rendering.comparison.rows import distinct_names
from tokenseam.rendering.drawing import SingleDrawing
from tokenseam.rendering.view import View
from tokenseam.visualizer import EncodingVisualizer


def compare(
    tokenizers: Iterable[object] | Mapping[str, object],
    text: str,
    annotations: Iterable[Any] | None = None,
    *,
    width: int = 64,
    annotation_converter: Converter | None = None,
    table: bool = False,
    **options: Any,
) -> View:
    """Draw one text under several tokenizers, a row each, and mark the cuts they disagree on.

    Args:
        tokenizers: A list of anything that `EncodingVisualizer` takes, or a mapping from the name
            to show to such a tokenizer.
        text: The text.
        annotations: As for `EncodingVisualizer.render`. They are drawn on every row.
        width: A text of more columns than this is cut into stretches, each with all the rows, so
            that the same words stay under each other.
        annotation_converter: As for `EncodingVisualizer`.
        table: List each tokenizer's first tokens in a table.
        **options: Any other option of `EncodingVisualizer.render`. It applies to every row.

    Raises:
        TypeError: If `tokenizers` is a single tokenizer.
        ValueError: If there are no tokenizers, or `width` is under 1.

    Example:
        >>> compare(["gpt2", "hebrew-bpe"], "Shalom, שלום", header=False, legend=False)
        gpt2        Sh┈│al│om│,│ ┆ש²┃ל┃ו┃ם²
        hebrew-bpe  S┃h│al│om│,│ שלום
    """
    remedy = "Give a positive whole number of columns."
    if not isinstance(width, numbers.Integral):
        raise TypeError(f"width is {width!r}. {remedy}")
    if width < 1:
        raise ValueError(f"width is {width}. {remedy}")
    if isinstance(annotations, Iterator):
        annotations = list(annotations)

    pictures = []
    for name, tokenizer in _named(tokenizers):
        visualizer = EncodingVisualizer(tokenizer, True, annotation_converter, name=name)
        view = visualizer.render(text, annotations, table=table, **options)
        pictures.append(cast(SingleDrawing, view._drawing).picture)
    for picture, name in zip(pictures, distinct_names([p.name for p in pictures]), strict=True):
        picture.name = name
    return View(ComparisonDrawing(pictures, int(width)))


def _named(tokenizers: Iterable[object] | Mapping[str, object]) -> list[tuple[str | None, object]]:
    if isinstance(tokenizers, str | bytes) or not isinstance(tokenizers, Iterable):
        raise TypeError(
            f"tokenizers must be a list or a mapping, not {type(tokenizers).__name__}. "
            "Put a single tokenizer in a list."
        )
    named: list[tuple[str | None, object]] = (
        list(tokenizers.items())
        if isinstance(tokenizers, Mapping)
        else [(None, tokenizer) for tokenizer in tokenizers]
    )
    if not named:
        raise ValueError(
            'There are no tokenizers to compare. Give at least one, as in ["gpt2", "hebrew-bpe"].'
        )
    return named
