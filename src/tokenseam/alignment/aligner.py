"""Encode a text, or many documents, and place the tokens on it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import as_ints, join_picked, lengths_of
from tokenseam._base.checks import check_text
from tokenseam.alignment.matching import Coverage, Matcher, Parts, SpelledText, spell
from tokenseam.alignment.normalization import Normalizer, Trace
from tokenseam.alignment.placement import Placement, TokenTable
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Encoded

# Spelled for an unknown token whose text was not found. It is a stray byte, so it matches nothing.
_UNTRACEABLE = b"\xff"


def align_text(
    backend: Backend,
    text: str,
    *,
    add_special_tokens: bool = True,
    split_special_tokens: bool | None = None,
) -> Placement:
    check_text(text)
    encoded = backend.encode(
        text, add_special_tokens=add_special_tokens, split_special_tokens=split_special_tokens
    )
    return place(backend, text, encoded)


def place(backend: Backend, text: str, encoded: Encoded, parts: Parts | None = None) -> Placement:
    """Place tokens that are already at hand. Each of `parts` is placed as if it stood alone."""
    exact = _place_exactly(backend, text, encoded, parts)
    return exact or _place_through_normalizer(backend, text, encoded, parts)


def _place_exactly(
    backend: Backend, text: str, encoded: Encoded, parts: Parts | None
) -> Placement | None:
    """Place the tokens by their lengths, if their bytes rejoin to the text."""
    if encoded.unknown_text:
        return None
    if text[:1].isspace() and backend.derived(Normalizer).strips_start:
        return None  # A space that the tokens spell there is not the one that was typed.
    tokens = TokenTable.look_up(encoded.ids, backend)
    spellings = [entry.bytes for entry in tokens.entries]
    # Most tokenizers that change the text fail this test, which is far quicker than the next.
    if lengths_of(spellings)[tokens.places[~encoded.from_template]].sum() != len(_as_bytes(text)):
        return None
    spelling = _spell(tokens, spellings, encoded, {})
    if spelling.text != text:
        return None
    if parts and (spelling.first.searchsorted(parts.first_tokens) != parts.starts).any():
        return None  # A space that one part lost is made up for by one that the next was given.
    coverage = Coverage(spelling.first, spelling.stop)
    return Placement(text, tokens, encoded.from_template, coverage)


def _place_through_normalizer(
    backend: Backend, text: str, encoded: Encoded, parts: Parts | None
) -> Placement:
    """Place tokens by what they spell."""
    tokens = TokenTable.look_up(encoded.ids, backend)
    # Asking about each character would be most of the cost of a short text, so answers are kept.
    trace, coverage = _match(text, tokens, encoded, backend.derived(Normalizer), {}, parts)
    if coverage.unaligned and encoded.offsets is not None:
        # Two rare readings are worth a second try. A piece such as "##a" may have been typed as it
        # is written, and a rule may have rewritten characters that the vocabulary lacks.
        typed = {
            index: text[start:end]
            for index, (start, end) in enumerate(encoded.offsets().tolist())
            if text[start:end] == tokens.entry(index).piece
        }
        second = _match(text, tokens, encoded, Normalizer(backend, spells_all=True), typed, parts)
        if _count_unaligned(second[1]) < _count_unaligned(coverage):
            trace, coverage = second
    return Placement(text, tokens, encoded.from_template, coverage, trace)


def _count_unaligned(coverage: Coverage) -> int:
    return sum(len(stretch.tokens) for stretch in coverage.unaligned)


def _match(
    text: str,
    tokens: TokenTable,
    encoded: Encoded,
    normalizer: Normalizer,
    typed: dict[int, str],
    parts: Parts | None,
) -> tuple[Trace, Coverage]:
    added = [entry.piece for entry in tokens.entries if entry.is_added]
    cuts = np.append(parts.starts, parts.ends) if parts else as_ints([])
    trace = normalizer.trace(text, added, cuts)
    # The trace normalizes added tokens with the rest of the text, so they must be spelled alike.
    spellings = [
        _as_bytes(normalizer.inside_text(entry.piece)) if entry.is_added else entry.bytes
        for entry in tokens.entries
    ]
    exceptions = {index: normalizer.inside_text(piece) for index, piece in typed.items()}
    for index, lost in encoded.unknown_text.items():
        entry = tokens.entry(index)
        is_typed = entry.is_added and lost.strip() == entry.piece
        exceptions[index] = normalizer.inside_text(lost) if is_typed else lost
    spelling = _spell(tokens, spellings, encoded, exceptions)
    matcher = Matcher(text, trace, spelling, normalizer, parts)
    return matcher.run(encoded.offsets, tokens.is_kind("special"))


def _spell(
    tokens: TokenTable, spellings: list[bytes], encoded: Encoded, exceptions: dict[int, str]
) -> SpelledText:
    """Join the spelling of each token's entry, or the text that `exceptions` has for its index."""
    spellings, places = [*spellings, b""], tokens.places.copy()
    nothing = len(spellings) - 1
    for index in {*np.flatnonzero(tokens.is_kind("unknown")).tolist(), *exceptions}:
        places[index] = len(spellings)
        spellings.append(_as_bytes(exceptions.get(index, "")) or _UNTRACEABLE)
    places[encoded.from_template] = nothing
    lengths = lengths_of(spellings)
    joined = join_picked(np.frombuffer(b"".join(spellings), np.uint8), lengths, places)
    return spell(joined.tobytes(), lengths[places])


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


class Placed(NamedTuple):
    """Tokens placed on one or more documents, with or without a line feed between them."""

    placement: Placement
    documents: Parts


def place_documents(backend: Backend, documents: list[str]) -> Iterator[Placed]:
    """Yield placements that hold all the documents, in order.

    Each is encoded alone, but many are placed at once, which is far faster. Every character gets
    the tokens that `align_text` would give it in its own document.
    """
    if backend.engine.is_byte_level:
        ids, lengths = backend.encode_ids(documents)
        encoded = Encoded(ids, np.zeros(len(ids), bool))
        parts = Parts.of(documents, lengths)
        if exact := _place_exactly(backend, "".join(documents), encoded, parts):
            return iter([Placed(exact, parts)])
    return _place_joined(backend, documents, backend.encode_each(documents))


def _place_joined(backend: Backend, documents: list[str], each: list[Encoded]) -> Iterator[Placed]:
    if not documents:
        return
    # A line feed keeps one document's words and indentation apart from those of the one before.
    parts = Parts.of(documents, lengths_of([one.ids for one in each]), gap=1)
    encoded = Encoded.join(each, parts.starts)
    joined = _place_through_normalizer(backend, "\n".join(documents), encoded, parts)
    # A document with tokens that are not aligned might be placed otherwise if it stood alone.
    unaligned = [index for stretch in joined.coverage.unaligned for index in stretch.tokens]
    doubtful = np.unique(parts.first_tokens.searchsorted(unaligned, "right") - 1).tolist()
    if not doubtful:
        yield Placed(joined, parts)
        return
    start = 0
    for index in doubtful:
        yield from _place_joined(backend, documents[start:index], each[start:index])
        alone = align_text(backend, documents[index], add_special_tokens=False)
        yield Placed(alone, Parts.of([alone.text], lengths_of([alone.tokens])))
        start = index + 1
    yield from _place_joined(backend, documents[start:], each[start:])
