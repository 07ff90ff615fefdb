"""Tell what a corpus is: a list of files, or the documents themselves."""

import glob
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, islice
from pathlib import Path

from tokenseam._base.files import StrPath
from tokenseam._base.wording import quoted
from tokenseam.backends.loading import files_of

Corpus = StrPath | Iterable[str] | Iterable[os.PathLike[str]]
Source = list[Path] | Iterator[object]


def find_source(corpus: Corpus) -> Source:
    """Return the corpus's files in reading order, or an iterator over its unchecked documents."""
    if isinstance(corpus, str | os.PathLike):
        return _files_named(corpus)
    if isinstance(corpus, bytes | Mapping) or not isinstance(corpus, Iterable):
        raise TypeError(
            f"A corpus cannot be of type {type(corpus).__name__}. Pass a file, a folder, a glob "
            "or an iterable of strings."
        )
    rest: Iterator[object] = iter(corpus)
    head = list(islice(rest, 1))
    items = chain(head, rest)
    if not (head and isinstance(head[0], os.PathLike)):
        if isinstance(corpus, Set):
            raise TypeError("A set of documents has no fixed order. Pass sorted(documents).")
        _warn_of_file_names(corpus if isinstance(corpus, list | tuple) else head)
        return items
    paths = list(map(_as_path, items))
    # A list has an order that someone chose; Path.glob and a set do not.
    ordered = paths if isinstance(corpus, Sequence) else sorted(paths)
    return [file for path in ordered for file in _files_named(path)]


def refuse_overwriting(source: Source, outputs: Iterable[Path]) -> None:
    """Raise if one of `outputs` is among the corpus's files, under any name."""
    for output in map(Path.expanduser, outputs):
        if isinstance(source, list) and output.is_file() and any(map(output.samefile, source)):
            raise ValueError(
                f"The output {output} is also an input. Write it under another name, outside the "
                "corpus's folder."
            )


def refuse_overwriting_tokenizer(tokenizer: object, outputs: Iterable[Path]) -> None:
    """Raise if one of `outputs` is among the tokenizer's files, under any name."""
    for output in map(Path.expanduser, outputs):
        if output.is_file() and any(map(output.samefile, files_of(tokenizer))):
            raise ValueError(
                f"Writing {output} would replace a file of the tokenizer. Give the output another "
                "name."
            )


def is_stream(path: Path) -> bool:
    """Tell whether `path` is a pipe or a device, or like /dev/stdin differs between processes."""
    is_special = path.exists() and not path.is_file()
    return is_special or path.absolute().parent in (Path("/dev"), Path("/dev/fd"))


def _warn_of_file_names(documents: Sequence[object]) -> None:
    if documents and all(map(_names_a_file, documents)):
        warnings.warn(
            f"{quoted(str(documents[0]), 60)} names a file or folder, but strings in a list are "
            "read as the documents themselves. To read files, give each as a pathlib.Path.",
            stacklevel=4,
        )


def _names_a_file(item: object) -> bool:
    # Path.exists raises for a name that is too long, and "." or "/" may well be a document.
    return isinstance(item, str) and bool(item.strip("./")) and os.path.lexists(item)


def _as_path(item: object) -> Path:
    if not isinstance(item, os.PathLike):
        raise TypeError(
            f"The corpus mixes paths with {type(item).__name__}. Give every file as a Path, or "
            "every document as a str."
        )
    return Path(item)


def _files_named(name: StrPath) -> list[Path]:
    pattern = os.path.expanduser(name)  # noqa: PTH111  (Path would read "" as this folder)
    literal_or_pattern = glob.escape(pattern) if os.path.lexists(pattern) else pattern
    matches = glob.glob(literal_or_pattern, recursive=True)  # noqa: PTH207  (it may be absolute)
    if not matches:
        shown = pattern if len(pattern) <= 200 else pattern[:200] + "…"
        raise FileNotFoundError(
            f"No file or folder matches {shown!r}. Check the path; to pass the text itself, put "
            "it in a list."
        )
    return sorted({file for match in matches for file in _files_under(Path(match))})


def _files_under(path: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    if not path.is_dir():
        path.stat()  # A broken link fails now, and not hours into a run.
        yield path
    elif (folder := path.resolve()) not in ancestors:
        for child in path.iterdir():
            if not child.name.startswith("."):
                yield from _files_under(child, (*ancestors, folder))
