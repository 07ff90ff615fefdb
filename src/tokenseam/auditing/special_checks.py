"""Checks of the special and added tokens, and of the chat template's use of them."""

from collections.abc import Iterator
from contextlib import suppress

import regex

from tokenseam._base.findings import Level
from tokenseam._base.wording import count, listing, quoted
from tokenseam.alignment.inputs import Ids
from tokenseam.auditing.checks import Result, Subject
from tokenseam.backends.chat.template import ChatTemplate
from tokenseam.vocabulary.entries import Entry, entry_text

# Nobody writes these forms but as control tokens.
_CONTROL = regex.compile(r"<[|｜][\w▁/.:-]+[|｜]>|</?s>|<(?:bos|eos|(?:start|end)_of_\w+)>")
# Some models were trained with these as plain text, as Llama 2 was with [INST].
_MARKER = regex.compile(r"\[/?[A-Z][A-Z_]{2,}\]|<</?SYS>>|</?(?:think|tool_call)>")
_CHAT = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]


def check_padding(subject: Subject) -> Iterator[Result]:
    pad = subject.backend.pad_id
    if pad is not None and pad in subject.backend.end_ids():
        piece = quoted(subject.backend.entry(pad).piece)
        message = (
            f"The pad token is the end token, {piece}. A collator that masks labels by the pad id "
            "masks the real end too, and the model never learns to stop."
        )
        example = Ids([*subject.ids("The end."), pad, pad, pad])
        yield Result("pad-is-end", "warning", message, example)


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


def check_chat_template(subject: Subject) -> Iterator[Result]:
    # Writing a chat also finds the tokens that a template puts together from a role's name.
    template = ChatTemplate(subject.backend, {"add_generation_prompt": True})
    text = f"{template.source} {template.try_write(_CHAT)}"

    def missing(form: regex.Pattern[str]) -> list[str]:
        return [one for one in dict.fromkeys(form.findall(text)) if not _is_token(subject, one)]

    level: Level = "error"
    remedy = "Add each as a special token, or use the model's own template."
    if not (found := missing(_CONTROL)):
        found, level = missing(_MARKER), "warning"
        remedy = "That is right only if the model was trained so."
    if found:
        message = (
            f"The chat template writes {listing([quoted(one, 40) for one in found])}, which the "
            f"vocabulary does not have as one token. {remedy}"
        )
        yield Result("template-token-missing", level, message, found[0])


def _is_token(subject: Subject, piece: str) -> bool:
    with suppress(ValueError):
        ids = subject.backend.encode_ids([piece], split_special_tokens=False).ids.tolist()
        return any(
            subject.backend.entry(token_id).bytes.strip() == piece.encode() for token_id in ids
        )
    return False


def check_added_decoding(subject: Subject) -> Iterator[Result]:
    decoded = {entry: subject.backend.engine.decode([entry.id]) or "" for entry in subject.added}
    if broken := [e for e in subject.added if "\ufffd" in decoded[e] and "\ufffd" not in e.piece]:
        message = (
            f"Decoding breaks {count(len(broken), 'added token')}: {quoted(broken[0].piece)} comes "
            f"back as {quoted(decoded[broken[0]])}, because a byte-level decoder reads its letters "
            "as bytes. Add such a token as a merge."
        )
        yield Result("round-trip", "error", message, broken[0].piece, broken, True)


def check_added_in_words(subject: Subject) -> Iterator[Result]:
    words = [entry for entry in subject.added if entry.kind != "special" and entry.piece.isalpha()]
    # A word of the token's own letters is in the right script.
    made_up = {entry.id: entry.piece[-1] + entry.piece + entry.piece[0] for entry in words}
    cutting = subject.found_in(words, list(made_up.values()))
    if not cutting:
        return
    # A word that was one token until the addition is the better example.
    by_id = {entry.id: entry for entry in cutting}
    texts = list(map(entry_text, subject.unreachable))
    lost = [
        (by_id[token_id], text)
        for text, ids in zip(texts, subject.ids_of_each(texts), strict=True)
        for token_id in ids
        if token_id in by_id and len(text.strip()) > len(by_id[token_id].piece)
    ]
    first, word = lost[0] if lost else (cutting[0], made_up[cutting[0].id])
    message = (
        f"Words are cut apart by {count(len(cutting), 'added token')}: {quoted(first.piece)} is "
        f"matched even inside {quoted(word.strip())}. Add such a token with single_word=True, or "
        "as a merge."
    )
    yield Result("added-token-cuts-words", "warning", message, word, cutting)


def check_added_spaces(subject: Subject) -> Iterator[Result]:
    if not subject.backend.keeps_spaces:
        return
    added = [entry for entry in subject.added if entry.piece.strip()]
    changed: dict[Entry, tuple[str, str]] = {}
    for space in (" ", ""):
        texts = [f"a{space}{entry.piece}{space}b" for entry in subject.added]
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
