"""Checks of the special and added tokens."""

from collections.abc import Iterable, Iterator
from itertools import islice

import regex

from tokenseam._base.findings import Level
from tokenseam._base.samples import read_samples
from tokenseam._base.wording import count, listing, quoted
from tokenseam.alignment.inputs import Ids
from tokenseam.auditing.checks import Marked, Result, Subject
from tokenseam.vocabulary.entries import Catalog, Entry

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_TRIES = 30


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
