"""Draw an explanation: the stages of the text, a panel for each word, and the steps in words."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from tokenseam._base.findings import Finding
from tokenseam._base.wording import escape_controls
from tokenseam.backends.base import Backend
from tokenseam.explanation.panels import Levels, label, sketch_word, token_label
from tokenseam.explanation.sentences import label_of, list_word, readable, shortened
from tokenseam.explanation.stages import Passage, WordPart, stages_shown
from tokenseam.explanation.tracing import TracedToken, bytes_of, group_tokens
from tokenseam.rendering.blocks import Block, Document, Fold, Heading, Notes
from tokenseam.rendering.diagram import Diagram, Label, Panel, Pile, Side
from tokenseam.rendering.directions import direction_of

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


def document(
    backend: Backend,
    counts: Sequence[str],
    tokens: Sequence[TracedToken],
    passages: Sequence[Passage],
    findings: Sequence[Finding],
) -> Document:
    """Draw how some tokens were reached. A part of a text has no `passages`."""
    engine, name = backend.engine, escape_controls(backend.name)
    direction = _direction(bytes_of(tokens), "ltr")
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
        direction = _direction(bytes_of(group), text_direction)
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
