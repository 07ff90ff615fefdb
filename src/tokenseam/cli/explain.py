"""`tokenseam explain`."""

from pathlib import Path
from typing import Any

import click

from tokenseam.cli._text_options import (
    figure_options,
    output_options,
    read_text,
    text_options,
    write_view,
)
from tokenseam.visualizer import EncodingVisualizer


@click.command("explain", short_help="Show the steps that lead to each token of a text.")
@text_options
@click.option(
    "-t",
    "--tokenizer",
    "tokenizers",
    multiple=True,
    default=["gpt2"],
    show_default=True,
    metavar="NAME",
    help="A Hub name, a path, tiktoken:NAME or hebrew-bpe.",
)
@output_options
@figure_options
@click.option("--split-special-tokens", is_flag=True, help="Read typed ones as plain text.")
def command(
    text: str | None,
    tokenizers: tuple[str, ...],
    file: Path | None,
    encoding: str,
    exact: bool,
    output: str | None,
    fragment: bool,
    figure: dict[str, Any],
    split_special_tokens: bool,
) -> None:
    """Show the stages and the steps by which a tokenizer cuts TEXT, a file or standard input."""
    # click would silently keep the last of several, and `show` does take several.
    if len(tokenizers) > 1:
        raise ValueError("explain takes one tokenizer. Run it for each, or compare them with show.")
    text = read_text(text, file, encoding, exact, output)
    visualizer = EncodingVisualizer(tokenizers[0])
    view = visualizer.explain(text, split_special_tokens=split_special_tokens or None)
    write_view(view, output, fragment, figure)
