"""The live widget. Importing this package imports ipywidgets and anywidget."""

from tokenseam.backends.named import Tokenizers
from tokenseam.explorer.widget import Explorer

__all__ = ["explore"]


def explore(
    tokenizers: Tokenizers,
    text: str = "",
    *,
    add_special_tokens: bool = True,
    split_special_tokens: bool | None = None,
    max_tokens: int | None = 25_000,
) -> Explorer:
    """Return a Jupyter or marimo widget that draws a text under several tokenizers as you type.

    Hover over a token to light the same characters in every row. Click it, or use the arrow keys,
    to see its bytes, its code points and why the text was cut there. A tokenizer that cannot be
    loaded, or cannot encode the text, is reported inside the widget, and the others are still
    drawn.

    Args:
        tokenizers: A list of anything that `EncodingVisualizer` takes, or a mapping from the name
            to show to such a tokenizer.
        text: The text to start with.
        add_special_tokens: As for `EncodingVisualizer.render`.
        split_special_tokens: As for `EncodingVisualizer.render`.
        max_tokens: As for `EncodingVisualizer.render`. It applies to each row.

    Returns:
        An ipywidgets widget with `save(path)`, and traits to read, set or `observe`: `text`,
        `selection` (a `(start, end)` of string indices, or `None`), `shown` (the names of the
        tokenizers drawn) and the three options above.

    Raises:
        TypeError: If `tokenizers` is a single tokenizer, or `text` is not a string.
        ValueError: If there are no tokenizers, the text has a lone surrogate, or `max_tokens` is
            under 1.

    Example:
        >>> explorer = explore(["gpt2", "hebrew-bpe"], "💩 שלום")
        >>> explorer.selection = (2, 6)
        >>> explorer.text[slice(*explorer.selection)]
        'שלום'
    """
    return Explorer(
        tokenizers,
        text,
        add_special_tokens=add_special_tokens,
        split_special_tokens=split_special_tokens,
        max_tokens=max_tokens,
    )
