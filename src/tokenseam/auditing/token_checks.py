"""Checks of the list of tokens: which bytes it lacks, and what it should not have."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress, pairwise, product
from typing import Literal

import numpy as np
import regex

from tokenseam._base.arrays import as_ints
from tokenseam._base.findings import Finding, Level
from tokenseam._base.wording import character_name, count, listing, quoted
from tokenseam.auditing.checks import Result, encode_all, has_unknown, ids_of, spelled_by
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import is_whole_text
from tokenseam.vocabulary.entries import Catalog, Entry, entry_text, readable

_LONG = 32
_LONGEST_EXAMPLE = 48
# Egyptian hieroglyphs start here. Few vocabularies have them, and they end in every byte.
_HIEROGLYPHS = 0x13000
# Letters that few vocabularies join to anything. Put beside a token, one hides the word's edge.
_RARE_LETTERS = "ʔŋħəþðøłđжψßqz"
_WORDS_IN_TEXT = 100
# Such as [unused7], [PAD50277] and <reserved_12>.
_PLACEHOLDER = regex.compile(r"[\[<].*\d.*[\]>]")

_Fate = Literal["refused", "dropped", "unknown"]
# The worst comes first.
_FATES: dict[_Fate, str] = {
    "dropped": "is silently dropped",
    "refused": "makes the tokenizer raise an error",
    "unknown": "becomes the unknown token",
}


def find_missing_bytes(catalog: Catalog) -> tuple[int, ...]:
    present = {
        entry.bytes[0]
        for entry in catalog.entries
        if len(entry.bytes) == 1 and entry.kind != "special"
    }
    return tuple(byte for byte in range(256) if byte not in present)


def check_missing_bytes(backend: Backend, missing: Sequence[int]) -> Iterator[Result]:
    if not missing:
        return
    if works_on_bytes := sum(byte >= 0x80 for byte in missing) < 0x80:
        names = listing([f"{byte:02X}" for byte in missing], most=8)
        message = f"There is no token for {count(len(missing), 'byte')}: {names}."
    else:
        message = "The tokens are whole characters, with no bytes to fall back on."
    # Characters are tried inside a word, unless the vocabulary lacks that word's own letters.
    ids = ids_of(backend, "a b")
    frame = "a{}b" if {"a", "b"} <= set(spelled_by(backend, ids).lower()) else "{}"
    tried = filter(None, map(_character_with, missing))
    fates = {char: _fate(backend, char, frame.format(char)) for char in tried}
    for fate, happens in _FATES.items():
        # Characters that people type make the best examples, and unassigned ones the worst.
        chars = sorted((char for char in fates if fates[char] == fate), key=_rarity)
        if not chars:
            continue
        is_typed, is_assigned = _rarity(chars[0]) == 0, _rarity(chars[0]) < 3
        level: Level
        if not is_assigned:
            level, message = "info", f"{message} No character that Unicode has assigned is lost."
        elif fate == "unknown":
            level = "warning" if works_on_bytes or is_typed else "info"
        else:
            level = "error"
        # Of a longer character, a vocabulary of bytes loses only those that it lacks.
        is_in_part = works_on_bytes and fate != "refused" and not chars[0].isascii()
        subject = "Part of a character" if is_in_part else "A character"
        message += f" {subject} such as {character_name(chars[0])} {happens}."
        shown = [char for char in chars[:4] if _rarity(char) == _rarity(chars[0])]
        example = " ".join(map(frame.format, shown))
        yield Result(Finding("missing-bytes", level, message), example)
        return
    yield Result(Finding("missing-bytes", "info", f"{message} No text that was tried needs them."))


def _character_with(byte: int) -> str | None:
    """Return a character whose UTF-8 has this byte, an assigned one if possible."""
    if byte < 0x80:
        return chr(byte)
    if byte < 0xC0:
        return chr(_HIEROGLYPHS + byte - 0x80)
    tails = (0 if byte < 0xE0 else 1 if byte < 0xF0 else 2) * b"\x81"
    forms = (bytes([byte, second]) + tails for second in range(0x80, 0xC0))
    chars = [char for form in forms if (char := form.decode(errors="ignore"))]
    return min(chars, key=_rarity, default=None)


def _rarity(char: str) -> int:
    if unicodedata.category(char) in ("Cn", "Co"):
        return 3
    if not char.isprintable():
        return 2
    return 0 if char.isascii() else 1


def _fate(backend: Backend, char: str, text: str) -> _Fate | None:
    """Tell how a character of a text is lost. What a normalizer does, it does by choice."""
    try:
        ids = backend.encode_ids([text]).ids.tolist()
    except ValueError:
        return "refused"
    if has_unknown(backend, ids):
        return "unknown"
    if char not in backend.engine.normalize(text) or (
        char.isspace() and not backend.engine.is_byte_level
    ):
        return None
    return None if char in spelled_by(backend, ids) else "dropped"


def find_unreachable(
    backend: Backend, entries: Sequence[Entry], texts: Sequence[str]
) -> list[Entry]:
    """Return those of these tokens that are valid text of several bytes, and that no try gives.

    A token's text alone is not a fair test: `ing` may become `▁ing`, and never `##ing`, and a rule
    may cut at a space that ends the text. So a token is tried among other characters too.
    """
    is_tested = [entry.kind == "text" and len(entry.bytes) > 1 for entry in entries]
    entries, texts = list(compress(entries, is_tested)), list(compress(texts, is_tested))
    letter = _neutral_letter(backend, texts)
    # The first try reaches nearly every token. It is quicker with many words to a text.
    if backend.inserts_space:
        texts = _joined([text[1:] if text[0] == " " else letter + text for text in texts])
    elif not backend.keeps_spaces:
        pairs = zip(entries, texts, strict=True)
        texts = _joined(
            [text if one.piece.startswith(text) else letter + text for one, text in pairs]
        )
    entries = _unused_by(backend, entries, texts)
    for before, after in product(("", letter, "0", "\n", "«"), ("", letter)):
        entries = _unused_by(
            backend, entries, [before + entry_text(one) + after for one in entries]
        )
    return entries


def _joined(words: list[str]) -> list[str]:
    return [" ".join(words[i : i + _WORDS_IN_TEXT]) for i in range(0, len(words), _WORDS_IN_TEXT)]


def _unused_by(backend: Backend, entries: list[Entry], texts: list[str]) -> list[Entry]:
    used = encode_all(backend, texts).ids
    return list(compress(entries, ~np.isin(as_ints([entry.id for entry in entries]), used)))


def _neutral_letter(backend: Backend, texts: list[str]) -> str:
    """Choose a letter that the tokenizer knows, and that is in as few tokens as can be."""
    known = [
        letter
        for letter in _RARE_LETTERS
        if (ids := ids_of(backend, letter))
        and not has_unknown(backend, ids)
        and backend.engine.normalize(letter).strip() == letter
    ]
    return min(known or _RARE_LETTERS, key="".join(texts).count)


def check_unreachable(backend: Backend, unreachable: list[Entry]) -> Iterator[Result]:
    if not unreachable:
        return
    is_reserved = [bool(_PLACEHOLDER.fullmatch(entry.piece)) for entry in unreachable]
    reserved = list(compress(unreachable, is_reserved))
    others = [entry for entry, flag in zip(unreachable, is_reserved, strict=True) if not flag]
    # Tokens of whitespace and punctuation make poor examples.
    others.sort(key=lambda entry: not any(map(str.isalnum, entry_text(entry))))
    shown = [*others, *reserved]
    # With no spaces in the vocabulary, only the piece tells "##s" from "s".
    first = readable(shown[0]) if backend.keeps_spaces else quoted(shown[0].piece)
    message = (
        f"No text reaches {count(len(unreachable), 'token')}, such as id {shown[0].id}, "
        f"{first}. A model is not trained on a token that it is never given."
    )
    if reserved:
        share = f"{len(reserved):,} of them" if others else "All"
        message += f" {share} look like placeholders that are kept for later use."
    level: Level = "warning" if others else "info"
    yield Result(
        Finding("unreachable", level, message), entry_text(shown[0]), shown, shows_ids=True
    )


def find_partial(catalog: Catalog) -> list[Entry]:
    return [entry for entry in catalog.entries if entry.kind == "byte" and len(entry.bytes) > 1]


def check_partial(backend: Backend, partial: list[Entry]) -> Iterator[Result]:
    if partial:
        message = (
            f"Parts of characters are in {count(len(partial), 'token')} of several bytes. Such a "
            "token is not text alone, so decode a stream of tokens as bytes."
        )
        example = _text_with_partial(backend, partial)
        yield Result(Finding("partial-characters", "info", message), example, partial)


def _text_with_partial(backend: Backend, partial: list[Entry]) -> str | None:
    """Complete a token's last character in such a way that the token is used."""
    for entry in partial[:50]:
        for last in range(0x80, 0xC0):
            spelled = entry.bytes + bytes([last])
            text = spelled.decode(errors="ignore")
            is_letter = is_whole_text(spelled) and "LETTER" in unicodedata.name(text[-1], "")
            if is_letter and entry.id in backend.encode_ids([text]).ids:
                return text
    return None


