"""Gather all that differs between two tokenizers."""

from collections.abc import Iterator
from itertools import chain

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, listing_of, quoted
from tokenseam.auditing.checks import Result, worst_first
from tokenseam.corpus.reading import Source
from tokenseam.differences.counting import CorpusCount, count_corpus, rank_words
from tokenseam.differences.examples import find_examples
from tokenseam.differences.pair import Pair
from tokenseam.differences.probes import WRITTEN_SUBJECTS, vocabulary_probes, written_probes
from tokenseam.differences.settings import compare_models, compare_settings
from tokenseam.differences.verdict import find_harm, find_subjects
from tokenseam.vocabulary.entries import Entry, readable

_WORDS_TRIED_AS_EXAMPLES = 2000
# The other findings, such as a tokenizer's own warnings, leave `same` true.
_DIFFERENCES = {
    *("tokens-added", "tokens-removed", "tokens-renumbered", "id-offset", "special-changed"),
    *("setting-changed", "rules-changed", "decoder-changed"),
    *("cut-differently", "documents-changed", "cannot-encode"),
}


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
        self.examples = find_examples(pair, sources)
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
        message = f"Renumbered {count(len(moved), noun)}: {listing_of(moved, _describe_move)}."
        yield Finding("tokens-renumbered", "warning", message)


def _some_of(entries: list[Entry]) -> str:
    return f"{count(len(entries), 'token')}: {listing_of(entries, readable)}"


def _describe_move(move: tuple[Entry, Entry]) -> str:
    old, new = move
    return f"{readable(old)} {old.id} → {new.id}"
