"""Show one text under several tokenizers."""

import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tokenseam.alignment.annotations import Converter
from tokenseam.alignment.inputs import Input
from tokenseam.alignment.wording import distinct_names, listing, quoted
from tokenseam.rendering.comparison.drawing import ComparisonDrawing
from tokenseam.rendering.view import View
from tokenseam.visualizer import EncodingVisualizer


def compare(
    tokenizers: Iterable[object] | Mapping[str, object],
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
    remedy = "Give a positive whole number of columns."
    if not isinstance(width, numbers.Integral):
        raise TypeError(f"width is {width!r}. {remedy}")
    if width < 1:
        raise ValueError(f"width is {width}. {remedy}")

    visualizers = [
        EncodingVisualizer(tokenizer, annotation_converter=annotation_converter, name=name)
        for name, tokenizer in name_tokenizers(tokenizers)
    ]
    names = distinct_names([one._name_of(one._backend) for one in visualizers])
    scores = _checked_scores(scores, names)
    text, annotations = _reusable(text), _reusable(annotations)
    pictures = [
        visualizer._picture(
            name, text, annotations=annotations, scores=scores.get(name), table=table, **options
        )
        for name, visualizer in zip(names, visualizers, strict=True)
    ]
    return View(ComparisonDrawing(pictures, int(width)))


def name_tokenizers(
    tokenizers: Iterable[object] | Mapping[str, object],
) -> list[tuple[str | None, object]]:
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
