"""`tokenseam diff`."""

from typing import Any

import click

from tokenseam.cli._input import corpus_options, scheduler_option
from tokenseam.cli._output import Verdict, verdict_options
from tokenseam.corpus.sources import Files, refuse_overwriting
from tokenseam.differences import diffing


@click.command("diff", short_help="Find what changed between two tokenizers.")
@click.argument("old")
@click.argument("new")
@click.argument("corpus", nargs=-1)
@click.option("--names", nargs=2, default=None, metavar="OLD NEW", help="What to call the two.")
@verdict_options
@corpus_options
@scheduler_option
def command(old: str, new: str, corpus: tuple[str, ...], **options: Any) -> Verdict:
    """Find what changed between two tokenizers, and the smallest texts that show it.

    OLD and NEW are Hub names or paths. Each CORPUS is a file, a folder or a quoted glob; together
    they are one corpus. The exit status is 0 if no difference is found, 1 if one is, and 2 on an
    error.
    """
    sources = [Files(corpus, options["format"])] if corpus else []
    refuse_overwriting(click.get_current_context().params["outputs"], sources, (old, new))
    result = diffing.diff(old, new, *sources, **options)
    return result, diffing.as_data, result.same
