"""Take arrays out of what a collator, a dataset or a dataloader gives, one batch at a time."""

from collections.abc import Iterable, Iterator, Mapping
from operator import length_hint
from typing import Any

import numpy as np

from tokenseam._base.arrays import Ints
from tokenseam._base.checks import check_length
from tokenseam._base.wording import count, listing
from tokenseam.alignment.inputs import refuse_response

# Where the ids are, by preference, and a key that must come with them.
_ID_KEYS = {
    "input_ids": "input_ids",
    "tokens": "tokens",
    "chosen_ids": "rejected_ids",
    "chosen_input_ids": "rejected_input_ids",
    "completion_ids": "prompt_ids",
    "labels": "input_features",
}
_FEATURE_KEYS = ("input_features", "pixel_values")
# The rows of a dataset are read and checked in batches of about this size.
_TOKENS_PER_BATCH = 250_000
_REMEDY = 'Pass what a collator returns, or {"input_ids": ids, "labels": labels}.'


def split_batches(given: Any, progress: bool) -> Iterator[Mapping[str, Any]]:
    """Yield each batch with a list of rows for each key. Rows that come alone are joined."""
    rows: list[Mapping[str, Any]] = []
    tokens = 0
    for item in _items(given, progress):
        ids = as_lists(item[_id_key(item)])
        if not isinstance(ids, list | np.ndarray) or (not len(ids) and hasattr(given, "keys")):
            raise ValueError(f"{_id_key(item)} is {ids!r:.60}, which holds no tokens. {_REMEDY}")
        is_row = not len(ids) or np.isscalar(as_lists(ids[0]))
        if is_row:
            # Features of sound or of pictures would fill the memory, and are never read.
            rows.append({key: None if key in _FEATURE_KEYS else item[key] for key in item})
            tokens += len(ids) + 1
        if rows and (tokens >= _TOKENS_PER_BATCH or not is_row):
            yield _transposed(rows)
            rows, tokens = [], 0
        if not is_row:
            yield item
    if rows:
        yield _transposed(rows)


def _items(given: Any, progress: bool) -> Iterator[Mapping[str, Any]]:
    if not isinstance(given, Mapping) or "input_ids" not in given:
        refuse_response(given)
    items: Iterable[Any] = [given]
    # A data frame has keys too. A torch dataset may have only `__getitem__`.
    if not hasattr(given, "keys") and (
        isinstance(given, Iterable) or hasattr(given, "__getitem__")
    ):
        from tqdm.auto import tqdm  # It is slow to import, and one batch needs no bar.

        items = tqdm(given, "Checking", leave=False, delay=0.5, disable=None if progress else True)
    for item in items:
        if not hasattr(item, "keys"):
            raise TypeError(
                f"A batch is a mapping, which this {type(item).__name__} is not. {_REMEDY}"
            )
        yield {key: value for key, value in dict(item).items() if value is not None}


def _id_key(values: Mapping[str, Any]) -> str:
    key = next((key for key in _ID_KEYS if key in values), None)
    if key is None or _ID_KEYS[key] not in values:
        keys = listing([repr(key) for key in values], 8) or "none"
        raise ValueError(f"The batch has no input_ids; its keys are {keys}. {_REMEDY}")
    return key


def _transposed(rows: list[Mapping[str, Any]]) -> Mapping[str, Any]:
    return {key: [row.get(key) for row in rows] for key in rows[0]}


class Columns:
    """The values of a batch by key, as one array for each row.

    Attributes:
        id_key: The key of the ids.
        ids: The ids.
        numbers: The number of each row, counted through all batches.
    """

    def __init__(self, values: Mapping[str, Any], first: int, id_key: str | None = None) -> None:
        self.values, self.id_key = values, id_key or _id_key(values)
        rows = as_lists(values[self.id_key])
        check_length(sum(map(length_hint, rows)), "ids")
        self.numbers = range(first, first + len(rows))
        self.ids = self._integers(self.id_key, rows)

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def part(self, name: str) -> "Columns | None":
        """Return the keys that start with a name such as `chosen`, without that name."""
        own = {
            str(key).removeprefix(f"{name}_"): self.values[key]
            for key in self.values
            if str(key).startswith(f"{name}_")
        }
        id_key = next((key for key in ("input_ids", "ids") if key in own), None)
        if id_key is None:
            return None
        self.per_row(f"{name}_{id_key}")  # It must have the batch's rows.
        return Columns(own, self.numbers.start, id_key)

    def per_row(self, key: str) -> Any:
        rows = as_lists(self.values[key])
        has_positions = key == "position_ids" and length_hint(rows)
        if has_positions and np.shape(rows[0])[:-1] == (len(self.ids),):
            rows = np.swapaxes(np.array([*map(as_lists, rows)]), 0, 1)  # The axes come first.
        if key in ("position_ids", "attention_mask") and length_hint(rows) == 1:
            return [rows[0]] * len(self.ids)  # Models broadcast it.
        if np.isscalar(rows) or len(rows) != len(self.ids):
            raise ValueError(
                f"{self.id_key} has {count(len(self.ids), 'row')}, but {key} does not. Take the "
                "same rows of every key."
            )
        return rows

    def sequences(self, key: str) -> list[Ints]:
        return self._integers(key, self.per_row(key))

    def per_token(self, key: str) -> list[Ints]:
        rows = self.sequences(key)
        for number, values, ids in zip(self.numbers, rows, self.ids, strict=True):
            if len(values) != len(ids):
                raise ValueError(
                    f"Row {number} has {count(len(ids), 'id')} but {count(len(values), 'value')} "
                    f"in {key}. Give one for each token, padded and truncated as the ids are."
                )
        return rows

    def _integers(self, key: str, rows: Any) -> list[Ints]:
        arrays = []
        for number, row in zip(self.numbers, rows, strict=True):
            try:
                array = _flattened(key, row)
            except ValueError:  # Lists that are nested unevenly.
                array = np.asarray(None)
            is_whole = array.dtype.kind in "biu" or (
                array.dtype.kind == "f" and bool((array == array.round()).all())
            )
            if array.ndim != 1 or not is_whole:
                found = f"has the shape {array.shape}" if array.ndim > 1 else f"is {row!r:.60}"
                raise TypeError(
                    f"Row {number} of {key} {found}. It must be one sequence of whole numbers."
                )
            arrays.append(array.astype(np.int64))
        return arrays


def _flattened(key: str, row: Any) -> Any:
    """Return one row as an array. Of a mask or positions with more axes, keep what parts it."""
    row = row if hasattr(row, "diagonal") else np.asarray(as_lists(row))
    if row.ndim > 1 and key == "attention_mask":
        own, previous = (np.array(row.diagonal(at, -2, -1).tolist(), ndmin=2)[0] for at in (0, -1))
        # A token attends to itself, which a mask says with 1, or with 0 if it is added to scores.
        attends = own.max()
        return np.cumsum(np.append(True, previous != attends)) * (own == attends)
    array = np.asarray(as_lists(row))
    if array.ndim == 2 and key == "position_ids":  # The positions in a picture go up and down.
        return np.arange(array.shape[1]) * array.any(0)
    return array


def as_lists(values: Any) -> Any:
    """Turn a tensor on any device, or a column of a table, into a list."""
    if isinstance(values, np.ndarray) and values.ndim:
        return values
    # A square mask is too large for a list of numbers.
    if hasattr(values, "tolist") and getattr(values, "ndim", 0) <= 2:
        return values.tolist()
    if isinstance(values, Iterable) and not isinstance(values, str | list):
        return list(values)
    return values
