"""The options that name a command's tokenizers or its corpus."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial, wraps
from typing import Any, get_args

import click

from tokenseam._base.checks import import_extra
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


tokenizer_option = partial(click.option, "-t", "--tokenizer", metavar="NAME", help=_FORMS)
tokenizers_option = tokenizer_option(
    "tokenizers", multiple=True, default=["gpt2"], help=f"{_FORMS} Repeat to compare."
)
split_option = click.option(
    "--split-special-tokens/--no-split-special-tokens",
    default=None,
    help="Read typed ones as plain text, or as the real tokens.",
)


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
        help="Show no progress bar.",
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
