"""The part of the explorer that runs in the browser."""

from importlib.resources import files

import anywidget
import traitlets

from tokenseam.explorer.frames import BOX_HEIGHT
from tokenseam.rendering.html.templating import style_sheet

_BOX = f".ts-canvas .ts-rows{{max-height:{BOX_HEIGHT}px}}"


def _read(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


class Canvas(anywidget.AnyWidget):
    """Shows a frame, links its rows under the pointer, and reports what is picked.

    It sends a message to ask for what was put off while keys were coming: once they have stopped
    for a moment, when the focus moves, or as soon as it needs a line that the frame left out.

    Attributes:
        frame: `FrameWriter.write()`, with its `number` and the position last `edited`.
        pick: A `Pick`, or `None`. Both sides set it.
        details: `describe_pick()`, or `None`.
        errors: Sentences to show above the drawing.
        root: `FrameWriter.root`.
        sheet: The styles of the drawing, which is in a shadow tree.
        static_copy: The class of the output that stands in for the widget where that cannot run.
    """

    # anywidget loads one module, so the files are joined and share their names.
    _esm = "".join(map(_read, ("dom.js", "slots.js", "rows.js", "canvas.js")))
    # Each line of the text box takes its own direction, as in the drawing.
    _css = ".ts-explorer textarea{unicode-bidi:plaintext;font-size:15px!important}"

    frame = traitlets.Any().tag(sync=True)
    pick = traitlets.Any().tag(sync=True)
    details = traitlets.Any().tag(sync=True)
    errors = traitlets.Any(()).tag(sync=True)
    root = traitlets.Unicode().tag(sync=True)
    sheet = traitlets.Unicode(style_sheet() + _read("canvas.css") + _BOX).tag(sync=True)
    static_copy = traitlets.Unicode().tag(sync=True)
