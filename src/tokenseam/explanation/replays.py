"""Replay a model on one word: a BPE's merges, WordPiece's matches or a Unigram lattice."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import fsum, inf
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from tokenseam._base.arrays import Ints
from tokenseam.backends.rules import MergeRules, Symbol, UnigramRules, WordPieceRules

# In letters. A lattice ends at the first cut past this length that no piece crosses.
_USUAL_LENGTH = 16
# Past this one it ends at any cut: in a run of dashes, some piece crosses each.
_GREATEST_LENGTH = 24


@dataclass(frozen=True, eq=False)
class Node:
    """A symbol, and the merge that made it if one did.

    Attributes:
        symbol: Its id and bytes.
        parts: The two nodes that were joined.
        rank: The rank of their merge.
        step: How many merges in the word came before.
    """

    symbol: Symbol
    parts: "tuple[Node, Node] | None" = None
    rank: int = 0
    step: int = 0

    def walk(self) -> Iterator["Node"]:
        """Yield the nodes of the tree: parts before their merge, and leaves in the text's order."""
        for part in self.parts or ():
            yield from part.walk()
        yield self


class MergeConflict(NamedTuple):
    """A merge that would have crossed a cut, and the one that took a side of it first."""

    loser: Node
    winner: Node


def replay_merges(
    symbols: list[Symbol], rules: MergeRules
) -> list[tuple[Node, MergeConflict | None]]:
    """Merge a word. A node is kept at the place of its first symbol."""
    nodes = {place: Node(symbol) for place, symbol in enumerate(symbols)}
    before, after = list(range(-1, len(symbols))), list(range(1, len(symbols) + 1))
    # By the place that they would cross: the merges now possible, and those that lost.
    candidates: dict[int, Node] = {}
    lost: dict[int, MergeConflict] = {}
    queue: list[tuple[int, int]] = []

    def propose(place: int) -> None:
        if 0 < place < len(symbols):
            left, right = nodes[before[place]], nodes[place]
            if merge := rules.merge(left.symbol, right.symbol):
                joined = Symbol(merge.id, left.symbol.bytes + right.symbol.bytes)
                candidates[place] = Node(joined, (left, right), merge.rank)
                heapq.heappush(queue, (merge.rank, place))

    for place in nodes:
        propose(place)
    while queue:
        rank, place = heapq.heappop(queue)
        if place not in candidates or candidates[place].rank != rank:
            continue
        chosen, start, end = candidates.pop(place), before[place], after[place]
        nodes[start] = Node(chosen.symbol, chosen.parts, rank, step=len(symbols) - len(nodes))
        del nodes[place]
        after[start], before[end] = end, start
        for edge in (start, end):
            if edge in candidates:
                lost[edge] = MergeConflict(candidates.pop(edge), nodes[start])
            propose(edge)
    return [(node, lost.get(place)) for place, node in nodes.items()]


class Match(NamedTuple):
    """The search for one piece, which starts at `start` and first tries all the rest of the word.

    Attributes:
        start: Where in the word it starts.
        end: Where the piece that it found ends. Every longer one was tried.
        found: That piece.
    """

    start: int
    end: int
    found: Symbol | None


class Search:
    """How WordPiece cuts a word.

    Attributes:
        word: The word, in the letters of the vocabulary.
        rules: The model.
        matches: In order. If the last found nothing, the whole word is one unknown token.
    """

    def __init__(self, word: str, rules: WordPieceRules) -> None:
        self.word, self.rules = word, rules
        self.is_too_long = len(word) > rules.longest_word
        self.matches = [Match(0, len(word), None) if self.is_too_long else self._longest_match(0)]
        while (last := self.matches[-1]).found and last.end < len(word):
            self.matches.append(self._longest_match(last.end))
        self.is_unknown = last.found is None

    def spell(self, start: int, end: int) -> bytes:
        return self.rules.notation.spell(self.word[start:end])

    def piece(self, start: int, end: int) -> bytes:
        """Return what is looked up for a part of the word, with its prefix."""
        return (self.rules.notation.prefix.encode() if start else b"") + self.spell(start, end)

    def failed(self, match: Match) -> list[bytes]:
        """Return the pieces that were tried before a match, the longest first."""
        return [self.piece(match.start, end) for end in range(len(self.word), match.end, -1)]

    def _longest_match(self, start: int) -> Match:
        prefix = self.rules.notation.prefix if start else ""
        for end in range(len(self.word), start, -1):
            if (found := self.rules.id_of(prefix + self.word[start:end])) is not None:
                return Match(start, end, Symbol(found, self.spell(start, end)))
        return Match(start, start, None)


class Arc(NamedTuple):
    """A piece at a place in the word.

    Attributes:
        start: Its first letter.
        end: One past its last.
        score: Its log probability, or the penalty for letters that have no piece.
        symbols: The token that it becomes; several if a letter falls back to bytes.
        kind: `"bytes"` or `"unknown"` for letters that have no piece.
    """

    start: int
    end: int
    score: float
    symbols: tuple[Symbol, ...]
    kind: Literal["piece", "bytes", "unknown"]

    @property
    def bytes(self) -> bytes:
        return b"".join(symbol.bytes for symbol in self.symbols)


Path = tuple[Arc, ...]


