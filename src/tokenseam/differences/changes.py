"""Gather all that differs between two tokenizers."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, listing_of, quoted
from tokenseam.backends.base import Backend
from tokenseam.corpus.running import Runner
from tokenseam.corpus.sources import Source
from tokenseam.differences.counting import Tally, WordChange, count_corpus, rank_words
from tokenseam.differences.examples import Example, find_examples
from tokenseam.differences.pair import Pair, match_tokens
from tokenseam.differences.probes import WRITTEN_SUBJECTS, token_probes, written_probes
from tokenseam.differences.settings import (
    Setting,
    compare_decoders,
    compare_kinds,
    compare_models,
    compare_settings,
    compare_written_rules,
)
from tokenseam.vocabulary.entries import Entry, readable

_WORDS_TRIED_AS_EXAMPLES = 2000
# The other findings, such as a tokenizer's own warnings, leave `same` true.
_DIFFERENCES = {
    *("tokens-added", "tokens-removed", "tokens-renumbered", "id-offset", "special-changed"),
    *("setting-changed", "rules-changed", "decoder-changed"),
    *("cut-differently", "documents-changed", "cannot-encode"),
}


@dataclass(frozen=True)
class Changes:
    """All that was found.

    Attributes:
        pair: The two tokenizers.
        settings: Those that changed, by name.
        examples: The smallest text of each kind of difference.
        corpus: `None` if none was given.
        gained: The words of the corpus that gained most tokens.
        lost: Those that lost most.
        notes: The findings that no other attribute shows.
        tried: What was tried, as a sentence.
    """

    pair: Pair
    settings: dict[str, Setting]
    examples: list[Example]
    corpus: Tally | None
    gained: tuple[WordChange, ...]
    lost: tuple[WordChange, ...]
    notes: list[Finding]
    tried: str

    @cached_property
    def same(self) -> bool:
        return _DIFFERENCES.isdisjoint(finding.code for finding in self.findings)

    @cached_property
    def findings(self) -> list[Finding]:
        findings = list(self.token_findings())
        for kind, text in self.examples:
            findings.append(Finding("cut-differently", "info", f"{kind.title}, in {quoted(text)}."))
        if self.corpus and self.corpus.documents_changed:
            findings.append(Finding("documents-changed", "info", self.corpus.summary))
        return findings + self.notes

    def token_findings(self) -> Iterator[Finding]:
        tokens = self.pair.tokens
        if tokens.added:
            yield Finding("tokens-added", "info", f"Added {_some_of(tokens.added)}.")
        if tokens.removed:
            yield Finding("tokens-removed", "warning", f"Removed {_some_of(tokens.removed)}.")
        yield from self.renumbering_findings()

    def renumbering_findings(self) -> Iterator[Finding]:
        offset, moved = self.pair.tokens.id_offset, self.pair.tokens.renumbered
        consequence = "A model trained with one would misread the other's ids."
        if offset:
            direction = "higher" if offset > 0 else "lower"
            message = f"Every ordinary token's id is {abs(offset):,} {direction}. {consequence}"
            yield Finding("id-offset", "warning", message)
            moved = [(old, new) for old, new in moved if new.id - old.id != offset]
        if moved:
            noun = "other token" if offset else "token"
            message = f"Renumbered {count(len(moved), noun)}: {listing_of(moved, _describe_move)}."
            yield Finding(
                "tokens-renumbered", "warning", message if offset else f"{message} {consequence}"
            )


def find_changes(old: Backend, new: Backend, source: Source | None, runner: Runner) -> Changes:
    pair = Pair(old, new, match_tokens(old, new))
    settings, setting_notes = compare_settings(old, new)
    notes = compare_kinds(pair.tokens) + setting_notes
    notes += compare_written_rules(pair) + compare_decoders(pair)
    corpus, warnings = (None, []) if source is None else count_corpus(pair, source, runner)
    notes += warnings
    counted = corpus.words if corpus else Counter()
    words = [word for word, _ in counted.most_common(_WORDS_TRIED_AS_EXAMPLES)]
    # The space before a word would be a difference of its own where a tokenizer inserts one.
    if pair.old.inserts_space or pair.new.inserts_space:
        words = [word.lstrip(" ") for word in words]
    written = written_probes()
    probes = [*token_probes(old, pair.tokens.removed), *token_probes(new, pair.tokens.added)]
    from_tokens = list(dict.fromkeys(probes))
    sources = [pair.changed_among(texts) for texts in (words, from_tokens, written)]
    if not any(sources):
        # This takes as long again, and says little once some text is known to differ.
        found, overlaps = compare_models(pair)
        notes += found
        sources.append(pair.changed_among(overlaps))
    examples = find_examples(pair, sources)
    for side, text in pair.refused.items():
        message = f"The {side} tokenizer fails on {quoted(text)}, which the other encodes."
        notes.append(Finding("cannot-encode", "error", message))
    for side, backend in (("old", old), ("new", new)):
        notes += [
            replace(one, message=f"{side}: {one.message}") for one in backend.settings.findings
        ]
    gained, lost = rank_words(counted, pair)
    tried = (
        f"Tried: every token's id and spelling; the settings and rules; "
        f"{count(len(from_tokens), 'text')} made of the two vocabularies' tokens, special ones "
        f"included; {count(len(written), 'probe')} of {WRITTEN_SUBJECTS}; and "
        f"{count(corpus.documents, 'document') if corpus else 'no corpus'}."
    )
    return Changes(pair, settings, examples, corpus, gained, lost, notes, tried)


def _some_of(entries: tuple[Entry, ...]) -> str:
    return f"{count(len(entries), 'token')}: {listing_of(entries, readable)}"


def _describe_move(move: tuple[Entry, Entry]) -> str:
    old, new = move
    return f"{readable(old)} {old.id} → {new.id}"
