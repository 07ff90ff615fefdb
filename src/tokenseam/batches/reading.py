"""Read what a collator, a tokenizer or a chat template returns into rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import length_hint
from typing import Any, get_args

import numpy as np

from tokenseam._base.arrays import Ints, leading, trailing
from tokenseam._base.checks import check_length
from tokenseam._base.wording import count, escape_controls, isolate_direction, listing
from tokenseam.alignment.inputs.padding import find_padding
from tokenseam.alignment.inputs.results import refuse_response
from tokenseam.backends.base import Backend
from tokenseam.batches.batch import IGNORED, BatchRow, Task, infer_task

_LABEL_KEYS = ("labels", "label")
# Without labels, these say which of the ids are trained on. The second is TRL's.
_MASK_KEYS = ("assistant_masks", "completion_mask")
_REMEDY = 'Pass what a collator returns, or {"input_ids": ids, "labels": labels}.'


def read_batch(
    batch: Any, backend: Backend, task: Any, label_names: Mapping[int, str] | None
) -> list[BatchRow]:
    """Return the rows in order. A decoder's row follows its encoder's."""
    if task not in ("auto", *get_args(Task)):
        raise ValueError(f"task is {task!r}. Give auto, or one of {', '.join(get_args(Task))}.")
    columns = _Columns(batch)
    key = next((key for key in _LABEL_KEYS if key in columns), None)
    has_class = key and (
        task == "sequence-classification"
        or (task == "auto" and columns.has_one_per_row(key, label_names))
    )
    masks = [name for name in _MASK_KEYS if name in columns]
    if key and not has_class:
        return _labelled_rows(columns, key, backend, task, label_names)
    if masks:
        flags = zip(*map(columns.per_token, masks), strict=True)
        pairs = zip(flags, columns.ids, strict=True)
        labels = [np.where(np.all(own, 0), ids, IGNORED) for own, ids in pairs]
        rows = _input_rows(columns, backend, labels, task="causal", label_key=masks[0])
    else:
        rows = _input_rows(columns, backend, task="sequence-classification" if key else None)
    if key:
        named = zip(rows, columns.per_row(key), strict=True)
        rows = [replace(row, row_label=name_label(label, label_names)) for row, label in named]
    return rows


def _labelled_rows(
    columns: "_Columns", key: str, backend: Backend, task: Any, names: Mapping[int, str] | None
) -> list[BatchRow]:
    if task in ("auto", "causal") and columns.is_one_ahead(key):
        labels = [np.append(row, IGNORED) for row in columns.sequences(key)]
        return _input_rows(columns, backend, labels, task="causal")
    if task == "auto" and names is not None:
        task = "token-classification"
    if task == "auto" and "decoder_input_ids" in columns:
        task = "seq2seq"
    is_apart = task == "auto" and [*map(len, columns.sequences(key))] != [*map(len, columns.ids)]
    if task != "seq2seq" and not is_apart:
        rows = _input_rows(columns, backend, columns.per_token(key))
        task = infer_task(rows, backend) if task == "auto" else task
        if task != "seq2seq":
            _check_labels(rows, task, backend, names)
            return [replace(row, task=task) for row in rows]
    encoders = _input_rows(columns, backend, task="seq2seq", side="encoder")
    pairs = zip(encoders, _decoder_rows(columns, key, backend), strict=True)
    return [replace(row, is_task_assumed=is_apart) for pair in pairs for row in pair]


def read_label_names(label_names: Any) -> Mapping[int, str] | None:
    """Accept a list of names, a model's `id2label`, or a `ClassLabel` from datasets."""
    if label_names is None:
        return None
    names = getattr(label_names, "names", label_names)
    if isinstance(names, Mapping) and all(str(key).isdecimal() for key in names):
        # The keys are strings in a `config.json`.
        return {int(key): str(name) for key, name in names.items()}
    if isinstance(names, str | Mapping | set) or not isinstance(names, Iterable):
        raise TypeError(
            f"label_names is {label_names!r:.60}. Give the names of the classes in order, or a "
            "mapping from id to name such as model.config.id2label."
        )
    return dict(enumerate(map(str, names)))


