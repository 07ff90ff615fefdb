"""Sort the texts that are cut differently into kinds, and find the smallest of each."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

import regex

from tokenseam.alignment.normalization import ACCENT
from tokenseam.auditing.checks import Prober
from tokenseam.differences.pair import NO_ID, Changed, Pair
from tokenseam.vocabulary.scripts import COMMON, group_by_script

# What a text with no letter is about. The first that it has some of decides.
SUBJECTS = {
    "Digits": regex.compile(r"\p{N}"),
    "Emoji": regex.compile(r"[\p{Extended_Pictographic}\p{Emoji_Component}--[#*]]", regex.V1),
    "Punctuation and symbols": regex.compile(r"[\p{P}\p{S}]"),
    "Accents": ACCENT,
    "Whitespace": regex.compile(r"\s"),
}
_UNLIKELY = "Unlikely text"
_UNASSIGNED = regex.compile(r"\p{Cn}")
_WHITESPACE_RUN = regex.compile(r"[\s▁]{2}")
# Another vocabulary differs in every script, and a few of them tell as much as all.
_SUBJECTS_PER_CAUSE = 3
# Finding a text's kind is slow, so only the shortest texts of each script are examined.
_EXAMINED_PER_SCRIPT = 100
# A longer text than this is shrunk by stretches, and not character by character.
_MOST_PARTS = 128


class Cause(StrEnum):
    """Why a text is cut differently."""

    SPECIAL = "only one reads it as a special token"
    UNKNOWN = "an unknown token"
    SPELLING = "the tokens spell other text"
    ADDED = "a token was added"
    REMOVED = "a token was removed"
    CUTS = "both have the tokens, but choose differently"


class ChangeKind(NamedTuple):
    """Why a text is cut differently, and what sort of text it is."""

    cause: Cause
    subject: str

    @property
    def title(self) -> str:
        return f"{self.subject}: {self.cause}"


SmallestTexts = dict[ChangeKind, str]


def kind_of(changed: Changed, pair: Pair) -> ChangeKind:
    """Judge a text that was shrunk, and so shows one difference."""
    entries = [*map(pair.old.entry, changed.old_ids), *map(pair.new.entry, changed.new_ids)]
    unknown = [entry.piece for entry in entries if entry.kind == "unknown"]
    if any(one.kind == "special" for one in entries) or any(one in changed.text for one in unknown):
        return ChangeKind(Cause.SPECIAL, "Typed special token")
    subject = subject_of(changed.text)
    if unknown:
        return ChangeKind(Cause.UNKNOWN, subject)
    is_added = not pair.added_ids.isdisjoint(changed.new_ids)
    old_text, new_text = map(Prober.spelled, pair.probers, (changed.old_ids, changed.new_ids))
    if old_text != new_text:
        what = _what_differs(old_text, new_text)
        # An added token takes the place of the space that a word would have been given.
        if not (is_added and what == "Whitespace"):
            return ChangeKind(Cause.SPELLING, what)
    if is_added:
        return ChangeKind(Cause.ADDED, subject)
    return ChangeKind(
        Cause.REMOVED if NO_ID in pair.new_ids[changed.old_ids] else Cause.CUTS, subject
    )


def subject_of(text: str) -> str:
    # In "a  b" the second space may be in a token with "b", but the letter has no part in it.
    if _WHITESPACE_RUN.search(text):
        return "Whitespace"
    scripts = [name for name in group_by_script([text]) if name != COMMON]
    if len(scripts) > 1 or _UNASSIGNED.search(text):
        return _UNLIKELY
    if scripts:
        return scripts[0].replace("_", " ")
    found = (name for name, pattern in SUBJECTS.items() if pattern.search(text))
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


def find_smallest(pair: Pair, sources: Sequence[list[Changed]]) -> SmallestTexts:
    """Return the smallest text of each kind. Those of an earlier source come first."""
    shortest: dict[ChangeKind, Changed] = {}
    for source in sources:
        for indices in group_by_script([changed.text for changed in source]).values():
            group = sorted((source[index] for index in indices.tolist()), key=_simplest_first)
            for changed in group[:_EXAMINED_PER_SCRIPT]:
                _keep_simpler(shortest, kind_of(changed, pair), changed)
    smallest: dict[ChangeKind, Changed] = {}
    for kind in _most_telling(list(shortest)):
        shrunk = _shrink(shortest[kind], pair)
        _keep_simpler(smallest, kind_of(shrunk, pair), shrunk)
    # Completing a token's stray bytes makes words of two scripts, and unassigned characters.
    plain = {kind.cause for kind in smallest if kind.subject != _UNLIKELY}
    kinds = [kind for kind in smallest if kind.subject != _UNLIKELY or kind.cause not in plain]
    return {kind: smallest[kind].text for kind in _most_telling(kinds)}


def _keep_simpler(found: dict[ChangeKind, Changed], kind: ChangeKind, changed: Changed) -> None:
    found[kind] = min(found.get(kind, changed), changed, key=_simplest_first)


def _most_telling(kinds: list[ChangeKind]) -> list[ChangeKind]:
    """Keep the first kinds of each cause. The causes take turns, so that none is crowded out."""
    seen: Counter[str] = Counter()
    turns = {}
    for kind in kinds:
        # The subjects of "spelling", such as case and accents, are each a rule of its own.
        if seen[kind.cause] < _SUBJECTS_PER_CAUSE or kind.cause is Cause.SPELLING:
            turns[kind] = seen[kind.cause]
        seen[kind.cause] += 1
    return sorted(turns, key=turns.__getitem__)


def _simplest_first(changed: Changed) -> tuple[int, bool, bool, bool, str]:
    """Prefer a short text, and then a familiar one. By bytes, "he" is as short as "º"."""
    text = changed.text
    is_word = text.strip().isalnum()
    return len(text.encode()), not text.isprintable(), not text.isascii(), not is_word, text


def _shrink(changed: Changed, pair: Pair) -> Changed:
    """Remove parts of a text for as long as it is cut differently."""
    shorter = pair.changed_among(list(set(_without_a_part(changed.text))))
    # A rule about spaces or case must not hide another: "a  b" holds " ", but has its own reason.
    if kind_of(changed, pair).cause is not Cause.SPELLING:
        shorter = [one for one in shorter if kind_of(one, pair).cause is not Cause.SPELLING]
    return _shrink(min(shorter, key=_simplest_first), pair) if shorter else changed


def _without_a_part(text: str) -> Iterator[str]:
    """Yield the text without each half, without each quarter, and so on."""
    size = len(text)
    while size > 1 + len(text) // _MOST_PARTS:
        size = (size + 1) // 2
        yield from (text[:start] + text[start + size :] for start in range(0, len(text), size))
