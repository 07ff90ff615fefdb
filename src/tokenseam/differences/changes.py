"""Gather all that differs between two tokenizers: what text it touches, and whether it harms."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import regex

from tokenseam._base.findings import Finding
from tokenseam._base.samples import read_samples
from tokenseam._base.wording import count, listing, quoted
from tokenseam.auditing import text_checks, token_checks
from tokenseam.auditing.checks import Prober, Result, Subject, worst_first
from tokenseam.corpus.reading import Source
from tokenseam.differences.counting import CorpusCount, count_corpus, rank_words
from tokenseam.differences.examples import SUBJECTS, Cause, SmallestTexts, find_smallest, subject_of
from tokenseam.differences.pair import NO_ID, Changed, Pair
from tokenseam.differences.probes import WRITTEN_SUBJECTS, vocabulary_probes, written_probes
from tokenseam.differences.settings import compare_models, compare_settings
from tokenseam.vocabulary.entries import Entry, entries_of, entry_text, quoted_spelling
from tokenseam.vocabulary.scripts import COMMON, group_by_script

_WORDS_TRIED_AS_EXAMPLES = 2000
# The other findings, such as a tokenizer's own warnings, leave `same` true.
_DIFFERENCES = {
    *("tokens-added", "tokens-removed", "tokens-renumbered", "id-offset", "special-changed"),
    *("setting-changed", "rules-changed", "decoder-changed"),
    *("cut-differently", "documents-changed", "cannot-encode"),
}
TYPED_SPECIAL = "Special tokens that are typed"
_WORDS = regex.compile(r" ?[\p{L}\p{M}]+(?: [\p{L}\p{M}]+)*")


class Changes:
    """Runs every comparison of two tokenizers, and holds what was found.

    Attributes:
        pair: The two tokenizers.
        settings: Those that changed, by name.
        examples: The smallest text of each kind of difference.
        subjects: The scripts and other kinds of text that are cut differently.
        corpus: With none, it counts no document.
        gained: The words of the corpus that gained most tokens.
        lost: Those that lost most.
        token_findings: What became of the old tokens and their ids.
        notes: The findings that no other attribute shows, the worst first.
        tried: What was tried, as a sentence.
    """

    def __init__(self, pair: Pair, source: Source | None = None) -> None:
        self.pair = pair
        self.token_findings = list(_describe_tokens(pair))
        self.settings, notes = compare_settings(pair)
        self.corpus, warnings = count_corpus(pair, source) if source else (CorpusCount(), [])
        self.gained, self.lost = rank_words(self.corpus.words, pair)
        words = [word for word, _ in self.corpus.words.most_common(_WORDS_TRIED_AS_EXAMPLES)]
        if pair.inserts_space:
            words = [word.lstrip(" ") for word in words]

        from_tokens, written = vocabulary_probes(pair), written_probes()
        sources = [pair.changed_among(texts) for texts in (words, from_tokens, written)]
        if not any(sources):
            # This takes as long again, and says little once some text is known to differ.
            found, overlaps = compare_models(pair)
            notes += found
            sources.append(pair.changed_among(overlaps))
        changed = list(chain.from_iterable(sources))
        self.examples = find_smallest(pair, sources)
        self.subjects = find_subjects(pair, changed, self.examples)

        harm = find_harm(pair, changed, words)
        self.notes = worst_first([*harm, *notes, *_faults(pair, warnings)])
        self.tried = (
            f"Tried: every token's id and spelling; the settings and rules; "
            f"{count(len(from_tokens), 'text')} made of the two vocabularies' tokens, special ones "
            f"included; {count(len(written), 'probe')} of {WRITTEN_SUBJECTS}; and "
            f"{count(self.corpus.documents, 'document') if source else 'no corpus'}."
        )
        self.findings = list(self._list_findings())
        self.same = _DIFFERENCES.isdisjoint(finding.code for finding in self.findings)

    def _list_findings(self) -> Iterator[Finding]:
        yield from self.token_findings
        for kind, text in self.examples.items():
            yield Finding("cut-differently", "info", f"{kind.title}, in {quoted(text)}.")
        if self.corpus.documents_changed:
            yield Finding("documents-changed", "info", self.corpus.summary)
        yield from (result.finding for result in self.notes)


def _faults(pair: Pair, of_corpus: list[Finding]) -> Iterator[Result]:
    yield from (Result(one.code, one.level, one.message) for one in of_corpus)
    for side, text in pair.refused.items():
        message = f"The {side} tokenizer fails on {quoted(text)}, which the other encodes."
        yield Result("cannot-encode", "error", message, text)
    for name, backend in zip(pair.names, (pair.old, pair.new), strict=True):
        for finding in backend.settings.findings:
            yield Result(finding.code, finding.level, f"{name}: {finding.message}")


def _describe_tokens(pair: Pair) -> Iterator[Finding]:
    if pair.added:
        yield Finding("tokens-added", "info", f"Added {_some_of(pair.added)}.")
    if pair.removed:
        yield Finding("tokens-removed", "warning", f"Removed {_some_of(pair.removed)}.")
    offset, moved = pair.id_offset, pair.renumbered
    if offset:
        direction = "higher" if offset > 0 else "lower"
        message = f"Every ordinary token's id is {abs(offset):,} {direction}."
        yield Finding("id-offset", "warning", message)
        moved = [(old, new) for old, new in moved if new.id - old.id != offset]
    if moved:
        noun = "other token" if offset else "token"
        message = f"Renumbered {count(len(moved), noun)}: {listing(moved, write=_describe_move)}."
        yield Finding("tokens-renumbered", "warning", message)


def _some_of(entries: list[Entry]) -> str:
    return f"{count(len(entries), 'token')}: {listing(entries, write=quoted_spelling)}"


def _describe_move(move: tuple[Entry, Entry]) -> str:
    old, new = move
    return f"{quoted_spelling(old)} {old.id} → {new.id}"


def find_subjects(pair: Pair, changed: Sequence[Changed], examples: SmallestTexts) -> list[str]:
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
    yield from token_checks.check_added_decoding(subject)
    yield from token_checks.check_added_in_words(subject)
    yield from token_checks.check_unreachable(subject)
