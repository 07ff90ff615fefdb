"""Checks of what a tokenizer does to kinds of text."""

import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher

import regex

from tokenseam._base.findings import Level
from tokenseam._base.wording import count, quoted
from tokenseam.auditing.checks import Marked, Prober, Result

_MOST_QUOTED = 40

_PLAIN = "the cat sat"
_PUNCTUATED = "well-known , isn't it?"
# Each differs from plain text in one way, which is what decoding loses if it is not given back.
_WHITESPACE = {
    "line breaks and indentation": "if ready:\n    go",
    "tabs and runs of spaces": "one\ttwo three  four",
}
_REWRITTEN = {
    "capital letters": "The Cat",
    "accents": "café olé",
    "the spacing of punctuation": _PUNCTUATED,
    "a space at the start or end": " the cat ",
    "decomposed accents (NFD)": "cafe\u0301",
    "ligatures and wide letters": "ﬁne ｗｉｄｅ",
    "invisible characters": "soft\u00adware zero\u200bwidth",
    "text in other scripts": "мир 日本",
}
_NUMBERS = ("7", "42", "365", "2024", "86400", "1000000", "31415926")
_COMPOSED = ("café", "Ångström", "Việt", "й", "が", "한국")


def _letters(first: str, last: str) -> str:
    """Return the letters in a range, less those that are another letter with a mark."""
    chars = map(chr, range(ord(first), ord(last) + 1))
    return "".join(char for char in chars if char.isalpha() and not unicodedata.decomposition(char))


# The basic letters of widely used scripts. Where there are thousands, some common ones.
_ALPHABETS = {
    "Latin": _letters("a", "z"),
    "Cyrillic": _letters("а", "я"),
    "Greek": _letters("α", "ω"),
    "Armenian": _letters("ա", "ֆ"),
    "Georgian": _letters("ა", "ჰ"),
    "Hebrew": _letters("א", "ת"),
    "Arabic": _letters("ا", "غ") + _letters("ف", "ي"),
    "Devanagari": _letters("क", "ह"),
    "Bengali": _letters("ক", "হ"),
    "Gurmukhi": _letters("ਕ", "ਹ"),
    "Gujarati": _letters("ક", "હ"),
    "Oriya": _letters("କ", "ହ"),
    "Tamil": _letters("க", "ஹ"),
    "Telugu": _letters("క", "హ"),
    "Kannada": _letters("ಕ", "ಹ"),
    "Malayalam": _letters("ക", "ഹ"),
    "Sinhala": _letters("ක", "ෆ"),
    "Thai": _letters("ก", "ฮ"),
    "Lao": "ກຂຄງຈສຊຍດຕຖທນບປຜຝພຟມຢລວຫອຮ",
    "Khmer": _letters("ក", "អ"),
    "Myanmar": _letters("က", "အ"),
    "Tibetan": _letters("ཀ", "ཨ"),
    "Ethiopic": "ሀለመረሰሸቀበተቸነአከወዘየደጀገጠጸፈ",
    "Han": "的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年",
    "Hiragana": "あいうえおかきくけこさしすせそたちつてとなにのはまもやらるれわをん",
    "Katakana": "アイウエオカキクケコサシスセソタチツテトナニノハマモヤラルレワン",
    "Hangul": "이다는에의을하가고지한로기서은사리도자대를인어시수나",
    "emoji": "😀😂😊😍😭🙏👍🔥🎉🚀💡🌍",
}


def check_round_trip(subject: Prober, known: Prober | None = None) -> Iterator[Result]:
    """Try texts that each differ from plain words in one way. Skip what `known` does too."""
    if subject.backend.engine.decode([]) is None:
        if known is None or known.backend.engine.decode([]) is not None:
            message = (
                "There is no decoder, so decoding joins the raw pieces with spaces. Set the "
                "tokenizer's decoder to the one that suits its pre-tokenizer."
            )
            yield Result("no-decoder", "warning", message, _PLAIN)
        return
    usual = dict(_changes(known)) if known else {}
    losses: dict[Level, dict[str, tuple[str, str]]] = {}
    for what, change in _changes(subject):
        if usual.get(what) != change:
            losses.setdefault(_level_of_loss(subject, what, *change), {})[what] = change
    for level, found in losses.items():
        changes = [
            f"{what}: {_quoted(text)} comes back as {_quoted(decoded)}"
            for what, (text, decoded) in found.items()
        ]
        message = f"Encoding and decoding changes {'. It changes '.join(changes)}."
        if level == "error":
            message += " The tokens spell the text rightly, so the decoder is the cause."
        yield Result("round-trip", level, message, [_marked(*one) for one in found.values()])


def _changes(subject: Prober) -> Iterator[tuple[str, tuple[str, str]]]:
    adds_space = False
    for what, text in {"plain words": _PLAIN, **_WHITESPACE, **_REWRITTEN}.items():
        decoded = _decoded(subject, text)
        if decoded is None or decoded == text or (adds_space and decoded.strip() == text.strip()):
            continue
        yield what, (text, decoded)
        # What goes wrong with plain words would go wrong with every other text too.
        if text == _PLAIN and not (adds_space := decoded.strip() == text):
            return


