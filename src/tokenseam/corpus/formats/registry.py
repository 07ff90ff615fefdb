"""The formats of a corpus's files. To add one, write a `Format` and list it in `FORMATS`."""

from pathlib import Path

from tokenseam.corpus.formats.base import Format, ReadOptions
from tokenseam.corpus.formats.columnar import Arrow, Parquet
from tokenseam.corpus.formats.decoding import compression_of
from tokenseam.corpus.formats.delimited import Delimited
from tokenseam.corpus.formats.json_records import JsonArray, JsonLines
from tokenseam.corpus.formats.plain_text import TextLines, WholeText

# A file has the first format that has its suffix and accepts it. The last accepts every file.
FORMATS: tuple[Format, ...] = (
    Parquet(),
    Arrow(),
    JsonArray(),
    JsonLines(),
    Delimited(),
    WholeText(),
    TextLines(),
)

_REFUSED = {
    (".tar", ".tgz", ".txz", ".tbz2", ".zip", ".lz4", ".7z", ".rar"): (
        "is an archive or is packed in a way that is not read. Unpack it first."
    ),
    (".xlsx", ".xls", ".ods"): "is a workbook. Save its sheet as CSV, or pass it as a data frame.",
}


def format_of(path: Path, options: ReadOptions) -> Format:
    """Return a file's format. This may read the start of the file, unless it is a pipe."""
    for suffixes, reason in _REFUSED.items():
        if _has_suffix(path, suffixes):
            raise ValueError(f"{path} {reason}")
    found = next(one for one in formats_named_by(path) if one.accepts(path, options))
    if found.has_fields and options.whole_files:
        raise ValueError(
            f"{path} is {found.name}, where each record is a document. Leave out the option "
            "whole_files."
        )
    return found


def formats_named_by(path: Path) -> list[Format]:
    """Return the formats that a file may have by its name, the likeliest first."""
    return [one for one in FORMATS if _has_suffix(path, one.suffixes)]


def stem(path: Path) -> str:
    """Return a file's name without the suffixes of its format and its compression."""
    return _unpacked(path).stem


def _has_suffix(path: Path, suffixes: tuple[str, ...]) -> bool:
    return _unpacked(path).name.lower().endswith(suffixes)


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if compression_of(path) else path
