"""`tokenseam audit` and `diff`, whose exit status says whether all is well."""

import json
import sys
import traceback
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from tokenseam.auditing.audit import as_data, audit
from tokenseam.cli import errors_as_one_line
from tokenseam.cli._input import Command, corpus_options, scheduler_option
from tokenseam.cli._output import outputs_option
from tokenseam.corpus.sources import Files, refuse_overwriting
from tokenseam.differences import diffing
from tokenseam.rendering.view import View, check_savable, show

# A view, what makes its data for JSON, and whether all is well.
Verdict = tuple[View, Callable[[Any], object], bool]

_FAILED, _ERROR = 1, 2


class _Error(click.ClickException):
    exit_code = _ERROR


def _verdict_options(command: Command) -> Command:
    """Print and save the view that a command returns, and exit by whether all is well.

    The exit status 1 is then an answer, so no error may end with it.
    """

    @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
    @outputs_option("Also save the view as .html, .svg, .pdf or .png.")
    @wraps(command)
    def judge(as_json: bool, outputs: tuple[Path, ...], **more: Any) -> None:
        try:
            with errors_as_one_line(_Error):
                for output in outputs:  # A mistake must not surface only after the long work.
                    check_savable(output)
                view, make_data, is_well = command(**more)
                if as_json:
                    click.echo(json.dumps(make_data(view), ensure_ascii=True))
                else:
                    show(view)
                for output in outputs:
                    view.save(output)
            sys.exit(0 if is_well else _FAILED)
        except (_Error, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            click.echo("Aborted!", err=True)
        except Exception:
            traceback.print_exc()
        sys.exit(_ERROR)

    return judge


@click.command("audit", short_help="Check a tokenizer for defects.")
@click.argument("tokenizer")
@click.option("--strict", is_flag=True, help="Fail on a warning too.")
@click.option(
    "--allow",
    "allowed",
    multiple=True,
    metavar="CODE",
    help="Do not fail on findings with this code. Can be repeated.",
)
@_verdict_options
def audit_command(tokenizer: str, strict: bool, allowed: tuple[str, ...]) -> Verdict:
    """Check TOKENIZER, a Hub name or a path, for defects, and describe its choices.

    Exits with 0 if no finding is an error, with 1 if one is, and with 2 if it cannot check.
    """
    result = audit(tokenizer)
    failing = ("error", "warning") if strict else ("error",)
    is_well = all(one.level not in failing or one.code in allowed for one in result.findings)
    return result, as_data, is_well


@click.command("diff", short_help="Find what changed between two tokenizers.")
@click.argument("old")
@click.argument("new")
@click.argument("corpus", nargs=-1)
@click.option("--names", nargs=2, default=None, metavar="OLD NEW", help="What to call the two.")
@_verdict_options
@corpus_options
@scheduler_option
def diff_command(old: str, new: str, corpus: tuple[str, ...], **options: Any) -> Verdict:
    """Find what changed between two tokenizers, and the smallest texts that show it.

    OLD and NEW are Hub names or paths. Each CORPUS is a file, a folder or a quoted glob; together
    they are one corpus. The exit status is 0 if no difference is found, 1 if one is, and 2 on an
    error.
    """
    sources = [Files(corpus, options["format"])] if corpus else []
    refuse_overwriting(click.get_current_context().params["outputs"], sources, (old, new))
    result = diffing.diff(old, new, *sources, **options)
    return result, diffing.as_data, result.same
