"""Write a document to a file, in the format that its suffix names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokenseam._base.files import StrPath, atomic_writer, check_writable
from tokenseam.rendering.blocks import Document
from tokenseam.rendering.html import write_html
from tokenseam.rendering.html.styler import style_sheet

_FIGURES = ("pdf", "png")


def save_document(
    document: Document,
    path: StrPath,
    page: bool,
    stylesheet: bool,
    portable: bool,
    figure: Mapping[str, Any],
) -> None:
    """See `View.save`. Few programs need a figure or an SVG, so those writers are imported late."""
    file_format = _format_of(path)
    if file_format in _FIGURES or (portable and file_format == "svg"):
        from tokenseam.rendering.figures import FigureOptions, write_figure

        content = write_figure(document, file_format, FigureOptions(**figure))
    elif figure or portable:
        raise ValueError(
            f"{next(iter(figure), 'portable')} applies only to a figure. Save as .pdf or .png, "
            "or as .svg with portable=True (--portable in the shell)."
        )
    elif file_format == "svg":
        from tokenseam.rendering.html.svg import write_svg

        content = write_svg(document).encode()
    elif file_format == "css":
        content = f"{style_sheet()}\n".encode()
    else:
        content = write_html(document, page=page, stylesheet=stylesheet).encode()
    with atomic_writer(path) as stream:
        stream.write(content)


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
