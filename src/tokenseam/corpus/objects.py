"""Corpora that are Python objects: frames, tables, datasets, columns and iterables.

Each is told by its shape, so that none of their libraries is imported.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from tokenseam._base.wording import listing
from tokenseam.corpus import fields
from tokenseam.corpus.fields import FieldError, extras_in, plain, zip_records
from tokenseam.corpus.options import ReadOptions

_ROWS_AT_ONCE = 1024


class InMemory:
    """A corpus that is not files. It may be a stream, so it is read once.

    Attributes:
        cells: The documents or their records, unchecked, with `None` for a null cell.
        has_fields: Whether it is, or if empty might be, made of tables or records.
        is_tabular: Whether it has cells. A `None` in a plain list is more likely a mistake.
    """

    part = None

    def __init__(self, corpus: Any, options: ReadOptions) -> None:
        self.options = options
        is_column = _is_column(corpus)
        if is_table(corpus):
            corpus = [corpus]
        self.cells = cells_of_column(corpus) if is_column else iter(corpus)
        first: object = next((item for _, item in self.preview() if item is not None), {})
        self.has_fields = isinstance(first, Mapping) or is_table(first)
        self.is_tabular = is_column or self.has_fields
        if self.has_fields:
            self.cells = _records(self.cells, options.fields)

    def read(self, on_read: object = None) -> Iterator[tuple[int, Any]]:
        return enumerate(self.cells)

    def preview(self) -> Iterator[tuple[int, Any]]:
        """Yield the cells without using them up. Those that are looked at stay in memory."""
        seen: list[object] = []
        rest, self.cells = self.cells, chain(seen, self.cells)
        for index, cell in enumerate(rest):
            seen.append(cell)
            yield index, cell


def refuse_splits(corpus: object) -> None:
    """Raise for a `DatasetDict`, whose splits are seldom all meant."""
    if isinstance(corpus, Mapping) and hasattr(corpus, "with_format"):
        splits = [repr(str(name)) for name in corpus] or ["'train'"]
        raise TypeError(
            f"This {type(corpus).__name__} has the splits {listing(splits, 8)}. Pass one split, "
            f"such as dataset[{splits[0]}]."
        )


def is_table(value: object) -> bool:
    """Tell whether iterating `value` might give its columns or their names, and not its rows."""
    kind = type(value)
    has_columns = hasattr(kind, "columns") or hasattr(kind, "column_names")
    return has_columns and getattr(value, "ndim", 2) != 1  # A Dask Series has `columns` too.


def cells_of_column(column: Any) -> Iterator[object]:
    """Yield a column's cells as Python values, converting a few at a time."""
    kind = type(column)
    convert = getattr(kind, "to_pylist", None) or getattr(kind, "to_list", None)
    cells: Iterable[Any] = column
    if convert and hasattr(kind, "slice"):  # Arrow and polars
        starts = range(0, len(column), _ROWS_AT_ONCE)
        cells = chain.from_iterable(convert(column.slice(at, _ROWS_AT_ONCE)) for at in starts)
    cells = (cell if type(cell) is str else plain(cell) for cell in cells)
    if "arrow.json" in str(arrow_type := getattr(column, "type", "") if convert else ""):
        return map(partial(_with_json_read, arrow_type), cells)
    return cells


def _with_json_read(arrow_type: Any, value: Any) -> object:
    """Read the strings that Arrow marks as JSON. datasets stores uneven messages in them."""
    if isinstance(value, dict):
        return {key: _with_json_read(arrow_type[key].type, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_json_read(getattr(arrow_type, "value_type", None), item) for item in value]
    is_json = getattr(arrow_type, "extension_name", None) == "arrow.json"
    return json.loads(value) if is_json and value is not None else value


def _is_column(value: object) -> bool:
    kind = type(value)
    is_typed = hasattr(kind, "dtype") or hasattr(kind, "to_pylist")
    return is_typed or hasattr(value, "column_name")  # The last is a column of a Dataset.


def _records(items: Iterable[Any], wanted: Sequence[str]) -> Iterator[object]:
    for item in items:
        if isinstance(item, Mapping):
            yield dict(item)  # A generator may reuse its own, while a preview holds it.
        else:
            yield from _rows(item, wanted) if is_table(item) else [item]


def _rows(table: Any, wanted: Sequence[str]) -> Iterator[object]:
    """Yield a table's rows as dicts, with only the columns that are needed."""
    kind, names = type(table), _column_names(table)
    is_dataset = hasattr(kind, "select_columns") and hasattr(kind, "with_format")
    if is_dataset and (not names or getattr(table, "format", {}).get("type") == "custom"):
        # Only the rows show what a stream of unknown columns, or a transform, gives.
        yield from map(dict, table if names else table.with_format(None))
        return
    try:
        found = dict(_find_column(names, field) for field in [*wanted, *extras_in(names)])
    except FieldError as error:
        raise ValueError(f"In the {kind.__name__}, {error}") from None
    needed = list(dict.fromkeys(found.values()))
    parts = [table]
    if is_dataset:
        parts = table.with_format("arrow").select_columns(needed).iter(_ROWS_AT_ONCE)
    elif hasattr(kind, "collect_schema") and hasattr(kind, "collect"):
        parts = [table.select(needed).collect()]
    for part in parts:
        columns = [part[name] for name in found.values()]
        if not all(_is_column(column) and isinstance(column, Iterable) for column in columns):
            raise TypeError(
                f"The columns of a {kind.__name__} cannot be read. Pass its rows as dicts, or "
                "save it as Parquet."
            )
        yield from zip_records(list(found), list(map(cells_of_column, columns)))


def _find_column(names: Sequence[Any], field: str) -> tuple[str, Any]:
    """Return the column that is the field or holds it: as the field spells it, and its own name."""
    outer = field
    while not any(fields.names_field(name, outer) for name in names):
        outer, dot, _ = outer.rpartition(".")
        if not dot:
            raise fields.missing_field(field, list(map(str, names)))
    return outer, names[fields.find_column(names, outer)]


def _column_names(table: Any) -> list[Any]:
    kind = type(table)
    if hasattr(kind, "collect_schema"):  # polars
        return list(table.collect_schema())
    if hasattr(kind, "column_names"):  # Arrow and datasets
        return list(table.column_names or ())
    return list(table.columns)
