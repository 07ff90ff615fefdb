"""The public result of rendering, and showing it wherever the program runs."""

import sys
from pathlib import Path

from tokenseam._files import StrPath, write_text
from tokenseam.rendering.drawing import Drawing
from tokenseam.rendering.html.document import write_document
from tokenseam.rendering.terminal import wants_color


class View:
    """A drawing of tokens. It shows itself as HTML in a notebook, and as text in `print`.

    Example:
        >>> from tokenseam import EncodingVisualizer
        >>> view = EncodingVisualizer("gpt2").render("a 💩", legend=False, table=False)
        >>> print(view)
        gpt2 via tokenizers · 4 tokens · 3 characters · 1 split character
        a│ ┆💩³
    """

    def __init__(self, drawing: Drawing) -> None:
        self._drawing = drawing

    def to_html(self, page: bool = False, *, stylesheet: bool = True) -> str:
        """Return HTML with no script and no request. The same input gives the same bytes.

        Args:
            page: Return a whole page, not a one-line fragment.
            stylesheet: Put the style sheet in the fragment. One copy serves every fragment of a
                page, so the others can leave it out. A whole page always has it.
        """
        drawing = self._drawing
        return write_document(
            drawing.html_body, drawing.title, drawing.palette, page=page, stylesheet=stylesheet
        )

    def save(self, path: StrPath, *, page: bool = True) -> None:
        """Write the view to an `.html` file, whole or not at all.

        Args:
            path: The file. An existing one is replaced.
            page: Write a whole page. `False` writes a fragment to include in another page.

        Raises:
            ValueError: If the suffix names no format that a view can be saved in.
        """
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"Cannot tell the format of {path}. Use the suffix .html.")
        write_text(path, self.to_html(page))

    def _repr_html_(self) -> str:
        return self.to_html()

    def __html__(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        return self._drawing.terminal_text(color=False)


def show(view: View) -> None:
    """Display a view in the running notebook, or else print it."""
    ipython = sys.modules.get("IPython")
    if ipython is not None and hasattr(ipython.get_ipython(), "kernel"):
        from IPython.display import display

        display(view)
        return
    text = view._drawing.terminal_text(wants_color(sys.stdout))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
