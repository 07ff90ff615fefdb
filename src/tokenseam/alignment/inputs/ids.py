"""Place given ids on the text that they spell, without encoding anything."""

import operator
import re
from typing import Any

import numpy as np

from tokenseam._base.arrays import Ints, as_ints, lengths_of
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count
from tokenseam.alignment.findings import check_double_start
from tokenseam.alignment.inputs.sequences import place_symbols
from tokenseam.alignment.limits import check_length
from tokenseam.alignment.matching import Coverage
from tokenseam.alignment.placement import Placement, TokenTable
from tokenseam.alignment.spelling import spell
from tokenseam.backends.base import Backend
from tokenseam.backends.sequence_backend import SequenceBackend, SymbolNames

# Escaped stray bytes: the start of a character with what there is of the rest, or any one byte.
_BROKEN_CHARACTER = re.compile("[\udcc2-\udcf4][\udc80-\udcbf]*|[\udc80-\udcff]")


def align_ids(backend: Backend, ids: Any, symbol_names: SymbolNames | None = None) -> Placement:
    tokens = TokenTable.look_up(_read_ids(ids, backend), backend)
    if isinstance(backend, SequenceBackend):
        return place_symbols(backend, tokens.ids, symbol_names)
    if symbol_names is not None:
        raise ValueError("symbol_names does not apply to text. Leave it out.")

    # Each token is followed by a gap, which holds a space where the vocabulary implies one.
    entries = [tokens.entries[place] for place in tokens.places.tolist()]
    slots = [b""] * (2 * len(entries))
    previous = None
    for index, entry in enumerate(entries):
        if entry.kind != "special":
            slots[2 * index] = entry.bytes
            if previous is not None and backend.implies_space(previous, entry):
                slots[2 * index - 1] = b" "
            if previous is None and backend.inserts_space:
                slots[2 * index] = entry.bytes.removeprefix(b" ")
            previous = entry
    spelling = spell(b"".join(slots), lengths_of(slots))
    is_token = spelling.first % 2 == 0
    first = np.where(is_token, spelling.first // 2, 0)
    stop = np.where(is_token, (spelling.stop + 1) // 2, 0)

    is_kept = np.ones(len(spelling.text), bool)
    for broken in _BROKEN_CHARACTER.finditer(spelling.text):
        is_kept[broken.start() + 1 : broken.end()] = False
        stop[broken.start()] = stop[broken.end() - 1]
    text, breaks = _BROKEN_CHARACTER.subn("\ufffd", spelling.text)
    coverage = Coverage(first[is_kept], stop[is_kept])
    placement = Placement(text, tokens, tokens.is_kind("special"), coverage, origin="ids")
    placement = check_double_start(placement, backend)
    if not breaks:
        return placement
    message = (
        f"The ids hold {count(breaks, 'incomplete character')}, drawn as \ufffd. The tooltip and "
        "the table give the bytes."
    )
    return placement.with_findings(Finding("incomplete-character", "info", message))


def _read_ids(ids: Any, backend: Backend) -> Ints:
    """Accept a list, an array or a tensor, and a batch of one as `generate` returns it."""
    values = ids.tolist() if hasattr(ids, "tolist") else ids
    try:
        values = list(values)
        if len(values) == 1 and isinstance(values[0], list):
            [values] = values
        values = list(map(operator.index, values))
    except TypeError:
        raise TypeError(
            f"The ids must be one sequence of whole numbers, not {values!r:.80}. Take one row of "
            "a batch."
        ) from None
    check_length(len(values), "ids")
    for position, value in enumerate(values):
        if not 0 <= value < backend.vocab_size:
            raise ValueError(
                f"The id {value} at position {position} is not in {backend.name}, whose ids are 0 "
                f"to {backend.vocab_size - 1:,}. Check the tokenizer, and remove any -100 padding."
            )
    return as_ints(values)
