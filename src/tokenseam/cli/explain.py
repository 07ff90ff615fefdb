"""`tokenseam explain`."""

from pathlib import Path
from typing import Any

import click

from tokenseam.cli._input import (
    one_tokenizer_option,
    read_text,
    split_special_tokens_option,
    text_options,
)
from tokenseam.cli._output import figure_options, output_options, write_view
from tokenseam.visualizer import EncodingVisualizer


@click.command("explain", short_help="Show the steps that lead to each token of a text.")
@text_options
@one_tokenizer_option
@output_options
@figure_options
@split_special_tokens_option
def command(
    text: str | None,
    tokenizers: tuple[str, ...],
    file: Path | None,
    encoding: str,
    exact: bool,
    output: str | None,
    fragment: bool,
    figure: dict[str, Any],
    split_special_tokens: bool | None,
) -> None:
    """Show the stages and the steps by which a tokenizer cuts TEXT, a file or standard input."""
    if len(tokenizers) > 1:
        raise ValueError("explain takes one tokenizer. Run it for each, or compare them with show.")
    text = read_text(text, file, encoding, exact, output)
    visualizer = EncodingVisualizer(tokenizers[0])
    view = visualizer.explain(text, split_special_tokens=split_special_tokens)
    write_view(view, output, fragment, figure)
