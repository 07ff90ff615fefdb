"""Checks of the list of tokens, special and added ones too: what it lacks or should not have."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice, pairwise
from typing import Literal

import regex

from tokenseam._base.findings import Level
from tokenseam._base.samples import read_samples
from tokenseam._base.wording import character_name, count, listing, quoted
from tokenseam.alignment.inputs import Ids
from tokenseam.auditing.checks import Marked, Result, Subject
from tokenseam.vocabulary.entries import Catalog, Entry, entry_text, quoted_spelling, texts_holding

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
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_TRIES = 30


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
    first = quoted_spelling(shown[0]) if subject.backend.keeps_spaces else quoted(shown[0].piece)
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
        first, second, *_ = repeated[0]
        message = (
            f"More than one id has the same spelling, for {count(len(repeated), 'spelling')}: "
            f"{quoted_spelling(first)} is both {first.id} and {second.id}. Only one is used."
        )
        entries = [entry for group in repeated for entry in group]
        example = first.bytes.decode(errors="ignore") or None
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


def check_padding(subject: Subject) -> Iterator[Result]:
    pad = subject.backend.pad_id
    if pad is not None and pad in subject.backend.end_ids():
        piece = quoted(subject.backend.entry(pad).piece)
        message = (
            f"The pad token is the end token, {piece}. A collator that masks labels by the pad id "
            "masks the real end too, and the model never learns to stop."
        )
        example = Ids([*subject.ids("The end."), pad, pad, pad])
        yield Result("pad-is-end", "warning", message, [Marked(example)])


def check_typed_special(subject: Subject) -> Iterator[Result]:
    special = [entry for entry in subject.entries if entry.kind == "special"]
    typed = subject.found_in(special, [f"a {entry.piece} b" for entry in special])
    if not typed:
        return
    ends = subject.backend.end_ids()
    typed.sort(key=lambda entry: entry.id not in ends)
    pieces = listing([quoted(entry.piece) for entry in typed], most=1)
    message = f"Typed text becomes a control token: {pieces}."
    level: Level = "info"
    if (chats := subject.backend.settings.chat_format) and chats.has_template:
        level = "warning"
        message += " A message can so pose as another turn of the chat."
    message += " Encode text from others with split_special_tokens=True."
    yield Result("special-token-typed", level, message, f"say {typed[0].piece} now")


def check_added_decoding(subject: Subject) -> Iterator[Result]:
    decoded = {entry: subject.backend.engine.decode([entry.id]) or "" for entry in subject.added}
    if broken := [e for e in subject.added if "\ufffd" in decoded[e] and "\ufffd" not in e.piece]:
        message = (
            f"Decoding breaks {count(len(broken), 'added token')}: {quoted(broken[0].piece)} comes "
            f"back as {quoted(decoded[broken[0]])}, because a byte-level decoder reads its letters "
            "as bytes. Teach such a word with extend_bpe instead."
        )
        yield Result("round-trip", "error", message, broken[0].piece, broken, True)


def check_added_in_words(subject: Subject) -> Iterator[Result]:
    added = [e for e in subject.added if e.kind != "special" and _WORD.fullmatch(e.piece)]
    # The token's own letters are in the right script.
    if cutting := subject.found_in(added, [e.piece[-1] + e.piece + e.piece[0] for e in added]):
        first, word = next(_cut_words(subject, cutting), (cutting[0], None))
        message = (
            f"Words are cut apart by {count(len(cutting), 'added token')}: {quoted(first.piece)} "
            f"is matched even inside {quoted(word.strip()) if word else 'a longer word'}. Add such "
            "a token as AddedToken(..., single_word=True), or teach a BPE words with extend_bpe."
        )
        yield Result("added-token-cuts-words", "warning", message, word, cutting)


def _cut_words(subject: Subject, cutting: list[Entry]) -> Iterator[tuple[Entry, str]]:
    """Yield one of these tokens with a real word that it cuts, the best examples first."""
    by_id = {entry.id: entry for entry in cutting}
    any_piece = regex.compile(r"\L<pieces>", pieces=[entry.piece for entry in cutting])

    def candidates(texts: Iterable[str]) -> list[str]:
        found = (one for one in texts if any_piece.search(one) and _WORD.fullmatch(one.strip()))
        return list(islice((one for one in found if not any_piece.fullmatch(one.strip())), _TRIES))

    def cut(texts: list[str]) -> Iterator[tuple[Entry, str]]:
        for text, ids in zip(texts, subject.ids_of_each(texts), strict=True):
            yield from ((by_id[token_id], text) for token_id in ids if token_id in by_id)

    yield from cut(candidates(subject.words))
    # Of the common tokens, a long one that starts a word is the likeliest to be a whole word.
    known = candidates(subject.backend.derived(Catalog).texts)
    yield from cut(sorted(known, key=lambda text: (not text.startswith(" "), -len(text))))
    passages, _ = read_samples()
    yield from cut(candidates(_WORD.findall(" ".join(passages.values()))))


def check_added_spaces(subject: Subject) -> Iterator[Result]:
    if not subject.backend.keeps_spaces:
        return
    added = [entry for entry in subject.added if entry.piece.strip()]
    changed: dict[Entry, tuple[str, str]] = {}
    for space in (" ", ""):
        texts = [f"a{space}{entry.piece}{space}b" for entry in added]
        for entry, text, ids in zip(added, texts, subject.ids_of_each(texts), strict=True):
            spelled = subject.spelled(ids).removeprefix(" ")
            if entry.id in ids and spelled.count(" ") != text.count(" "):
                changed.setdefault(entry, (text, spelled))
    if not changed:
        return
    # A mask token, for one, takes the space before it on purpose.
    entries = sorted(changed, key=lambda entry: entry.kind == "special")
    text, spelled = changed[entries[0]]
    message = (
        f"The spaces change beside {count(len(entries), 'added token')}: the tokens of "
        f"{quoted(text, 40)} spell {quoted(spelled, 40)}."
    )
    level: Level = "info" if entries[0].kind == "special" else "warning"
    yield Result("added-token-changes-spaces", level, message, text, entries)
