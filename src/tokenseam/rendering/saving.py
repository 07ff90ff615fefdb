"""Tell which format a file's suffix names, and whether a view can be saved there."""

from pathlib import Path

from tokenseam._base.files import StrPath, check_writable

FIGURES = ("pdf", "png")


def check_savable(path: StrPath) -> None:
    """Raise now what `View.save` would raise for `path` after some long work."""
    if format_of(path) in FIGURES:
        from tokenseam.rendering.figures import import_typst

        import_typst()
    check_writable(path)


def format_of(path: StrPath) -> str:
    file_format = Path(path).suffix.lower()[1:]
    if file_format not in ("html", "htm", "svg", "css", *FIGURES):
        raise ValueError(
            f"Cannot tell the format of {path}. Use the suffix .html for a page, .svg for a "
            "picture, .pdf or .png for a figure, or .css for the style sheet."
        )
    return file_format
