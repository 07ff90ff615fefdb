"""Helpers for declaring options."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def as_utf8(argument: str) -> str:
    """Read as UTF-8 the bytes that an ASCII locale could not."""
    return argument.encode(errors="surrogateescape").decode(errors="surrogateescape")


def together(*options: Decorator) -> Decorator:
    """Make one decorator of several options, which the help lists in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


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
