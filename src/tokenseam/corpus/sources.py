"""Tell what a corpus is, files or the documents themselves, and keep outputs away from it."""

import glob
import os
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import islice
from pathlib import Path
from typing import Any

from tokenseam._base.files import StrPath
from tokenseam._base.wording import quoted
from tokenseam.backends.load import files_of
from tokenseam.corpus.folders import Files
from tokenseam.corpus.formats.base import ReadOptions
from tokenseam.corpus.formats.registry import SUFFIXES
from tokenseam.corpus.objects import InMemory, is_table, refuse_splits

# Besides paths and iterables, there are frames and tables, which have no type in common.
Corpus = StrPath | Iterable[Any] | Any
Source = Files | InMemory

_STRINGS_LOOKED_AT = 16
_FILE_NAME = re.compile(rf"\S+\.({'|'.join(SUFFIXES)})(\.\w+)?|\S*\*\.\w+")


def find_source(corpus: Corpus, options: ReadOptions) -> Source:
    """Return the corpus's files in reading order, or what gives its documents."""
    if isinstance(corpus, Files):
        return corpus
    if isinstance(corpus, str | os.PathLike):
        return Files([corpus], options.format)
    refuse_splits(corpus)
    is_iterable = isinstance(corpus, Iterable) and not isinstance(corpus, bytes | Mapping)
    if not is_iterable and not is_table(corpus):
        raise TypeError(
            f"A corpus cannot be of type {type(corpus).__name__}. Pass a file, a folder, a glob, "
            "a data frame, a dataset, or an iterable of strings or dicts."
        )
    source = InMemory(corpus, options.fields)
    if source.has_fields:
        return source
    if isinstance(first := next(source.preview()), os.PathLike):
        paths = list(map(_as_path, source.cells))
        # A list has an order that someone chose; Path.glob and a set do not.
        return Files(paths if isinstance(corpus, Sequence) else sorted(paths), options.format)
    if isinstance(corpus, Set):
        raise TypeError("A set of documents has no fixed order. Pass sorted(documents).")
    if all(map(_names_files, islice(source.preview(), _STRINGS_LOOKED_AT))):
        raise ValueError(
            f"{quoted(first, 60)} names a file, but strings in a list are the documents "
            'themselves. Give each file as a pathlib.Path, or each document as {"text": ...}.'
        )
    return source


def refuse_overwriting(
    outputs: Iterable[StrPath],
    sources: Iterable[Source],
    tokenizers: Iterable[object] = (),
) -> None:
    """Raise if an output is a file of a tokenizer, or is or would become one of a corpus."""
    corpora = [source for source in sources if isinstance(source, Files)]
    of_tokenizers = [file for tokenizer in tokenizers for file in files_of(tokenizer)]
    for output in (Path(output).expanduser() for output in outputs):
        # Path.is_file raises for a path that cannot be reached; check_writable explains that.
        exists = os.path.isfile(output)  # noqa: PTH113
        for files in corpora:
            if files.would_find(output) or (exists and any(map(output.samefile, files))):
                raise ValueError(
                    f"The output {output} is also an input, now or in the next run. Write it under "
                    "another name, outside the corpus's folder."
                )
        if exists and any(map(output.samefile, of_tokenizers)):
            raise ValueError(
                f"Writing {output} would replace a file of the tokenizer. Give the output another "
                "name."
            )


def _names_files(item: object) -> bool:
    # "." or "*" may well be a document.
    if not (isinstance(item, str) and item.strip("./*?") and item.isprintable()):
        return False
    if os.path.lexists(path := os.path.expanduser(item)) or _FILE_NAME.fullmatch(item):  # noqa: PTH111
        return True
    return " " not in item and "*" in item and any(glob.iglob(path))  # noqa: PTH207


def _as_path(item: object) -> Path:
    if not isinstance(item, os.PathLike):
        raise TypeError(
            f"The corpus mixes paths with {type(item).__name__}. Give every file as a Path, or "
            "every document as a str."
        )
    return Path(item)
