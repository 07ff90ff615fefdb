"""Write rows as YAML, JSON or CSV, and read the first two back.

A field that has a default may be absent from a file, and an unknown one is ignored, so adding a
field needs no new version. A change that an older release would misread raises `_VERSION` and adds
stored samples to the tests. Version 2 only adds fields and flags, so version 1 needs no migration.
"""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import MISSING, fields, is_dataclass
from itertools import pairwise
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin

import yaml

from tokenseam._base.files import stored_file
from tokenseam._base.wording import escape_controls
from tokenseam.report.measurement import LengthCounts, Measurement

_FORMAT = "tokenseam-report"
_VERSION = 2
_LARGEST_NUMBER = 1 << 63
_HEX_BYTES = re.compile("([0-9A-Fa-f]{2} ?)*")
# A string in JSON holds no line break, so this matches nothing inside one.
_PAIR_OF_NUMBERS = re.compile(r"\[\n *(\d+),\n *(\d+)\n *\]")
_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]")


def _as_json(rows: Sequence[Measurement]) -> str:
    text = json.dumps(_document(rows), indent=2, ensure_ascii=False)
    return _PAIR_OF_NUMBERS.sub(r"[\1, \2]", text) + "\n"


def _as_yaml(rows: Sequence[Measurement]) -> str:
    return yaml.dump(
        _document(rows), None, _Dumper, default_flow_style=None, allow_unicode=True, sort_keys=False
    )


def _as_csv(rows: Sequence[Measurement]) -> str:
    # The lists that are too long for a row's repr are too long for a cell.
    names = [column.name for column in fields(Measurement) if column.repr]
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(names)
    writer.writerows([_cell(getattr(row, name)) for name in names] for row in rows)
    text = stream.getvalue()
    # Without the mark, Excel reads the file in the system's code page.
    return text if text.isascii() else "\ufeff" + text


WRITERS = {".yaml": _as_yaml, ".yml": _as_yaml, ".json": _as_json, ".csv": _as_csv}


def read_rows(path: Path) -> list[Measurement]:
    suffix = path.suffix.lower()
    if suffix not in (".json", ".yaml", ".yml"):
        raise ValueError(f"Cannot load {path}. Only reports saved as .yaml or .json load again.")
    parse = json.loads if suffix == ".json" else _parse_yaml
    with stored_file(path, "tokenseam report", _FORMAT, _VERSION, parse) as document:
        rows: list[Measurement] = list(
            _build(tuple[Measurement, ...], document.get("rows"), "rows")
        )
        for index, row in enumerate(rows):
            if row.byte_tokens > row.tokens:
                raise ValueError(f"rows[{index}] has more byte tokens than tokens")
            if row.length_counts is not None and not _counts_fit(row.length_counts, row.documents):
                raise ValueError(f"rows[{index}].length_counts does not fit its documents")
    return rows


def _parse_yaml(content: bytes) -> Any:
    try:
        return yaml.safe_load(content)
    except yaml.YAMLError as error:
        raise ValueError(error) from None


def _counts_fit(counts: LengthCounts, documents: int) -> bool:
    is_in_order = all(a < b for (a, _), (b, _) in pairwise(counts))
    return is_in_order and sum(number for _, number in counts) == documents


def _document(rows: Sequence[Measurement]) -> dict[str, object]:
    return {"format": _FORMAT, "version": _VERSION, "rows": _as_data(tuple(rows))}


def _as_data(value: object) -> object:
    if is_dataclass(value):
        return {one.name: _as_data(getattr(value, one.name)) for one in fields(value)}
    if isinstance(value, tuple):
        return list(map(_as_data, value))
    return value.hex(" ").upper() if isinstance(value, bytes) else value


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        return " ".join(value)
    if isinstance(value, str):
        text = escape_controls(value)
        return f"'{text}" if _FORMULA_START.match(value) else text
    return value


def _build(kind: Any, value: object, place: str) -> Any:
    """Make a value of the annotated type from parsed data, or say where the data does not fit."""
    options = get_args(kind)
    if isinstance(kind, UnionType):
        return None if value is None else _build(options[0], value, place)
    is_tuple = get_origin(kind) is tuple
    if is_tuple and isinstance(value, list) and (Ellipsis in options or len(value) == len(options)):
        return tuple(_build(options[0], item, f"{place}[{i}]") for i, item in enumerate(value))
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        return _build_record(kind, value, place)
    if get_origin(kind) is Literal and value in options:
        return value
    if kind in (str, bool) and isinstance(value, kind):
        return value
    if kind is bytes and isinstance(value, str) and _HEX_BYTES.fullmatch(value):
        return bytes.fromhex(value)
    is_number = kind in (int, float) and type(value) in (int, kind)
    if is_number and isinstance(value, int | float) and 0 <= value < _LARGEST_NUMBER:
        return kind(value)
    raise ValueError(f"{place} is missing or has an impossible value")


def _build_record(kind: Any, stored: dict[str, Any], place: str) -> Any:
    values = {
        one.name: _build(one.type, stored.get(one.name), f"{place}.{one.name}")
        for one in fields(kind)
        if one.init and (one.name in stored or one.default is MISSING)
    }
    try:
        return kind(**values)
    except ValueError as error:
        raise ValueError(f"in {place}, {error}") from None


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Outside double quotes, YAML folds U+0085 and U+2028 as line breaks.
        style = None if text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
