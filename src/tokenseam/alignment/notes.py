"""Say in plain sentences what a reader of an alignment should know."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tokenseam.alignment.arrays import distinct
from tokenseam.alignment.placement import Placement
from tokenseam.alignment.wording import character_name, count, listing, quoted
from tokenseam.backends.base import Backend


def write_notes(placement: Placement) -> tuple[str, ...]:
    writers = (
        *(_unaligned, _truncated, _unknown, _dropped, _partly_dropped),
        *(_template_cost, _typed_special),
    )
    return (*(note for writer in writers for note in writer(placement)), *placement.remarks)


def _unaligned(placement: Placement) -> Iterator[str]:
    places = [
        f"tokens {stretch.tokens.start} to {stretch.tokens.stop - 1} at characters "
        f"{stretch.characters.start}:{stretch.characters.stop}"
        for stretch in placement.coverage.unaligned
    ]
    if places:
        yield (
            f"Some text could not be aligned: {listing(places)}. The ids are right, but these "
            "tokens do not spell the text there, so the cuts between them are not known."
        )


def _truncated(placement: Placement) -> Iterator[str]:
    if placement.limit is None or len(placement.tokens) <= placement.limit.tokens:
        return
    limit = f"The tokenizer is saved with a limit of {count(placement.limit.tokens, 'token')}."
    if not placement.truncated:
        yield f"{limit} This input has {len(placement.tokens) - placement.limit.tokens:,} more."
        return
    starts, ends = placement.spans
    if placement.limit.side == "left":
        where = f"up to character {ends[placement.truncated[-1]]:,}"
    else:
        where = f"from character {starts[placement.truncated[0]]:,}"
    lost, caveat = count(len(placement.truncated), "token"), placement.limit.caveat
    yield f"{limit} Truncated to that, the input loses {lost}, {where}. {caveat}".rstrip()


def _unknown(placement: Placement) -> Iterator[str]:
    unknown = np.flatnonzero(placement.tokens.is_kind("unknown"))
    if not len(unknown) or placement.origin == "ids" or not placement.text:
        return
    starts, ends = placement.spans
    piece = placement.tokens.entry(unknown[0]).piece
    spans = zip(starts[unknown].tolist(), ends[unknown].tolist(), strict=True)
    texts = [placement.text[start:end] for start, end in spans]
    is_partial = placement.is_split[starts[unknown].clip(max=len(placement.text) - 1)].tolist()
    lost = [
        "part of " * partial + quoted(text)
        for text, partial in zip(texts, is_partial, strict=True)
        if text != piece
    ]
    if lost:
        examples = listing(list(dict.fromkeys(lost)))
        yield f"The model sees {count(len(lost), 'unknown token')} in place of {examples}."
    if len(lost) < len(texts):
        yield f"The unknown token {quoted(piece)} is typed in the text itself."


def _dropped(placement: Placement) -> Iterator[str]:
    dropped = placement.codes[placement.is_dropped]
    if len(dropped):
        names = listing([character_name(chr(code)) for code in distinct(dropped)[0]])
        yield f"The tokenizer dropped {count(len(dropped), 'character')}: {names}."


def _partly_dropped(placement: Placement) -> Iterator[str]:
    trace = placement.trace
    if trace is None:
        return
    changed = np.flatnonzero(trace.is_changed & ~placement.is_dropped)
    examples = dict(zip(placement.codes[changed].tolist(), changed.tolist(), strict=True))
    names = [
        character_name(chr(code))
        for code, at in examples.items()
        if any(
            "\udc80" <= c <= "\udcff" for c in trace.normalized[slice(*trace.edges[at : at + 2])]
        )
    ]
    if names:
        yield f"The vocabulary lacks some bytes of {listing(names)}; the model sees only the rest."


def _template_cost(placement: Placement) -> Iterator[str]:
    if placement.is_template_text is not None:
        cost = int(placement.is_template_token.sum())
        yield f"The chat template costs {cost:,} of the {count(len(placement.tokens), 'token')}."


def _typed_special(placement: Placement) -> Iterator[str]:
    is_typed = placement.tokens.is_kind("special") & ~placement.from_template
    places = distinct(placement.tokens.places[is_typed])[0]
    if places and placement.origin == "text":
        pieces = listing([quoted(placement.tokens.entries[place].piece) for place in places])
        yield (
            f"Typed in the text and read as a special token: {pieces}. To read it as plain text, "
            "use the option split_special_tokens."
        )


def note_doubled_start(placement: Placement, backend: Backend) -> Placement:
    ids = placement.tokens.ids[:2].tolist()
    if len(ids) < 2 or ids[0] != ids[1] or ids[0] not in backend.start_ids():
        return placement
    piece = quoted(placement.tokens.entry(0).piece)
    remark = f"The input starts with {piece} twice; models expect it once."
    return replace(placement, remarks=(*placement.remarks, remark))
