"""Draw a text under the tokenizers that work, and keep the errors of those that do not."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tokenseam.backends.base import Backend
from tokenseam.backends.named import NamedTokenizer
from tokenseam.comparison.comparison import Comparison
from tokenseam.explanation.tracing import TracedWord, trace_words
from tokenseam.rendering.picture import Picture, make_picture
from tokenseam.rendering.view import View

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
