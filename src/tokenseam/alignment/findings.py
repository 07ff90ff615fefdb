"""Find what a model never sees or reads otherwise than it was typed, and tell the reader."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import compress

import numpy as np

from tokenseam._base.arrays import Flags, Ints, any_between, as_ints, distinct, slices
from tokenseam._base.characters import CharacterTest, code_points, is_space
from tokenseam._base.findings import Finding
from tokenseam._base.wording import character_name, count, listing, quoted
from tokenseam.alignment.normalization import ACCENT, STRAY_BYTE, Normalizer
from tokenseam.alignment.placement import Marker, Placement
from tokenseam.backends.base import Backend

_is_stray_byte = CharacterTest(STRAY_BYTE.match)
# These come first, because they change how the rest of the picture must be read.
_LEADING_CODES = ("unaligned", "over-limit")
INSERTED_SPACE = "␣"


def find_partly_dropped(placement: Placement) -> Ints:
    """Return the positions of the characters of which the vocabulary lacks some bytes."""
    trace = placement.trace
    if trace is None:
        return as_ints([])
    strays = np.flatnonzero(_is_stray_byte(code_points(trace.normalized)))
    return np.searchsorted(trace.edges, strays, "right") - 1


def find_unknown(placement: Placement) -> Flags:
    """Mark the characters in unknown tokens. One that is typed in the text loses nothing."""
    unknown = np.flatnonzero(placement.tokens.is_kind("unknown"))
    if not len(unknown):
        return np.zeros(len(placement.text), bool)
    piece = placement.tokens.entry(unknown[0]).piece
    starts, ends = (edges[unknown].tolist() for edges in placement.spans)
    is_loss = (placement.text[a:b].strip() != piece for a, b in zip(starts, ends, strict=True))
    loses_text = np.zeros(len(placement.tokens), bool)
    loses_text[list(compress(unknown.tolist(), is_loss))] = True
    coverage = placement.coverage
    return any_between(loses_text, coverage.first, coverage.stop)


def find_dropped(placement: Placement, backend: Backend) -> Flags:
    """Mark the characters that are skipped, whole or in part, with no unknown token to show it.

    Whitespace is no loss, and nor is what the normalizer removes: the model was trained without it.
    """
    if placement.trace is None:
        return np.zeros(len(placement.text), bool)
    is_skipped = np.equal(placement.coverage.stop, 0)
    if backend.engine.is_byte_level:
        is_skipped[find_partly_dropped(placement)] = True
    codes, places = distinct(placement.codes[is_skipped])
    normalized = Normalizer(backend, spells_all=True).inside_text
    is_text = [not char.isspace() and bool(normalized(char).strip()) for char in map(chr, codes)]
    is_skipped[np.flatnonzero(is_skipped)] = np.array(is_text, bool)[places]
    return is_skipped


def find_rewritten(placement: Placement) -> Flags:
    """Mark the characters of which the normalizer changes more than case and composition."""
    if placement.trace is None:
        return np.zeros(len(placement.text), bool)
    return placement.trace.is_rewritten


def count_removed_accents(placement: Placement) -> Counter[str]:
    """Count the accents that the normalizer takes off letters, whether composed or not."""
    removed: Counter[str] = Counter()
    if (trace := placement.trace) is None:
        return removed
    positions = np.flatnonzero(trace.is_rewritten)
    if not len(positions):
        return removed
    # A character that merged with others has no reading of its own.
    is_alone = np.bincount(trace.owner, minlength=len(placement.text))[positions] == 1
    positions = positions[is_alone]
    _, firsts, uses = np.unique(placement.codes[positions], return_index=True, return_counts=True)
    for position, times in zip(positions[firsts].tolist(), uses.tolist(), strict=True):
        reading = trace.normalized[trace.edges[position] : trace.edges[position + 1]]
        for accent in accents_in(placement.text[position]) - accents_in(reading):
            removed[accent] += times
    return removed


def accents_in(text: str) -> Counter[str]:
    return Counter(ACCENT.findall(unicodedata.normalize("NFD", text)))


def find_inserted_spaces(placement: Placement) -> Ints:
    """Return the indices of the tokens that start with a space where the text has none.

    The first token of a text is left out, since many tokenizers start every text with a space.
    """
    tokens, trace = placement.tokens, placement.trace
    if trace is None or not trace.normalized or not trace.keeps_spaces:
        return as_ints([])
    is_candidate = tokens.starts_with_space.copy()
    is_candidate[1:] &= ~placement.from_template[:-1]
    words = placement.words
    openings = words.first_tokens if words else np.array(placement.segment_tokens)
    is_candidate[openings[openings < len(tokens)]] = False
    is_covered = placement.coverage.stop > 0
    # Nearly all start at typed whitespace, and that is far quicker to find than their spans.
    is_candidate[placement.coverage.first.compress(is_space(placement.codes) & is_covered)] = False
    candidates = np.flatnonzero(is_candidate)
    if not len(candidates):
        return candidates

    starts, ends = placement.spans_of(candidates)
    has_text = starts < ends
    starts = starts.clip(max=len(placement.text) - 1)
    readings = code_points(trace.normalized).take(trace.edges[starts], mode="clip")
    # One character can be read as several words, whose spaces are then its own.
    is_inside_character = placement.coverage.first[starts] < candidates
    is_typed = is_space(readings) | (readings == ord("▁")) | placement.is_unaligned[starts]
    return candidates.compress(~(has_text & (is_typed | is_inside_character)))


def mark_inserted_spaces(placement: Placement, tokens: int) -> list[Marker]:
    """Return a marker for each inserted space in the first `tokens` tokens.

    A token that is nothing but such a space needs none, since it is drawn as a chip.
    """
    inserted = find_inserted_spaces(placement)
    inserted = inserted[inserted < tokens]
    starts, ends = placement.spans_of(inserted)
    tooltip = "the next token starts with a space that is not in the text"
    return [
        Marker("space-inserted", index, "before", INSERTED_SPACE, tooltip)
        for index in inserted[starts < ends].tolist()
    ]


def findings_of(placement: Placement) -> tuple[Finding, ...]:
    losses = (_unaligned, _unknown, _dropped, _partly_dropped, _removed_accents)
    additions = (_typed_special, _inserted_spaces)
    found = [finding for check in (*losses, *additions) for finding in check(placement)]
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
