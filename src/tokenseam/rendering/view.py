"""The public result of rendering, and showing it wherever the program runs."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from markupsafe import Markup

from tokenseam._base.files import StrPath, atomic_writer, check_writable
from tokenseam._base.findings import Finding
from tokenseam.rendering.blocks import Document
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.html import document
from tokenseam.rendering.html.document import write_document
from tokenseam.rendering.html.style_sheet import style_sheet
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.writer import write_html
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.terminal import text as terminal
from tokenseam.rendering.terminal.text import wants_color


class Drawing(Protocol):
    """The content of a view."""

    @property
    def title(self) -> str: ...
    @property
    def palette(self) -> Palette: ...
    @property
    def findings(self) -> Sequence[Finding]: ...
    def html_body(self, styler: Styler) -> Iterable[str]: ...
    def terminal_text(self, color: bool) -> str: ...
    def figure_blocks(self) -> Iterable[dict[str, Any]]: ...


class SingleDrawing(NamedTuple):
    """One text under one tokenizer."""

    picture: Picture

    @property
    def title(self) -> str:
        return f"Tokens of {self.picture.name}"

    @property
    def palette(self) -> Palette:
        return self.picture.options.palette

    @property
    def findings(self) -> Sequence[Finding]:
        return self.picture.findings

    def html_body(self, styler: Styler) -> Iterable[str]:
        return document.write_picture(self.picture, styler)

    def terminal_text(self, color: bool) -> str:
        return terminal.write_picture(self.picture, color)

    def figure_blocks(self) -> Iterable[dict[str, Any]]:
        from tokenseam.rendering.figures.blocks import picture_blocks  # Few programs need it.

        return picture_blocks(self.picture)


class View:
    """A drawing of tokens. It shows itself as HTML in a notebook, and as text in `print`.

    Example:
        >>> from tokenseam import EncodingVisualizer
        >>> view = EncodingVisualizer("gpt2").render("a 💩", legend=False, table=False)
        >>> print(view)
        gpt2 via tokenizers · 4 tokens · 3 characters · 1 split character
        a│ ┆💩³
    """

    def __init__(self, content: Document | Callable[[], Document] | Drawing) -> None:
        self._drawing: Any = content

    @cached_property
    def _document(self) -> Any:
        """A view that is slow to lay out is given as a function, which is called when needed."""
        return self._drawing() if callable(self._drawing) else self._drawing

    def _terminal_text(self, color: bool) -> str:
        from tokenseam.rendering.terminal.writer import write_terminal  # Slow to import.

        if isinstance(self._document, Document):
            return write_terminal(self._document, color)
        return str(self._document.terminal_text(color))

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Anything that the reader should know, whether or not the view shows its notes."""
        return tuple(self._document.findings)

    def to_html(self, page: bool = False, *, stylesheet: bool = True) -> str:
        """Return HTML with no script and no request. The same input gives the same bytes.

        Args:
            page: Return a whole page, not a one-line fragment.
            stylesheet: Put the style sheet in the fragment. One copy serves every fragment of a
                page, so the others can leave it out. A whole page always has it.
        """
        drawing = self._document
        if isinstance(drawing, Document):
            return write_html(drawing, page=page, stylesheet=stylesheet)
        return write_document(
            drawing.html_body, drawing.title, drawing.palette, page=page, stylesheet=stylesheet
        )

    def save(
        self,
        path: StrPath,
        *,
        page: bool = True,
        stylesheet: bool = True,
        portable: bool = False,
        width: float | None = None,
        font: str | Sequence[str] | None = None,
        font_size: float | None = None,
        dpi: float | None = None,
        dark: bool = False,
        transparent: bool = False,
    ) -> None:
        """Write a file, whole or not at all, in the format that its suffix names.

        A `.pdf`, a `.png` and a portable `.svg` are figures. They need the extra `figure`, and
        take the options from `width` on.

        Args:
            path: An `.html` file; an `.svg` picture, for a README; a `.pdf` or `.png` figure; or a
                `.css` file, for the style sheet alone. An existing file is replaced.
            page: For HTML, write a whole page. `False` writes a fragment to include in another.
            stylesheet: For a fragment, as for `to_html`.
            portable: Write an `.svg` that any program can draw, and not only a browser.
            width: The most points that the figure may be wide; 480 by default.
            font: An installed family, or several. Others draw what these lack.
            font_size: In points; 11 by default.
            dpi: The pixels per inch of a `.png`; 300 by default.
            dark: Draw light text on a dark background.
            transparent: Leave out the background.

        Raises:
            ValueError: If the suffix names no format, or an option does not apply to the format.
            ImportError: If a figure is asked for, and its extra is not installed.

        Example:
            >>> from tempfile import TemporaryDirectory
            >>> from tokenseam import EncodingVisualizer
            >>> with TemporaryDirectory() as folder:
            ...     EncodingVisualizer("hebrew-bpe").render("שלום").save(f"{folder}/shalom.svg")
        """
        suffix = _checked_suffix(path)
        given = {"width": width, "font": font, "font_size": font_size, "dpi": dpi}
        given |= {"dark": dark or None, "transparent": transparent or None}
        figure = {name: value for name, value in given.items() if value is not None}
        write = _as_figure if portable and suffix == ".svg" else _WRITERS[suffix]
        if write is not _as_figure and (figure or portable):
            raise ValueError(
                f"{next(iter(figure), 'portable')} applies only to a figure. Save as .pdf or .png, "
                "or as .svg with portable=True (--portable in the shell)."
            )
        content = write(self, _SaveOptions(suffix, page, stylesheet, figure))
        with atomic_writer(path) as stream:
            stream.write(content)

    def _repr_html_(self) -> str:
        return self.to_html()

    def __html__(self) -> Markup:
        return Markup(self.to_html())

    def __repr__(self) -> str:
        return self._terminal_text(color=False)


