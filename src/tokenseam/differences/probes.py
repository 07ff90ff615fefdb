"""Texts on which two tokenizers are tried when looking for a difference."""

import random
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

from tokenseam._base.samples import read_samples
from tokenseam.backends.base import Backend
from tokenseam.backends.rules import any_of
from tokenseam.differences.pair import Pair, typed_ids
from tokenseam.vocabulary.entries import Catalog, Entry, entries_of, text_reaching, texts_holding

WRITTEN_SUBJECTS = "whitespace, digits, contractions, case, accents, emoji and each script"

_SPACES = (" ", "\t", "\n", "\r\n", "\r", "\xa0", "\u3000", "\u200b", "\u2028", "\x85", "▁")
_CONTRACTIONS = "I'm don't we've she'll they're he'd it's IT'S DON'T don’t l'eau rock'n'roll 'tis"
_CASES = "cat Cat CAT camelCaseName snake_case HTMLPage İstanbul Straße ΟΔΟΣ"
_VARIANTS = "ﬁne Ａｂｃ x² ½ ｶﾞ a\0b a\xadb \ufeffa \U00040000 \ue000"
_NUMBERS = "3.14 1,000,000 -7 2024-12-31 0x1F v2 5th $9.99 ١٢٣٤ १२३४ １２３４"
_PUNCTUATED = 'end. why?! wait... (a) "a" a-b a/b a--b f(x); a.\n\nb a;\r\n/b <b> ##a a==b'
_UNSPACED = "https://example.com/a?b=1 你好，世界。 日本語のカタカナ a日b"
_EMOJI = "💩 👍🏽 👩🏽\u200d🚀 🇯🇵 ❤️ 1️⃣ 😀😀😀"
_WORDS = [
    word
    for words in (_CONTRACTIONS, _CASES, _VARIANTS, _NUMBERS, _PUNCTUATED, _UNSPACED, _EMOJI)
    for word in words.split(" ")
]
_ACCENTED = "café naïve Ångström Việt ёлка ᾄδω 한국어 が שָׁלוֹם أَكَلَ क़लम"
DECODED_SAMPLES = tuple(f"a {word} b" for word in ("a", *_WORDS))
_RUN_LENGTHS = (1, 2, 3, 4, 5, 8, 9, 16, 17, 33)
# WordPiece gives up on a word of more than 100 characters, or of 200 in some files.
_LONG_WORDS = (101, 201)
# These are also tried alone, since they make the plainest examples.
_FAMILIAR = range(0x100)
_CHARACTERS_PER_TEXT = 16
# Han and Hangul are most of Unicode, and tokenizers treat each of the two alike throughout.
_THINNED, _THINNING = range(0x3400, 0xD7A4), 16
_MOST_ADDED_IN_CONTEXT = 500
_JOINED_TOKENS = 2000
_SAMPLED_UNMATCHED = 1000


@cache
def written_probes() -> tuple[str, ...]:
    """Return texts of the kinds on which tokenizers are known to disagree."""
    runs = [space * length for space, length in product(_SPACES, _RUN_LENGTHS)]
    runs += map("".join, product(_SPACES[:4], repeat=2))
    words = [*_WORDS, *("1234567890123"[:length] for length in range(1, 14))]
    words += [char * length for char, length in product("0a-=.*#", _RUN_LENGTHS)]
    for form in ("NFC", "NFD"):
        words += unicodedata.normalize(form, _ACCENTED).split()
    words += ["a" * length for length in _LONG_WORDS]
    passages, _ = read_samples()
    probes = [
        *(f"{left}{run}{right}" for run in runs for left in ("", "a") for right in ("", "b", "1")),
        *(text for word in words for text in (word, f"a {word} b")),
        *(text for passage in passages.values() for text in (passage, *passage.split())),
        *map(chr, _FAMILIAR),
        *_every_character(),
    ]
    return tuple(dict.fromkeys(probes))


def _every_character() -> Iterator[str]:
    characters = "".join(
        chr(code)
        for code in range(0x20000)
        if (code not in _THINNED or code % _THINNING == 0)
        and unicodedata.category(chr(code)) not in ("Cn", "Co", "Cs")
    )
    for start in range(0, len(characters), _CHARACTERS_PER_TEXT):
        # Each is a word, since WordPiece gives up on all of a word that has an unknown character.
        yield " ".join(characters[start : start + _CHARACTERS_PER_TEXT])
    # Only inside a word does it show whether an invisible character is dropped or ends the word.
    yield from (f"a{char}b" for char in characters if not char.isprintable())


def vocabulary_probes(pair: Pair) -> list[str]:
    """Return the texts of the two vocabularies' tokens that could be cut differently."""
    old, new = pair.old, pair.new
    if not pair.shares_model:
        probes = [*token_probes(old, pair.removed), *token_probes(new, pair.added)]
        return list(dict.fromkeys(probes))
    old_typed, new_typed = (
        [entry.piece for entry in entries_of(one, sorted(typed_ids(one)))] for one in (old, new)
    )
    probes = [*_in_context(old_typed), *_in_context(new_typed)]
    if apart := set(old_typed) ^ set(new_typed):
        holds = any_of({*apart, *(new.engine.normalize(text).strip(" ▁") for text in apart)}).search
        catalog = new.derived(Catalog)
        probes += [
            text_reaching(entry, text, new)
            for entry, text in zip(catalog.entries, catalog.texts, strict=True)
            if holds(text) and entry.kind == "text"
        ]
    return list(dict.fromkeys(probes))


def token_probes(backend: Backend, unmatched: Sequence[Entry] = ()) -> Iterator[str]:
    """Yield a text for each token that is likely to reach it, and some tokens side by side.

    Args:
        backend: The tokenizer.
        unmatched: Its tokens that the other tokenizer lacks. They are known differences, which
            need only examples, so of many only a sample is tried.
    """
    catalog, added = backend.derived(Catalog), set(backend.engine.added_ids())
    step = len(unmatched) // _SAMPLED_UNMATCHED + 1
    skipped = {entry.id for place, entry in enumerate(unmatched) if place % step}
    # The first ids are the commonest tokens, which make the plainest examples.
    skipped -= {entry.id for entry in unmatched[:_SAMPLED_UNMATCHED]}
    typed, words = [], []
    for entry, text in zip(catalog.entries, catalog.texts, strict=True):
        if entry.kind in ("special", "unknown") or entry.id in added:
            typed.append(entry.piece)
        elif entry.id in skipped:
            continue
        elif entry.kind == "byte":
            yield from texts_holding(entry.bytes)
        else:
            words.append(text)
            yield text_reaching(entry, text, backend)
    yield from _in_context(typed)
    chance = random.Random(0)
    for _ in range(_JOINED_TOKENS if words else 0):
        yield "".join(chance.choices(words, k=3))


def _in_context(typed: Sequence[str]) -> Iterator[str]:
    yield from typed
    for text in typed[-_MOST_ADDED_IN_CONTEXT:]:
        yield from (f"a{text}b", f"a {text} b", f"a\n{text}\nb", text + text)
