"""Find what a reader of an alignment should know."""

import unicodedata
from collections.abc import Iterator

import numpy as np

from tokenseam._base.arrays import distinct, slices
from tokenseam._base.findings import Finding
from tokenseam._base.wording import character_name, count, listing, quoted
from tokenseam.alignment.losses import (
    count_removed_accents,
    find_inserted_spaces,
    find_partly_dropped,
)
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend

# These come first, because they change how the rest of the picture must be read.
_LEADING_CODES = ("unaligned", "over-limit")


def findings_of(placement: Placement) -> tuple[Finding, ...]:
    checks = (
        _unaligned,
        _unknown,
        _dropped,
        _partly_dropped,
        _removed_accents,
        _typed_special,
        _inserted_spaces,
    )
    found = [finding for check in checks for finding in check(placement)]
    found += placement.findings
    return tuple(sorted(found, key=lambda finding: finding.code not in _LEADING_CODES))


def check_double_start(placement: Placement, backend: Backend) -> Placement:
    ids = placement.tokens.ids[:2].tolist()
    if len(ids) < 2 or ids[0] != ids[1] or ids[0] not in backend.start_ids():
        return placement
    piece = quoted(placement.tokens.entry(0).piece)
    message = f"The input starts with {piece} twice; models expect it once."
    return placement.with_findings(Finding("double-start", "warning", message))


def _unaligned(placement: Placement) -> Iterator[Finding]:
    places = [
        f"tokens {stretch.tokens.start} to {stretch.tokens.stop - 1} at characters "
        f"{stretch.characters.start}:{stretch.characters.stop}"
        for stretch in placement.coverage.unaligned
    ]
    if places:
        message = (
            f"Some text could not be aligned: {listing(places)}. The ids are right, but these "
            "tokens do not spell the text there, so the cuts between them are not known."
        )
        yield Finding("unaligned", "warning", message)


def _unknown(placement: Placement) -> Iterator[Finding]:
    unknown = np.flatnonzero(placement.tokens.is_kind("unknown"))
    if not len(unknown) or placement.origin == "ids" or not placement.text:
        return
    starts, ends = placement.spans_of(unknown)
    piece = placement.tokens.entry(unknown[0]).piece
    texts = slices(placement.text, starts, ends)
    is_partial = placement.is_split[starts.clip(max=len(placement.text) - 1)].tolist()
    unaligned = {index for stretch in placement.coverage.unaligned for index in stretch.tokens}
    lost = [
        _describe_lost(text, partial, index in unaligned)
        for index, text, partial in zip(unknown.tolist(), texts, is_partial, strict=True)
        if text.strip() != piece
    ]
    if lost:
        examples = listing(list(dict.fromkeys(lost)))
        message = f"The model sees {count(len(lost), 'unknown token')} in place of {examples}."
        yield Finding("unknown-text", "warning", message)
    if len(lost) < len(texts):
        message = f"The unknown token {quoted(piece)} is typed in the text itself."
        yield Finding("unknown-token-typed", "info", message)


def _describe_lost(text: str, is_partial: bool, is_unaligned: bool) -> str:
    if not text:
        return "text that is not known" if is_unaligned else "a space that the tokenizer inserts"
    return f"part of {quoted(text)}" if is_partial else quoted(text)


def _dropped(placement: Placement) -> Iterator[Finding]:
    dropped = placement.codes[placement.is_dropped]
    if len(dropped):
        characters = [chr(code) for code in distinct(dropped)[0]]
        names = listing([character_name(char) for char in characters])
        message = f"The tokenizer dropped {count(len(dropped), 'character')}: {names}."
        is_harmless = "".join(characters).isspace()
        if " " in characters and _joins_words(placement):
            is_harmless = False
            message += " No token spells a space, so the model cannot tell where a word ends."
        yield Finding("dropped", "info" if is_harmless else "warning", message)


def _joins_words(placement: Placement) -> bool:
    has_space = any(b" " in entry.bytes for entry in placement.tokens.entries)
    return not has_space and len(placement.text.split(maxsplit=1)) > 1


def _partly_dropped(placement: Placement) -> Iterator[Finding]:
    positions = find_partly_dropped(placement)
    codes = placement.codes[positions[~placement.is_dropped[positions]]]
    if names := [character_name(chr(code)) for code in dict.fromkeys(codes.tolist())]:
        message = (
            f"The vocabulary lacks some bytes of {listing(names)}; the model sees only the rest."
        )
        yield Finding("missing-bytes", "warning", message)


def _removed_accents(placement: Placement) -> Iterator[Finding]:
    if removed := count_removed_accents(placement):
        names = listing([character_name(accent) for accent in sorted(removed)])
        message = f"The normalizer dropped {count(removed.total(), 'combining mark')}: {names}."
        yield Finding("accents-dropped", "info", message)


def _inserted_spaces(placement: Placement) -> Iterator[Finding]:
    inserted = find_inserted_spaces(placement)
    if not len(inserted):
        return
    places = distinct(placement.tokens.places[inserted - 1])[0]
    before = [placement.tokens.entries[place] for place in places]
    message = (
        f"The tokenizer inserted {count(len(inserted), 'space')} where the text has none: after "
        f"{listing([quoted(entry.piece) for entry in before])}."
    )
    # After a special token that is usual, and the model was trained on it.
    breaks_words = any(entry.is_added and entry.kind == "text" for entry in before)
    if breaks_words:
        message += " It starts a new word after each added token."
        # That option has no effect before punctuation.
        if any(placement.text[end : end + 1].isalnum() for end in placement.spans[1][inserted - 1]):
            message += (
                " If the token is meant as a whole word, add it as AddedToken(..., "
                "single_word=True)."
            )
    yield Finding("space-inserted", "warning" if breaks_words else "info", message)


def _typed_special(placement: Placement) -> Iterator[Finding]:
    is_typed = placement.tokens.is_kind("special") & ~placement.from_template
    if placement.origin != "text" or not is_typed.any():
        return
    starts, ends = (edges[is_typed].tolist() for edges in placement.spans)
    found = zip(placement.tokens.places[is_typed].tolist(), starts, ends, strict=True)
    spelled_out = []
    for place, text in sorted({(place, placement.text[start:end]) for place, start, end in found}):
        piece = placement.tokens.entries[place].piece
        if not text or _folded(piece).strip("▁ ") in _folded(text):
            spelled_out.append(quoted(piece))
        else:  # As for CodeLlama's <FILL_ME>, which no option turns into plain text.
            message = f"The tokenizer reads {quoted(text)} as the special token {quoted(piece)}."
            yield Finding("special-token-typed", "info", message)
    if spelled_out:
        pieces = listing(list(dict.fromkeys(spelled_out)))
        message = (
            f"Typed in the text and read as a special token: {pieces}. To read it as plain text, "
            "use the option split_special_tokens."
        )
        yield Finding("special-token-typed", "info", message)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