def score_of(path: Sequence[Arc]) -> float:
    return fsum(arc.score for arc in path)


@dataclass(frozen=True, eq=False)
class Lattice:
    """A stretch of a word between two of its cuts. Positions count from the start of the word.

    Attributes:
        letters: The bytes of each letter of the stretch.
        arcs: Every piece inside the stretch, by start and then by length.
        best: The path that the tokenizer took.
        is_closed: False if pieces that cross an end of the stretch are left out.
    """

    letters: tuple[bytes, ...]
    arcs: tuple[Arc, ...]
    best: Path
    is_closed: bool

    @property
    def start(self) -> int:
        return self.best[0].start

    @cached_property
    def runner_up(self) -> Path | None:
        """The best of the other paths, if there is another."""
        if len({arc.start for arc in self.arcs}) == len(self.arcs):
            return None  # A long run of unknown letters leaves no choice, and is slow to search.
        # The two best ways from each place to the end: a score, an arc, and the way on from it.
        ways: dict[int, list[Any]] = {self.best[-1].end: [(0.0, None, None)]}
        for arc in reversed(self.arcs):
            longer = [(arc.score + way[0], arc, way) for way in ways[arc.end]]
            ways[arc.start] = heapq.nlargest(2, longer + ways.get(arc.start, []), itemgetter(0))
        for _, arc, way in ways[self.start]:
            arcs = []
            while arc:
                arcs.append(arc)
                _, arc, way = way
            path = _fuse_unknown(arcs)
            if [one.end for one in path] != [one.end for one in self.best]:
                return path
        return None


def find_lattices(word: str, rules: UnigramRules, real_ids: Ints) -> list[Lattice]:
    """Return the stretches of a word. `real_ids` start at the word, and only settle ties."""
    arcs_from = [list(_arcs_at(word, start, rules)) for start in range(len(word))]
    best = _fuse_unknown(_best_path(arcs_from, rules.precision, real_ids))
    lattices, first, reach, is_closed_before = [], 0, 0, True
    for index, arc in enumerate(best, 1):
        reach = max(reach, *(arcs[-1].end for arcs in arcs_from[arc.start : arc.end]))
        start, end = best[first].start, arc.end
        is_closed = reach <= end
        is_due = (
            end == len(word)
            or rules.notation.spell(word[end]) == b" "
            or end - start >= _USUAL_LENGTH
        )
        if (is_closed and is_due) or end - start >= _GREATEST_LENGTH:
            inside = (one for arcs in arcs_from[start:end] for one in arcs if one.end <= end)
            letters = tuple(map(rules.notation.spell, word[start:end]))
            lattices.append(
                Lattice(letters, tuple(inside), best[first:index], is_closed and is_closed_before)
            )
            first, is_closed_before = index, is_closed
    return lattices


def _arcs_at(word: str, start: int, rules: UnigramRules) -> Iterator[Arc]:
    """Yield the pieces that start at a letter, the shortest first."""
    letter = word[start]
    if letter not in rules.pieces:
        if fallback := rules.fallback(letter):
            yield Arc(start, start + 1, rules.unknown_score, tuple(fallback), "bytes")
        else:
            # With no unknown token the library refuses a path through this, so its id is not used.
            unknown = Symbol(rules.unknown_id or 0, rules.notation.spell(letter))
            yield Arc(start, start + 1, rules.unknown_score, (unknown,), "unknown")
    for end in range(start + 1, min(start + rules.longest_piece, len(word)) + 1):
        if piece := rules.pieces.get(word[start:end]):
            symbol = Symbol(piece.id, rules.notation.spell(word[start:end]))
            is_unknown = piece.id == rules.unknown_id
            yield Arc(start, end, piece.score, (symbol,), "unknown" if is_unknown else "piece")


def _best_path(arcs_from: list[list[Arc]], precision: float, real_ids: Ints) -> list[Arc]:
    """Find the highest sum. Of paths that only rounding tells apart, take the library's."""
    remaining = [-inf] * len(arcs_from) + [0.0]
    for start in reversed(range(len(arcs_from))):
        remaining[start] = max(arc.score + remaining[arc.end] for arc in arcs_from[start])
    tolerance = precision * max(abs(remaining[0]), 1)
    path: list[Arc] = []
    position = tokens = 0
    while position < len(arcs_from):
        least = remaining[position] - tolerance
        tied = [arc for arc in arcs_from[position] if arc.score + remaining[arc.end] >= least]
        real = real_ids[tokens : tokens + 1].tolist()
        arc = next((one for one in tied if [one.symbols[0].id] == real), tied[0])
        if not (path and path[-1].kind == arc.kind == "unknown"):
            tokens += len(arc.symbols)
        path.append(arc)
        position = arc.end
    return path


def _fuse_unknown(path: Sequence[Arc]) -> Path:
    """Join each run of unknown letters, which the libraries give one token."""
    fused: list[Arc] = []
    for kind, group in groupby(path, lambda arc: arc.kind):
        arcs = list(group)
        if kind == "unknown":
            symbol = Symbol(arcs[0].symbols[0].id, b"".join(arc.bytes for arc in arcs))
            arcs = [Arc(arcs[0].start, arcs[-1].end, score_of(arcs), (symbol,), "unknown")]
        fused += arcs
    return tuple(fused)
