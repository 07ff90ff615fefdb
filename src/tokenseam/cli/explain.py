"""`tokenseam explain`."""

from typing import Any

import click

from tokenseam.cli._input import one_tokenizer_option, split_special_tokens_option, text_options
from tokenseam.cli._output import figure_options, output_options
from tokenseam.rendering.view import View
from tokenseam.visualizer import EncodingVisualizer


@click.command("explain", short_help="Show the steps that lead to each token of a text.")
@text_options
@one_tokenizer_option
@output_options
@figure_options
@split_special_tokens_option
def command(text: str, tokenizers: tuple[str, ...], **options: Any) -> View:
    """Show the stages and the steps by which a tokenizer cuts TEXT, a file or standard input."""
    if len(tokenizers) > 1:
        raise ValueError("explain takes one tokenizer. Run it for each, or compare them with show.")
    return EncodingVisualizer(tokenizers[0]).explain(text, **options)
