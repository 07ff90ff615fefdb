"""Checks of the list of tokens: which bytes it lacks, and what it should not have."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import Literal

import regex

from tokenseam._base.findings import Level
from tokenseam._base.wording import character_name, count, listing, quoted
from tokenseam.auditing.checks import Result, Subject
from tokenseam.vocabulary.entries import Entry, entry_text, readable, texts_holding

_LONG, _MOST_NAMED, _MOST_DRAWN = 32, 32, 12
# Egyptian hieroglyphs start here. Few vocabularies have them, and they end in every byte.
_HIEROGLYPHS = 0x13000
# Such as [unused7], [PAD50277] and <reserved_12>.
_PLACEHOLDER = regex.compile(r"[\[<].*\d.*[\]>]")

_Fate = Literal["refused", "dropped", "unknown"]
# The worst comes first.
_FATES: dict[_Fate, str] = {
    "dropped": "is silently dropped",
    "refused": "makes the tokenizer raise an error",
    "unknown": "becomes the unknown token",
}


def check_missing_bytes(subject: Subject) -> Iterator[Result]:
    if not (missing := subject.missing_bytes):
        return
    if works_on_bytes := sum(byte >= 0x80 for byte in missing) < 0x80:
        names = listing([f"{byte:02X}" for byte in missing], most=8)
        message = f"There is no token for {count(len(missing), 'byte')}: {names}."
    else:
        message = "The tokens are whole characters, with no bytes to fall back on."
    # Characters are tried inside a word, unless the vocabulary lacks that word's own letters.
    ids = subject.ids("a b")
    frame = "a{}b" if {"a", "b"} <= set(subject.spelled(ids).lower()) else "{}"
    tried = filter(None, map(_character_with, missing))
    fates = {char: _fate(subject, char, frame.format(char)) for char in tried}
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
        what = "Part of a character" if is_in_part else "A character"
        message += f" {what} such as {character_name(chars[0])} {happens}."
        shown = [char for char in chars if _rarity(char) == _rarity(chars[0])]
        if is_typed and shown[1:]:
            message += f" The same holds for {listing([*map(quoted, shown[1:])], _MOST_NAMED)}."
        example = " ".join(map(frame.format, shown[: _MOST_DRAWN if is_typed else 4]))
        yield Result("missing-bytes", level, message, example)
        return
    yield Result("missing-bytes", "info", f"{message} No text that was tried needs them.")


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


def _fate(subject: Subject, char: str, text: str) -> _Fate | None:
    """Tell how a character of a text is lost. What a normalizer does, it does by choice."""
    ids = subject.ids(text)
    if text in subject.refused:
        return "refused"
    if subject.has_kind(ids, "unknown"):
        return "unknown"
    engine = subject.backend.engine
    if char not in engine.normalize(text) or (char.isspace() and not engine.is_byte_level):
        return None
    return None if char in subject.spelled(ids) else "dropped"


def check_unreachable(subject: Subject) -> Iterator[Result]:
    if not (unreachable := subject.unreachable):
        return
    reserved = [entry for entry in unreachable if _PLACEHOLDER.fullmatch(entry.piece)]
    others = [entry for entry in unreachable if not _PLACEHOLDER.fullmatch(entry.piece)]
    # Tokens of whitespace and punctuation make poor examples.
    others.sort(key=lambda entry: not any(map(str.isalnum, entry_text(entry))))
    shown = [*others, *reserved]
    # With no spaces in the vocabulary, only the piece tells "##s" from "s".
    first = readable(shown[0]) if subject.backend.keeps_spaces else quoted(shown[0].piece)
    message = (
        f"No text reaches {count(len(unreachable), 'token')}, such as id {shown[0].id}, "
        f"{first}. A model is not trained on a token that it is never given."
    )
    if reserved:
        share = f"{len(reserved):,} of them" if others else "All"
        message += f" {share} look like placeholders that are kept for later use."
    level: Level = "warning" if others else "info"
    yield Result("unreachable", level, message, entry_text(shown[0]), shown, shows_ids=True)


def check_partial(subject: Subject) -> Iterator[Result]:
    if partial := subject.partial:
        message = (
            f"Parts of characters are in {count(len(partial), 'token')} of several bytes. Such a "
            "token is not text alone, so decode a stream of tokens as bytes."
        )
        tries = ((one.id, text) for one in partial[:50] for text in texts_holding(one.bytes))
        used = (text for own, text in tries if text.isalpha() and own in subject.ids(text))
        yield Result("partial-characters", "info", message, next(used, None), partial)


def check_duplicates(subject: Subject) -> Iterator[Result]:
    uses = Counter([entry.bytes for entry in subject.entries])
    groups: defaultdict[Hashable, list[Entry]] = defaultdict(list)
    for entry in subject.entries:
        if uses[entry.bytes] > 1:
            # By design, "##s" is beside "s", and the fallback "<0x41>" is beside "A".
            form = entry.kind == "byte" if subject.backend.keeps_spaces else entry.piece
            groups[entry.bytes, form].append(entry)
    if repeated := [group for group in groups.values() if len(group) > 1]:
        first = repeated[0]
        message = (
            f"More than one id has the same spelling, for {count(len(repeated), 'spelling')}: "
            f"{readable(first[0])} is both {first[0].id} and {first[1].id}. Only one is used."
        )
        entries = [entry for group in repeated for entry in group]
        example = first[0].bytes.decode(errors="ignore") or None
        yield Result("duplicates", "warning", message, example, entries, shows_ids=True)


def check_gaps(subject: Subject) -> Iterator[Result]:
    entries = subject.entries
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
    yield Result("id-gaps", "warning", message, entries=neighbours)


def check_long_tokens(subject: Subject) -> Iterator[Result]:
    pairs = zip(subject.entries, subject.texts, strict=True)
    long = [entry for entry, text in pairs if len(text) >= _LONG and entry.kind == "text"]
    if long:
        long.sort(key=lambda entry: -len(entry_text(entry)))
        message = (
            f"There are {_LONG} characters or more in {count(len(long), 'token')}, and "
            f"{len(entry_text(long[0])):,} in the longest. Such tokens often come from text "
            "that was repeated in the training data."
        )
        yield Result("long-tokens", "info", message, entry_text(long[-1]), long)
