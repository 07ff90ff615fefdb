"""Tell what a corpus is: a list of files, or the documents themselves."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from tokenseam._base.files import StrPath, printable_path
from tokenseam._base.findings import warn_caller
from tokenseam._base.wording import listing, quoted
from tokenseam.corpus.formats.columnar import Columnar
from tokenseam.corpus.formats.registry import formats_named_by
from tokenseam.corpus.objects import InMemory, is_table, refuse_splits

# Besides paths and iterables, there are frames and tables, which have no type in common.
Corpus = StrPath | Iterable[Any] | Any
Source = list[Path] | InMemory

# What the Hub, datasets and Spark put beside the shards of a dataset.
_DESCRIPTIONS = ("readme", "readme.*", "licen[cs]e", "licen[cs]e.*", "citation.*")
_BOOKKEEPING = (
    *("dataset_info*.json", "state.json", "cache-*.arrow", "*.lock"),
    *("_success", "_metadata", "_common_metadata", "_committed_*", "_started_*", "*.crc"),
)


def find_source(corpus: Corpus) -> Source:
    """Return the corpus's files in reading order, or what gives its documents."""
    if isinstance(corpus, str | os.PathLike):
        return _files_named(corpus)
    refuse_splits(corpus)
    is_iterable = isinstance(corpus, Iterable) and not isinstance(corpus, bytes | Mapping)
    if not is_iterable and not is_table(corpus):
        raise TypeError(
            f"A corpus cannot be of type {type(corpus).__name__}. Pass a file, a folder, a glob, "
            "a data frame, a dataset, or an iterable of strings or dicts."
        )
    source = InMemory(corpus)
    if not (source.first and isinstance(source.first[0], os.PathLike)):
        if isinstance(corpus, Set):
            raise TypeError("A set of documents has no fixed order. Pass sorted(documents).")
        _warn_of_file_names(corpus if isinstance(corpus, list | tuple) else source.first)
        return source
    paths = list(map(_as_path, source.items))
    # A list has an order that someone chose; Path.glob and a set do not.
    ordered = paths if isinstance(corpus, Sequence) else sorted(paths)
    return [file for path in ordered for file in _files_named(path)]


def describes_data(path: Path) -> bool:
    """Tell a README or a licence by its name."""
    return _is_named(path, _DESCRIPTIONS)


def _warn_of_file_names(documents: Sequence[object]) -> None:
    if documents and all(map(_names_a_file, documents)):
        warn_caller(
            f"{quoted(str(documents[0]), 60)} names a file or folder, but strings in a list are "
            "read as the documents themselves. To read files, give each as a pathlib.Path."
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
    files = sorted({file for match in matches for file in _files_under(Path(match))})
    return _only_shards(files) if len(files) > 1 else files


def _only_shards(files: list[Path]) -> list[Path]:
    """Where a folder or a glob holds Parquet or Arrow files, leave out all the others."""
    data = [path for path in files if not _is_named(path, _BOOKKEEPING)]
    shards = [path for path in data if isinstance(formats_named_by(path)[0], Columnar)]
    if not shards:
        return files
    for path in files:
        if path.name == "dataset_dict.json":
            splits = sorted({printable_path(shard.parent) for shard in shards})
            raise ValueError(
                f"{path.parent} is a saved DatasetDict. Pass the folder of one split: "
                f"{listing(splits, 8)}."
            )
    others = sorted(path for path in set(data) - set(shards) if not describes_data(path))
    if others:
        warn_caller(
            f"Only the Parquet and Arrow files are read, and not "
            f"{listing(list(map(printable_path, others)))}. To read those too, name them as well."
        )
    return shards


def _is_named(path: Path, patterns: Iterable[str]) -> bool:
    return any(fnmatch(path.name.lower(), pattern) for pattern in patterns)


def _files_under(path: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    if not path.is_dir():
        path.stat()  # A broken link fails now, and not hours into a run.
        yield path
    elif (folder := path.resolve()) not in ancestors:
        for child in path.iterdir():
            if not child.name.startswith("."):
                yield from _files_under(child, (*ancestors, folder))
