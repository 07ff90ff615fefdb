"""Draw a text under the tokenizers that work, and keep the errors of those that do not."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

from tokenseam.alignment.limits import check_traceable
from tokenseam.alignment.merges import TracedToken, trace_merges
from tokenseam.alignment.wording import defused, distinct_names
from tokenseam.backends.base import Backend
from tokenseam.backends.merges import read_merge_rules
from tokenseam.comparison import name_tokenizers
from tokenseam.rendering.comparison.drawing import ComparisonDrawing
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.view import View
from tokenseam.visualizer import EncodingVisualizer

_COLUMNS = 64


def load_visualizers(
    tokenizers: Iterable[object] | Mapping[str, object],
) -> tuple[dict[str, EncodingVisualizer], list[str]]:
    """Return the visualizers under distinct names, and why any others could not be loaded."""
    names, visualizers, errors = [], [], []
    for name, tokenizer in name_tokenizers(tokenizers):
        try:
            visualizer = EncodingVisualizer(tokenizer, name=name)
        except (ImportError, OSError, TypeError, ValueError) as error:
            errors.append(str(error) if name is None else f"{name}: {error}")
        else:
            names.append(defused(visualizer._name_of(visualizer._backend)))
            visualizers.append(visualizer)
    return dict(zip(distinct_names(names), visualizers, strict=True)), errors


class Scene:
    """One state of the explorer, tokenized once for the drawing and for every selection in it.

    Attributes:
        pictures: By name, for each tokenizer that could encode the text.
        backends: The adapters that they were made with.
        errors: A sentence for each of the others.
        drawing: The comparison, if there is anything to compare.
        view: The same, to save or show.
    """

    def __init__(
        self, visualizers: Mapping[str, EncodingVisualizer], text: str, add_special_tokens: bool
    ) -> None:
        self.pictures: dict[str, Picture] = {}
        self.backends: dict[str, Backend] = {}
        self.errors: list[str] = []
        self._traces: dict[str, list[TracedToken]] = {}
        options = {"add_special_tokens": add_special_tokens, "table": False}
        # Encoding is a third of the work, and the libraries let other threads run meanwhile.
        with ThreadPoolExecutor() as pool:
            jobs = {
                name: pool.submit(visualizer._picture, name, text, **options)
                for name, visualizer in visualizers.items()
            }
        for name, visualizer in visualizers.items():
            try:
                self.pictures[name] = jobs[name].result()
            except Exception as error:  # A tokenizer may run the user's own code.
                self.errors.append(f"{name}: {error}")
                continue
            self.backends[name] = visualizer._loaded[1]
        pictures = list(self.pictures.values())
        self.drawing = ComparisonDrawing(pictures, _COLUMNS) if pictures else None
        self.view = View(self.drawing) if self.drawing else None

    def trace(self, name: str) -> list[TracedToken] | str:
        """Return a row's tokens with their merges, or the kind of its model if that has none."""
        if name not in self._traces:
            rules = read_merge_rules(self.backends[name])
            if isinstance(rules, str):
                return rules
            placement = self.pictures[name].placement
            check_traceable(placement.text)
            self._traces[name] = trace_merges(rules, placement)
        return self._traces[name]
