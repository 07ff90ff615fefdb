"""`tokenseam vocabulary`."""

import json
from dataclasses import replace
from typing import Any, get_args

import click
import regex

from tokenseam.backends.load import load_backend
from tokenseam.backends.tokens import Kind
from tokenseam.cli._output import output_options
from tokenseam.vocabulary.entries import entry_as_data
from tokenseam.vocabulary.vocabulary import MOST_ROWS, Vocabulary, search


@click.command("vocabulary", short_help="List or search a tokenizer's tokens.")
@click.argument("tokenizer")
@click.argument("pattern", required=False)
@click.option("-e", "--regex", "is_regex", is_flag=True, help="PATTERN is a regular expression.")
@click.option("--script", metavar="NAME", help="Only tokens in this script, such as Hebrew.")
@click.option("--kind", type=click.Choice(get_args(Kind)), help="Only tokens of this kind.")
@click.option("--id", "ids", type=int, multiple=True, metavar="ID", help="Only these; repeat it.")
@click.option(
    "--max-rows",
    type=click.IntRange(0),
    default=MOST_ROWS,
    help="The most tokens to draw; 0 draws all.",
)
@click.option("--json", "as_json", is_flag=True, help="Print every token that is found, as JSON.")
@output_options
def vocabulary_command(
    tokenizer: str, is_regex: bool, ids: tuple[int, ...], max_rows: int, as_json: bool, **query: Any
) -> Vocabulary | None:
    """List the tokens of TOKENIZER, a Hub name or a path, that have PATTERN in them."""
    given = click.get_current_context().params
    if as_json and (given["output"] is not None or given["fragment"]):
        raise ValueError("--json prints data and not a view. Redirect it to a file with >.")
    if is_regex:
        query["pattern"] = _compile(query["pattern"])
    table = search(load_backend(tokenizer), ids=ids or None, **query)
    if as_json:
        click.echo(json.dumps(list(map(entry_as_data, table.entries))))
        return None
    rows = max_rows or len(table.entries)
    table = replace(table, most_rows=rows, remedy="To see all, use --max-rows 0.")
    return Vocabulary(table)


def _compile(pattern: str | None) -> regex.Pattern[str]:
    if pattern is None:
        raise ValueError("--regex is given with no PATTERN. Give one after the tokenizer.")
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise ValueError(
            f"PATTERN is not a regular expression: {error}. To find it as it is, leave out --regex."
        ) from None
