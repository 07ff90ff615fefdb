"""What commands give: views, verdicts and errors, with their options."""

import json
import traceback
from collections.abc import Iterable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any, NoReturn

import click

from tokenseam.cli import errors_as_one_line
from tokenseam.cli._input import Command, Decorator, together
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


_FAILED, _ERROR = 1, 2


class _Error(click.ClickException):
    exit_code = _ERROR


class VerdictCommand(click.Command):
    """A command whose exit status 1 is an answer, so that no error may end with it."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with errors_as_one_line(_Error):
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            click.echo("Aborted!", err=True)
        except Exception:
            traceback.print_exc()
        raise click.exceptions.Exit(_ERROR)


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


verdict_options = together(
    click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
    outputs_option("Also save the view as .html, .svg, .pdf or .png."),
)


def give_verdict(view: View, data: object, *, is_well: bool, outputs: Iterable[Path]) -> NoReturn:
    """Print `data` as JSON, or the view if `data` is `None`; save the view; and exit."""
    if data is None:
        show(view)
    else:
        click.echo(json.dumps(data, ensure_ascii=True))
    for output in outputs:
        view.save(output)
    click.get_current_context().exit(0 if is_well else _FAILED)
