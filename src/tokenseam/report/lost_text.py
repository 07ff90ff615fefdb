"""Count the characters that a tokenizer loses, and keep the first place where each was lost."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Flags, any_between
from tokenseam.alignment.documents import Placed, place_documents
from tokenseam.alignment.losses import find_dropped, find_unknown
from tokenseam.backends.base import Backend
from tokenseam.report.examples import Example, Examples, with_tokens

_MOST_EXAMPLES = 4
# In characters on each side. WordPiece loses a word of over 100, and no shorter part of it.
_SHORT_REACH, _LONG_REACH = 10, 128
# One space before a line is a habit of some datasets, and not indentation.
_INDENTATION = re.compile(r"^(?:\t|[ \t]{2})[ \t]*(?=\S)", re.MULTILINE)
_LAYOUT_PROBE = "a\n    a"


class _Losses(NamedTuple):
    """Marks on the characters of a placement. No character has two."""

    unknown: Flags
    dropped: Flags
    line_breaks: Flags
    indentation: Flags


class _Sighting(NamedTuple):
    surroundings: str
    position: int


def _find_losses(placed: Placed, backend: Backend) -> _Losses:
    placement = placed.placement
    coverage, unknown = placement.coverage, find_unknown(placement)
    is_dropped = find_dropped(placement, backend) & ~unknown
    # A normalizer may turn a line break into a space, so being in a token is not enough.
    holds_break = np.array([b"\n" in entry.bytes for entry in placement.tokens.entries], bool)
    is_kept = any_between(holds_break[placement.tokens.places], coverage.first, coverage.stop)
    line_breaks = np.equal(placement.codes, ord("\n")) & ~is_kept & ~unknown
    line_breaks[placed.separators] = False
    indentation = np.zeros(len(placement.text), bool)
    for found in _INDENTATION.finditer(placement.text):
        indentation[found.start() : found.end()] = True
    return _Losses(unknown, is_dropped, line_breaks, indentation & np.equal(coverage.stop, 0))


@dataclass
class LossTally:
    """What was lost so far.

    Attributes:
        by_kind: The characters under each field name of `_Losses`.
        by_character: How often each character was lost, in any way.
        first_seen: The text around the first time.
    """

    by_kind: Counter[str] = field(default_factory=Counter)
    by_character: Counter[str] = field(default_factory=Counter)
    first_seen: dict[str, _Sighting] = field(default_factory=dict)

    def count(self, placed: Placed, backend: Backend) -> None:
        placement = placed.placement
        if placement.trace is None:  # The tokens spell the text exactly.
            return
        losses = _find_losses(placed, backend)
        self.by_kind.update(
            {kind: int(is_lost.sum()) for kind, is_lost in losses._asdict().items()}
        )
        positions = np.flatnonzero(np.logical_or.reduce(losses))
        _, firsts, times = np.unique(placement.codes[positions], True, return_counts=True)
        for position, number in zip(positions[firsts].tolist(), times.tolist(), strict=True):
            character = placement.text[position]
            self.by_character[character] += number
            if character not in self.first_seen:
                document = placed.document_at(position)
                start = max(document.start, position - _LONG_REACH)
                surroundings = placement.text[start : min(document.stop, position + _LONG_REACH)]
                self.first_seen[character] = _Sighting(surroundings, position - start)

    def add(self, other: "LossTally") -> None:
        self.by_kind.update(other.by_kind)
        self.by_character.update(other.by_character)
        self.first_seen = other.first_seen | self.first_seen

    def examples(self, backend: Backend) -> Examples:
        """Return the characters that were lost most often, each in a text of its own."""
        ranked = sorted(self.by_character.items(), key=lambda item: (-item[1], item[0]))
        by_context: dict[str, Example] = {}
        for character, times in ranked[: 4 * _MOST_EXAMPLES]:
            placement = _shortest_loss(backend, self.first_seen[character]).placement
            example = with_tokens(Example(character, times, 0, placement.text), placement)
            if character.isspace():
                # A view does not mark whitespace as dropped if its tokenizer never keeps any.
                example = replace(example, keeps_spaces=True)
            by_context.setdefault(placement.text, example)
        return tuple(by_context.values())[:_MOST_EXAMPLES]


def _shortest_loss(backend: Backend, sighting: _Sighting) -> Placed:
    """Place a short excerpt that loses the character when it is encoded alone."""
    text, position = sighting
    before, after = text[:position], text[position + 1 :]
    # Whitespace shows only between the words that it parts, so those are kept too.
    word = r"\s*\S*" if text[position].isspace() else r"\S*"
    before, after = re.findall(word, before[::-1])[0][::-1], re.findall(word, after)[0]
    for reach in (_SHORT_REACH, _LONG_REACH):
        kept = before[-reach:]
        [placed] = place_documents(backend, [kept + text[position] + after[:reach]])
        if any(is_lost[len(kept)] for is_lost in _find_losses(placed, backend)):
            break
    return placed


def keeps_layout(backend: Backend) -> bool:
    """Tell whether a line break and indentation reach the model, whatever the corpus holds."""
    try:
        ids = backend.encode_ids([_LAYOUT_PROBE]).ids.tolist()
    except ValueError:  # With no unknown token, a model may refuse what it cannot spell.
        return False
    return b"\n    " in b"".join(backend.entry(token_id).bytes for token_id in ids)
