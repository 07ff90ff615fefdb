"""Tell what a batch trains, when it has one label for each token and does not say."""

from collections.abc import Sequence

import numpy as np

from tokenseam.backends.base import Backend
from tokenseam.batches.batch import BatchRow, Task, find_shifted


def infer_task(rows: Sequence[BatchRow], backend: Backend) -> Task:
    """Return the task that the labels show, or ask for it."""
    if find_shifted(rows):
        return "causal"
    # A packing collator may put a separator in the first label of each document.
    ids = np.concatenate([row.ids[row.is_trained & ~row.opens_document] for row in rows])
    labels = np.concatenate([row.targets[row.is_trained & ~row.opens_document] for row in rows])
    is_same, trains_end = ids == labels, np.isin(labels, backend.end_ids()).any()
    # The tokenizers of masked and encoder-decoder models end each text. A causal model's do not,
    # though some have a mask token.
    ends_texts = bool(backend.template_ends()[1])
    mask_ids = [one for piece, one in backend.special_pieces.items() if "mask" in piece.lower()]
    # Masking can by chance hide none of the tokens that it chooses. It never chooses an end token.
    could_be_masked = ends_texts and bool(mask_ids) and not trains_end
    if is_same.all():
        return "masked" if could_be_masked and any(row.counts.masked for row in rows) else "causal"
    is_hidden = np.isin(ids[~is_same], mask_ids)
    if is_hidden.all():
        return "masked"
    # Classes are numbered from 0 without gaps, and the ids of a text are spread out.
    if labels.max() < len(np.unique(np.concatenate([row.ids for row in rows]))):
        return "token-classification"
    if not ends_texts:
        return "masked" if is_hidden.any() else "causal"
    if trains_end and all(np.count_nonzero(np.diff(row.has_label)) <= 1 for row in rows):
        return "seq2seq"
    if is_hidden.any() or (could_be_masked and is_same.any()):
        return "masked"
    raise ValueError(
        "The labels are not the batch's own ids, and do not show what they are. Pass label_names, "
        'or task="token-classification", "masked", "seq2seq" or "causal".'
    )
