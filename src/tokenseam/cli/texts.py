"""`tokenseam show` and `explain`, which draw one text."""

from typing import Any, get_args

import click

from tokenseam.cli._input import (
    one_tokenizer_option,
    split_special_tokens_option,
    text_options,
    tokenizers_option,
)
from tokenseam.cli._output import figure_options, output_options
from tokenseam.comparison import compare
from tokenseam.rendering.options import Direction
from tokenseam.rendering.view import View
from tokenseam.visualizer import EncodingVisualizer


@click.command("show")
@text_options
@tokenizers_option
@output_options
@figure_options
@click.option(
    "-a",
    "--annotate",
    "annotations",
    type=(int, int, str),
    multiple=True,
    metavar="START END LABEL",
    help="Label the characters from START up to END.",
)
@click.option(
    "--special-tokens/--no-special-tokens",
    "add_special_tokens",
    default=True,
    help="Add tokens such as [CLS].",
)
@split_special_tokens_option
@click.option("--direction", type=click.Choice(get_args(Direction)), default="auto")
@click.option(
    "--max-tokens",
    type=click.IntRange(0),
    default=25_000,
    help="The most tokens to draw; 0 draws all.",
)
@click.option(
    "--max-length",
    type=click.IntRange(0),
    help="The model's limit in tokens; 0 is none.  [default: the tokenizer's own]",
)
@click.option(
    "--stride", type=click.IntRange(0), help="Draw windows that overlap by this many tokens."
)
@click.option("--show-ids", is_flag=True, help="Write each token's id by it.")
@click.option("--header/--no-header", default=True)
@click.option("--legend/--no-legend", default=True)
@click.option("--notes/--no-notes", default=True)
@click.option("--table/--no-table", default=None, help="[default: on for one tokenizer]")
@click.option(
    "--width", type=click.IntRange(1), default=64, help="The most columns in a row of a comparison."
)
def show_command(text: str, tokenizers: tuple[str, ...], width: int, **given: Any) -> View:
    """Show how one tokenizer or several cut TEXT, a file or standard input."""
    # What is not given keeps the library's default, and there it is None that lifts a limit.
    options = {name: value for name, value in given.items() if value is not None}
    options |= {name: None for name in ("max_tokens", "max_length") if given[name] == 0}
    if len(tokenizers) == 1:
        return EncodingVisualizer(tokenizers[0]).render(text, **options)
    return compare(tokenizers, text, width=width, **options)


@click.command("explain", short_help="Show the steps that lead to each token of a text.")
@text_options
@one_tokenizer_option
@output_options
@figure_options
@split_special_tokens_option
def explain_command(text: str, tokenizers: tuple[str, ...], **options: Any) -> View:
    """Show the stages and the steps by which a tokenizer cuts TEXT, a file or standard input."""
    if len(tokenizers) > 1:
        raise ValueError("explain takes one tokenizer. Run it for each, or compare them with show.")
    return EncodingVisualizer(tokenizers[0]).explain(text, **options)
