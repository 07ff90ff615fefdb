"""Tell what a batch trains, when it has one label for each token and does not say."""

from collections.abc import Sequence

import numpy as np

from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Entry
from tokenseam.batches.batch import BatchRow, Task, find_shifted

# Tag sets are smaller than this, and nearly any text has an id that is greater.
_MOST_CLASSES = 1_000
# Labels that are all below this are no text, even if the last happens to be the end token's id.
_FEW_CLASSES = 64
# Masking leaves one chosen token in ten as it was, so never more than this many and no other.
_MOST_KEPT_BY_CHANCE = 5


def guess_task(rows: Sequence[BatchRow], backend: Backend) -> Task:
    if find_shifted(rows):
        return "causal"
    # A packing collator may put a separator in the first label of each document.
    chosen = [(row, row.is_trained & ~row.opens_document) for row in rows]
    ids = np.concatenate([row.ids[flags] for row, flags in chosen])
    labels = np.concatenate([row.targets[flags] for row, flags in chosen])
    is_same = ids == labels
    # The tokenizers of masked and encoder-decoder models end each text. A causal model's do not,
    # though some have a mask token.
    ends_texts = bool(backend.template_ends()[1])
    # By chance, masking can hide no token. It never chooses an end token.
    could_be_masked = (
        ends_texts
        and any(backend.engine.id_of(piece) is not None for piece in ("[MASK]", "<mask>"))
        and len(ids) <= sum(row.counts.masked for row in rows)
        and not np.isin(ids, backend.end_ids()).any()
    )

    if is_same.all():
        return "masked" if could_be_masked and len(ids) <= _MOST_KEPT_BY_CHANCE else "causal"
    is_mask = [_is_mask(backend.entry(one)) for one in np.unique(ids[~is_same]).tolist()]
    if all(is_mask):
        return "masked"
    could_be_seq2seq = ends_texts and all(map(_is_sequence, rows))
    highest_label = labels.max()
    is_ended = all(_is_ended(row, backend) for row in rows)
    if could_be_seq2seq and is_ended and highest_label >= _FEW_CLASSES:
        return "seq2seq"
    if any(is_mask):
        return "masked"
    if highest_label < _MOST_CLASSES and is_same.mean() < 0.5 and highest_label < ids.max():
        return "token-classification"
    if could_be_masked:
        return "masked"
    return "seq2seq" if could_be_seq2seq and is_same.mean() < 0.5 else "causal"


def _is_mask(entry: Entry) -> bool:
    return (entry.kind == "special" or entry.is_added) and "mask" in entry.piece.lower()


def _is_sequence(row: BatchRow) -> bool:
    """Tell whether the labels are one unbroken run from an end of the row, as padded text is."""
    return int(np.count_nonzero(np.diff(row.has_label))) <= 1


def _is_ended(row: BatchRow, backend: Backend) -> bool:
    """Tell whether the labels end as the tokenizer ends a text. A row with none is no evidence."""
    _, ending = backend.template_ends()
    labels = row.targets[row.has_label & (row.targets != backend.pad_id)]
    return not len(labels) or labels[-len(ending) :].tolist() == ending
