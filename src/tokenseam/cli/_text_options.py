"""The input and output of the commands that draw one text."""

import io
import sys
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any

import click

from tokenseam.alignment.limits import MOST_CHARACTERS
from tokenseam.rendering.view import View, show

_Command = Callable[..., Any]


def as_utf8(argument: str) -> str:
    """Read as UTF-8 the bytes that an ASCII locale could not."""
    return argument.encode(errors="surrogateescape").decode(errors="surrogateescape")


def text_options(command: _Command) -> _Command:
    """Add the arguments of `read_text`."""
    options = [
        click.argument("text", type=as_utf8, required=False),
        click.option(
            "-f", "--file", type=click.Path(path_type=Path), help="Read the text from a file."
        ),
        click.option(
            "--encoding", default="utf-8", show_default=True, help="Of the file or the input."
        ),
        click.option(
            "--exact", is_flag=True, help="Keep its byte order mark and its CR line ends."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def output_options(command: _Command) -> _Command:
    """Add the arguments of `write_view`."""
    options = [
        click.option(
            "-o", "--output", metavar="FILE", help="Write .html, .svg, .pdf or .png; - prints HTML."
        ),
        click.option("--fragment", is_flag=True, help="Make an HTML fragment, not a whole page."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def figure_options(command: _Command) -> _Command:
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

    decorated: _Command = with_figure
    for option in reversed(options.values()):
        decorated = option(decorated)
    return decorated


def read_text(
    text: str | None, file: Path | None, encoding: str, exact: bool, output: str | None
) -> str:
    """Return the argument, or else the text of the file or of standard input."""
    if text is not None and file is not None:
        raise ValueError("Both TEXT and --file are given. Give one of them.")
    if text is None and file is None and sys.stdin.isatty():
        raise ValueError("There is no text. Give TEXT or --file, or pipe text in.")
    if file is not None and output is not None and Path(output).resolve() == file.resolve():
        raise ValueError(f"The output would replace the input, {file}. Choose another name.")
    if text is None or text == "-":
        text = _read(file, encoding, exact)
    return text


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


def _read(file: Path | None, encoding: str, exact: bool) -> str:
    try:
        with sys.stdin.buffer if file is None else file.open("rb") as content:
            stream = io.TextIOWrapper(content, encoding, newline="" if exact else None)
            text = stream.read(MOST_CHARACTERS + 1)
    except OSError as error:
        raise type(error)(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. Try utf-16 or cp1252.") from None
    except UnicodeError as error:
        raise ValueError(
            f"{file or 'The input'} is not {encoding} ({error}). Name its encoding with --encoding."
        ) from None
    if len(text) > MOST_CHARACTERS:
        raise ValueError(
            f"{file or 'The input'} has over {MOST_CHARACTERS:,} characters, which is the most "
            "that can be shown. Give a part of it, or use tokenseam report."
        )
    return text if exact else text.removeprefix("\ufeff")
