"""Explain a text, or some tokens of one: its stages, a panel for each word, and the steps."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from tokenseam._base.checks import check_text, check_traceable
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, escape_controls
from tokenseam.alignment.aligner import align_text
from tokenseam.alignment.findings import findings_of
from tokenseam.alignment.truncation import apply_limit
from tokenseam.backends.base import Backend
from tokenseam.backends.rules import MergeRules
from tokenseam.explanation.panels import Levels, label, sketch_word, token_label
from tokenseam.explanation.sentences import label_of, list_word, readable, reason_for_cut, shortened
from tokenseam.explanation.stages import Passage, WordPart, find_passages, stages_shown
from tokenseam.explanation.tracing import (
    TracedToken,
    TracedWord,
    group_tokens,
    spelled_by,
    tokens_of,
    trace_words,
)
from tokenseam.rendering.blocks import Block, Document, Fold, Heading, Notes
from tokenseam.rendering.diagram import Diagram, Label, Panel, Pile, Side
from tokenseam.rendering.directions import direction_of

MOST_TOKENS = 200
MOST_BYTES_IN_PANEL = 18
_EDGE_GAP = 7
# By the role of a label: its sample, and what it means.
_KEY = {
    "rank": ("123", "rank of a merge: the lowest goes first"),
    "failed": ("abc", "tried first, but not in the vocabulary"),
    "score": ("−9.5", "score of a piece: the highest sum wins"),
    "runner-up": ("−9.5", "second-best path"),
    "piece": ("−9.5", "other piece that fits"),
}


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
    return [*words[:stop], word._replace(bytes=spelled_by(kept), tokens=kept) if is_cut else word]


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


def document(
    backend: Backend,
    counts: Sequence[str],
    tokens: Sequence[TracedToken],
    passages: Sequence[Passage],
    findings: Sequence[Finding],
) -> Document:
    """Draw how some tokens were reached. A part of a text has no `passages`."""
    engine, name = backend.engine, escape_controls(backend.name)
    direction = _direction(spelled_by(tokens), "ltr")
    traced = [token for token in tokens if token.origin != "plain"]
    words = group_tokens(traced, 4 * MOST_BYTES_IN_PANEL)
    steps = [block for word in words for block in list_word(word)]
    is_on_bytes = engine.model_kind == "BPE" and engine.is_byte_level
    model = "byte-level BPE" if is_on_bytes else engine.model_kind
    blocks: list[Block] = [
        Heading(counts[0], [*dict.fromkeys([*counts[1:], model, name])], engine.library),
        _diagram(passages, list(_panels(traced, engine.is_byte_level, direction)), direction),
        Notes(findings),
        Fold("The steps in order, as text", steps, need="useful"),
    ]
    return Document(f"How {name} cuts a text", blocks, findings)


def _diagram(passages: Sequence[Passage], panels: list[Panel], direction: str) -> Diagram:
    stages = stages_shown(passages)
    piles = [_pile(passage, stages, direction) for passage in passages]
    in_use = {what.role for panel in panels for _, what in panel.boxes}
    key = [(label(role, text), meaning) for role, (text, meaning) in _KEY.items() if role in in_use]
    if any(panel.has_edge for panel in panels):
        key.append(
            (label("edge", "\u200b", sides=("right",)), "edge of a word: no token crosses it")
        )
    return Diagram(direction, stages, piles, panels, key)


def _direction(spelled: bytes, default: str) -> str:
    text = spelled.decode(errors="ignore")
    return direction_of(text, 0, len(text)) or default


def _ends(direction: str) -> tuple[Side, Side]:
    return ("right", "left") if direction == "rtl" else ("left", "right")


def _panels(tokens: list[TracedToken], is_byte_level: bool, text_direction: str) -> Iterator[Panel]:
    groups, levels = group_tokens(tokens, MOST_BYTES_IN_PANEL), Levels.of(tokens, is_byte_level)
    sketches = [sketch_word(group, levels) for group in groups]
    if sketches:
        sketches[0].name_rows([box for sketch in sketches for box in sketch.boxes])
    for group, sketch, following in zip_longest(groups, sketches, groups[1:]):
        direction = _direction(spelled_by(group), text_direction)
        has_edge = group[0].opens_word and group is not groups[0]
        # The line between panels is at the end of a word that runs against the text, not its start.
        if has_edge and direction != text_direction and (not following or following[0].opens_word):
            sketch.put(label("edge", sides=_ends(direction)[:1]), -_EDGE_GAP, 0, 0, sketch.height)
        yield Panel(direction, sketch.width, sketch.height, sketch.boxes, has_edge)


def _pile(passage: Passage, stages: list[str], text_direction: str) -> Pile:
    typed = shortened(passage.typed.encode())
    normalized = shortened(passage.normalized.encode(errors="surrogateescape"))
    direction = _direction(passage.typed.encode(), text_direction)
    if passage.normalized == passage.typed:
        result = label("stage", normalized, is_faded=True)
    else:
        result = label("changed", normalized)
    words = "".join(
        "[" * opens + readable(shortened(spelled)) + "]" * closes
        for spelled, opens, closes in passage.words
    )
    cells = {
        "as typed": ([label("stage", typed)], readable(typed)),
        "normalized": ([result], readable(normalized)),
        "words": ([_word_label(word, direction) for word in passage.words], words),
        "tokens": (
            [token_label("token", token) for token in passage.tokens],
            "│".join(readable(label_of(token)) for token in passage.tokens),
        ),
    }
    return Pile(direction, *zip(*(cells[stage] for stage in stages), strict=True))


def _word_label(word: WordPart, direction: str) -> Label:
    """Leave a box open on the side where its word goes on in another pile."""
    if word.opens and word.closes:
        return label("word", shortened(word.bytes))
    start, end = _ends(direction)
    sides = ("top", "bottom", *[start] * word.opens, *[end] * word.closes)
    return label("word", shortened(word.bytes), sides=sides, radius=0)
