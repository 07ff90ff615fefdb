"""Find the padding of rows of ids that come with no attention mask."""

from collections.abc import Sequence

import numpy as np

from tokenseam._base.arrays import Flags, Ints, leading, trailing
from tokenseam.backends.base import Backend


def find_padding(
    rows: Sequence[Ints], labels: Sequence[Ints] | None, backend: Backend
) -> list[Flags]:
    """Mark a run of pad tokens at either end of each row.

    Where the pad token also starts or ends a text, the one next to the text is the text's own if
    it has a label, if no row is without it, or if the rows differ in length.
    """
    # A bare `tokenizers.Tokenizer` does not name its pad token.
    candidates = [backend.pad_id, *map(backend.engine.id_of, ("[PAD]", "<pad>"))]
    pad_ids = [one for one in candidates if one is not None][:1]
    # A causal model's tokenizer with no pad token is nearly always given its end token for one.
    if backend.pad_id is None and not backend.template_ends()[1]:
        pad_ids += backend.end_ids()
    is_collated = len(set(map(len, rows))) == 1
    is_pad = [np.isin(ids, pad_ids) for ids in rows]
    paddings = [np.zeros(len(ids), bool) for ids in rows]
    has_second_use = not {*backend.start_ids(), *backend.end_ids()}.isdisjoint(pad_ids)
    for find_run, innermost in ((leading, -1), (trailing, 0)):
        runs = [np.flatnonzero(find_run(flags)) for flags in is_pad]
        # The longest row needs no padding, so a lone pad token at its edge starts or ends its text.
        all_have_own = min(map(len, runs)) == 1 or not is_collated
        for number, run in enumerate(runs):
            paddings[number][run] = True
            if has_second_use and len(run):
                is_trained = (
                    np.zeros(len(run), bool) if labels is None else labels[number][run] >= 0
                )
                paddings[number][run[innermost]] = not (all_have_own or is_trained[innermost])
                if len(run) == 2 and (labels is None or is_trained.all()) and find_run is leading:
                    paddings[number][run] = False  # That is a doubled start token.
    return paddings
