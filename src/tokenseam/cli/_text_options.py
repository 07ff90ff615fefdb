"""The input of the commands that draw one text."""

import io
import sys
from pathlib import Path

import click

from tokenseam.alignment.limits import MOST_CHARACTERS
from tokenseam.cli._options import as_utf8, together

# The arguments of `read_text`.
text_options = together(
    click.argument("text", type=as_utf8, required=False),
    click.option(
        "-f", "--file", type=click.Path(path_type=Path), help="Read the text from a file."
    ),
    click.option(
        "--encoding", default="utf-8", show_default=True, help="Of the file or the input."
    ),
    click.option("--exact", is_flag=True, help="Keep its byte order mark and its CR line ends."),
)


def read_text(
    text: str | None, file: Path | None, encoding: str, exact: bool, output: str | None
) -> str:
    """Return the argument, or else the text of the file or of standard input."""
    if text is not None and file is not None:
        raise ValueError("Both TEXT and --file are given. Give one of them.")
    if text is None and file is None and sys.stdin.isatty():
        raise ValueError("There is no text. Give TEXT or --file, or pipe text in.")
    if file is not None and output is not None and Path(output).resolve() == file.resolve():
        raise ValueError(f"The output would replace the input, {file}. Choose another name.")
    if text is None or text == "-":
        text = _read(file, encoding, exact)
    return text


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
