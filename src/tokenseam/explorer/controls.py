"""The stock widgets around the canvas."""

import json
from collections.abc import Iterable
from importlib.resources import files

import ipywidgets  # type: ignore[import-untyped]
import traitlets


class _TextBox(ipywidgets.Textarea):  # type: ignore[misc]
    # Echoing each key back to the browser would hold up the drawing behind it.
    value = traitlets.Unicode().tag(sync=True, echo_update=False)


class Controls:
    """The text box, and the two bars of settings above and below the drawing.

    Attributes:
        text: The text box.
        sample: Its value is a sample passage, or empty for the user's own text.
        tokenizers: A check box for each name.
        special: Whether to add special tokens.
        path: The file to save to.
        save: The button that does it.
        saved: Says where the view was saved.
    """

    def __init__(self, names: Iterable[str]) -> None:
        samples = json.loads((files("tokenseam") / "samples.json").read_text(encoding="utf-8"))
        passages = [(passage["language"], passage["text"]) for passage in samples["passages"]]
        self.text = _TextBox(
            placeholder="Type some text, or choose a sample language.",
            rows=3,
            layout={"width": "auto"},
        )
        self.sample = ipywidgets.Dropdown(
            options=[("Your text", ""), *passages],
            description="Sample",
            tooltip=samples["note"],
            style={"description_width": "auto"},
            layout={"width": "auto", "margin": "2px 20px 2px 2px"},
        )
        self.tokenizers = {name: _check_box(name) for name in names}
        self.special = _check_box("Special tokens")
        self.path = ipywidgets.Text("tokens.html", tooltip="File name", layout={"width": "180px"})
        self.save = ipywidgets.Button(description="Save as HTML", layout={"width": "auto"})
        self.saved = ipywidgets.Label()

    def around(self, canvas: ipywidgets.Widget) -> list[ipywidgets.Widget]:
        """Return the widgets from top to bottom."""
        settings = _bar(self.sample, *self.tokenizers.values(), self.special)
        return [self.text, settings, canvas, _bar(self.path, self.save, self.saved)]


def _check_box(description: str) -> ipywidgets.Checkbox:
    layout = {"width": "auto", "margin": "2px 14px 2px 2px"}
    return ipywidgets.Checkbox(True, description=description, indent=False, layout=layout)


def _bar(*children: ipywidgets.Widget) -> ipywidgets.HBox:
    return ipywidgets.HBox(children, layout={"flex_flow": "row wrap"})
