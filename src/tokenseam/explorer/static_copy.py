"""Keep an ordinary output beside the widget, for when the notebook has no kernel."""

import uuid
from typing import Any

from IPython.display import display
from markupsafe import escape

from tokenseam.explorer.frames import Frame


class StaticCopy:
    """A static copy of the drawing, which the widget hides for as long as it is alive.

    HTML in the widget's own output would not do: JupyterLab prefers a dead widget to it.

    Attributes:
        name: The class of its element, and the id by which the output is updated.
        output: The output as a notebook stores it, or `None` before it is shown. Its metadata
            tells the browser which frame it shows.
    """

    def __init__(self, load_errors: list[str]) -> None:
        self.name, self._load_errors = f"ts-static-{uuid.uuid4().hex}", load_errors
        self.output: dict[str, Any] | None = None

    def update(self, frame: Frame) -> None:
        if self.output and self.output["metadata"][self.name] != frame.number:
            self.show(frame, update=True)

    def show(self, frame: Frame, *, update: bool = False) -> None:
        parts = [*self._load_errors, *frame.errors, *([frame.view] if frame.view else [])]
        body = "".join(f"<div>{escape(part)}</div>" for part in parts)
        data = {
            "text/html": f'<div class="{self.name}">{body}</div>',
            "text/plain": "\n".join(map(str, parts)),
        }
        metadata = {self.name: frame.number}
        self.output = {"output_type": "display_data", "data": data, "metadata": metadata}
        display(data, metadata=metadata, raw=True, display_id=self.name, update=update)
