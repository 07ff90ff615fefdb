"""Find rows that look equal and yet give a model other ids."""

from collections.abc import Iterator, Sequence

import numpy as np

from tokenseam._base.findings import Finding
from tokenseam._base.wording import quoted
from tokenseam.alignment.placement import Placement


def find_other_ids(
    placements: Sequence[Placement], labels: Sequence[str]
) -> Iterator[Finding | None]:
    """Yield, for each row, how its ids differ from those of an earlier row with the same cuts.

    Tokens that are put around the text are left out, since the picture shows those.
    """
    first_with_cuts: dict[tuple[str, bytes], int] = {}
    seen = set()
    for number, placement in enumerate(placements):
        is_own = ~placement.from_template
        cuts = placement.text, np.array(placement.spans)[:, is_own].tobytes()
        ids = placement.tokens.ids[is_own].astype(np.int64).tobytes()
        first = first_with_cuts.setdefault(cuts, number)
        if first == number or (cuts, ids) in seen:
            yield None
        else:
            yield _describe(placement, placements[first], labels[first])
        seen.add((cuts, ids))


def _describe(placement: Placement, other: Placement, other_label: str) -> Finding:
    indices = np.flatnonzero(~placement.from_template)
    ids, other_ids = placement.tokens.ids[indices], other.tokens.ids[~other.from_template]
    offsets = ids.astype(np.int64) - other_ids
    # A renumbered vocabulary moves its special tokens by other amounts than the rest.
    is_ordinary = ~(placement.tokens.is_kind("unknown") | placement.tokens.is_kind("special"))
    is_ordinary = is_ordinary[indices]
    at = int(np.lexsort((~is_ordinary, offsets == 0))[0])
    piece = quoted(placement.tokens.entry(int(indices[at])).piece)
    example = f"{piece} is {ids[at]} here and {other_ids[at]} there."
    opening = f"The cuts are those of {other_label}, but"

    is_shifted = (
        len(np.unique(ids[is_ordinary])) > 1 and (offsets[is_ordinary] == offsets[at]).all()
    )
    if not is_shifted:
        return Finding("same-cuts-other-ids", "info", f"{opening} the ids differ: {example}")
    shift = f"{abs(offsets[at]):,} {'higher' if offsets[at] > 0 else 'lower'}"
    message = (
        f"{opening} each ordinary token's id is {shift}: {example} A model trained with one of "
        "the two misreads the other's ids."
    )
    return Finding("same-cuts-other-ids", "warning", message)
