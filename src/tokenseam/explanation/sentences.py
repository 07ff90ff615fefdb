"""Put merges, and the reasons for cuts, into words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import regex

from tokenseam._base.wording import escape_invisibles, isolate_direction
from tokenseam.explanation.merges import Node, TracedToken

_STRAY_BYTE_OR_TEXT = regex.compile("([\udc80-\udcff])|[^\udc80-\udcff]+")
_SYMBOLS = str.maketrans(" \n\t", "␣↵→")
ORIGINS = {
    "added": "added token: found before any merge",
    "whole": "whole word: looked up, not merged",
    "untraced": "not traced",
}


class Part(NamedTuple):
    """Readable text, or one byte in hexadecimal."""

    text: str
    is_byte: bool


def parts_of(spelled: bytes) -> Iterator[Part]:
    """Write the whole characters as text, and the bytes of broken ones as numbers."""
    for found in _STRAY_BYTE_OR_TEXT.finditer(spelled.decode(errors="surrogateescape")):
        if found[1]:
            yield Part(f"{ord(found[1]) & 0xFF:02X}", is_byte=True)
        else:
            yield Part(escape_invisibles(found[0].translate(_SYMBOLS)), is_byte=False)


def name_of(node: Node) -> str:
    parts = parts_of(node.symbol.bytes)
    return "".join(f"‹{text}›" if is_byte else isolate_direction(text) for text, is_byte in parts)


def pair_of(node: Node) -> str:
    return " + ".join(map(name_of, node.parts or ()))


def reason_for_cut(before: TracedToken, token: TracedToken) -> str:
    """Say why two neighbouring tokens are not one."""
    if "untraced" in (before.origin, token.origin):
        return "Not traced."
    if "added" in (before.origin, token.origin):
        return "An added token is cut out before any merge."
    if token.opens_word:
        return "The text is cut into words here before any merge."
    reason = f"No merge joins “{name_of(before.tree)} + {name_of(token.tree)}”."
    if token.conflict is None:
        return reason
    loser, winner = token.conflict
    return (
        f"{reason} “{pair_of(loser)}” (rank {loser.rank}) would have crossed the cut, but "
        f"“{pair_of(winner)}” (rank {winner.rank}) came first."
    )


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