def check_duplicates(backend: Backend, catalog: Catalog) -> Iterator[Result]:
    spellings = [entry.bytes for entry in catalog.entries]
    if len(set(spellings)) == len(spellings):
        return
    uses = Counter(spellings)
    groups: defaultdict[Hashable, list[Entry]] = defaultdict(list)
    for entry in catalog.entries:
        if uses[entry.bytes] > 1:
            # By design, "##s" is beside "s", and the fallback "<0x41>" is beside "A".
            form = entry.kind == "byte" if backend.keeps_spaces else entry.piece
            groups[entry.bytes, form].append(entry)
    if repeated := [group for group in groups.values() if len(group) > 1]:
        first = repeated[0]
        message = (
            f"More than one id has the same spelling, for {count(len(repeated), 'spelling')}: "
            f"{readable(first[0])} is both {first[0].id} and {first[1].id}. Only one is used."
        )
        entries = [entry for group in repeated for entry in group]
        example = first[0].bytes.decode(errors="ignore") or None
        yield Result(Finding("duplicates", "warning", message), example, entries, shows_ids=True)


def check_gaps(catalog: Catalog) -> Iterator[Result]:
    entries = catalog.entries
    rows = entries[-1].id + 1
    if rows == len(entries):
        return
    ids = [-1, *(entry.id for entry in entries)]
    gaps = [(low + 1, high - 1) for low, high in pairwise(ids) if high > low + 1]
    names = listing([str(low) if low == high else f"{low} to {high}" for low, high in gaps])
    message = (
        f"There is no token for {count(rows - len(entries), 'id')}: {names}. An embedding table "
        f"needs {rows:,} rows, and not the {len(entries):,} that counting the tokens gives."
    )
    beside = {token_id for low, high in gaps for token_id in (low - 1, high + 1)}
    neighbours = [entry for entry in entries if entry.id in beside]
    yield Result(Finding("id-gaps", "warning", message), entries=neighbours)


def check_long_tokens(catalog: Catalog) -> Iterator[Result]:
    long = [
        entry
        for entry, text in zip(catalog.entries, catalog.texts, strict=True)
        if len(text) >= _LONG and entry.kind == "text"
    ]
    if long:
        long.sort(key=lambda entry: -len(entry_text(entry)))
        message = (
            f"There are {_LONG} characters or more in {count(len(long), 'token')}, and "
            f"{len(entry_text(long[0])):,} in the longest. Such tokens often come from text "
            "that was repeated in the training data."
        )
        example = next(
            (text for text in map(entry_text, long) if len(text) <= _LONGEST_EXAMPLE), None
        )
        yield Result(Finding("long-tokens", "info", message), example or entry_text(long[-1]), long)
