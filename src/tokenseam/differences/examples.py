"""Reduce all the texts that are cut differently to the smallest of each kind."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokenseam.differences.kinds import Kind, kind_of
from tokenseam.differences.pair import Changed, Pair
from tokenseam.vocabulary.scripts import group_by_script

# Another vocabulary differs in every script, and a few of them tell as much as all.
_SUBJECTS_PER_CAUSE = 3
# Finding a text's kind is slow, so only the shortest texts of each script are examined.
_EXAMINED_PER_SCRIPT = 300
# A longer text than this is shrunk by stretches, and not character by character.
_MOST_PARTS = 128


class Example(NamedTuple):
    """The smallest text that was found to show a kind of difference."""

    kind: Kind
    text: str


def find_examples(pair: Pair, sources: Sequence[list[Changed]]) -> list[Example]:
    """Return an example of each kind. Those of an earlier source come first."""
    shortest: dict[Kind, Changed] = {}
    for source in sources:
        for indices in group_by_script([changed.text for changed in source]).values():
            group = sorted((source[index] for index in indices.tolist()), key=_simplest_first)
            for changed in group[:_EXAMINED_PER_SCRIPT]:
                _keep_simpler(shortest, kind_of(changed, pair), changed)
    smallest: dict[Kind, Changed] = {}
    for kind in _most_telling(list(shortest)):
        shrunk = _shrink(shortest[kind], pair)
        _keep_simpler(smallest, kind_of(shrunk, pair), shrunk)
    return [Example(kind, smallest[kind].text) for kind in _most_telling(list(smallest))]


def _keep_simpler(found: dict[Kind, Changed], kind: Kind, changed: Changed) -> None:
    found[kind] = min(found.get(kind, changed), changed, key=_simplest_first)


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


def _shrink(changed: Changed, pair: Pair) -> Changed:
    """Remove parts of a text for as long as it is cut differently."""
    shorter = pair.changed_among(list(set(_without_a_part(changed.text))))
    # A rule about spaces or case must not hide another: "a  b" holds " ", but has its own reason.
    if kind_of(changed, pair).cause != "spelling":
        shorter = [one for one in shorter if kind_of(one, pair).cause != "spelling"]
    return _shrink(min(shorter, key=_simplest_first), pair) if shorter else changed


def _without_a_part(text: str) -> Iterator[str]:
    """Yield the text without each half, without each quarter, and so on."""
    size = len(text)
    while size > 1 + len(text) // _MOST_PARTS:
        size = (size + 1) // 2
        yield from (text[:start] + text[start + size :] for start in range(0, len(text), size))
