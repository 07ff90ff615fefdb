"""The option that sends a command's work to a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

import click

from tokenseam._base.extras import import_extra

_CONNECT_SECONDS = 10

scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="A Dask scheduler whose workers have tokenseam and can read the same files.",
)


@contextmanager
def executor_at(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {address} ({error}). Check the address."
        ) from error
    with client:
        if not client.nthreads():
            click.echo("The cluster has no workers yet; waiting for one.", err=True)
        try:
            # Pure tasks would each be hashed, tokenizer and all.
            yield client.get_executor(pure=False)
        except (distributed.KilledWorker, CancelledError) as error:
            raise ConnectionError(
                f"The cluster gave up on a task ({error!r}). Look in its workers' logs."
            ) from error
