"""Write rows as YAML, JSON or CSV, and read the first two back."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin

import yaml

from tokenseam._base.wording import escape_controls
from tokenseam.report.rows import Row

_FORMAT = "tokenseam-report"
_VERSION = 1
_LARGEST_NUMBER = 1 << 63
_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]")


def as_json(rows: Sequence[Row]) -> str:
    return json.dumps(_document(rows), indent=2, ensure_ascii=False) + "\n"


def as_yaml(rows: Sequence[Row]) -> str:
    return yaml.dump(_document(rows), Dumper=_Dumper, allow_unicode=True, sort_keys=False)


def as_csv(rows: Sequence[Row]) -> str:
    names = [column.name for column in fields(Row) if not column.name.startswith("costly_")]
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(names)
    writer.writerows([_cell(getattr(row, name)) for name in names] for row in rows)
    text = stream.getvalue()
    # Without the mark, Excel reads the file in the system's code page.
    return text if text.isascii() else "\ufeff" + text


def read_rows(path: Path) -> list[Row]:
    suffix = path.suffix.lower()
    if suffix not in (".json", ".yaml", ".yml"):
        raise ValueError(f"Cannot load {path}. Only reports saved as .yaml or .json load again.")
    if not path.exists():
        raise FileNotFoundError(f"There is no report at {path}. Check the path.")
    try:
        content = path.read_bytes()
        document = json.loads(content) if suffix == ".json" else yaml.safe_load(content)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).split())
        raise ValueError(f"{path} is damaged ({reason}). Save the report again.") from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError(f"{path} is not a tokenseam report. Give a file that Report.save wrote.")
    if document.get("version") != _VERSION:
        raise ValueError(
            f"{path} is not in version {_VERSION} of the report format, which this tokenseam "
            "reads. Upgrade tokenseam."
        )
    try:
        rows: list[Row] = list(_build(tuple[Row, ...], document.get("rows"), "rows"))
        for index, row in enumerate(rows):
            if row.byte_tokens > row.tokens:
                raise ValueError(f"rows[{index}] has more byte tokens than tokens")
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}. Save the report again.") from None
    return rows


def _document(rows: Sequence[Row]) -> dict[str, object]:
    return {"format": _FORMAT, "version": _VERSION, "rows": list(map(asdict, rows))}


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        return " ".join(value)
    if isinstance(value, str):
        return "'" * bool(_FORMULA_START.match(value)) + escape_controls(value)
    return value


def _build(kind: Any, value: object, place: str) -> Any:
    """Make a value of the annotated type from parsed data, or say where the data does not fit."""
    options = get_args(kind)
    if isinstance(kind, UnionType):
        return None if value is None else _build(options[0], value, place)
    if get_origin(kind) is tuple and isinstance(value, list):
        return tuple(_build(options[0], item, f"{place}[{i}]") for i, item in enumerate(value))
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        stored = [(one.name, one.type) for one in fields(kind) if one.init]
        return kind(**{name: _build(of, value.get(name), f"{place}.{name}") for name, of in stored})
    if get_origin(kind) is Literal and value in options:
        return value
    if kind is str and isinstance(value, str):
        return value
    is_number = kind in (int, float) and type(value) in (int, kind)
    if is_number and isinstance(value, int | float) and 0 <= value < _LARGEST_NUMBER:
        return kind(value)
    raise ValueError(f"{place} is missing or has an impossible value")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Outside double quotes, YAML folds U+0085 and U+2028 as line breaks.
        style = None if text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
