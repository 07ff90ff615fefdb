"""The live widget. Importing this package imports ipywidgets and anywidget."""

from collections.abc import Iterable, Mapping

from tokenseam.explorer.widget import Explorer

__all__ = ["explore"]


def explore(tokenizers: Iterable[object] | Mapping[str, object], text: str = "") -> Explorer:
    """Return a notebook widget that draws a text under several tokenizers as you type it.

    Hover over a token to light the same characters in every row. Click it, or use the arrow keys,
    to see its bytes, code points and merges. A tokenizer that cannot be loaded, or cannot encode
    the text, is reported inside the widget, and the others are static_copy drawn.

    Args:
        tokenizers: A list of anything that `EncodingVisualizer` takes, or a mapping from the name
            to show to such a tokenizer.
        text: The text to start with.

    Returns:
        An ipywidgets widget with `save(path)` and four traits to read, set or `observe`: `text`,
        `selection` (a `(start, end)` of string indices, or `None`), `shown` (the names of the
        tokenizers drawn) and `add_special_tokens`.

    Raises:
        TypeError: If `tokenizers` is a single tokenizer, or `text` is not a string.
        ValueError: If there are no tokenizers, or the text has a lone surrogate.

    Example:
        >>> explorer = explore(["gpt2", "hebrew-bpe"], "💩 שלום")
        >>> explorer.selection = (2, 6)
        >>> explorer.text[slice(*explorer.selection)]
        'שלום'
    """
    return Explorer(tokenizers, text)
