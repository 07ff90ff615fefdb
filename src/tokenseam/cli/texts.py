"""`tokenseam show` and `explain`, which draw one text."""

import sys
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from tokenseam._base.checks import MOST_CHARACTERS, check_length
from tokenseam._base.files import as_text
from tokenseam.cli._input import Command, split_option, tokenizer_option, tokenizers_option
from tokenseam.cli._output import figure_options, output_options
from tokenseam.comparison import compare
from tokenseam.rendering.options import Direction
from tokenseam.rendering.view import View
from tokenseam.visualizer import EncodingVisualizer


def _text_options(command: Command) -> Command:
    """Give a command `text`: the argument, or else the text of a file or of standard input."""

    @click.argument("text", required=False)
    @click.option("-f", "--file", type=click.Path(path_type=Path), help="Read the text from this.")
    @click.option("--encoding", default="utf-8", help="Of the file or input.")
    @click.option("--exact", is_flag=True, help="Keep its byte order mark.")
    @wraps(command)
    def read(text: str | None, file: Path | None, encoding: str, exact: bool, **more: Any) -> Any:
        if text is not None and file is not None:
            raise ValueError("Both TEXT and --file are given. Give one of them.")
        if text is None and file is None and sys.stdin.isatty():
            raise ValueError("There is no text. Give TEXT or --file, or pipe text in.")
        if file and more["output"] and Path(more["output"]).resolve() == file.resolve():
            raise ValueError(f"The output would replace the input, {file}. Choose another name.")
        return command(text=_read(file, encoding, exact) if text in (None, "-") else text, **more)

    return read


def _read(file: Path | None, encoding: str, exact: bool) -> str:
    try:
        stream = sys.stdin.buffer if file is None else file.open("rb")
    except OSError as error:
        raise type(error)(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    # Line ends stay as they are, so that positions are those of the file.
    with as_text(stream, encoding, lambda _: str(file or "The input"), newline="") as content:
        text = content.read(MOST_CHARACTERS + 1)
    check_length(len(text), is_lower_bound=True)
    return text if exact else text.removeprefix("\ufeff")


@click.command("show")
@_text_options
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
@split_option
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
@_text_options
# click would silently keep the last of several, so the command gets them all and can refuse.
@tokenizer_option("tokenizers", multiple=True, default=["gpt2"])
@output_options
@figure_options
@split_option
def explain_command(text: str, tokenizers: tuple[str, ...], **options: Any) -> View:
    """Show the stages and the steps by which a tokenizer cuts TEXT, a file or standard input."""
    if len(tokenizers) > 1:
        raise ValueError("explain takes one tokenizer. Run it for each, or compare them with show.")
    return EncodingVisualizer(tokenizers[0]).explain(text, **options)
