"""The part of the explorer that runs in the browser."""

import re
from importlib.resources import files

from tokenseam.explorer.frames import BOX_HEIGHT
from tokenseam.rendering.html.styler import style_sheet

# Each comes after those that it imports.
_MODULES = ("dom", "rows", "kernel", "editor", "controls", "board", "notebook", "explorer")
_IMPORT = re.compile(r"^import [^;]*;$", re.MULTILINE)


def script() -> str:
    """Return the modules joined into one, since anywidget loads only one."""
    return "".join(_IMPORT.sub("", _read(f"{name}.js")) for name in _MODULES)


def styles() -> str:
    """Return the styles of the explorer, which is in a shadow tree of its own."""
    return f"{style_sheet()}{_read('explorer.css')}.ts-board .ts-rows{{max-height:{BOX_HEIGHT}px}}"


def _read(name: str) -> str:
    return (files(__name__) / name).read_text(encoding="utf-8")
