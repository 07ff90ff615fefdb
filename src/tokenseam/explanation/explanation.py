"""The explanation of one text: what is shown, in each medium."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, zip_longest

from tokenseam._base.checks import check_text
from tokenseam._base.directions import direction_of
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, escape_controls, quoted
from tokenseam.alignment.aligner import align_text
from tokenseam.alignment.findings import findings_of
from tokenseam.alignment.limits import check_traceable
from tokenseam.alignment.truncation import apply_limit
from tokenseam.backends.base import Backend
from tokenseam.explanation.merges import (
    TracedToken,
    group_tokens,
    require_merge_rules,
    trace_merges,
)
from tokenseam.explanation.sentences import list_word, reason_for_cut
from tokenseam.explanation.trees import RANK_STYLE, Panel, depth_of
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.templating import render_template
from tokenseam.rendering.terminal.text import paint, write_finding
from tokenseam.rendering.view import Drawing

MOST_TOKENS = 200
_MOST_BYTES_IN_PANEL = 18


def explain(
    backend: Backend, text: str, name: str, *, split_special_tokens: bool | None = None
) -> Drawing:
    """Trace the merges of `text`, or raise `ValueError` if the tokenizer is no BPE."""
    # A tokenizer with no name of its own is called after its kind of model.
    subject = "This" if name == backend.model_kind else escape_controls(name)
    rules = require_merge_rules(backend, subject)
    check_text(text)
    check_traceable(text)
    placement = align_text(
        backend, text, add_special_tokens=False, split_special_tokens=split_special_tokens
    )
    tokens = trace_merges(rules, placement, split_special_tokens)
    findings = [
        *_findings_on_trace(tokens, backend),
        *findings_of(apply_limit(placement, backend.limit)),
    ]
    spelled = b"".join(token.tree.symbol.bytes for token in tokens)
    if tokens and spelled != text.encode():
        reading = quoted(spelled.decode(errors="replace"), 60)
        message = f"The merges start from the text as the model is handed it: {reading}."
        findings.append(Finding("normalized", "info", message))
    if len(tokens) > MOST_TOKENS:
        left_out = count(len(tokens) - MOST_TOKENS, "token")
        message = f"Not drawn: the last {left_out}. Explain a shorter text to see them."
        findings.append(Finding("not-drawn", "info", message))
    merges = sum(node.parts is not None for token in tokens for node in token.tree.walk())
    counts = [count(len(tokens), "token"), count(merges, "merge")]
    return Explanation(
        tokens[:MOST_TOKENS],
        escape_controls(name),
        backend.library,
        backend.is_byte_level,
        counts,
        findings,
    )


def explain_around(
    traced: Sequence[TracedToken], chosen: range, backend: Backend, name: str
) -> "Explanation":
    """Draw the words of a longer trace that hold the tokens with the `chosen` indices."""
    words = group_tokens(traced, _MOST_BYTES_IN_PANEL)
    tokens = [token for word in words if any(t.number in chosen for t in word) for token in word]
    findings = _findings_on_trace(tokens, backend)
    reasons = {
        b.number: reason_for_cut(a, b)
        for a, b in pairwise(traced)
        if b.number in (chosen.start, chosen.stop)
    }
    sides = {chosen.start: "before", chosen.stop: "after"}
    findings += [
        Finding("cut-reason", "info", f"The cut {sides[number]}: {reason}")
        for number, reason in reasons.items()
    ]
    return Explanation(tokens, name, backend.library, backend.is_byte_level, ["merges"], findings)


def _findings_on_trace(tokens: Sequence[TracedToken], backend: Backend) -> list[Finding]:
    """Say where a trace cannot be taken for what the tokenizer did."""
    findings = []
    if setting := backend.randomness():
        message = (
            f"{setting} makes this tokenizer skip merges at random, so it may have reached these "
            "tokens another way. Turn it off for an exact trace."
        )
        findings.append(Finding("random-merges", "warning", message))
    if untraced := sum(token.origin == "untraced" for token in tokens):
        message = (
            f"Not traced: {count(untraced, 'token')}. Replaying the merges did not give what the "
            "tokenizer gave, so the real tokens are shown without merges."
        )
        findings.append(Finding("not-traced", "warning", message))
    return findings


@dataclass(frozen=True)
class Explanation:
    """Some tokens with their merges."""

    tokens: Sequence[TracedToken]
    name: str
    library: str
    is_byte_level: bool
    counts: Sequence[str]
    findings: Sequence[Finding]
    palette: Palette = field(default_factory=Palette)

    @property
    def title(self) -> str:
        return f"Merges of {self.name}"

    @cached_property
    def reasons(self) -> dict[int, str]:
        """Why the text was cut before each token, by the token's index."""
        return {b.number: reason_for_cut(a, b) for a, b in pairwise(self.tokens)}

    def html_body(self, styler: Styler) -> Iterator[str]:
        tokens = self.tokens
        text = b"".join(token.tree.symbol.bytes for token in tokens).decode(errors="ignore")
        direction = direction_of(text, 0, len(text)) or "ltr"
        depth = max((depth_of(token.tree) for token in tokens), default=0)
        shows_bytes = self.is_byte_level or any(token.entry.kind == "byte" for token in tokens)
        panels = [
            Panel(
                group,
                self.reasons,
                self.palette,
                depth=depth,
                shows_bytes=shows_bytes,
                direction=direction,
            )
            for group in group_tokens(tokens, _MOST_BYTES_IN_PANEL)
        ]
        # The line between panels is at the end of a word that runs against the text, not its start.
        for panel, following in zip_longest(panels[1:], panels[2:]):
            is_whole_word = panel.opens_word and (following is None or following.opens_word)
            if is_whole_word and panel.direction != direction:
                panel.mark_start()
        yield render_template(
            "explanation/templates/explanation.html",
            styler,
            explanation=self,
            panels=panels,
            direction=direction,
            steps=self._steps(),
            has_merges=depth > 0,
            rank_style=RANK_STYLE,
        )

    def terminal_text(self, color: bool) -> str:
        lines = [f"{self.name} via {self.library} · {' · '.join(self.counts)}", *self._steps()]
        if color:
            lines = [line if line.startswith(" ") else paint(line, "1") for line in lines]
        return "\n".join([*lines, *(write_finding(one, color) for one in self.findings)])

    def _steps(self) -> list[str]:
        words = group_tokens(self.tokens, most_bytes=4 * _MOST_BYTES_IN_PANEL)
        return [line for word in words for line in list_word(word, self.reasons)]
