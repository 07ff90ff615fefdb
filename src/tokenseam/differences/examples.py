"""Reduce all the texts that are cut differently to the smallest of each kind."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokenseam.differences.kinds import Classifier, Kind
from tokenseam.differences.pair import Changed, Pair
from tokenseam.vocabulary.scripts import group_by_script

# Another vocabulary differs in every script, and a few of them tell as much as all.
_SUBJECTS_PER_CAUSE = 3
# Finding a text's kind is slow, so only the shortest of those that look alike are examined.
_EXAMINED_PER_GROUP = 30
_WRITTEN_WITH_HAN = {"Hiragana", "Katakana"}
# Up to this length, every excerpt of a text is tried.
_SHORT_TEXT = 12
# Shrinking one text ends when this many characters have been encoded, however small it is by then.
_MOST_CHARACTERS_TRIED = 4_000_000


class Example(NamedTuple):
    """The smallest text that was found to show a kind of difference."""

    kind: Kind
    text: str


def find_examples(pair: Pair, sources: Sequence[list[Changed]]) -> list[Example]:
    """Return an example of each kind. Kinds that an earlier source shows more often come first."""
    classifier = Classifier(pair)
    shortest: dict[Kind, Changed] = {}
    for source in sources:
        frequency: Counter[Kind] = Counter()
        found: dict[Kind, Changed] = {}
        for group in _groups(source, classifier):
            examined = sorted(group, key=_simplest_first)[:_EXAMINED_PER_GROUP]
            for changed in examined:
                kind = classifier.kind_of(changed)
                frequency[kind] += len(group) // len(examined)
                found[kind] = min(found.get(kind, changed), changed, key=_simplest_first)
        for kind, _ in frequency.most_common():
            shortest[kind] = min(shortest.get(kind, found[kind]), found[kind], key=_simplest_first)

    smallest: dict[Kind, Changed] = {}
    hidden: list[Example] = []
    for kind in _most_telling(list(shortest)):
        of_kind = _shrink(shortest[kind], pair, classifier, kind)
        least = _shrink(of_kind, pair, classifier, None)
        own = classifier.kind_of(least)
        smallest[own] = min(smallest.get(own, least), least, key=_simplest_first)
        if own.cause == "spelling":
            hidden.append(Example(kind, of_kind.text))
    examples = [Example(kind, changed.text) for kind, changed in smallest.items()]
    # A rule about spaces or case can hide another: "a  b" holds " ", but has a reason of its own.
    for example in hidden:
        if all(example.kind.cause != known.kind.cause for known in examples):
            examples.append(example)
    natural = {example.kind.cause for example in examples if not _is_contrived(example.text)}
    by_kind = {
        kind: Example(kind, text)
        for kind, text in examples
        if kind.cause not in natural or not _is_contrived(text)
    }
    return [by_kind[kind] for kind in _most_telling(list(by_kind))]


def _is_contrived(text: str) -> bool:
    """Tell a text that only a probe would hold, as when stray bytes were made into characters."""
    is_unassigned = any(unicodedata.category(char) == "Cn" for char in text)
    return is_unassigned or len(group_by_script([text]).keys() - _WRITTEN_WITH_HAN) > 1


def _groups(source: list[Changed], classifier: Classifier) -> Iterator[list[Changed]]:
    """Group texts by what is quick to tell: their script and their signs."""
    scripts = group_by_script([changed.text for changed in source])
    for indices in scripts.values():
        groups: defaultdict[tuple[bool, ...], list[Changed]] = defaultdict(list)
        for changed in (source[index] for index in indices.tolist()):
            groups[classifier.signs_of(changed)].append(changed)
        yield from groups.values()


def _most_telling(kinds: list[Kind]) -> list[Kind]:
    """Keep the first kinds of each cause. The causes take turns, so that none is crowded out."""
    seen: Counter[str] = Counter()
    turns = {}
    for kind in kinds:
        # The subjects of "spelling", such as case and accents, are each a rule of its own.
        if seen[kind.cause] < _SUBJECTS_PER_CAUSE or kind.cause == "spelling":
            turns[kind] = seen[kind.cause]
        seen[kind.cause] += 1
    return sorted(turns, key=turns.__getitem__)


def _simplest_first(changed: Changed) -> tuple[int, bool, bool, bool, str]:
    """Prefer a short text, and then a familiar one. By bytes, "he" is as short as "º"."""
    text = changed.text
    is_word = text.strip().isalnum()
    return len(text.encode()), not text.isprintable(), not text.isascii(), not is_word, text


def _shrink(changed: Changed, pair: Pair, classifier: Classifier, kind: Kind | None) -> Changed:
    """Remove parts of a text for as long as it shows a difference, of `kind` if that is given."""
    parts, tried = 2, 0
    while tried < _MOST_CHARACTERS_TRIED:
        text = changed.text
        candidates = list(dict.fromkeys(filter(None, _shorter_texts(text, parts))))
        tried += sum(map(len, candidates))
        found = sorted(pair.changed_among(candidates), key=_simplest_first)
        fitting = (one for one in found if kind is None or classifier.kind_of(one) == kind)
        if (smaller := next(fitting, None)) is not None:
            changed, parts = smaller, max(parts // 2, 2)
        elif len(text) <= max(parts, _SHORT_TEXT):
            break
        else:
            parts *= 2
    return changed


def _shorter_texts(text: str, parts: int) -> Iterator[str]:
    """Yield the text without each of its parts in turn, and the parts alone."""
    if len(text) <= _SHORT_TEXT:
        for start in range(len(text)):
            for end in range(start + 1, len(text) + 1):
                yield text[:start] + text[end:]
                yield text[start:end] if end - start < len(text) else ""
        return
    size = -(-len(text) // parts)
    for start in range(0, len(text), size):
        yield text[:start] + text[start + size :]
        yield text[start : start + size]
