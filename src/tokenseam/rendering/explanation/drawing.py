"""The explanation of one text: what is shown, in each medium."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, zip_longest

from tokenseam.alignment.aligner import align_text, check_text
from tokenseam.alignment.limits import check_traceable
from tokenseam.alignment.merges import TracedToken, require_merge_rules, trace_merges
from tokenseam.alignment.notes import write_notes
from tokenseam.alignment.wording import count, defused, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.merges import read_merge_rules
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.directions import direction_of
from tokenseam.rendering.drawing import Drawing
from tokenseam.rendering.explanation.listing import list_word
from tokenseam.rendering.explanation.panels import group_tokens
from tokenseam.rendering.explanation.sentences import reason_for_cut
from tokenseam.rendering.explanation.trees import RANK_STYLE, Panel, depth_of
from tokenseam.rendering.html.document import render_template
from tokenseam.rendering.html.styler import Styler

MOST_TOKENS = 200
_MOST_BYTES_IN_PANEL = 18


def explain(
    backend: Backend, text: str, name: str, *, split_special_tokens: bool | None = None
) -> Drawing:
    """Trace the merges of `text`, or raise `ValueError` if the tokenizer is no BPE."""
    # A tokenizer with no name of its own is called after its kind of model.
    subject = "This" if name == read_merge_rules(backend) else defused(name)
    rules = require_merge_rules(backend, subject)
    check_text(text)
    check_traceable(text)
    placement = align_text(
        backend, text, add_special_tokens=False, split_special_tokens=split_special_tokens
    )
    tokens = trace_merges(rules, placement, split_special_tokens)
    notes = [*_notes_on_trace(tokens, backend), *write_notes(placement)]
    spelled = b"".join(token.tree.symbol.bytes for token in tokens)
    if tokens and spelled != text.encode():
        reading = quoted(spelled.decode(errors="replace"), 60)
        notes.append(f"The merges start from the text as the model is handed it: {reading}.")
    if len(tokens) > MOST_TOKENS:
        left_out = count(len(tokens) - MOST_TOKENS, "token")
        notes.append(f"Not drawn: the last {left_out}. Explain a shorter text to see them.")
    merges = sum(node.parts is not None for token in tokens for node in token.tree.walk())
    counts = [count(len(tokens), "token"), count(merges, "merge")]
    return Explanation(
        tokens[:MOST_TOKENS], defused(name), backend.library, backend.is_byte_level, counts, notes
    )


def explain_around(
    traced: Sequence[TracedToken], chosen: range, backend: Backend, name: str
) -> "Explanation":
    """Draw the words of a longer trace that hold the tokens with the `chosen` indices."""
    words = group_tokens(traced, _MOST_BYTES_IN_PANEL)
    tokens = [token for word in words if any(t.number in chosen for t in word) for token in word]
    notes = _notes_on_trace(tokens, backend)
    reasons = {
        b.number: reason_for_cut(a, b)
        for a, b in pairwise(traced)
        if b.number in (chosen.start, chosen.stop)
    }
    sides = {chosen.start: "before", chosen.stop: "after"}
    notes += [f"The cut {sides[number]}: {reason}" for number, reason in reasons.items()]
    return Explanation(tokens, name, backend.library, backend.is_byte_level, ["merges"], notes)


def _notes_on_trace(tokens: Sequence[TracedToken], backend: Backend) -> list[str]:
    """Say where a trace cannot be taken for what the tokenizer did."""
    notes = []
    if setting := backend.randomness():
        notes.append(
            f"{setting} makes this tokenizer skip merges at random, so it may have reached these "
            "tokens another way. Turn it off for an exact trace."
        )
    if untraced := sum(token.origin == "untraced" for token in tokens):
        notes.append(
            f"Not traced: {count(untraced, 'token')}. Replaying the merges did not give what the "
            "tokenizer gave, so the real tokens are shown without merges."
        )
    return notes


@dataclass(frozen=True)
class Explanation:
    """Some tokens with their merges."""

    tokens: Sequence[TracedToken]
    name: str
    library: str
    is_byte_level: bool
    counts: Sequence[str]
    notes: Sequence[str]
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
            "explanation.html",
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
            lines = [line if line.startswith(" ") else f"\x1b[1m{line}\x1b[0m" for line in lines]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    def _steps(self) -> list[str]:
        words = group_tokens(self.tokens, most_bytes=4 * _MOST_BYTES_IN_PANEL)
        return [line for word in words for line in list_word(word, self.reasons)]
