"""Find the tokens that no text is encoded to."""

from collections.abc import Iterator
from itertools import compress, product

import numpy as np
import regex

from tokenseam._base.arrays import as_ints
from tokenseam._base.findings import Finding, Level
from tokenseam._base.wording import count, quoted
from tokenseam.backends.base import Backend
from tokenseam.vocabulary.checks import Result, encode_all, has_unknown, ids_of
from tokenseam.vocabulary.entries import Catalog, Entry, readable, text_of

# Letters that few vocabularies join to anything. Put beside a token, one hides the word's edge.
_RARE_LETTERS = "ʔŋħəþðøłđжψßqz"
_WORDS_IN_TEXT = 100
# Such as [unused7], [PAD50277] and <reserved_12>.
_PLACEHOLDER = regex.compile(r"[\[<].*\d.*[\]>]")


def find_unreachable(backend: Backend) -> list[Entry]:
    """Return the tokens of several bytes that are valid text, but do not encode to their own id.

    Where the tokenizer marks the edges of words, a token's text alone is not a fair test: `ing`
    becomes `▁ing`, and never `##ing`. Such a token is tried inside words too.
    """
    catalog = backend.derived(Catalog)
    is_tested = [entry.kind == "text" and len(entry.bytes) > 1 for entry in catalog.entries]
    entries = list(compress(catalog.entries, is_tested))
    texts = list(compress(catalog.texts, is_tested))
    if backend.keeps_spaces and not backend.inserts_space:
        return _not_their_own_encoding(backend, entries, texts)

    letter = _neutral_letter(backend, texts)
    # The first try reaches nearly every token. It is quicker with many words to a text.
    if backend.inserts_space:
        words = [text[1:] if text[0] == " " else letter + text for text in texts]
    else:
        words = [
            text if entry.piece.startswith(text) else letter + text
            for entry, text in zip(entries, texts, strict=True)
        ]
    starts = range(0, len(words), _WORDS_IN_TEXT)
    entries = _unused_by(
        backend, entries, [" ".join(words[i : i + _WORDS_IN_TEXT]) for i in starts]
    )
    for before, after in product(("", letter, "0", "\n", "«"), ("", letter)):
        entries = _unused_by(backend, entries, [before + text_of(one) + after for one in entries])
    return entries


def _not_their_own_encoding(
    backend: Backend, entries: list[Entry], texts: list[str]
) -> list[Entry]:
    ids, lengths = encode_all(backend, texts)
    is_one_token = lengths == 1
    encoded_to = np.full(len(texts), -1)
    encoded_to[is_one_token] = ids[lengths.cumsum()[is_one_token] - 1]
    return list(compress(entries, encoded_to != as_ints([entry.id for entry in entries])))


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
        and backend.normalize(letter).strip() == letter
    ]
    return min(known or _RARE_LETTERS, key="".join(texts).count)


def check_unreachable(backend: Backend, unreachable: list[Entry]) -> Iterator[Result]:
    if not unreachable:
        return
    is_reserved = [bool(_PLACEHOLDER.fullmatch(entry.piece)) for entry in unreachable]
    reserved = list(compress(unreachable, is_reserved))
    others = [entry for entry, flag in zip(unreachable, is_reserved, strict=True) if not flag]
    # Tokens of whitespace and punctuation make poor examples.
    others.sort(key=lambda entry: not any(map(str.isalnum, text_of(entry))))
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
    yield Result(Finding("unreachable", level, message), text_of(shown[0]), shown, shows_ids=True)
