"""The public result of rendering, and showing it wherever the program runs."""

import sys
from pathlib import Path

from markupsafe import Markup

from tokenseam._files import StrPath, write_text
from tokenseam.rendering.drawing import Drawing
from tokenseam.rendering.html.document import style_sheet, write_document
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

    def save(self, path: StrPath, *, page: bool = True, stylesheet: bool = True) -> None:
        """Write a file, whole or not at all, in the format that its suffix names.

        Args:
            path: An `.html` file; an `.svg` picture, for a README; or a `.css` file, for the style
                sheet alone, which is the same for every view. An existing file is replaced.
            page: For HTML, write a whole page. `False` writes a fragment to include in another.
            stylesheet: For a fragment, as for `to_html`.

        Raises:
            ValueError: If the suffix names no format that a view can be saved in.

        Example:
            >>> from tempfile import TemporaryDirectory
            >>> from tokenseam import EncodingVisualizer
            >>> with TemporaryDirectory() as folder:
            ...     EncodingVisualizer("hebrew-bpe").render("שלום").save(f"{folder}/shalom.svg")
        """
        match Path(path).suffix.lower():
            case ".html" | ".htm":
                content = self.to_html(page, stylesheet=stylesheet)
            case ".svg":
                from tokenseam.rendering.svg.document import write_svg  # Few programs need it.

                content = write_svg(self.to_html(stylesheet=False), self._drawing.title)
            case ".css":
                content = style_sheet() + "\n"
            case _:
                raise ValueError(
                    f"Cannot tell the format of {path}. Use the suffix .html for a page, .svg for "
                    "a picture or .css for the style sheet."
                )
        write_text(path, content)

    def _repr_html_(self) -> str:
        return self.to_html()

    def __html__(self) -> Markup:
        return Markup(self.to_html())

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
