"""`tokenseam tokenize`."""

from pathlib import Path
from typing import Any

import click

from tokenseam._base.files import is_stream
from tokenseam._base.wording import count, escape_controls
from tokenseam.cli._input import corpus_options, scheduler_option, split_option, tokenizer_option
from tokenseam.corpus.sources import Files
from tokenseam.datasets import tokenize_dataset


@click.command("tokenize", short_help="Write a corpus's ids to a binary file.")
@click.argument("corpus", nargs=-1, required=True)
@tokenizer_option(required=True)
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="The ids; FILE.json describes them."
)
@click.option("--dtype", type=click.Choice(["uint32", "uint16"]), default="uint32")
@click.option(
    "--end-token",
    default="auto",
    metavar="TOKEN",
    help="Put this after each document; digits are read as an id, and '' puts nothing.",
)
@click.option(
    "--special-tokens", "add_special_tokens", is_flag=True, help="Add tokens such as [CLS]."
)
@split_option
@corpus_options
@scheduler_option
def tokenize_command(corpus: tuple[str, ...], output: str, end_token: str, **options: Any) -> None:
    """Write the ids of CORPUS to a flat little-endian file that numpy.memmap opens.

    CORPUS is one or more files, folders or quoted globs, which are read in the order given.
    """
    files = Files(corpus, options["format"])
    end = int(end_token) if end_token.isdecimal() else end_token or None
    tokens = tokenize_dataset(files, output=output, end_token=end, **options)
    # Ids that go to a pipe must not be mixed with words.
    is_piped = is_stream(Path(output))
    click.echo(f"Wrote {count(tokens, 'token')} to {escape_controls(output)}", err=is_piped)
