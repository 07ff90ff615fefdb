"""The formats of a corpus's files. To add one, write a `Format` and list it in `_FORMATS`."""

import re
from pathlib import Path

from tokenseam._base.files import printable_path, refuse_lfs_pointer
from tokenseam.corpus.formats.base import Format
from tokenseam.corpus.formats.columnar import Arrow, Parquet
from tokenseam.corpus.formats.delimited import Delimited
from tokenseam.corpus.formats.json_records import JsonArray, JsonLines
from tokenseam.corpus.formats.text import PlainText
from tokenseam.corpus.options import FormatName, ReadOptions
from tokenseam.corpus.places import FilePart

# Each format, and the suffixes that name it. A file with none of them is text.
_FORMATS: dict[FormatName, tuple[type[Format], str]] = {
    "text": (PlainText, "txt text md"),
    "jsonl": (JsonLines, "jsonl ndjson jsonlines jl"),
    "json": (JsonArray, "json"),
    "csv": (Delimited, "csv psv"),
    "tsv": (Delimited, "tsv tab"),
    "parquet": (Parquet, "parquet parq pq"),
    "arrow": (Arrow, "arrow arrows feather ipc"),
}
SUFFIXES = {suffix: name for name, (_, own) in _FORMATS.items() for suffix in own.split()}
# Shards and compression put more after a format's suffix: .jsonl.00, .json-00001-of-00016.gz.
_SUFFIX = re.compile(rf"\.({'|'.join(SUFFIXES)})(?![a-z])", re.IGNORECASE)
_REFUSED = {
    r"\.(tar(\.\w+)?|tgz|txz|tbz2|zip|lz4|7z|rar)$": (
        "is an archive or is packed in a way that is not read. Unpack it first."
    ),
    r"\.(xlsx?|ods)$": "is a workbook. Save its sheet as CSV, or pass it as a data frame.",
}


def format_name(path: Path, given: FormatName | None = None) -> FormatName:
    """Return the format that is given, or else that of the last suffix that names one."""
    return given or SUFFIXES[["txt", *_SUFFIX.findall(path.name)][-1].lower()]


def open_file(path: Path, options: ReadOptions) -> Format:
    """Return what reads a file. This may read the start of the file, unless it is a pipe."""
    for pattern, reason in _REFUSED.items():
        if re.search(pattern, path.name.lower()):
            raise ValueError(f"{path} {reason}")
    refuse_lfs_pointer(path)
    size = path.stat().st_size
    name = format_name(path, options.format)
    if options.whole_files and name != "text":
        raise ValueError(
            f"{path} has the format {name}, where each record is a document. Leave out the option "
            "whole_files, or set the option format to text."
        )
    kind, _ = _FORMATS[name]
    return kind(FilePart(path.absolute(), printable_path(path), "line", size), options).checked()
