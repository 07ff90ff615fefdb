"""Read the keys of a batch into rows, whichever trainer it is for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import length_hint
from typing import Any, get_args

import numpy as np

from tokenseam._base.arrays import Flags, Ints, leading, trailing
from tokenseam._base.wording import count, escape_controls, isolate_direction
from tokenseam.alignment.inputs.ids import find_padding
from tokenseam.backends.base import Backend
from tokenseam.batches.batch import IGNORED, BatchRow, Task, find_shifted, is_for_causal_model
from tokenseam.batches.columns import Columns, as_lists, split_batches

_ASK_FOR_TASK = (
    "The labels are not the batch's own ids, and do not show what they are. Pass label_names, or "
    'task="token-classification", "masked", "seq2seq", "causal" or "sequence-classification".'
)
_LABEL_KEYS = ("shift_labels", "labels", "label")
# Without labels, these say which of the ids are trained on.
_MASK_KEYS = ("assistant_masks", "completion_mask", "loss_mask")


class BatchReader:
    """Reads the batches of one call, which all train the same thing.

    Attributes:
        label_names: The names of the classes by id, if they were given.
    """

    def __init__(self, backend: Backend, task: Any, label_names: Any) -> None:
        if task not in ("auto", *(tasks := (*get_args(Task), "preference"))):
            raise ValueError(f"task is {task!r}. Give auto, or one of {', '.join(tasks)}.")
        self._backend, self._task = backend, task
        self._inferred: Task | None = None
        self.label_names = _read_label_names(label_names)

    def read(self, given: Any, progress: bool = False) -> Iterator[list[BatchRow]]:
        """Yield the rows of each batch. The two sides of one example share its number."""
        first = 0
        for values in split_batches(given, progress):
            rows = self._read_batch(Columns(values, first))
            first = rows[-1].number + 1
            yield rows
        if not first:
            raise ValueError("The batch has no rows. If it is an iterator, it may be used up.")

    def _read_batch(self, columns: Columns) -> list[BatchRow]:
        chosen, rejected, prompt = map(columns.part, ("chosen", "rejected", "prompt"))
        if chosen and rejected:
            return _paired(*(self._read_rows(_joined(prompt, one)) for one in (chosen, rejected)))
        if columns.id_key == "completion_ids" and (completion := columns.part("completion")):
            values = {**columns.values, **_joined(prompt, completion).values}
            return self._read_rows(Columns(values, columns.numbers.start))
        rows = self._read_rows(columns)
        # A preference collator puts all chosen rows before all rejected ones.
        halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
        if len(rows) % 2 and self._task == "preference":
            raise ValueError("A preference batch has its chosen rows, and then as many rejected.")
        could_be = self._task == "auto" and not len(rows) % 2
        if self._task == "preference" or (could_be and all(map(_share_prompt, *halves))):
            return _paired(*halves)
        return rows

    def _read_rows(self, columns: Columns) -> list[BatchRow]:
        key = next((key for key in _LABEL_KEYS if key in columns), None)
        if columns.id_key == "labels":
            return self._decoder_rows(columns, "labels")
        if "start_positions" in columns and "end_positions" in columns:
            return self._answer_rows(columns)
        if key and not self._has_one_per_row(columns, key):
            return self._labelled_rows(columns, key)
        if masks := [name for name in _MASK_KEYS if name in columns]:
            flags = zip(*map(columns.per_token, masks), strict=True)
            pairs = zip(flags, columns.ids, strict=True)
            labels = [np.where(np.all(own, 0), ids, IGNORED) for own, ids in pairs]
            rows = self._input_rows(columns, labels, task="causal", label_key=masks[0])
        else:
            rows = self._input_rows(columns, task="sequence-classification" if key else None)
        if key:
            names = [f"label {name_label(one, self.label_names)}" for one in columns.per_row(key)]
            rows = [replace(row, row_label=name) for row, name in zip(rows, names, strict=True)]
        return rows

    def _has_one_per_row(self, columns: Columns, key: str) -> bool:
        """Tell a class, a score or a vector of scores from a sequence of labels."""
        rows = columns.per_row(key)
        first = np.asarray(as_lists(rows[0]))
        if first.ndim == 0 or self._task != "auto":
            return first.ndim == 0 or self._task == "sequence-classification"
        if set(map(length_hint, rows)) != {len(first)} or len(first) in (0, len(columns.ids[0])):
            return False
        if self.label_names is not None and len(first) not in (1, len(self.label_names)):
            return False
        values = np.array([as_lists(row) for row in rows])
        # No text is made of the ids 0 and 1 alone, and no id is a fraction.
        is_scores = values.dtype.kind == "f" and bool((values != values.round()).any())
        if is_scores or np.isin(values, (0, 1)).all():
            return True
        # One number may be a class, or an answer of one token.
        if len(first) == 1 and self.label_names is None and is_for_causal_model(self._backend):
            raise ValueError(_ASK_FOR_TASK)
        return len(first) == 1

    def _labelled_rows(self, columns: Columns, key: str) -> list[BatchRow]:
        task: Any = "causal" if self._task == "preference" else self._task
        labels = columns.sequences(key)
        if task in ("auto", "causal") and _lack_first_id(labels, columns.ids):
            labels = [np.append(row, IGNORED) for row in labels]
            return self._input_rows(columns, labels, task="causal")
        if task == "auto" and self.label_names is not None:
            task = "token-classification"
        if task == "auto" and "decoder_input_ids" in columns:
            task = "seq2seq"
        is_apart = task == "auto" and [*map(len, labels)] != [*map(len, columns.ids)]
        if task != "seq2seq" and not is_apart:
            rows = self._rows_with_token_labels(columns, key)
            if task == "auto":
                task = self._inferred = self._inferred or _infer_task(rows, self._backend)
            for row in rows if task != "token-classification" else ():
                self._check_ids(row.targets.clip(min=0), row.number, key)
            if task == "token-classification":  # Each class needs a name, drawn or not.
                for label in np.unique(np.concatenate(labels)).tolist():
                    name_label(label, self.label_names)
            if task != "seq2seq":
                return [replace(row, task=task) for row in rows]
        encoders = self._input_rows(columns, task="seq2seq", side="encoder")
        pairs = zip(encoders, self._decoder_rows(columns, key), strict=True)
        return [replace(row, is_task_assumed=is_apart) for pair in pairs for row in pair]

    def _rows_with_token_labels(self, columns: Columns, key: str) -> list[BatchRow]:
        labels = columns.per_token(key)
        if "loss_mask" in columns:
            pairs = zip(columns.per_token("loss_mask"), labels, strict=True)
            labels = [np.where(mask, row, IGNORED) for mask, row in pairs]
        rows = self._input_rows(columns, labels)
        # No transformers model takes these keys, so the loss is one that does not shift again.
        has_own_loss = columns.id_key == "tokens" or "loss_mask" in columns
        if key != "shift_labels" and not (has_own_loss and find_shifted(rows)):
            return rows
        rows = self._input_rows(columns, [np.append(IGNORED, row)[:-1] for row in labels])
        return list(map(_with_last_target, rows, labels))

    def _answer_rows(self, columns: Columns) -> list[BatchRow]:
        """Read the answers of extractive question answering, whose last token is their end."""
        edges = (
            np.reshape(columns.per_row(key), len(columns.ids))
            for key in ("start_positions", "end_positions")
        )
        rows = []
        for row, start, end in zip(self._input_rows(columns), *edges, strict=True):
            places = np.arange(len(row.ids))
            is_answer = (places >= start) & (places <= end) & (end < len(places))
            labels = np.where(is_answer, row.ids, IGNORED)
            name = f"answer at tokens {start} to {end}" if start or end else "no answer"
            rows.append(replace(row, labels=labels, row_label=name, task="question-answering"))
        return rows

    def _input_rows(
        self, columns: Columns, labels: Sequence[Ints] | None = None, **fields: Any
    ) -> list[BatchRow]:
        if "attention_mask" in columns:
            paddings = [mask == 0 for mask in columns.per_token("attention_mask")]
        else:
            paddings = find_padding(columns.ids, labels, self._backend)
        rows = []
        for place, breaks in enumerate(_find_breaks(columns, paddings)):
            number, ids = columns.numbers[place], columns.ids[place]
            self._check_ids(ids, number, columns.id_key)
            own_labels = labels[place] if labels else None
            rows.append(BatchRow(number, ids, paddings[place], own_labels, breaks, **fields))
        return rows

    def _decoder_rows(self, columns: Columns, key: str) -> list[BatchRow]:
        labels = [np.where(row < 0, IGNORED, row) for row in columns.sequences(key)]
        paddings = find_padding(labels, labels, self._backend)
        rows = []
        for number, row, is_pad_token in zip(columns.numbers, labels, paddings, strict=True):
            self._check_ids(row.clip(min=0), number, key)
            is_padding = leading(row < 0) | trailing(row < 0) | is_pad_token
            rows.append(BatchRow(number, row, is_padding, row, side="decoder", task="seq2seq"))
        return rows

    def _check_ids(self, ids: Ints, number: int, key: str) -> None:
        size = self._backend.engine.vocab_size
        if len(strays := np.flatnonzero((ids < 0) | (ids >= size))):
            remedy = "Use the tokenizer that made the batch, with any tokens that were added to it."
            if ids[strays[0]] < 0:
                remedy = "Only labels may hold -100: copy the ids before you mask them."
            raise ValueError(
                f"Row {number} of {key} has the id {ids[strays[0]]} at position {strays[0]}, but "
                f"the ids of {self._backend.name} are 0 to {size - 1:,}. {remedy}"
            )


def _infer_task(rows: Sequence[BatchRow], backend: Backend) -> Task:
    """Return the task that one label for each token shows, or ask for it."""
    if find_shifted(rows):
        return "causal"
    # A packing collator may put a separator in the first label of each document.
    ids = np.concatenate([row.ids[row.is_trained & ~row.opens_document] for row in rows])
    labels = np.concatenate([row.targets[row.is_trained & ~row.opens_document] for row in rows])
    is_same, trains_end = ids == labels, np.isin(labels, backend.end_ids()).any()
    is_causal = is_for_causal_model(backend)  # Some such tokenizers have a mask token too.
    mask_ids = [one for piece, one in backend.special_pieces.items() if "mask" in piece.lower()]
    # Masking can by chance hide none of the tokens that it chooses. It never chooses an end token.
    could_be_masked = not is_causal and bool(mask_ids) and not trains_end
    if is_same.all():
        return "masked" if could_be_masked and any(row.counts.masked for row in rows) else "causal"
    is_hidden = np.isin(ids[~is_same], mask_ids)
    if is_hidden.all():
        return "masked"
    # Classes are numbered from 0 without gaps, and the ids of a text are spread out.
    if labels.max() < len(np.unique(np.concatenate([row.ids for row in rows]))):
        # A short answer's ids can be as low, such as a digit's and an end token's.
        if is_causal and labels.max() > len(np.unique(labels)):
            raise ValueError(_ASK_FOR_TASK)
        return "token-classification"
    if is_causal:
        return "masked" if is_hidden.any() else "causal"
    if trains_end and all(np.count_nonzero(np.diff(row.has_label)) <= 1 for row in rows):
        return "seq2seq"
    if is_hidden.any() or (could_be_masked and is_same.any()):
        return "masked"
    raise ValueError(_ASK_FOR_TASK)


def _find_breaks(columns: Columns, paddings: Sequence[Flags]) -> Iterator[tuple[int, ...]]:
    """Yield for each row where its packed documents start, by every key that says so."""
    # Some packers number the documents in the attention mask, as `seq_idx` does.
    numberings = [columns.per_token(key) for key in ("attention_mask", "seq_idx") if key in columns]
    positions = [columns.per_token(key) for key in ("position_ids", "input_pos") if key in columns]
    lengths = [columns.sequences(key) for key in ("seq_lengths", "seq_lens") if key in columns]
    for place, is_padding in enumerate(paddings):
        own = np.flatnonzero(~is_padding)
        signs = [np.diff(rows[place][own]) != 0 for rows in numberings]
        signs += [np.diff(rows[place][own]) <= 0 for rows in positions]
        signs += [np.isin(own[1:], rows[place].cumsum()) for rows in lengths]
        if "cu_seq_lens_q" in columns and len(paddings) == 1:
            signs.append(np.isin(own[1:], as_lists(columns.values["cu_seq_lens_q"])))
        yield tuple(own[1:][np.any(signs, 0)].tolist()) if signs else ()


def _lack_first_id(labels: Sequence[Ints], rows: Sequence[Ints]) -> bool:
    """Tell whether the labels are `ids[1:]`, and so one shorter than the ids."""
    return any((own >= 0).any() for own in labels) and all(
        len(own) == len(ids) - 1 and (own == ids[1:])[own >= 0].all()
        for own, ids in zip(labels, rows, strict=True)
    )


def _with_last_target(row: BatchRow, shifted: Ints) -> BatchRow:
    """Add the token that the last input predicts, where the ids were cut to leave it out."""
    labels, is_padding = np.append(IGNORED, shifted), np.append(row.is_padding, True)
    is_added = is_padding & (labels >= 0) & ~np.roll(is_padding, 1)
    ids = np.where(is_added, labels, np.append(row.ids, 0))
    kept = slice(len(row.ids) + is_added[-1])
    is_padding &= ~is_added
    return replace(row, ids=ids[kept], labels=labels[kept], is_padding=is_padding[kept])


def _joined(prompt: Columns | None, completion: Columns) -> Columns:
    """Put the prompt before a completion, unless labels show that it holds the prompt already."""
    if prompt is None or "labels" in completion:
        return completion
    pairs = list(zip(_without_padding(prompt), _without_padding(completion), strict=True))
    values = {
        "input_ids": [np.concatenate(pair) for pair in pairs],
        "completion_mask": [np.repeat([0, 1], [*map(len, pair)]) for pair in pairs],
    }
    return Columns(values, prompt.numbers.start)


def _without_padding(part: Columns) -> list[Ints]:
    for key in ("attention_mask", "mask"):
        if key in part:
            return [ids[mask > 0] for ids, mask in zip(part.ids, part.per_token(key), strict=True)]
    return part.ids


def _share_prompt(one: BatchRow, other: BatchRow) -> bool:
    """Tell whether two rows are collated completions, with no class, of the same prompt."""
    if one.label_key != "completion_mask" or one.row_label or len(one.ids) != len(other.ids):
        return False
    prompt, other_prompt = (row.ids[~row.has_label & ~row.is_padding] for row in (one, other))
    return len(prompt) > 0 and np.array_equal(prompt, other_prompt)


def _paired(chosen: Sequence[BatchRow], rejected: Sequence[BatchRow]) -> list[BatchRow]:
    # A reward model gives each row a score, and needs no labels.
    task, rows = chosen[0].task or "sequence-classification", []
    for one, other in zip(chosen, rejected, strict=True):
        rows.append(replace(one, side="chosen", task=task))
        rows.append(replace(other, side="rejected", task=task, number=one.number))
    return rows


def _read_label_names(label_names: Any) -> Mapping[int, str] | None:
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


def name_label(label: Any, names: Mapping[int, str] | None) -> str:
    """Put a class, a score or a vector of scores into printable words."""
    label = np.asarray(as_lists(label)).tolist()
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
