"""Replay a BPE's merges, and keep only what ends in the tokenizer's real tokens."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np

from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend, Entry
from tokenseam.backends.merges import MergeRules, Symbol, Word
from tokenseam.backends.sequence_backend import SequenceBackend

# "whole" is a word that the tokenizer looked up, and that its merges would not have reached.
Origin = Literal["merges", "whole", "added", "untraced"]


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


class TracedToken(NamedTuple):
    """How one real token came about.

    Attributes:
        number: Its index among the tokens.
        entry: What its id stands for.
        tree: Its merges. It is a single leaf unless `origin` is `"merges"`.
        origin: How the tokenizer reached it.
        opens_word: Whether the text was cut before it ahead of any merge.
        conflict: The last merge that could have crossed the cut before it.
    """

    number: int
    entry: Entry
    tree: Node
    origin: Origin
    opens_word: bool
    conflict: MergeConflict | None = None


def require_merge_rules(backend: Backend, name: str) -> MergeRules:
    if isinstance(backend, SequenceBackend):
        raise ValueError(
            "The merges of a SequenceBPE cannot be drawn; only those of a BPE on text can. Use "
            "render(sequence) to see its tokens."
        )
    if backend.merge_rules is None:
        raise ValueError(
            f"{name} is a {backend.model_kind} tokenizer, so it has no merges to explain. Use a "
            "BPE tokenizer, such as gpt2, or render(text) to see where this one cuts."
        )
    return backend.merge_rules


def trace_merges(
    rules: MergeRules, placement: Placement, split_special_tokens: bool | None = None
) -> list[TracedToken]:
    """Return every token of a placed text, the template's aside, with its history."""
    table = placement.tokens
    numbers = np.flatnonzero(~placement.from_template).tolist()
    entries = [table.entry(number) for number in numbers]
    ids = table.ids[numbers].tolist()
    # Replay and reality spell the same bytes, which is how they meet again after a disagreement.
    real_starts = [0, *accumulate(len(entry.bytes) for entry in entries)]
    traced: list[TracedToken] = []

    def leave_untraced_until(byte: float) -> None:
        first = len(traced)
        while (at := len(traced)) < len(ids) and real_starts[at] < byte:
            leaf = Node(Symbol(ids[at], entries[at].bytes))
            traced.append(TracedToken(numbers[at], entries[at], leaf, "untraced", at == first))

    for word in rules.words(placement.text, split_special_tokens):
        origin, trees, conflicts = _build(word, rules)
        first = len(traced)
        if ids[first : first + len(trees)] != [tree.symbol.id for tree in trees]:
            leave_untraced_until(real_starts[first] + sum(len(tree.symbol.bytes) for tree in trees))
            continue
        for at, (tree, conflict) in enumerate(zip(trees, conflicts, strict=True), first):
            traced.append(
                TracedToken(numbers[at], entries[at], tree, origin, at == first, conflict)
            )
    leave_untraced_until(float("inf"))
    return traced


def _build(word: Word, rules: MergeRules) -> tuple[Origin, list[Node], list[MergeConflict | None]]:
    trees, conflicts = _replay(word.symbols, rules)
    if word.whole is None or [tree.symbol for tree in trees] == [word.whole]:
        return "merges", trees, conflicts
    return "added" if word.is_added else "whole", [Node(word.whole)], [None]


def _replay(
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


def group_tokens(tokens: Sequence[TracedToken], most_bytes: int) -> list[list[TracedToken]]:
    """Start a group at each word, and between characters where one would outgrow `most_bytes`."""
    groups: list[list[TracedToken]] = []
    size, previous = 0, b""
    for token in tokens:
        spelled = token.tree.symbol.bytes
        is_inside_character = b"\x80" <= spelled[:1] < b"\xc0"
        # A tokenizer with no pre-tokenizer has one word for the whole text.
        follows_space = spelled.startswith(b" ") and not previous.endswith(b" ")
        # In some scripts hardly a token ends between characters, and a line must end somewhere.
        is_full = size + len(spelled) > most_bytes * (1.5 if is_inside_character else 1)
        if not groups or token.opens_word or follows_space or is_full:
            groups.append([])
            size = 0
        groups[-1].append(token)
        size, previous = size + len(spelled), spelled
    return groups
