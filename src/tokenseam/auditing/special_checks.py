"""Checks of the special and added tokens, and of the chat template's use of them."""

from collections.abc import Iterator
from contextlib import suppress

import regex

from tokenseam._base.findings import Finding, Level
from tokenseam._base.wording import count, listing, quoted
from tokenseam.alignment.inputs import Ids
from tokenseam.auditing.checks import Result, ids_of, ids_of_each, spelled_by
from tokenseam.backends.base import Backend
from tokenseam.backends.chat.template import ChatTemplate
from tokenseam.vocabulary.entries import Catalog, Entry, entry_text

# Nobody writes these forms but as control tokens.
_CONTROL = regex.compile(r"<[|｜][\w▁/.:-]+[|｜]>|</?s>|<(?:bos|eos|(?:start|end)_of_\w+)>")
# Some models were trained with these as plain text, as Llama 2 was with [INST].
_MARKER = regex.compile(r"\[/?[A-Z][A-Z_]{2,}\]|<</?SYS>>|</?(?:think|tool_call)>")
_CHAT = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]


def check_padding(backend: Backend) -> Iterator[Result]:
    pad = backend.pad_id
    if pad is not None and pad in backend.end_ids():
        message = (
            f"The pad token is the end token, {quoted(backend.entry(pad).piece)}. A collator that "
            "masks labels by the pad id masks the real end too, and the model never learns to stop."
        )
        example = Ids([*ids_of(backend, "The end."), pad, pad, pad])
        yield Result(Finding("pad-is-end", "warning", message), example)


def check_typed_special(backend: Backend, catalog: Catalog) -> Iterator[Result]:
    special = [entry for entry in catalog.entries if entry.kind == "special"]
    typed = _found_in(backend, special, [f"a {entry.piece} b" for entry in special])
    if not typed:
        return
    ends = backend.end_ids()
    first = next((entry for entry in typed if entry.id in ends), typed[0])
    message = (
        f"Typed text becomes a control token: {quoted(first.piece)}"
        f"{f' and {len(typed) - 1:,} more' if len(typed) > 1 else ''}."
    )
    level: Level = "info"
    if backend.settings.chat_format is not None and backend.settings.chat_format.has_template:
        level = "warning"
        message += " A message can so pose as another turn of the chat."
    message += " Encode text from others with split_special_tokens=True."
    yield Result(Finding("special-token-typed", level, message), f"say {first.piece} now")


def check_chat_template(backend: Backend) -> Iterator[Result]:
    if (
        backend.settings.chat_format is None
        or (text := backend.settings.chat_format.source) is None
    ):
        return
    # Writing a chat also finds the tokens that a template puts together from a role's name.
    settings = {"chat_template": None, "tools": None, "add_generation_prompt": True}
    with suppress(ValueError):
        text += "\n" + ChatTemplate(backend, settings).write(_CHAT)

    def missing(form: regex.Pattern[str]) -> list[str]:
        return [one for one in dict.fromkeys(form.findall(text)) if not _is_token(backend, one)]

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
        yield Result(Finding("template-token-missing", level, message), found[0])


def _is_token(backend: Backend, piece: str) -> bool:
    with suppress(ValueError):
        ids = backend.encode_ids([piece], split_special_tokens=False).ids.tolist()
        return any(backend.entry(token_id).bytes.strip() == piece.encode() for token_id in ids)
    return False


def find_added(backend: Backend, catalog: Catalog) -> list[Entry]:
    """Return the tokens that are found in the text as it was typed, before the model sees it."""
    # Adding "é" to a byte-level vocabulary reuses the id of the byte whose piece is "é".
    letters = [
        entry
        for entry in catalog.entries
        if entry.kind == "byte"
        and len(entry.piece) == 1
        and entry.bytes not in entry.piece.encode()
    ]
    reused = _found_in(backend, letters, [entry.piece for entry in letters])
    ids = catalog.added_ids | {entry.id for entry in reused}
    return [entry for entry in catalog.entries if entry.id in ids and entry.kind != "unknown"]


def check_added_decoding(backend: Backend, added: list[Entry]) -> Iterator[Result]:
    decoded = {entry: backend.engine.decode([entry.id]) or "" for entry in added}
    if broken := [e for e in added if "\ufffd" in decoded[e] and "\ufffd" not in e.piece]:
        message = (
            f"Decoding breaks {count(len(broken), 'added token')}: {quoted(broken[0].piece)} comes "
            f"back as {quoted(decoded[broken[0]])}, because a byte-level decoder reads its letters "
            "as bytes. Add such a token as a merge."
        )
        yield Result(Finding("round-trip", "error", message), broken[0].piece, broken, True)


def check_added_in_words(
    backend: Backend, added: list[Entry], unreachable: list[Entry]
) -> Iterator[Result]:
    words = [entry for entry in added if entry.kind != "special" and entry.piece.isalpha()]
    # A word of the token's own letters is in the right script.
    made_up = {entry.id: entry.piece[-1] + entry.piece + entry.piece[0] for entry in words}
    cutting = _found_in(backend, words, list(made_up.values()))
    if not cutting:
        return
    # A word that was one token until the addition is the better example.
    by_id = {entry.id: entry for entry in cutting}
    texts = list(map(entry_text, unreachable))
    lost = [
        (by_id[token_id], text)
        for text, ids in zip(texts, ids_of_each(backend, texts), strict=True)
        for token_id in ids
        if token_id in by_id and len(text.strip()) > len(by_id[token_id].piece)
    ]
    first, word = lost[0] if lost else (cutting[0], made_up[cutting[0].id])
    message = (
        f"Words are cut apart by {count(len(cutting), 'added token')}: {quoted(first.piece)} is "
        f"matched even inside {quoted(word.strip())}. Add such a token with single_word=True, or "
        "as a merge."
    )
    yield Result(Finding("added-token-cuts-words", "warning", message), word, cutting)


def check_added_spaces(backend: Backend, added: list[Entry]) -> Iterator[Result]:
    if not backend.keeps_spaces:
        return
    added = [entry for entry in added if entry.piece.strip()]
    changed: dict[Entry, tuple[str, str]] = {}
    for space in (" ", ""):
        texts = [f"a{space}{entry.piece}{space}b" for entry in added]
        for entry, text, ids in zip(added, texts, ids_of_each(backend, texts), strict=True):
            spelled = spelled_by(backend, ids).removeprefix(" ")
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
    yield Result(Finding("added-token-changes-spaces", level, message), text, entries)


def _found_in(backend: Backend, entries: list[Entry], texts: list[str]) -> list[Entry]:
    """Keep each token that the encoding of its text has."""
    id_lists = ids_of_each(backend, texts)
    return [entry for entry, ids in zip(entries, id_lists, strict=True) if entry.id in ids]
