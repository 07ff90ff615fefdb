"""Turn the errors that bad input causes into one line."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from tokenseam._base.wording import escape_controls


@contextmanager
def errors_as_one_line(kind: type[click.ClickException] = click.ClickException) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # click ends quietly when the reader has gone.
    except (ImportError, OSError, TypeError, ValueError) as error:
        raise kind(escape_controls(" ".join(str(error).splitlines()))) from error
