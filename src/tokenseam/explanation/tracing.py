"""Replay a model word by word, and keep only what ends in the tokenizer's real tokens."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import inf
from typing import Literal, NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints
from tokenseam._base.checks import check_traceable
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend
from tokenseam.backends.rules import (
    MergeRules,
    PieceRules,
    PreToken,
    Symbol,
    UnigramRules,
    Word,
    WordLevelRules,
    WordPieceRules,
)
from tokenseam.backends.tokens import Entry
from tokenseam.explanation.replays import (
    Lattice,
    MergeConflict,
    Node,
    Search,
    find_lattices,
    replay_merges,
    search_word,
)

# "whole" is a word that a BPE looked up, and that its merges would not have reached. "lookup" is a
# word of a model that only looks words up. "plain" is a token of a model with no rules to replay.
Origin = Literal["merges", "search", "lattice", "whole", "lookup", "added", "plain", "untraced"]


class TracedToken(NamedTuple):
    """How one real token came about.

    Attributes:
        number: Its index among the tokens.
        entry: What its id stands for.
        tree: Its merges. It is a single leaf unless `origin` is `"merges"`.
        origin: How the tokenizer reached it.
        opens_word: Whether the text was cut before it, ahead of the model.
        conflict: For a BPE, the last merge that could have crossed the cut before it.
        search: For WordPiece, the search of its word.
        lattice: For Unigram, the lattice of its stretch of the word.
    """

    number: int
    entry: Entry
    tree: Node
    origin: Origin
    opens_word: bool
    conflict: MergeConflict | None = None
    search: Search | None = None
    lattice: Lattice | None = None


class TracedWord(NamedTuple):
    """A stretch that the model was handed alone, or an added token.

    Attributes:
        bytes: What it spells.
        tokens: Its real tokens; none if the model dropped it.
        is_normalized: False for an added token that is cut out before the normalizer runs.
    """

    bytes: bytes
    tokens: list[TracedToken]
    is_normalized: bool = True


class _Built(NamedTuple):
    tree: Node
    conflict: MergeConflict | None = None
    search: Search | None = None
    lattice: Lattice | None = None


class _Replay(NamedTuple):
    bytes: bytes
    origin: Origin
    tokens: list[_Built]


def trace_words(
    backend: Backend,
    placement: Placement,
    split_special_tokens: bool | None = None,
    enough: int | None = None,
) -> list[TracedWord]:
    """Return every token of a placed text, the template's aside, by word and with its history.

    With `enough`, the text is taken to end at the first cut between characters after that many
    tokens. The last words may then not be traced.
    """
    check_traceable(placement.text)
    text, numbers, words = placement.text, np.flatnonzero(~placement.from_template), []
    if enough is not None:
        starts, ends = placement.spans_of(numbers[enough:])
        if len(cuts := np.flatnonzero(starts[1:] >= ends[:-1])):
            text, numbers = text[: ends[cuts[0]]], numbers[: enough + cuts[0] + 1]
    real = _RealTokens(backend, placement, numbers.tolist())
    if (merge_rules := backend.engine.merge_rules) is not None:
        for word in merge_rules.words(text, backend.splits(split_special_tokens)):
            replay = _replay_bpe(word, merge_rules)
            words.append(TracedWord(replay.bytes, real.take(replay), word.is_normalized))
    elif (piece_rules := backend.engine.piece_rules) is not None:
        for stretch in piece_rules.words(text, backend.splits(split_special_tokens)):
            replay = _replay_pieces(stretch, piece_rules, real.following_ids())
            words.append(TracedWord(replay.bytes, real.take(replay), stretch.is_normalized))
    has_rules = merge_rules is not None or backend.engine.piece_rules is not None
    if rest := real.take_until(inf, "untraced" if has_rules else "plain"):
        words.append(TracedWord(bytes_of(rest), rest))
    return words


def tokens_of(words: Sequence[TracedWord]) -> list[TracedToken]:
    return [token for word in words for token in word.tokens]


def bytes_of(tokens: Sequence[TracedToken]) -> bytes:
    return b"".join(token.tree.symbol.bytes for token in tokens)


class _RealTokens:
    """Hands out the real tokens in order, each with the history of a replay that agrees."""

    def __init__(self, backend: Backend, placement: Placement, numbers: list[int]) -> None:
        self._backend, self._numbers = backend, numbers
        self._ids = placement.tokens.ids[self._numbers]
        self._entries = list(map(placement.tokens.entry, self._numbers))
        # Replay and reality spell the same bytes, which is how they meet again after they disagree.
        self._starts = [0, *accumulate(map(_size, self._entries))]
        self._next = 0

    def following_ids(self) -> Ints:
        following: Ints = self._ids[self._next :]
        return following

    def take(self, replay: _Replay) -> list[TracedToken]:
        first, ids = self._next, [built.tree.symbol.id for built in replay.tokens]
        if self._ids[first : first + len(ids)].tolist() != ids:
            size = sum(_size(self._backend.entry(token_id)) for token_id in ids)
            return self.take_until(self._starts[first] + size, "untraced")
        self._next += len(ids)
        return [
            self._token(first, at, replay.origin, built)
            for at, built in enumerate(replay.tokens, first)
        ]

    def take_until(self, byte: float, origin: Origin) -> list[TracedToken]:
        first, tokens = self._next, []
        while (at := self._next) < len(self._ids) and self._starts[at] < byte:
            leaf = Node(Symbol(int(self._ids[at]), self._entries[at].bytes))
            tokens.append(self._token(first, at, origin, _Built(leaf)))
            self._next += 1
        return tokens

    def _token(self, first: int, at: int, origin: Origin, built: _Built) -> TracedToken:
        tree, conflict, search, lattice = built
        number, entry = self._numbers[at], self._entries[at]
        return TracedToken(number, entry, tree, origin, at == first, conflict, search, lattice)


def _size(entry: Entry) -> int:
    return len(entry.bytes) or 1  # An unknown token spells nothing, but must not be passed over.


def _replay_bpe(word: Word, rules: MergeRules) -> _Replay:
    trees, conflicts = replay_merges(word.symbols, rules)
    if word.whole is None or [tree.symbol for tree in trees] == [word.whole]:
        spelled = word.spelled or b"".join(symbol.bytes for symbol in word.symbols)
        return _Replay(spelled, "merges", list(map(_Built, trees, conflicts)))
    origin: Origin = "added" if word.is_added else "whole"
    return _Replay(word.whole.bytes, origin, [_Built(Node(word.whole))])


def _replay_pieces(word: PreToken, rules: PieceRules, real_ids: Ints) -> _Replay:
    if word.added:
        return _Replay(word.added.bytes, "added", [_Built(Node(word.added))])
    spelled = rules.spell(word.text)
    unknown = [] if rules.unknown_id is None else [Symbol(rules.unknown_id, spelled)]
    if isinstance(rules, UnigramRules):
        return _Replay(spelled, "lattice", list(_best_tokens(word.text, rules, real_ids)))
    if isinstance(rules, WordPieceRules):
        search = search_word(word.text, rules)
        symbols = unknown if search.failure else [one.found for one in search.matches if one.found]
        return _Replay(spelled, "search", [_Built(Node(one), search=search) for one in symbols])
    found = rules.id_of(word.text) if isinstance(rules, WordLevelRules) else None
    symbols = unknown if found is None else [Symbol(found, spelled)]
    return _Replay(spelled, "lookup", [_Built(Node(one)) for one in symbols])


def _best_tokens(word: str, rules: UnigramRules, real_ids: Ints) -> Iterator[_Built]:
    for lattice in find_lattices(word, rules, real_ids):
        for edge in lattice.best:
            yield from (_Built(Node(symbol), lattice=lattice) for symbol in edge.symbols)


def group_tokens(tokens: Sequence[TracedToken], most_bytes: int) -> list[list[TracedToken]]:
    """Start a group at each word, and between characters where one would outgrow `most_bytes`.

    The tokens of one search or one lattice always stay together.
    """
    groups: list[list[TracedToken]] = []
    size = 0
    for token in tokens:
        if not groups or _starts_group(groups[-1][-1], token, size, most_bytes):
            groups.append([])
            size = 0
        groups[-1].append(token)
        size += len(token.tree.symbol.bytes)
    return groups


def _starts_group(before: TracedToken, token: TracedToken, size: int, most_bytes: int) -> bool:
    if token.search or token.lattice:
        return token.search is not before.search or token.lattice is not before.lattice
    spelled = token.tree.symbol.bytes
    is_inside_character = b"\x80" <= spelled[:1] < b"\xc0"
    # A tokenizer with no pre-tokenizer has one word for the whole text.
    follows_space = spelled.startswith(b" ") and not before.tree.symbol.bytes.endswith(b" ")
    # In some scripts hardly a token ends between characters, and a line must end somewhere.
    is_full = size + len(spelled) > most_bytes * (1.5 if is_inside_character else 1)
    return token.opens_word or follows_space or is_full
