"""Say what kind of difference a text shows, so that one example can stand for many."""

import unicodedata
from collections.abc import Callable
from typing import Literal, NamedTuple

import regex

from tokenseam.alignment.normalization import ACCENT
from tokenseam.backends.tokens import Entry
from tokenseam.differences.pair import Changed, Pair
from tokenseam.differences.tokens import NO_ID
from tokenseam.vocabulary.scripts import COMMON, group_by_script

Cause = Literal["special", "unknown", "spelling", "added", "removed", "cuts"]

_DESCRIPTIONS: dict[Cause, str] = {
    "special": "only one reads it as a special token",
    "unknown": "an unknown token",
    "spelling": "the tokens spell other text",
    "added": "a token was added",
    "removed": "a token was removed",
    "cuts": "both have the tokens, but choose differently",
}
# What a text with no letter is about. The first that it has some of decides.
_SUBJECTS = {
    "Digits": regex.compile(r"\p{N}"),
    "Emoji": regex.compile(r"[\p{Extended_Pictographic}\p{Emoji_Component}--[#*]]", regex.V1),
    "Punctuation and symbols": regex.compile(r"[\p{P}\p{S}]"),
    "Accents": ACCENT,
    "Whitespace": regex.compile(r"\s"),
}


class Kind(NamedTuple):
    """Why a text is cut differently, and what sort of text it is."""

    cause: Cause
    subject: str

    @property
    def title(self) -> str:
        return f"{self.subject}: {_DESCRIPTIONS[self.cause]}"


def kind_of(changed: Changed, pair: Pair) -> Kind:
    """Judge a text that was shrunk, and so shows one difference."""
    old = list(map(pair.old.entry, changed.old_ids))
    new = list(map(pair.new.entry, changed.new_ids))
    if any(_is_typed_special(entry, changed.text) for entry in old + new):
        return Kind("special", "Typed special token")
    subject = _subject_of(changed.text)
    if any(entry.kind == "unknown" for entry in old + new):
        return Kind("unknown", subject)
    if _spelled(old) != _spelled(new):
        return Kind("spelling", _what_differs(_spelled(old), _spelled(new)))
    if not pair.tokens.added_ids.isdisjoint(changed.new_ids):
        return Kind("added", subject)
    return Kind("removed" if NO_ID in pair.tokens.new_ids[changed.old_ids] else "cuts", subject)


def _is_typed_special(entry: Entry, text: str) -> bool:
    return entry.kind == "special" or (entry.kind == "unknown" and entry.piece in text)


def _spelled(entries: list[Entry]) -> str:
    return b"".join(entry.bytes for entry in entries).decode(errors="ignore")


def _subject_of(text: str) -> str:
    if scripts := [name for name in group_by_script([text]) if name != COMMON]:
        return scripts[0].replace("_", " ")
    found = (name for name, pattern in _SUBJECTS.items() if pattern.search(text))
    return next(found, "Other characters")


def _what_differs(old: str, new: str) -> str:
    """Name the first of these things that, left out with those before it, makes the two equal."""
    steps: dict[str, Callable[[str], str]] = {
        "Whitespace": lambda text: "".join(text.split()),
        "Composed and decomposed letters": lambda text: unicodedata.normalize("NFD", text),
        "Case": str.lower,
        "Accents": lambda text: ACCENT.sub("", text),
        "Ligatures and other variants": lambda text: unicodedata.normalize("NFKD", text).lower(),
    }
    for subject, leave_out in steps.items():
        old, new = leave_out(old), leave_out(new)
        if old == new:
            return subject
    return "Other characters"
