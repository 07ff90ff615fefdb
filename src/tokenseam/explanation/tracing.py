"""Replay a model word by word, and keep only what ends in the tokenizer's real tokens."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints
from tokenseam._base.checks import check_traceable
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend
from tokenseam.backends.rules import MergeRules, Rules, Symbol, UnigramRules, Word, WordPieceRules
from tokenseam.backends.tokens import TokenInfo, starts_inside_character
from tokenseam.explanation import replays

# "whole" is a word that a BPE looked up, and that its merges would not have reached. "lookup" is a
# word of a model that only looks words up. "plain" is a token of a model with no rules to replay.
Origin = Literal["merges", "search", "lattice", "whole", "lookup", "added", "plain", "untraced"]


class TracedToken(NamedTuple):
    """How one real token came about.

    Attributes:
        tree: Its merges. It is a single leaf unless `origin` is `"merges"`.
        origin: How the tokenizer reached it.
        conflict: For a BPE, the last merge that could have crossed the cut before it.
        search: For WordPiece, the search of its word.
        lattice: For Unigram, the lattice of its stretch of the word.
        number: Its index among the tokens. This and the rest are set once it proves real.
        entry: What its id stands for.
        opens_word: Whether the text was cut before it, ahead of the model.
        before: The token before it.
    """

    tree: replays.Node
    origin: Origin
    conflict: replays.MergeConflict | None = None
    search: replays.Search | None = None
    lattice: replays.Lattice | None = None
    number: int = -1
    entry: TokenInfo = TokenInfo("", b"", "unknown")
    opens_word: bool = False
    before: "TracedToken | None" = None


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


def trace_words(
    backend: Backend, placement: Placement, split: bool | None = None, enough: int | None = None
) -> list[TracedWord]:
    """Return every token of a placed text, the template's aside, by word and with its history.

    With `enough`, the text is taken to end at the first cut between characters after that many
    tokens. The last words may then not be traced.
    """
    check_traceable(placement.text)
    text, numbers = placement.text, np.flatnonzero(~placement.from_template)
    if enough is not None:
        starts, ends = placement.spans_of(numbers[enough:])
        if len(cuts := np.flatnonzero(starts[1:] >= ends[:-1])):
            text, numbers = text[: ends[cuts[0]]], numbers[: enough + cuts[0] + 1]
    words = list(_replay_words(backend, text, backend.splits(split), placement.tokens.ids[numbers]))
    places = ((word.tokens, place) for word in words for place in range(len(word.tokens)))
    before = None
    for number, (tokens, place) in zip(numbers.tolist(), places, strict=True):
        before = tokens[place] = tokens[place]._replace(
            number=number, entry=placement.tokens.entry(number), opens_word=not place, before=before
        )
    return words


def tokens_of(words: Sequence[TracedWord]) -> list[TracedToken]:
    return [token for word in words for token in word.tokens]


def spelled_by(tokens: Sequence[TracedToken]) -> bytes:
    return b"".join(token.tree.symbol.bytes for token in tokens)


def _replay_words(backend: Backend, text: str, split: bool, ids: Ints) -> Iterator[TracedWord]:
    """Yield the replay of each word. Where it misses the real `ids`, they come with no history."""

    def size_of(token_id: int) -> int:
        # An unknown token spells nothing, but must not be passed over.
        return len(backend.entry(token_id).bytes) or 1

    rules = backend.engine.rules
    symbols = (Symbol(one, backend.entry(one).bytes) for one in ids.tolist())
    real = [
        TracedToken(replays.Node(symbol), "untraced" if rules else "plain") for symbol in symbols
    ]
    # Replay and reality spell the same bytes, which is how they meet again after they disagree.
    edges, start = [0, *accumulate(map(size_of, ids.tolist()))], 0
    if rules is not None:
        for word in rules.words(text, split):
            replay = _replay(word, rules, ids[start:])
            replayed = [token.tree.symbol.id for token in replay.tokens]
            if ids[start : start + len(replayed)].tolist() != replayed:
                end = edges[start] + sum(map(size_of, replayed))
                replay = replay._replace(tokens=real[start : bisect_left(edges, end, start)])
            yield replay
            start += len(replay.tokens)
    if rest := real[start:]:
        yield TracedWord(spelled_by(rest), rest)


def _replay_bpe(word: str, rules: MergeRules) -> list[TracedToken]:
    trees = replays.replay_merges(rules.letters(word), rules)
    whole = rules.symbol(word) if rules.ignores_merges else None
    if whole is None or [tree.symbol for tree, _ in trees] == [whole]:
        return [TracedToken(tree, "merges", lost) for tree, lost in trees]
    return [TracedToken(replays.Node(whole), "whole")]


def _replay(word: Word, rules: Rules, real_ids: Ints) -> TracedWord:
    spelled = word.added.bytes if word.added else rules.notation.spell(word.text)
    unknown = [] if rules.unknown_id is None else [Symbol(rules.unknown_id, spelled)]
    if word.added:
        tokens = [TracedToken(replays.Node(word.added), "added")]
    elif isinstance(rules, MergeRules):
        tokens = _replay_bpe(word.text, rules)
    elif isinstance(rules, UnigramRules):
        tokens = [
            TracedToken(replays.Node(symbol), "lattice", lattice=lattice)
            for lattice in replays.find_lattices(word.text, rules, real_ids)
            for arc in lattice.best
            for symbol in arc.symbols
        ]
    elif isinstance(rules, WordPieceRules):
        search = replays.Search(word.text, rules)
        symbols = unknown if search.is_unknown else [m.found for m in search.matches if m.found]
        tokens = [TracedToken(replays.Node(one), "search", search=search) for one in symbols]
    else:
        found = rules.id_of(word.text)
        symbols = unknown if found is None else [Symbol(found, spelled)]
        tokens = [TracedToken(replays.Node(one), "lookup") for one in symbols]
    return TracedWord(spelled, tokens, word.is_normalized)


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
    # A tokenizer with no pre-tokenizer has one word for the whole text.
    follows_space = spelled.startswith(b" ") and not before.tree.symbol.bytes.endswith(b" ")
    # In some scripts hardly a token ends between characters, and a line must end somewhere.
    is_full = size + len(spelled) > most_bytes * (1.5 if starts_inside_character(spelled) else 1)
    return token.opens_word or follows_space or is_full
