"""Tell what a batch trains, when it has one label for each token and does not say."""

from collections.abc import Sequence

import numpy as np

from tokenseam.backends.base import Backend
from tokenseam.batches.model import Row, Task, find_shifted

# Tag sets are smaller than this, and nearly any text has an id that is greater.
_MOST_CLASSES = 1_000
# Labels that are all below this are no text, even if the last happens to be the end token's id.
_FEW_CLASSES = 64
_MASK_PIECES = ("[MASK]", "<mask>")


def guess_task(rows: Sequence[Row], backend: Backend) -> Task:
    if find_shifted(rows):
        return "causal"
    # A packing collator may put a separator in the first label of each document.
    chosen = [(row, row.is_trained & ~row.opens_document) for row in rows]
    ids = np.concatenate([row.ids[flags] for row, flags in chosen])
    labels = np.concatenate([row.targets[flags] for row, flags in chosen])
    mask_ids = [found for found in map(backend.id_of, _MASK_PIECES) if found is not None]
    is_same = ids == labels
    is_hidden = np.isin(ids, mask_ids) & ~is_same
    # By chance, masking can leave every chosen token as it was, or choose none. It never chooses
    # an end token.
    is_sparse = len(ids) <= sum(row.counts.masked for row in rows)
    could_be_masked = bool(mask_ids) and is_sparse and not np.isin(ids, backend.end_ids()).any()

    if (is_same | is_hidden).all():
        return "masked" if is_hidden.any() or could_be_masked else "causal"
    are_sequences = all(map(_is_sequence, rows))
    highest_label = labels.max()
    is_ended = all(_is_ended(row, backend) for row in rows)
    if are_sequences and is_ended and highest_label >= _FEW_CLASSES:
        return "seq2seq"
    if is_hidden.any():
        return "masked"
    if highest_label < _MOST_CLASSES and is_same.mean() < 0.5 and highest_label < ids.max():
        return "token-classification"
    if could_be_masked:
        return "masked"
    return "seq2seq" if are_sequences and is_same.mean() < 0.5 else "causal"


def _is_sequence(row: Row) -> bool:
    """Tell whether the labels are one unbroken run from an end of the row, as padded text is."""
    return int(np.count_nonzero(np.diff(row.has_label))) <= 1


def _is_ended(row: Row, backend: Backend) -> bool:
    """Tell whether the labels end as the tokenizer ends a text. A row with none is no evidence."""
    _, ending = backend.template_ends()
    labels = row.targets[row.has_label & (row.targets != backend.pad_id)]
    return bool(ending) and (not len(labels) or labels[-len(ending) :].tolist() == ending)
