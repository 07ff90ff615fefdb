"""The visualizer: one tokenizer, ready to align and draw any text."""

from collections.abc import Iterable, Mapping
from typing import Any

from tokenseam.alignment.aligner import align_text
from tokenseam.alignment.annotations import Converter, read_annotations
from tokenseam.alignment.model import Alignment
from tokenseam.backends.base import Backend
from tokenseam.backends.loading import load_backend
from tokenseam.rendering.colors import make_palette
from tokenseam.rendering.drawing import SingleDrawing
from tokenseam.rendering.options import Direction, Options
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.view import View, show


class EncodingVisualizer:
    """Shows how a tokenizer cuts text. It never changes the tokenizer, and threads can share it.

    Args:
        tokenizer: A tokenizer from tokenizers, transformers, tiktoken or sentencepiece; a path to
            a `tokenizer.json`, a `.model` file or a model folder; a Hub name;
            `"tiktoken:<encoding or model>"`; or the bundled `"hebrew-bpe"`.
        default_to_notebook: Whether a call shows the view. If not, it returns an HTML page.
        annotation_converter: Turns each of your own annotations into an `Annotation`, or into any
            other form that `render` takes.
        name: What the view calls the tokenizer.

    Raises:
        TypeError: If the tokenizer's tokens cannot be placed on a text.
        FileNotFoundError: If a path does not exist.
        ValueError: If a file is damaged, or a name cannot be loaded.
        ImportError: If the tokenizer needs an extra that is not installed.

    Example:
        >>> visualizer = EncodingVisualizer("gpt2")
        >>> visualizer("בני אדם 💩", legend=False, table=False)
        gpt2 via tokenizers · 13 tokens · 9 characters · 5 split characters
        ב│נ²│י│ ┆א²│ד²│ם²│ ┆💩³
    """

    def __init__(
        self,
        tokenizer: object,
        default_to_notebook: bool = True,
        annotation_converter: Converter | None = None,
        *,
        name: str | None = None,
    ) -> None:
        self.tokenizer = tokenizer
        self.default_to_notebook = default_to_notebook
        self._converter = annotation_converter
        self._name = name
        self._loaded = (tokenizer, load_backend(tokenizer))

    def __call__(
        self,
        text: str,
        annotations: Iterable[Any] | None = None,
        default_to_notebook: bool | None = None,
        **options: Any,
    ) -> str | None:
        """Show the tokens of `text`: as HTML in a notebook, and as text anywhere else.

        Args:
            text: The text.
            annotations: As for `render`.
            default_to_notebook: Overrides the visualizer's setting for this call.
            **options: Any option of `render`.

        Returns:
            `None`, or a whole HTML page if `default_to_notebook` is false.
        """
        view = self.render(text, annotations, **options)
        if not (self.default_to_notebook if default_to_notebook is None else default_to_notebook):
            return view.to_html(page=True)
        show(view)
        return None

    def align(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
    ) -> Alignment:
        """Find the tokens that cover each character of `text`.

        Args:
            text: The text.
            add_special_tokens: Add the tokens that the tokenizer puts around a text, like `[CLS]`.
            split_special_tokens: Read special tokens typed in the text as plain text. `None`
                follows the tokenizer's own setting.

        Raises:
            ValueError: If the text has a lone surrogate, or the tokenizer cannot encode it.

        Example:
            >>> alignment = EncodingVisualizer("bert-base-uncased").align("Otters nap.")
            >>> [token.piece for token in alignment.tokens]
            ['[CLS]', 'otter', '##s', 'nap', '.', '[SEP]']
        """
        placement = align_text(
            self._backend,
            text,
            add_special_tokens=add_special_tokens,
            split_special_tokens=split_special_tokens,
        )
        return Alignment(placement)

    def render(
        self,
        text: str,
        annotations: Iterable[Any] | None = None,
        *,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
        direction: Direction = "auto",
        max_tokens: int | None = 25_000,
        header: bool = True,
        legend: bool = True,
        notes: bool = True,
        table: bool = True,
        colors: Mapping[str, str] | None = None,
        label_colors: Mapping[str, str] | None = None,
    ) -> View:
        """Draw the tokens of `text`.

        Args:
            text: The text.
            annotations: Labelled stretches, which may nest and overlap: `Annotation`s,
                `(start, end, label)` tuples, dicts from a transformers NER pipeline or spaCy spans.
            add_special_tokens: As for `align`.
            split_special_tokens: As for `align`.
            direction: `"ltr"` or `"rtl"` for every line; `"auto"` follows each line's first letter.
            max_tokens: The most tokens to draw; `None` draws all. The counts cover the whole text.
            header: Show the tokenizer's name and the counts.
            legend: Explain the marks in use.
            notes: Show the alignment's notes.
            table: List the first tokens in a table, folded in HTML.
            colors: HTML colours for any of `"even"`, `"odd"`, `"split"`, `"unknown"`, `"special"`
                and `"dropped"`, as hex, `rgb()`, `rgba()` or CSS names.
            label_colors: Colours for annotations, by label.

        Raises:
            ValueError: If an annotation does not fit the text, or an option has no such value.

        Example:
            >>> view = EncodingVisualizer("gpt2").render("Tel Aviv", [(0, 8, "LOC")])
            >>> "LOC" in view.to_html()
            True
        """
        palette = make_palette(colors, label_colors)
        options = Options(direction, max_tokens, header, legend, notes, table, palette)
        alignment = self.align(
            text, add_special_tokens=add_special_tokens, split_special_tokens=split_special_tokens
        )
        checked = read_annotations(annotations, text, self._converter)
        backend = self._loaded[1]
        name = backend.name if self._name is None else str(self._name)
        picture = Picture(alignment._placement, checked, options, name, backend.library)
        return View(SingleDrawing(picture))

    @property
    def _backend(self) -> Backend:
        """The adapter, made anew if the user has edited or replaced the tokenizer since."""
        tokenizer, backend = self._loaded
        if tokenizer is not self.tokenizer or not backend.is_current():
            backend = load_backend(self.tokenizer)
            self._loaded = (self.tokenizer, backend)
        return backend
