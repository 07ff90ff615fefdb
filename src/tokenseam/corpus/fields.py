"""Find the field that a user names: in a record, among columns, or nested in either."""

import math
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any

from tokenseam._base.wording import listing, quoted

# What a record may hold beside the messages of a chat.
_EXTRA_FIELDS = ("tools", "system")
_MOST_NAMES_LISTED = 12
_DEEPEST_NAME_LISTED = 3
_MISSING_VALUE_TYPES = ("NoneType", "NAType", "NaTType")

# Gives the (name, value) pairs inside a record or a column's type; none if it has no fields.
Children = Callable[[Any], Sequence[tuple[Any, Any]]]


class FieldError(ValueError):
    """Says what is wrong with a field. Whoever reads the record adds its place."""


def extras_in(names: Container[Any]) -> list[str]:
    return [name for name in _EXTRA_FIELDS if name in names]


def zip_records(names: list[str], columns: list[Iterator[object]]) -> Iterator[object]:
    """Return the rows of a table as dicts, from the cells of each named column."""
    if len(columns) == 1:  # This reads the usual table in two thirds of the time.
        return ({names[0]: cell} for cell in columns[0])
    return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))


def value_of(record: Mapping[Any, Any], field: str) -> object:
    """Return a record's field, or `None` if it or a record around it is null."""
    value: Any = record
    for key in [field] if field in record else find_field(record, field, _items):
        value = value[key]
    return value if type(value) in (str, list) else plain(value)


def plain(value: Any, *, is_listed: bool = False) -> object:
    """Turn a table's cell into plain lists and dicts, with `None` for every kind of null.

    The nulls that a table adds to give all messages, or all their parts, the same keys are dropped.
    """
    if _is_null(value):
        return None
    if getattr(value, "ndim", 0):  # pandas holds a list as an array.
        value = value.tolist()
    if isinstance(value, list):
        return [plain(item, is_listed=True) for item in value]
    if isinstance(value, Mapping):
        return {
            key: plain(item, is_listed=is_listed)
            for key, item in value.items()
            if item is not None or key == "content" or not is_listed
        }
    return value


def _is_null(value: object) -> bool:
    """Tell `None`, NaN and the missing values of pandas."""
    if isinstance(value, float):
        return math.isnan(value)
    return type(value).__name__ in _MISSING_VALUE_TYPES


def find_field(root: Any, field: str, children: Children) -> list[Any]:
    """Return the keys that lead from `root` to a field, which is dotted if it is nested."""
    found = list(_paths(root, field, children, str))
    found = found or list(_paths(root, _loosely(field), children, _loosely))
    if not found:
        raise missing_field(field, list(_dotted_names(root, children, _DEEPEST_NAME_LISTED)))
    # A name that has a dot in it comes before a nested field that is spelled the same.
    fewest = min(map(len, found))
    best = [keys for keys in found if len(keys) == fewest]
    if len(best) > 1:
        names = [quoted(".".join(map(str, keys)), 60) for keys in best]
        raise FieldError(
            f"the field {quoted(field, 60)} could be any of {listing(names)}. Give one exactly "
            "with the option field, or rename those that are alike."
        )
    return best[0]


def find_column(names: Sequence[Any], field: str) -> int:
    """Return the index of the column that a field names, among columns with nothing nested."""
    [name] = find_field(names, field, lambda node: [(name, False) for name in node or ()])
    return list(names).index(name)


def names_field(name: object, field: str) -> bool:
    return _loosely(name) == _loosely(field)


def missing_field(field: str, names: Sequence[str]) -> FieldError:
    others = listing([quoted(name, 60) for name in names], _MOST_NAMES_LISTED) or "none"
    return FieldError(
        f"there is no field {quoted(field, 60)}. Name the right one with the option field; the "
        f"data has {others}."
    )


def _paths(
    node: Any, field: str, children: Children, spell: Callable[[Any], str]
) -> Iterator[list[Any]]:
    for key, child in children(node):
        name = spell(key)
        if field == name:
            yield [key]
        elif field.startswith(f"{name}."):
            if _is_null(child):
                yield [key]  # What lies inside a null record is null.
            for keys in _paths(child, field.removeprefix(f"{name}."), children, spell):
                yield [key, *keys]


def _dotted_names(node: Any, children: Children, depth: int) -> Iterator[str]:
    for key, child in children(node) if depth else ():
        inner = [f"{key}.{name}" for name in _dotted_names(child, children, depth - 1)]
        yield from inner or [str(key)]


def _loosely(name: object) -> str:
    return str(name).strip().casefold()


def _items(value: object) -> list[tuple[Any, Any]]:
    return list(value.items()) if isinstance(value, Mapping) else []