class _SaveOptions(NamedTuple):
    suffix: str
    page: bool
    stylesheet: bool
    figure: dict[str, Any]


def _as_html(view: View, options: _SaveOptions) -> bytes:
    return view.to_html(options.page, stylesheet=options.stylesheet).encode()


def _as_svg(view: View, options: _SaveOptions) -> bytes:
    if isinstance(view._document, Document):
        from tokenseam.rendering.html import svg

        return svg.write_svg(view._document).encode()
    from tokenseam.rendering.svg.document import write_svg  # Few programs need it.

    return write_svg(view.to_html(stylesheet=False), view._document.title).encode()


def _as_css(view: View, options: _SaveOptions) -> bytes:
    return f"{style_sheet()}\n".encode()


def _as_figure(view: View, options: _SaveOptions) -> bytes:
    from tokenseam.rendering.figures.document import FigureOptions, write_figure
    from tokenseam.rendering.figures.writer import describe_document

    drawing = view._document
    figure = FigureOptions(**options.figure)
    is_new = isinstance(drawing, Document)
    parts = describe_document(drawing) if is_new else list(drawing.figure_blocks())
    return write_figure(parts, drawing.title, options.suffix[1:], figure)


_WRITERS = {
    ".html": _as_html,
    ".htm": _as_html,
    ".svg": _as_svg,
    ".css": _as_css,
    ".pdf": _as_figure,
    ".png": _as_figure,
}


def _checked_suffix(path: StrPath) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise ValueError(
            f"Cannot tell the format of {path}. Use the suffix .html for a page, .svg for a "
            "picture, .pdf or .png for a figure, or .css for the style sheet."
        )
    return suffix


def check_savable(path: StrPath) -> None:
    """Raise now what `View.save` would raise for `path` after some long work."""
    if _WRITERS[_checked_suffix(path)] is _as_figure:
        from tokenseam.rendering.figures.document import import_typst

        import_typst()
    check_writable(path)


def show(view: View) -> None:
    """Display a view in the notebook or app that runs this program, or else print it."""
    if display := _host_display():
        display(view)
        return
    text = view._terminal_text(wants_color(sys.stdout))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _host_display() -> Callable[[View], object] | None:
    """Return the running host's function that displays HTML.

    A host that runs this program has been imported already, so none is imported here.
    """
    modules: dict[str, Any] = sys.modules
    display: Callable[[View], object] | None = None
    if "marimo" in modules and modules["marimo"].running_in_notebook():
        display = modules["marimo"].output.append
    elif "streamlit" in modules and modules["streamlit"].runtime.exists():
        display = modules["streamlit"].html
    elif "IPython" in modules and hasattr(modules["IPython"].get_ipython(), "kernel"):
        display = modules["IPython"].display.display
    return display
