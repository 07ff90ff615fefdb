"""Tell what a corpus is: the files of data that its paths mean, or the documents themselves."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from fnmatch import fnmatch
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from tokenseam._base.files import StrPath, printable_path
from tokenseam._base.findings import warn_caller
from tokenseam._base.wording import listing, quoted, without_middle
from tokenseam.backends.load import files_of
from tokenseam.corpus.formats import SUFFIXES, format_name
from tokenseam.corpus.objects import InMemory, is_table, refuse_splits
from tokenseam.corpus.options import FormatName, ReadOptions

# Besides paths and iterables, there are frames and tables, which have no type in common.
Corpus = StrPath | Iterable[Any] | Any
_DESCRIPTION = re.compile(
    r"(?i)(readme|licen[cs]e|copying|citation)(\.(md|txt|rst|cff|bib))?|licen[cs]e-\w+"
)
# The files and folders that the Hub, datasets, Spark and desktops put beside the data.
_BOOKKEEPING = re.compile(
    r"(?i)dataset_infos?\.json|cache-.*\.arrow|.*\.(lock|crc|md5|sha\d+)|(md5|sha\d+)sums(\.txt)?"
    r"|_(success|temporary|(common_|spark_)?metadata|committed_.*|started_.*)"
    r"|__macosx|__pycache__|thumbs\.db|desktop\.ini|~\$.*"
)
_SPLIT = re.compile(
    r"(?i)(?<![^-_./\d])(train|test|val|valid|validation|eval|dev|devtest)([-_./\d]|$)"
)
_PART_SUFFIX = re.compile(r"\.(\d+|a[a-z])$")
_COPY_SUFFIX = re.compile(r"(?i)(\.(gz|bz2|xz|zstd?|bak|orig)|~)+$")
_STRINGS_LOOKED_AT = 16
_FILE_NAME = re.compile(rf"\S+\.({'|'.join(SUFFIXES)})(\.\w+)?|\S*\*\.\w+")
_COLUMNAR = ("parquet", "arrow")


class Files(list[Path]):
    """The files of a corpus, each once, in reading order."""

    def __init__(self, names: Iterable[StrPath], given_format: FormatName | None) -> None:
        self._format = given_format
        # Each folder that was searched, with the pattern of the names that were taken from it.
        self._searched: list[tuple[str, str]] = []
        distinct: dict[str, Path] = {}
        for name in names:
            for path in self._named(os.path.expanduser(name)):  # noqa: PTH111  (Path makes "" ".")
                distinct.setdefault(os.path.realpath(path), path)
        super().__init__(distinct.values())
        _refuse_copies(self)
        notes = [path for path in self if _DESCRIPTION.fullmatch(path.name)]
        if notes and self.has_fields and self._format is None:
            raise ValueError(
                f"{notes[0]} describes the data, and would be read as part of it. Leave it out, or "
                "name the folder."
            )

    @property
    def has_fields(self) -> bool:
        return any(format_name(path, self._format) != "text" for path in self)

    def would_find(self, path: Path) -> bool:
        """Tell whether the same corpus would have a file at `path`, if there were one."""
        is_outranked = all(format_name(file) in _COLUMNAR for file in self)
        if path.name.startswith(".") or (is_outranked and format_name(path) not in _COLUMNAR):
            return False
        parent = os.path.realpath(path.parent)
        return any(one == parent and fnmatch(path.name, names) for one, names in self._searched)

    def _named(self, name: str) -> list[Path]:
        root, names, matches = Path(name), "*", [name]
        if not os.path.lexists(name):
            matches = glob.glob(name, recursive=True)  # noqa: PTH207  (it may be absolute)
            if not matches:
                raise FileNotFoundError(
                    f"No file or folder matches {without_middle(name, 200)!r}. Check the path. In "
                    "Python, a text that is no path goes in a list."
                )
            names = root.name
            folders = glob.glob(str(root.parent), recursive=True)  # noqa: PTH207
            self._searched += [(os.path.realpath(folder), names) for folder in folders or "."]
            root = Path(*takewhile(lambda part: not glob.has_magic(part), root.parts))
        elif not root.is_dir():
            return [root]
        found = sorted({file for match in matches for file in self._under(Path(match))})
        # A README is data only to a glob that asks for its kind of name, such as *.md.
        asked = set(map(Path, matches)) if names.strip("*.") else set()
        files = [
            path
            for path in found
            if not any(map(_BOOKKEEPING.fullmatch, path.parts[len(root.parts) :]))
            and (path in asked or not _DESCRIPTION.fullmatch(path.name))
        ]
        if not files:
            raise FileNotFoundError(f"There is no file of data in {name}. Check the path.")
        files = _of_one_format(files, root, self._format)
        _refuse_splits(files, name)
        return files

    def _under(self, path: Path, ancestors: tuple[str, ...] = ()) -> Iterator[Path]:
        if not path.is_dir():
            yield path
        elif (folder := os.path.realpath(path)) not in ancestors:
            self._searched.append((folder, "*"))
            for child in path.iterdir():
                if not child.name.startswith("."):
                    yield from self._under(child, (*ancestors, folder))


def _of_one_format(files: list[Path], root: Path, given: FormatName | None) -> list[Path]:
    if given not in (None, *_COLUMNAR):
        return files
    if shards := [path for path in files if format_name(path) in ([given] if given else _COLUMNAR)]:
        if saved := [path.parent for path in files if path.name == "dataset_dict.json"]:
            splits = listing(sorted({shard.parent for shard in shards}), 8, printable_path)
            raise ValueError(
                f"{saved[0]} is a saved DatasetDict. Pass the folder of one split: {splits}."
            )
        if others := sorted(one for one in set(files) - set(shards) if one.name != "state.json"):
            warn_caller(
                f"Only the Parquet and Arrow files are read, and not "
                f"{listing(others, write=printable_path)}. To read those too, name them as well."
            )
        files = shards
    by_format = {format_name(path, given): path for path in reversed(files)}
    if len(by_format) > 1:
        largest = max(files, key=lambda path: path.stat().st_size)
        is_part = _PART_SUFFIX.search(largest.name)
        ending = f"{Path(largest.stem).suffix}.*" if is_part else largest.suffix
        raise ValueError(
            f"{root} mixes formats: {listing(sorted(by_format.values()), write=printable_path)}. "
            f"Name one kind with a glob, such as '{root / '**' / f'*{ending}'}'. If all are "
            f"{format_name(largest)}, say so with the option format."
        )
    return files


def _refuse_splits(files: list[Path], name: str) -> None:
    """Keep a test set from being read with the training set."""
    root = Path(os.path.commonpath([path.parent for path in files]))
    found = {path: _SPLIT.search("/".join(path.parts[len(root.parts) :])) for path in files}
    # Among source files, train.py and test_io.py name no splits.
    is_data = all(found.values())
    splits = {
        match[1].lower(): match
        for path, match in found.items()
        if match and (is_data or format_name(path) != "text" or ".txt" in path.suffixes)
    }
    if len(splits) > 1:
        match = splits.get("train") or splits[min(splits)]
        pattern = match.string[: match.end(1)] + (match[2] and re.sub(r"\d", "", match[2]) + "*")
        raise ValueError(
            f"{name} holds several splits: {', '.join(sorted(splits))}. Name one with a glob, such "
            f"as '{root / pattern}', or give one for each split that you mean."
        )


def _refuse_copies(files: list[Path]) -> None:
    """Refuse a file beside its compressed copy or its backup, and records beside their parts."""
    originals: dict[str, Path] = {}
    for name, path in sorted((_COPY_SUFFIX.sub("", str(one.absolute())), one) for one in files):
        whole = name if format_name(path) == "text" else _PART_SUFFIX.sub("", name)
        if original := originals.get(name) or originals.get(whole):
            raise ValueError(
                f"{path} is named as a copy of {original}, so documents would be read twice. Leave "
                "one out, or rename it if they differ."
            )
        originals[name] = path


def find_source(corpus: Corpus, options: ReadOptions) -> Files | InMemory:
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
    source = InMemory(corpus, options)
    if source.has_fields:
        return source
    _, first = next(source.preview())
    if isinstance(first, os.PathLike):
        paths: list[Any] = list(source.cells)
        if not all(isinstance(path, os.PathLike) for path in paths):
            raise TypeError("The corpus mixes paths with documents. Give every file as a Path.")
        # A list has an order that someone chose; Path.glob and a set do not.
        return Files(paths if isinstance(corpus, Sequence) else sorted(paths), options.format)
    if isinstance(corpus, Set):
        raise TypeError("A set of documents has no fixed order. Pass sorted(documents).")
    if all(_names_files(item) for _, item in islice(source.preview(), _STRINGS_LOOKED_AT)):
        raise ValueError(
            f"{quoted(first, 60)} names a file, but strings in a list are the documents "
            'themselves. Give each file as a pathlib.Path, or each document as {"text": ...}.'
        )
    return source


def refuse_overwriting(
    outputs: Iterable[StrPath], corpora: Sequence[Files], tokenizers: Iterable[object] = ()
) -> None:
    """Raise if an output is a file of a tokenizer, or is or would become one of a corpus."""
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
