"""The options of every command that reads a corpus."""

from collections.abc import Callable
from typing import TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., object])

_OPTIONS = (
    click.option(
        "--field",
        default="text",
        show_default=True,
        metavar="NAME",
        help="The field that holds the text in JSON Lines.",
    ),
    click.option(
        "--encoding",
        default="utf-8",
        show_default=True,
        metavar="NAME",
        help="The encoding of the files.",
    ),
    click.option(
        "--keep-whitespace",
        is_flag=True,
        help="Keep indentation, line ends and blank lines.",
    ),
    click.option("--whole-files", is_flag=True, help="Make each file one document, not each line."),
)


def corpus_options(command: _Command) -> _Command:
    """Add the options that `read_documents` takes, under the same names."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