class _Columns:
    """The values of a batch by key, as one array for each row.

    Attributes:
        ids: The input ids.
    """

    def __init__(self, batch: Any) -> None:
        if not isinstance(batch, Mapping) or "input_ids" not in batch:
            refuse_response(batch)
        # A data frame and its rows have keys too.
        self._values = dict(batch) if hasattr(batch, "keys") else _transposed(batch)
        if "input_ids" not in self:
            keys = listing([repr(key) for key in self._values], 8) or "none"
            raise ValueError(f"The batch has no input_ids; its keys are {keys}. {_REMEDY}")
        ids = _plain(self._values["input_ids"])
        if not isinstance(ids, list | np.ndarray) or not len(ids):
            raise ValueError(f"input_ids is {ids!r:.60}, which holds no tokens. {_REMEDY}")
        self._is_one_row = np.isscalar(_plain(ids[0]))
        check_length(len(ids) if self._is_one_row else sum(map(length_hint, ids)), "ids")
        self.ids = self._integers("input_ids", [ids] if self._is_one_row else ids)

    def __contains__(self, key: str) -> bool:
        return self._values.get(key) is not None

    def whole(self, key: str) -> Any:
        return _plain(self._values[key])

    def per_row(self, key: str) -> Any:
        rows = [self.whole(key)] if self._is_one_row else self.whole(key)
        if key == "position_ids" and len(rows) == 1:  # Models broadcast it.
            return [rows[0]] * len(self.ids)
        if np.isscalar(rows) or len(rows) != len(self.ids):
            raise ValueError(
                f"input_ids has {count(len(self.ids), 'row')}, but {key} does not. Take the same "
                "rows of every key."
            )
        return rows

    def sequences(self, key: str) -> list[Ints]:
        return self._integers(key, self.per_row(key))

    def per_token(self, key: str) -> list[Ints]:
        rows = self.sequences(key)
        for number, (values, ids) in enumerate(zip(rows, self.ids, strict=True)):
            if len(values) != len(ids):
                raise ValueError(
                    f"Row {number} has {count(len(ids), 'id')} but {count(len(values), 'value')} "
                    f"in {key}. Give one for each token, padded and truncated as the ids are."
                )
        return rows

    def has_one_per_row(self, key: str, names: Mapping[int, str] | None) -> bool:
        """Tell a class, a score or a vector of scores from a sequence of labels."""
        rows = self.per_row(key)
        first = np.asarray(_plain(rows[0]))
        if first.ndim == 0:
            return True
        if set(map(length_hint, rows)) != {len(first)} or len(first) in (0, len(self.ids[0])):
            return False
        if names is not None and len(first) not in (1, len(names)):
            return False
        values = np.array([_plain(row) for row in rows])
        # No text is made of the ids 0 and 1 alone, and no id is a fraction.
        is_scores = values.dtype.kind == "f" and bool((values != values.round()).any())
        return len(first) == 1 or is_scores or bool(np.isin(values, (0, 1)).all())

    def is_one_ahead(self, key: str) -> bool:
        """Tell whether the labels are `ids[1:]`, and so one shorter than the ids."""
        return all(
            len(labels) == len(ids) - 1 and (labels == ids[1:])[labels >= 0].all()
            for labels, ids in zip(self.sequences(key), self.ids, strict=True)
        ) and any((labels >= 0).any() for labels in self.sequences(key))

    def _integers(self, key: str, rows: Any) -> list[Ints]:
        arrays = []
        for number, row in enumerate(rows):
            try:
                array = np.asarray(_plain(row))
            except ValueError:  # Lists that are nested unevenly.
                array = np.asarray(None)
            is_whole = array.dtype.kind in "biu" or (
                array.dtype.kind == "f" and bool((array == array.round()).all())
            )
            if array.ndim != 1 or not is_whole:
                found = f"has the shape {array.shape}" if array.ndim > 1 else f"is {row!r:.60}"
                remedy = "" if key in ("input_ids", *_LABEL_KEYS) else ", or be left out"
                raise TypeError(
                    f"Row {number} of {key} {found}. It must be one sequence of whole "
                    f"numbers{remedy}."
                )
            arrays.append(array.astype(np.int64))
        return arrays


def _plain(values: Any) -> Any:
    """Turn a tensor on any device, or a column of a table, into a list."""
    if isinstance(values, np.ndarray) and values.ndim:
        return values
    if hasattr(values, "tolist"):
        return values.tolist()
    if isinstance(values, Iterable) and not isinstance(values, str | list):
        return list(values)
    return values


