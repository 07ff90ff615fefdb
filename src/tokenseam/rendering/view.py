"""The public result of rendering: showing it wherever the program runs, and saving it."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from weakref import WeakSet

from markupsafe import Markup

from tokenseam._base.files import StrPath, atomic_writer, check_writable
from tokenseam._base.findings import Finding
from tokenseam.rendering.blocks import Document
from tokenseam.rendering.html import write_html
from tokenseam.rendering.html.styler import style_sheet

_FIGURES = ("pdf", "png")


class View:
    """A drawing of tokens. It shows itself as HTML in a notebook, and as text in `print`.

    Example:
        >>> from tokenseam import EncodingVisualizer
        >>> view = EncodingVisualizer("gpt2").render("a 💩", legend=False, table=False)
        >>> print(view)
        4 tokens · 3 characters · 1 split character · gpt2
        a│ ┆💩³
    """

    def __init__(self, content: Document | Callable[[], Document]) -> None:
        self._content = content

    @cached_property
    def _document(self) -> Document:
        """A document that is slow to make is given as a function, which is called when needed."""
        return self._content() if callable(self._content) else self._content

    def _terminal_text(self, color: bool) -> str:
        from tokenseam.rendering.terminal import write_terminal  # Slow to import.

        return write_terminal(self._document, color)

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
        return write_html(self._document, page=page, stylesheet=stylesheet)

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
        given = {"width": width, "font": font, "font_size": font_size, "dpi": dpi}
        given |= {"dark": dark or None, "transparent": transparent or None}
        figure: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        file_format = _format_of(path)
        # Few programs need a figure or an SVG, so those writers are imported late.
        if file_format in _FIGURES or (portable and file_format == "svg"):
            from tokenseam.rendering.figures import FigureOptions, write_figure

            content = write_figure(self._document, file_format, FigureOptions(**figure))
        elif figure or portable:
            raise ValueError(
                f"{next(iter(figure), 'portable')} applies only to a figure. Save as .pdf or .png, "
                "or as .svg with portable=True (--portable in the shell)."
            )
        elif file_format == "svg":
            from tokenseam.rendering.html.svg import write_svg

            content = write_svg(self._document).encode()
        elif file_format == "css":
            content = f"{style_sheet()}\n".encode()
        else:
            content = write_html(self._document, page=page, stylesheet=stylesheet).encode()
        with atomic_writer(path) as stream:
            stream.write(content)

    def _repr_html_(self) -> str:
        return self.to_html()

    def __html__(self) -> Markup:
        return Markup(self.to_html())

    def __repr__(self) -> str:
        return self._terminal_text(color=False)


def show(view: View) -> None:
    """Display a view in the notebook or app that runs this program, or else print it."""
    if display := _host_display():
        display(view)
        return
    is_refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    text = view._terminal_text(color=sys.stdout.isatty() and not is_refused)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _host_display() -> Callable[[View], object] | None:
    """Return the running host's function that displays HTML.

    A host that runs this program has been imported already, so none is imported here.
    """
    modules: dict[str, Any] = sys.modules
    display: Callable[[View], object] | None = None
    if "marimo" in modules and modules["marimo"].running_in_notebook():
        display = _show_in_marimo
    elif "streamlit" in modules and modules["streamlit"].runtime.exists():
        display = modules["streamlit"].html
    elif "IPython" in modules and hasattr(modules["IPython"].get_ipython(), "kernel"):
        display = modules["IPython"].display.display
    return display


def _show_in_marimo(view: View) -> None:
    sys.modules["marimo"].output.append(view)
    with suppress(ImportError, AttributeError):  # Another version may lack these private names.
        from marimo._runtime.context import get_context

        if execution := get_context().execution_context:
            _marimo_outputs_to_keep().add(execution.output)


@cache
def _marimo_outputs_to_keep() -> WeakSet[Any]:
    """Have marimo put a cell's value under the outputs in the returned set.

    It lets the value replace whatever was appended, and has no public way to keep both.
    """
    from marimo import vstack
    from marimo._runtime.runner.cell_runner import Runner

    finish = Runner._run_post_execution_hooks
    outputs: WeakSet[Any] = WeakSet()

    def stack_and_finish(self: Runner, cell: Any, ctx: Any, run_result: Any) -> None:
        shown, value = run_result.accumulated_output, run_result.output
        if value is not None and shown and shown in outputs:
            run_result.output = vstack([shown.stack(), value])
        finish(self, cell, ctx, run_result)

    Runner._run_post_execution_hooks = stack_and_finish  # type: ignore[method-assign]
    return outputs


def check_savable(path: StrPath) -> None:
    """Raise now what `View.save` would raise for `path` after some long work."""
    if _format_of(path) in _FIGURES:
        from tokenseam.rendering.figures import import_typst

        import_typst()
    check_writable(path)


def _format_of(path: StrPath) -> str:
    file_format = Path(path).suffix.lower()[1:]
    if file_format not in ("html", "htm", "svg", "css", *_FIGURES):
        raise ValueError(
            f"Cannot tell the format of {path}. Use the suffix .html for a page, .svg for a "
            "picture, .pdf or .png for a figure, or .css for the style sheet."
        )
    return file_format
