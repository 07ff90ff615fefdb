"""The options of every command that reads a corpus."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import click

from tokenseam.corpus.reading import Reader
from tokenseam.corpus.sources import find_source

_Command = TypeVar("_Command", bound=Callable[..., object])

_OPTIONS = (
    click.option(
        "--field",
        metavar="NAME",
        help="The column or key that holds the text or the chat; dotted if it is nested. Without "
        "this, the one named text.",
    ),
    click.option(
        "--encoding",
        default="utf-8",
        show_default=True,
        metavar="NAME",
        help="The encoding of the files.",
    ),
    click.option(
        "--keep-whitespace",
        is_flag=True,
        help="Keep indentation, line ends and blank lines.",
    ),
    click.option("--whole-files", is_flag=True, help="Make each file one document, not each line."),
    click.option("-q", "--quiet", is_flag=True, help="Show no progress bar."),
)


def corpus_options(command: _Command) -> _Command:
    """Add `quiet`, and the options that `read_documents` takes under the same names."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def files_in(corpus: Iterable[str | Path]) -> list[Path]:
    """Find the files, and refuse a --field that none of them can use, even `--field text`."""
    sources = [find_source(name) for name in corpus]
    files = [file for source in sources if isinstance(source, list) for file in source]
    options = click.get_current_context().params
    if options["field"] is not None:
        Reader(field=options["field"], encoding=options["encoding"]).require_fields([files])
    return files
