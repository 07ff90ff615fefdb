"""The commands that pass or fail: they exit 0 if all is well, 1 if not, and 2 on an error."""

import json
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

import click

from tokenseam.cli._errors import errors_as_one_line
from tokenseam.cli._options import outputs_option, together
from tokenseam.rendering.view import View, show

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