def _transposed(rows: Any) -> Mapping[str, Any]:
    """Read rows that no collator has joined yet."""
    taken, tokens = [], 0
    for row in rows if isinstance(rows, Iterable) else [rows]:
        if not isinstance(row, Mapping):
            raise TypeError(
                f"A batch is a mapping or a list of them, which this {type(rows).__name__} is "
                f"not. {_REMEDY}"
            )
        # A whole dataset is refused before all of it is read.
        tokens += length_hint(row.get("input_ids"))
        check_length(tokens, "ids or more")
        taken.append(row)
    if not taken:
        raise ValueError(f"The batch has no rows. {_REMEDY}")
    return {key: [row.get(key) for row in taken] for key in taken[0] if taken[0][key] is not None}


def _input_rows(
    columns: _Columns, backend: Backend, labels: Sequence[Ints] | None = None, **fields: Any
) -> list[BatchRow]:
    if "attention_mask" in columns:
        paddings = [mask == 0 for mask in columns.per_token("attention_mask")]
    else:
        paddings = find_padding(columns.ids, labels, backend)
    # Some packers number the documents in the attention mask, as `seq_idx` does.
    numberings = [columns.per_token(key) for key in ("attention_mask", "seq_idx") if key in columns]
    positions = columns.per_token("position_ids") if "position_ids" in columns else None
    rows = []
    for number, (ids, is_padding) in enumerate(zip(columns.ids, paddings, strict=True)):
        _check_ids(ids, number, "input_ids", backend)
        own = np.flatnonzero(~is_padding)
        is_break = np.zeros(len(own[1:]), bool)
        for numbering in numberings:
            is_break |= np.diff(numbering[number][own]) != 0
        if positions is not None:
            is_break |= np.diff(positions[number][own]) <= 0
        if "cu_seq_lens_q" in columns and len(columns.ids) == 1:
            is_break |= np.isin(own[1:], columns.whole("cu_seq_lens_q"))
        breaks = tuple(own[1:][is_break].tolist())
        rows.append(
            BatchRow(number, ids, is_padding, labels[number] if labels else None, breaks, **fields)
        )
    return rows


def _decoder_rows(columns: _Columns, key: str, backend: Backend) -> list[BatchRow]:
    labels = [np.where(row < 0, IGNORED, row) for row in columns.sequences(key)]
    paddings = find_padding(labels, labels, backend)
    rows = []
    for number, (row, is_pad_token) in enumerate(zip(labels, paddings, strict=True)):
        _check_ids(row.clip(min=0), number, key, backend)
        is_outside = leading(row < 0) | trailing(row < 0)
        rows.append(
            BatchRow(number, row, is_outside | is_pad_token, row, side="decoder", task="seq2seq")
        )
    return rows


def _check_ids(ids: Ints, number: int, key: str, backend: Backend) -> None:
    if len(strays := np.flatnonzero((ids < 0) | (ids >= backend.engine.vocab_size))):
        remedy = "Use the tokenizer that made the batch, with any tokens that were added to it."
        if ids[strays[0]] < 0:
            remedy = "Only labels may hold -100: copy the ids before you mask them."
        raise ValueError(
            f"Row {number} of {key} has the id {ids[strays[0]]} at position {strays[0]}, but the "
            f"ids of {backend.name} are 0 to {backend.engine.vocab_size - 1:,}. {remedy}"
        )


def _check_labels(
    rows: Sequence[BatchRow], task: Task, backend: Backend, names: Mapping[int, str] | None
) -> None:
    for row in rows:
        if task != "token-classification":
            _check_ids(row.targets.clip(min=0), row.number, "labels", backend)
        elif names is not None:
            for label in np.unique(row.targets[row.has_label]).tolist():
                name_label(label, names)


def name_label(label: Any, names: Mapping[int, str] | None) -> str:
    """Put a class, a score or a vector of scores into printable words."""
    label = np.asarray(_plain(label)).tolist()
    if isinstance(label, list) and len(label) == 1:
        [label] = label
    if isinstance(label, list):
        if names is None or not set(label) <= {0, 1}:
            return ", ".join(name_label(score, None) for score in label)
        return ", ".join(name_label(i, names) for i, is_on in enumerate(label) if is_on) or "none"
    if isinstance(label, float):
        return f"{label:.4g}"
    if names is None or not isinstance(label, int) or label < 0:
        return escape_controls(str(label))
    if label not in names:
        raise ValueError(
            f"The batch has the label {label}, but label_names has only {count(len(names), 'name')}"
            ". Name every class, or leave label_names out if the labels are token ids."
        )
    return isolate_direction(escape_controls(names[label]))
