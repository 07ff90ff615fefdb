"""Corpora that are Python objects: frames, tables, datasets, columns and iterables.

Each is told by its shape, so that none of their libraries is imported.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from tokenseam._base.wording import listing
from tokenseam.corpus.fields import (
    FieldError,
    find_column,
    is_null,
    missing_field,
    names_field,
    value_of,
)

_ROWS_AT_ONCE = 1024


class InMemory:
    """A corpus that is not files. It may be a stream, so it is read once.

    Attributes:
        first: Its first item or table, in a list that is empty if it has none.
        has_fields: Whether it is made of tables or records, and not of the documents themselves.
        allows_nulls: Whether it has cells. A `None` in a plain list is more likely a mistake.
    """

    def __init__(self, corpus: Any) -> None:
        is_column = _is_column(corpus)
        items: Iterator[Any]
        if is_table(corpus):
            items = iter([corpus])
        else:
            items = cells_of_column(corpus) if is_column else iter(corpus)
        head, self.items = _look_ahead(items, past_nulls=is_column)
        self.first = head[-1:]
        self.has_fields = any(isinstance(one, Mapping) or is_table(one) for one in self.first)
        self.allows_nulls = is_column or self.has_fields
        self._values: Iterator[object] | None = None

    def values(self, field: str) -> Iterator[object]:
        """Return the documents, unchecked, with `None` for a null cell."""
        if self._values is None:
            self._values = _take_field(self.items, field) if self.has_fields else self.items
        return self._values

    def first_value(self, field: str) -> object:
        """Return the first document that is not null, without using it up."""
        head, self._values = _look_ahead(self.values(field), past_nulls=True)
        return head[-1] if head else None

    def field_names(self) -> list[Any]:
        """Return the names of the columns, or the keys of the first record."""
        if not self.has_fields:
            return []
        [first] = self.first
        return list(first) if isinstance(first, Mapping) else _column_names(first)


def _look_ahead(items: Iterator[Any], *, past_nulls: bool) -> tuple[list[Any], Iterator[Any]]:
    """Return the items up to the first, or the first that is not null, and all the items again."""
    head = []
    for item in items:
        head.append(item)
        if item is not None or not past_nulls:
            break
    return head, chain(head, items)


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
    return (cell if type(cell) is str else _plain(cell) for cell in cells)


def _plain(cell: Any) -> object:
    """Turn a table's cell into plain lists and dicts, with `None` for every kind of null."""
    if is_null(cell):
        return None
    if getattr(cell, "ndim", 0):  # pandas holds a list as an array.
        cell = cell.tolist()
    if isinstance(cell, list):
        return [_without_padding(item) for item in cell]
    return cell


def _without_padding(value: Any) -> Any:
    """Drop the nulls that a table adds to give all messages, or all their parts, the same keys."""
    if getattr(value, "ndim", 0):
        value = value.tolist()
    if isinstance(value, list):
        return [_without_padding(item) for item in value]
    if isinstance(value, Mapping):
        return {
            key: _without_padding(item)
            for key, item in value.items()
            if item is not None or key == "content"
        }
    return value


def _is_column(value: object) -> bool:
    kind = type(value)
    is_typed = hasattr(kind, "dtype") or hasattr(kind, "to_pylist")
    return is_typed or hasattr(value, "column_name")  # The last is a column of a Dataset.


def _take_field(items: Iterable[Any], field: str) -> Iterator[object]:
    for index, item in enumerate(items):
        is_record = isinstance(item, Mapping)
        try:
            if is_record:
                value = value_of(item, field)
                # The records of a pandas frame hold a list as an array.
                yield _plain(value) if hasattr(value, "ndim") else value
            elif is_table(item):
                yield from _cells_of_table(item, field)
            else:
                yield item
        except FieldError as error:
            where = f"the record at index {index}" if is_record else f"the {type(item).__name__}"
            raise ValueError(f"In {where}, {error}") from None


def _cells_of_table(table: Any, field: str) -> Iterator[object]:
    names = _column_names(table)
    is_dataset = hasattr(type(table), "select_columns") and hasattr(type(table), "with_format")
    if is_dataset and (not names or getattr(table, "format", {}).get("type") == "custom"):
        # Only the rows show what a stream of unknown columns, or a transform, gives.
        rows = table if names else table.with_format(None)
        return (_plain(value_of(row, field)) for row in rows)

    cells: Iterator[object]
    name, is_nested = _find_outer_column(names, field)
    if is_dataset:
        batches = table.with_format(None).select_columns([name]).iter(_ROWS_AT_ONCE)
        cells = chain.from_iterable(cells_of_column(batch[name]) for batch in batches)
    elif hasattr(type(table), "collect_schema") and hasattr(type(table), "collect"):
        cells = cells_of_column(table.select(name).collect()[name])
    elif _is_column(column := table[name]) and isinstance(column, Iterable):
        cells = cells_of_column(column)
    else:
        raise TypeError(
            f"The columns of a {type(table).__name__} cannot be read. Pass its rows as dicts, or "
            "save it as Parquet."
        )
    if is_nested:
        return (_plain(value_of({name: cell}, field)) for cell in cells)
    return cells


def _find_outer_column(names: Sequence[Any], field: str) -> tuple[Any, bool]:
    """Return the column that is the field or holds it, and whether the field is nested in it."""
    outer = field
    while not any(names_field(name, outer) for name in names):
        outer, dot, _ = outer.rpartition(".")
        if not dot:
            raise missing_field(field, list(map(str, names)))
    return names[find_column(names, outer)], outer != field


def _column_names(table: Any) -> list[Any]:
    kind = type(table)
    if hasattr(kind, "collect_schema"):  # polars
        return list(table.collect_schema())
    if hasattr(kind, "column_names"):  # Arrow and datasets
        return list(table.column_names or ())
    return list(table.columns)
