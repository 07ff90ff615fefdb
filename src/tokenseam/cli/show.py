"""`tokenseam show`."""

import io
import sys
from pathlib import Path
from typing import Any, get_args

import click

from tokenseam.alignment.limits import MOST_CHARACTERS
from tokenseam.cli._tokenizer_option import tokenizers_option
from tokenseam.comparison.comparison import compare
from tokenseam.rendering.options import Direction
from tokenseam.rendering.view import show
from tokenseam.visualizer import EncodingVisualizer


def _as_utf8(argument: str) -> str:
    """Read as UTF-8 the bytes that an ASCII locale could not."""
    return argument.encode(errors="surrogateescape").decode(errors="surrogateescape")


@click.command("show")
@click.argument("text", type=_as_utf8, required=False)
@tokenizers_option
@click.option("-f", "--file", type=click.Path(path_type=Path), help="Read the text from a file.")
@click.option("--encoding", default="utf-8", show_default=True, help="Of the file or the input.")
@click.option("--exact", is_flag=True, help="Keep its byte order mark and its CR line ends.")
@click.option("-o", "--output", metavar="FILE", help="Write .html or .svg; - prints the HTML.")
@click.option("--fragment", is_flag=True, help="Make an HTML fragment, not a whole page.")
@click.option(
    "-a",
    "--annotate",
    "annotations",
    type=(int, int, _as_utf8),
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
@click.option("--split-special-tokens", is_flag=True, help="Read typed ones as plain text.")
@click.option("--direction", type=click.Choice(get_args(Direction)), default="auto")
@click.option(
    "--max-tokens",
    type=click.IntRange(0),
    default=25_000,
    show_default=True,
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
    "--width",
    type=click.IntRange(1),
    default=64,
    show_default=True,
    help="The most columns in a row of a comparison.",
)
def command(
    text: str | None,
    tokenizers: tuple[str, ...],
    file: Path | None,
    encoding: str,
    exact: bool,
    output: str | None,
    fragment: bool,
    max_tokens: int,
    max_length: int | None,
    table: bool | None,
    width: int,
    **options: Any,
) -> None:
    """Show how one tokenizer or several cut TEXT, a file or standard input."""
    if text is not None and file is not None:
        raise ValueError("Both TEXT and --file are given. Give one of them.")
    if text is None and file is None and sys.stdin.isatty():
        raise ValueError("There is no text. Give TEXT or --file, or pipe text in.")
    if file is not None and output is not None and Path(output).resolve() == file.resolve():
        raise ValueError(f"The output would replace the input, {file}. Choose another name.")
    if text is None or text == "-":
        text = _read(file, encoding, exact)

    options["max_tokens"] = max_tokens or None
    if max_length is not None:
        options["max_length"] = max_length or None
    if table is not None:
        options["table"] = table
    if len(tokenizers) == 1:
        view = EncodingVisualizer(tokenizers[0]).render(text, **options)
    else:
        view = compare(tokenizers, text, width=width, **options)
    if output == "-" or (fragment and output is None):
        print(view.to_html(page=not fragment).rstrip("\n"))
    elif output is not None:
        view.save(output, page=not fragment)
    else:
        show(view)


def _read(file: Path | None, encoding: str, exact: bool) -> str:
    try:
        with sys.stdin.buffer if file is None else file.open("rb") as content:
            stream = io.TextIOWrapper(content, encoding, newline="" if exact else None)
            text = stream.read(MOST_CHARACTERS + 1)
    except OSError as error:
        raise type(error)(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. Try utf-16 or cp1252.") from None
    except UnicodeError as error:
        raise ValueError(
            f"{file or 'The input'} is not {encoding} ({error}). Name its encoding with --encoding."
        ) from None
    if len(text) > MOST_CHARACTERS:
        raise ValueError(
            f"{file or 'The input'} has over {MOST_CHARACTERS:,} characters, which is the most "
            "that can be shown. Give a part of it, or use tokenseam report."
        )
    return text if exact else text.removeprefix("\ufeff")
