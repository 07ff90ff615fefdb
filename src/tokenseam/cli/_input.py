"""The options that name a command's tokenizers, its text or its corpus."""

import sys
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial, wraps
from pathlib import Path
from typing import Any, get_args

import click

from tokenseam._base.checks import MOST_CHARACTERS, check_length, import_extra
from tokenseam._base.files import as_text
from tokenseam.corpus.options import FormatName

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

_CONNECT_SECONDS = 10
_FORMS = "A Hub name, hf://NAME@REVISION, a path, tiktoken:NAME or hebrew-bpe."


def together(*options: Decorator) -> Decorator:
    """Make one decorator of several options, which the help lists in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


_option = partial(click.option, "-t", "--tokenizer", metavar="NAME", help=_FORMS)
_repeatable = partial(_option, "tokenizers", multiple=True, default=["gpt2"])

tokenizers_option = _repeatable(help=f"{_FORMS} Repeat to compare.")
# click would silently keep the last of several, so the command gets them all and can refuse.
one_tokenizer_option = _repeatable()
required_tokenizer_option = _option(required=True)

split_special_tokens_option = click.option(
    "--split-special-tokens/--no-split-special-tokens",
    default=None,
    help="Read typed ones as plain text, or as the real tokens.",
)


def text_options(command: Command) -> Command:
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


# The options that every function on a corpus takes, under the same names.
corpus_options = together(
    click.option(
        "--field",
        metavar="NAME",
        multiple=True,
        callback=lambda context, option, names: names or None,
        help="The column or key that holds the text or the chat; dotted if it is nested. Repeat "
        "it to join several.  [default: text]",
    ),
    click.option(
        "--format", type=click.Choice(get_args(FormatName)), help="Where the suffix does not say."
    ),
    click.option("--encoding", default="utf-8", help="Of the files."),
    click.option("--keep-whitespace", is_flag=True, help="Keep line ends and blank lines."),
    click.option("--whole-files", is_flag=True, help="Make each file one document, not each line."),
    click.option(
        "-q",
        "--quiet",
        "progress",
        flag_value=False,
        default=True,
        show_default=False,
        help="No bar.",
    ),
)


def scheduler_option(command: Command) -> Command:
    """Give a command `executor`, which is that of a Dask cluster or `None`."""

    @click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="A Dask scheduler whose workers have tokenseam and can read the same files.",
    )
    @wraps(command)
    def connect(scheduler: str | None, **more: Any) -> Any:
        if scheduler is None:
            return command(executor=None, **more)
        distributed = import_extra("distributed", "dask", "--scheduler")
        try:
            client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConnectionError(
                f"No Dask scheduler answers at {scheduler} ({error}). Check the address."
            ) from error
        with client:
            if not client.nthreads():
                click.echo("The cluster has no workers yet; waiting for one.", err=True)
            try:
                # Pure tasks would each be hashed, tokenizer and all.
                return command(executor=client.get_executor(pure=False), **more)
            except (distributed.KilledWorker, CancelledError) as error:
                raise ConnectionError(
                    f"The cluster gave up on a task ({error!r}). Look in its workers' logs."
                ) from error

    return connect
