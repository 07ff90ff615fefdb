"""The options that print or save a command's view."""

from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from tokenseam.cli._input import Command, Decorator, together
from tokenseam.rendering.view import show

_points = partial(click.option, type=float, metavar="POINTS")
_flag = partial(click.option, is_flag=True)
_FIGURE_OPTIONS = {
    "portable": _flag("--portable", help="Write an .svg that any program can draw."),
    "figure_width": _points("--figure-width", help="The most it may take.  [default: 480]"),
    "font": click.option("--font", multiple=True, metavar="FAMILY", help="Of a figure."),
    "font_size": _points("--font-size", help="Of a figure.  [default: 11]"),
    "dpi": click.option("--dpi", type=float, help="Of a .png.  [default: 300]"),
    "dark": _flag("--dark", help="Draw a figure light on dark."),
    "transparent": _flag("--transparent", help="Leave out a figure's background."),
}
figure_options = together(*_FIGURE_OPTIONS.values())


def output_options(command: Command) -> Command:
    """Print or save the view that a command returns, with any options of a figure."""

    @click.option(
        "-o", "--output", metavar="FILE", help="Write .html, .svg, .pdf or .png; - prints HTML."
    )
    @click.option("--fragment", is_flag=True, help="Make an HTML fragment, not a whole page.")
    @wraps(command)
    def write(output: str | None, fragment: bool, **more: Any) -> None:
        values = {name.removeprefix("figure_"): more.pop(name, None) for name in _FIGURE_OPTIONS}
        # A zero is given, and so gets its error.
        figure = {name: one for name, one in values.items() if one or isinstance(one, float)}
        if figure and output in (None, "-"):
            raise ValueError(
                "The options of a figure need a file. Add, for example, -o figure.pdf."
            )
        if (view := command(**more)) is None:
            return
        if output == "-" or (fragment and output is None):
            print(view.to_html(page=not fragment).rstrip("\n"))
        elif output is not None:
            view.save(output, page=not fragment, **figure)
        else:
            show(view)

    return write


def outputs_option(purpose: str) -> Decorator:
    """Add `outputs`, the files to save a result to."""
    return click.option(
        "-o",
        "--output",
        "outputs",
        multiple=True,
        type=click.Path(path_type=Path),
        metavar="FILE",
        help=f"{purpose} Can be repeated.",
    )
