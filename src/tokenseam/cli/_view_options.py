"""The output of the commands that draw one view."""

from collections.abc import Mapping
from functools import wraps
from typing import Any

import click

from tokenseam.cli._options import Command, together
from tokenseam.rendering.view import View, show

# The arguments of `write_view`.
output_options = together(
    click.option(
        "-o", "--output", metavar="FILE", help="Write .html, .svg, .pdf or .png; - prints HTML."
    ),
    click.option("--fragment", is_flag=True, help="Make an HTML fragment, not a whole page."),
)


def figure_options(command: Command) -> Command:
    """Add the options of a figure. The command gets those that are given in `figure`."""
    options = {
        "portable": click.option(
            "--portable", is_flag=True, help="Write an .svg that any program can draw."
        ),
        "figure_width": click.option(
            "--figure-width",
            type=float,
            metavar="POINTS",
            help="The most it may take.  [default: 480]",
        ),
        "font": click.option("--font", multiple=True, metavar="FAMILY", help="Of a figure."),
        "font_size": click.option(
            "--font-size", type=float, metavar="POINTS", help="Of a figure.  [default: 11]"
        ),
        "dpi": click.option("--dpi", type=float, help="Of a .png.  [default: 300]"),
        "dark": click.option("--dark", is_flag=True, help="Draw a figure light on dark."),
        "transparent": click.option(
            "--transparent", is_flag=True, help="Leave out a figure's background."
        ),
    }

    @wraps(command)
    def with_figure(**arguments: Any) -> Any:
        values = {name.removeprefix("figure_"): arguments.pop(name) for name in options}
        # A zero is given, and so gets its error.
        given = {name: value for name, value in values.items() if value or isinstance(value, float)}
        return command(figure=given, **arguments)

    return together(*options.values())(with_figure)


def write_view(
    view: View, output: str | None, fragment: bool, figure: Mapping[str, Any] | None = None
) -> None:
    if figure and output in (None, "-"):
        raise ValueError("The options of a figure need a file. Add, for example, -o figure.pdf.")
    if output == "-" or (fragment and output is None):
        print(view.to_html(page=not fragment).rstrip("\n"))
    elif output is not None:
        view.save(output, page=not fragment, **(figure or {}))
    else:
        show(view)
