"""The options of every command that reads a corpus."""

from collections.abc import Iterable
from pathlib import Path

import click

from tokenseam.cli._options import together
from tokenseam.corpus.reading import Reader
from tokenseam.corpus.sources import find_source

# `quiet`, and the options that `read_documents` takes under the same names.
corpus_options = together(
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


def files_in(corpus: Iterable[str | Path]) -> list[Path]:
    """Find the files, and refuse a --field that none of them can use, even `--field text`."""
    sources = [find_source(name) for name in corpus]
    files = [file for source in sources if isinstance(source, list) for file in source]
    options = click.get_current_context().params
    if options["field"] is not None:
        Reader(field=options["field"], encoding=options["encoding"]).require_fields([files])
    return files