def _marked(text: str, result: str) -> Marked:
    """Mark each word or run of spaces that changes, since a token's shade hides what it spells."""
    # Where each position of the text lies in the result.
    places = [
        min(first + step, stop)
        for _, start, end, first, stop in SequenceMatcher(None, text, result).get_opcodes()
        for step in range(end - start)
    ]
    places, marks = [0, *places[1:], len(result)], []
    for old in regex.finditer(r"\s+|\S+", text):
        if (new := result[places[old.start()] : places[old.end()]]) != old[0]:
            what = "a space" if new == " " else quoted(new)
            if unicodedata.normalize("NFC", old[0]) == new:
                what = "its composed form"
            marks.append((*old.span(), f"becomes {what}" if new else "lost"))
    return Marked(text, marks)


def _quoted(text: str) -> str:
    """Write a combining mark as an escape, or the two forms of an accent would look the same."""
    return quoted(regex.sub(r"\p{Mn}", lambda mark: ascii(mark[0])[1:-1], text), _MOST_QUOTED)


def _decoded(subject: Prober, text: str) -> str | None:
    """Encode and decode, unless the vocabulary lacks part of the text: other checks tell that."""
    ids = subject.ids(text)
    if not ids or (subject.has_kind(ids, "unknown") and text not in _WHITESPACE.values()):
        return None
    return subject.backend.engine.decode(ids)


def _level_of_loss(subject: Prober, what: str, text: str, decoded: str) -> Level:
    is_spelled = subject.spelled(subject.ids(text)).strip() == text.strip()
    # Some decoders tidy the spaces around punctuation on purpose.
    if is_spelled and decoded.strip() != text.strip() and text != _PUNCTUATED:
        return "error"
    if text == _PLAIN:
        return "info" if decoded.strip().lower() == text else "warning"
    # A vocabulary with no spaces is made for reading only. One with spaces may have to write code.
    return "warning" if what in _WHITESPACE and subject.backend.keeps_spaces else "info"


def check_digits(subject: Prober) -> Iterator[Result]:
    id_lists = subject.ids_of_each(list(_NUMBERS))
    cuts = [[size for i in ids if (size := len(subject.spelled([i]).strip()))] for ids in id_lists]
    sizes = list(map(len, _NUMBERS))
    threes = [[3] * (size // 3) + ([size % 3] if size % 3 else []) for size in sizes]
    level: Level = "info"
    if list(map(sum, cuts)) != sizes:
        level, how = "warning", "Some numbers are unknown or dropped."
    elif all(set(cut) == {1} for cut in cuts):
        how = "Each digit is a token of its own."
    elif cuts == threes:
        how = "Numbers are cut into groups of three digits, from the left."
    elif cuts == [cut[::-1] for cut in threes]:
        how = "Numbers are cut into groups of three digits, from the right."
    else:
        how = "Numbers are cut by no fixed rule, so a digit's token depends on its neighbours."
    yield Result("digits", level, how, " ".join(_NUMBERS))


def check_whitespace(subject: Prober) -> Iterator[Result]:
    def cost(what: str, text: str, without: str) -> str:
        ids, other_ids = subject.ids_of_each([text, without])
        if ids == other_ids:
            return f"{what} changes no id"
        more = len(ids) - len(other_ids)
        return f"{what} adds {count(more, 'token') if more > 0 else 'no token'}"

    costs = [
        cost("A line break in place of a space", "a\nb", "a b"),
        cost("an indent of four spaces", "a\n    b", "a\nb"),
        cost("one of sixteen", f"a\n{' ' * 16}b", "a\nb"),
        cost("a tab", "a\n\tb", "a\nb"),
    ]
    message = "; ".join(costs) + "."
    example = "def add(a, b):\n        return\ta + b"
    result = " ".join(example.split())
    if subject.ids(example) == subject.ids(result):
        message = "Line breaks, tabs and runs of spaces all get the ids of one space."
    else:
        result = example
    yield Result("whitespace", "info", message, [_marked(example, result)])


def check_normal_forms(subject: Prober) -> Iterator[Result]:
    for composed in _COMPOSED:
        decomposed = unicodedata.normalize("NFD", composed)
        one, other = subject.ids_of_each([composed, decomposed])
        if one != other:
            message = (
                f"Composed and decomposed text look alike but get other ids: {quoted(composed)} "
                f"is {count(len(one), 'token')} in NFC and {len(other):,} in NFD. Normalize your "
                "text to NFC first."
            )
            example = f"{composed}\n{decomposed}"
            yield Result("normal-forms-differ", "info", message, example, shows_ids=True)
            return


def check_scripts(subject: Prober) -> Iterator[Result]:
    unknown: dict[str, list[str]] = {}
    as_bytes: dict[str, list[str]] = {}
    for script, letters in _ALPHABETS.items():
        for letter, ids in zip(letters, subject.ids_of_each(list(letters)), strict=True):
            if subject.has_kind(ids, "unknown") or not subject.spelled(ids).strip():
                unknown.setdefault(script, []).append(letter)
            elif not letter.isascii() and subject.has_kind(ids, "byte"):
                as_bytes.setdefault(script, []).append(letter)
    if found := _describe_scripts(unknown):
        message = f"The model cannot see the basic letters of {found[0]}."
        yield Result("scripts-unknown", "warning", message, found[1])
    if found := _describe_scripts(as_bytes):
        message = f"Basic letters fall to bytes, at several tokens each, in {found[0]}."
        yield Result("scripts-as-bytes", "info", message, found[1])


def _describe_scripts(failing: dict[str, list[str]]) -> tuple[str, str] | None:
    """Return the scripts in words, and an example with one letter of each."""
    names = []
    for script, found in failing.items():
        total = len(_ALPHABETS[script])
        names.append(script if len(found) == total else f"{script} ({len(found)} of {total})")
    return (", ".join(names), " ".join(found[0] for found in failing.values())) if names else None
