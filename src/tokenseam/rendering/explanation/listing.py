"""List the merges of each word as lines of text."""

from collections.abc import Iterator, Mapping, Sequence

from tokenseam.alignment.merges import TracedToken
from tokenseam.rendering.explanation.sentences import ORIGINS, name_of, pair_of


def list_word(tokens: Sequence[TracedToken], reasons: Mapping[int, str]) -> Iterator[str]:
    """Yield the word's tokens, then its merges in the order of their making, then its cuts."""
    ids = " ".join(str(token.tree.symbol.id) for token in tokens)
    names = "│".join(name_of(token.tree) or token.entry.piece for token in tokens)
    yield f"{names}  {'id' if len(tokens) == 1 else 'ids'} {ids}"
    merges = [node for token in tokens for node in token.tree.walk() if node.parts]
    for node in sorted(merges, key=lambda node: node.step):
        yield f"  rank {node.rank:<6} {pair_of(node)} → {name_of(node)}"
    for origin, meaning in ORIGINS.items():
        if any(token.origin == origin for token in tokens):
            yield f"  {meaning}"
    for token in tokens:
        if token.origin == "merges" and not token.opens_word and token.number in reasons:
            yield f"  {reasons[token.number]}"
