"""Replay a BPE's merges on one word."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tokenseam.backends.rules import MergeRules, Symbol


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
) -> tuple[list[Node], list[MergeConflict | None]]:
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
    return list(nodes.values()), [lost.get(place) for place in nodes]
