"""Keep an ordinary output beside the widget, for when the notebook has no kernel."""

import uuid

from IPython.display import display
from markupsafe import escape

from tokenseam.rendering.view import View


class StaticCopy:
    """A static copy of the drawing, which the canvas hides for as long as it is alive.

    HTML in the widget's own output would not do: JupyterLab prefers a dead widget to it.

    Attributes:
        name: The class of its element, and the id by which the output is updated.
    """

    def __init__(self) -> None:
        self.name = f"ts-static-{uuid.uuid4().hex}"
        self._content: tuple[View | None, list[str]] | None = None

    def show(self, view: View | None, errors: list[str]) -> None:
        self._publish(view, errors, update=False)

    def update(self, view: View | None, errors: list[str]) -> None:
        if self._content not in (None, (view, errors)):
            self._publish(view, errors, update=True)

    def _publish(self, view: View | None, errors: list[str], update: bool) -> None:
        self._content = view, errors
        parts = [*errors, *([view] if view else [])]
        body = "".join(f"<div>{escape(part)}</div>" for part in parts)
        bundle = {
            "text/html": f'<div class="{self.name}">{body}</div>',
            "text/plain": "\n".join(map(str, parts)),
        }
        display(bundle, raw=True, display_id=self.name, update=update)
