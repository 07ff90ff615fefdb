"""The `tokenseam` command."""

import io
import pkgutil
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from tokenseam._base.wording import escape_controls

_SETTINGS = {"help_option_names": ["-h", "--help"], "show_default": True}
# By command, the module that has it. Only the one that is run is imported.
_MODULES = {"show": "texts", "explain": "texts", "audit": "checks", "diff": "checks"}
_MODULES |= {"train": "training", "extend": "training"}
_MODULES |= {name: name for name in ("report", "tokenize", "vocabulary")}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> Any:
        module = _MODULES.get(cmd_name)
        return module and pkgutil.resolve_name(f"{__name__}.{module}:{cmd_name}_command")

    def invoke(self, ctx: click.Context) -> Any:
        with errors_as_one_line(), _plain_warnings(), _exit_on_sigterm():
            return super().invoke(ctx)


@contextmanager
def errors_as_one_line(kind: type[click.ClickException] = click.ClickException) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # click ends quietly when the reader has gone.
    except (ImportError, OSError, TypeError, ValueError) as error:
        raise kind(escape_controls(" ".join(str(error).splitlines()))) from error


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """Unwind as Ctrl-C does, so that the drafts of outputs are removed."""
    earlier = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Print each warning once, without the line of source that means nothing in a shell."""
    shown: set[str] = set()

    def show(message: Warning | str, *details: object, **more: object) -> None:
        if (text := escape_controls(str(message))) not in shown:
            shown.add(text)
            click.echo(f"Warning: {text}", err=True)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


@click.group(cls=_Commands, context_settings=_SETTINGS)
@click.version_option(package_name="tokenseam")
def main() -> None:
    """See and measure how a tokenizer cuts text."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
