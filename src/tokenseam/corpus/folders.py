"""Find the files that a path or a glob means: the data in it, once, and nothing else."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path

from tokenseam._base.files import StrPath, printable_path
from tokenseam._base.findings import warn_caller
from tokenseam._base.wording import listing_of, without_middle
from tokenseam.corpus.formats.base import FormatName
from tokenseam.corpus.formats.registry import format_name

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
_COPY_SUFFIX = re.compile(r"(?i)(\.(gz|bz2|xz|zstd?|bak|orig)|~)+$")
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
                    f"No file or folder matches {without_middle(name, 200)!r}. Check the path; to "
                    "pass the text itself, put it in a list."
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
            splits = listing_of(sorted({shard.parent for shard in shards}), printable_path, 8)
            raise ValueError(
                f"{saved[0]} is a saved DatasetDict. Pass the folder of one split: {splits}."
            )
        if others := sorted(one for one in set(files) - set(shards) if one.name != "state.json"):
            warn_caller(
                f"Only the Parquet and Arrow files are read, and not "
                f"{listing_of(others, printable_path)}. To read those too, name them as well."
            )
        files = shards
    by_format = {format_name(path, given): path for path in reversed(files)}
    if len(by_format) > 1:
        largest = max(files, key=lambda path: path.stat().st_size)
        raise ValueError(
            f"{root} mixes formats: {listing_of(sorted(by_format.values()), printable_path)}. Name "
            f"one kind with a glob, such as '{largest.with_name(f'*{largest.suffix}')}', or read "
            f"all alike with the option format, such as {format_name(largest)}."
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
        whole = name if format_name(path) == "text" else re.sub(r"\.(\d+|a[a-z])$", "", name)
        if original := originals.get(name) or originals.get(whole):
            raise ValueError(
                f"{path} is named as a copy of {original}, so documents would be read twice. Leave "
                "one out, or rename it if they differ."
            )
        originals[name] = path
