"""Say in plain sentences what a reader of an alignment should know."""

from collections.abc import Iterator

import numpy as np

from tokenseam.alignment.arrays import distinct
from tokenseam.alignment.placement import Placement
from tokenseam.alignment.wording import character_name, count, listing, quoted


def write_notes(placement: Placement) -> tuple[str, ...]:
    writers = (
        *(_unaligned, _truncated, _unknown, _dropped, _partly_dropped),
        *(_template_cost, _typed_special, _doubled_start),
    )
    return (*placement.remarks, *(note for writer in writers for note in writer(placement)))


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
        where = f"before character {ends[placement.truncated[-1]]:,}"
    else:
        where = f"from character {starts[placement.truncated[0]]:,} on"
    lost = count(len(placement.truncated), "token")
    yield f"{limit} With truncation on, the model loses {lost}, {where}."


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
    places = distinct(placement.tokens.places[is_typed & ~placement.is_template_token])[0]
    pieces = listing([quoted(placement.tokens.entries[place].piece) for place in places])
    if places and placement.origin == "text":
        yield (
            f"Typed in the text and read as a special token: {pieces}. To read it as plain text, "
            "use the option split_special_tokens."
        )
    elif places and placement.is_template_text is not None:
        yield (
            f"Typed inside a message and read as a control token: {pieces}. The model cannot tell "
            "it from the template's own."
        )


def _doubled_start(placement: Placement) -> Iterator[str]:
    tokens = placement.tokens
    if len(tokens) > 1 and tokens.ids[0] == tokens.ids[1] and tokens.entry(0).kind == "special":
        yield f"The input starts with {quoted(tokens.entry(0).piece)} twice; models expect it once."
