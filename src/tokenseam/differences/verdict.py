"""Judge a change: which kinds of text it touches, and whether what is new does harm."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import regex

from tokenseam._base.samples import read_samples
from tokenseam.auditing import special_checks, text_checks, token_checks
from tokenseam.auditing.checks import Prober, Result, Subject
from tokenseam.differences.examples import SUBJECTS, Cause, Examples, subject_of
from tokenseam.differences.pair import NO_ID, Changed, Pair
from tokenseam.vocabulary.entries import entries_of, entry_text
from tokenseam.vocabulary.scripts import COMMON, group_by_script

TYPED_SPECIAL = "Special tokens that are typed"
_WORDS = regex.compile(r" ?[\p{L}\p{M}]+(?: [\p{L}\p{M}]+)*")


def find_subjects(pair: Pair, changed: Sequence[Changed], examples: Examples) -> list[str]:
    """Name the scripts and the other kinds of text that are cut differently, common ones first.

    A text of several kinds says nothing of any one, unless it is an example or a changed token.
    """
    spelled = {entry_text(one) for one in (*pair.added, *pair.removed) if one.kind == "text"}
    texts = [one.text for one in changed]
    groups = {name: places.tolist() for name, places in group_by_script(texts).items()}
    scripts = Counter(chain.from_iterable(groups.values()))
    bare = [texts[place].removeprefix(" ") for place in groups.pop(COMMON, [])]
    found = [
        name.replace("_", " ")
        for name, places in groups.items()
        if any(
            texts[place] in spelled or _WORDS.fullmatch(texts[place])
            for place in places
            if scripts[place] == 1
        )
    ]
    for name, pattern in SUBJECTS.items():
        if any(map(regex.compile(f"(?:{pattern.pattern})+", pattern.flags).fullmatch, bare)):
            found.append(name)
    for kind, text in examples.items():
        found.append(TYPED_SPECIAL if kind.cause is Cause.SPECIAL else subject_of(text))
    common = common_subjects()
    return sorted(dict.fromkeys(found), key=lambda name: name not in common)


def common_subjects() -> list[str]:
    """Name the scripts of the gallery's languages, and then the other kinds of text."""
    passages, _ = read_samples()
    return [*(name for name in group_by_script([*passages.values()]) if name != COMMON), *SUBJECTS]


def find_harm(pair: Pair, changed: Sequence[Changed], words: Sequence[str]) -> list[Result]:
    """Return what an audit finds in the new tokenizer and would not have found in the old.

    Besides the new tokens, it checks those that the change may have touched: the ones that are
    found in the text as it was typed, and the ones that the changed texts no longer reach.
    """
    old, new, new_ids = pair.old, pair.new, pair.new_ids
    reached = list(set(chain.from_iterable(one.new_ids for one in changed)))
    was_reached = list(set(chain.from_iterable(one.old_ids for one in changed)))
    touched = {*new_ids[was_reached].tolist()}.difference(reached).union(new.engine.added_ids())
    before = np.flatnonzero(np.isin(new_ids, list(touched - {NO_ID}))).tolist()
    known = _check_tokens(Subject(old, entries_of(old, before)))
    faulty = {entry.id for result in known for entry in result.entries}
    sound = [int(new_ids[token_id]) for token_id in before if token_id not in faulty]
    subject = Subject(new, [*pair.added, *entries_of(new, sound)], words)
    return [*text_checks.check_round_trip(subject, known=Prober(old)), *_check_tokens(subject)]


def _check_tokens(subject: Subject) -> Iterator[Result]:
    yield from special_checks.check_added_decoding(subject)
    yield from special_checks.check_added_in_words(subject)
    yield from token_checks.check_unreachable(subject)
