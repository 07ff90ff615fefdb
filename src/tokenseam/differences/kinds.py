"""Say what kind of difference a text shows, so that one example can stand for many."""

import unicodedata
from collections.abc import Callable
from typing import Literal, NamedTuple

import regex

from tokenseam.alignment.normalization import ACCENT
from tokenseam.backends.tokens import Entry, is_whole_text
from tokenseam.differences.pair import Changed, Pair
from tokenseam.vocabulary.entries import Catalog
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


class Classifier:
    """Finds the kind of a text's first difference."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._added_ids = {entry.id for entry in pair.tokens.added}
        self._removed_ids = {entry.id for entry in pair.tokens.removed}
        self._special_ids = [
            {e.id for e in backend.derived(Catalog).entries if e.kind in ("special", "unknown")}
            for backend in (pair.old, pair.new)
        ]

    def signs_of(self, changed: Changed) -> tuple[bool, ...]:
        """Return what is quick to tell of a text, and often sets kinds apart."""
        text, bare = changed.text, changed.text.strip()
        return (
            self._added_ids.isdisjoint(changed.new_ids),
            self._removed_ids.isdisjoint(changed.old_ids),
            self._special_ids[0].isdisjoint(changed.old_ids),
            self._special_ids[1].isdisjoint(changed.new_ids),
            bare == text,
            bare.isalpha(),
            bare.isdigit(),
            bare.islower(),
            bare.isascii(),
        )

    def kind_of(self, changed: Changed) -> Kind:
        old_ids, new_ids = self._first_difference(changed)
        old, new = (
            list(map(self._pair.old.entry, old_ids)),
            list(map(self._pair.new.entry, new_ids)),
        )
        entries = old + new
        if any(_is_typed_special(entry, changed.text) for entry in entries):
            return Kind("special", "Typed special token")
        old_text, new_text = _spelled(old), _spelled(new)
        # An unknown token that both have may stand for more text in one of them.
        if old_text != new_text:
            entries += map(self._pair.old.entry, changed.old_ids)
        if any(entry.kind == "unknown" for entry in entries):
            return Kind("unknown", _subject_of(changed.text))
        if old_text != new_text:
            return Kind("spelling", _what_differs(old_text, new_text))
        # In "a  b" the second space is in a token with "b", but the letter has no part in it.
        subject = _subject_of(old_text[:2] if old_text[:2].isspace() else old_text or changed.text)
        if not self._added_ids.isdisjoint(new_ids):
            return Kind("added", subject)
        return Kind("cuts" if self._removed_ids.isdisjoint(old_ids) else "removed", subject)

    def _first_difference(self, changed: Changed) -> tuple[list[int], list[int]]:
        """Return the ids from where the two first part to where they next have a cut in common."""
        old, new = changed.old_ids, changed.new_ids
        translated = self._pair.tokens.new_ids[old].tolist()
        start = _common_length(translated, new)
        end = _common_length(translated[start:][::-1], new[start:][::-1])
        old, new = old[start : len(old) - end], new[start : len(new) - end]

        old_bytes = new_bytes = b""
        old_count = new_count = 0
        while old_count < len(old) or new_count < len(new):
            if new_count == len(new) or (old_count < len(old) and len(old_bytes) <= len(new_bytes)):
                old_bytes += self._pair.old.entry(old[old_count]).bytes
                old_count += 1
            else:
                new_bytes += self._pair.new.entry(new[new_count]).bytes
                new_count += 1
            if old_bytes and old_bytes == new_bytes and is_whole_text(old_bytes):
                break
        return old[:old_count], new[:new_count]


def _common_length(one: list[int], other: list[int]) -> int:
    places = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(places, min(len(one), len(other)))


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
