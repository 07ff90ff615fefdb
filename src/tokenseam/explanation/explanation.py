"""Explain a text, or some tokens of one: choose what to draw, and say how far to trust it."""

from collections.abc import Sequence

from tokenseam._base.checks import check_text, check_traceable
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count
from tokenseam.alignment.aligner import align_text
from tokenseam.alignment.findings import findings_of
from tokenseam.alignment.truncation import apply_limit
from tokenseam.backends.base import Backend
from tokenseam.backends.rules import MergeRules
from tokenseam.explanation.document import MOST_BYTES_IN_PANEL, document
from tokenseam.explanation.sentences import reason_for_cut
from tokenseam.explanation.stages import find_passages
from tokenseam.explanation.tracing import (
    TracedToken,
    TracedWord,
    bytes_of,
    group_tokens,
    tokens_of,
    trace_words,
)
from tokenseam.rendering.blocks import Document

MOST_TOKENS = 200


def explain(backend: Backend, text: str, split_special_tokens: bool | None = None) -> Document:
    """Trace `text` through the tokenizer's stages and its model."""
    backend.require_text("explain", ValueError)
    check_text(text)
    check_traceable(text)
    placement = align_text(backend, text, split_special_tokens=split_special_tokens)
    total = int((~placement.from_template).sum())
    # What lies far beyond the drawn tokens has no part in them, unless the replay says otherwise.
    for enough in (2 * MOST_TOKENS, None):
        words = _first_words(trace_words(backend, placement, split_special_tokens, enough))
        shown = tokens_of(words)
        if all(token.origin != "untraced" for token in shown):
            break
    findings, counts = _findings_on_trace(shown, backend), [count(total, "token")]
    drawn = placement
    if len(shown) < total:
        # Findings quote the text, and must not quote what is left out.
        end = placement.spans[1][shown[-1].number]
        drawn = align_text(backend, text[:end], split_special_tokens=split_special_tokens)
    findings += dict.fromkeys(
        [*apply_limit(placement, backend.settings.limit).findings, *findings_of(drawn)]
    )
    if len(shown) < total:
        left_out = count(total - len(shown), "token")
        message = f"Not drawn: the last {left_out}. Explain a shorter text to see them."
        findings.append(Finding("not-drawn", "info", message))
    elif isinstance(backend.engine.rules, MergeRules):
        merges = sum(node.parts is not None for token in shown for node in token.tree.walk())
        counts += [count(merges, "merge")] if merges else []
    passages = find_passages(backend, placement, words, is_whole=len(shown) == total)
    return document(backend, counts, shown, passages, findings)


def explain_around(words: Sequence[TracedWord], chosen: range, backend: Backend) -> Document | None:
    """Explain the words of a trace that hold the tokens with the `chosen` indices, if any."""
    traced = tokens_of(words)
    groups = group_tokens(traced, MOST_BYTES_IN_PANEL)
    tokens = [one for group in groups if any(t.number in chosen for t in group) for one in group]
    findings = _findings_on_trace(tokens, backend)
    sides = {chosen.start: "before", chosen.stop: "after"}
    findings += [
        Finding("cut-reason", "info", f"The cut {sides[one.number]}: {reason_for_cut(one)}")
        for one in traced[1:]
        if one.number in sides and one.origin != "plain"
    ]
    return document(backend, ["How it was cut"], tokens, [], findings) if tokens else None


def _first_words(words: list[TracedWord]) -> list[TracedWord]:
    """Keep the first tokens, and the rest of the search or lattice that the last is part of."""
    tokens = tokens_of(words)
    if len(tokens) <= MOST_TOKENS:
        return words
    ends = (group[-1].number for group in group_tokens(tokens, most_bytes=0))
    last = next(end for end in ends if end >= tokens[MOST_TOKENS - 1].number)
    stop = next(n for n, word in enumerate(words) if word.tokens and word.tokens[-1].number >= last)
    word, kept = words[stop], [token for token in words[stop].tokens if token.number <= last]
    is_cut = len(kept) < len(word.tokens)
    return [*words[:stop], word._replace(bytes=bytes_of(kept), tokens=kept) if is_cut else word]


def _findings_on_trace(tokens: Sequence[TracedToken], backend: Backend) -> list[Finding]:
    """Say where a trace cannot be taken for what the tokenizer did."""
    findings = []
    if setting := backend.engine.randomness():
        message = (
            f"{setting} makes this tokenizer cut at random, so it may have reached these "
            "tokens another way. Turn it off for an exact trace."
        )
        findings.append(Finding("random-merges", "warning", message))
    if untraced := sum(token.origin == "untraced" for token in tokens):
        message = (
            f"Not traced: {count(untraced, 'token')}. Replaying the model did not give what the "
            "tokenizer gave, so only the real tokens are shown."
        )
        findings.append(Finding("not-traced", "warning", message))
    if any(token.origin == "plain" for token in tokens):
        message = (
            f"No steps are drawn for this {backend.engine.model_kind} model. Those of BPE, "
            "WordPiece, Unigram and WordLevel models can be replayed."
        )
        findings.append(Finding("no-steps", "info", message))
    return findings
