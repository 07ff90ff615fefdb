"""Put merges, and the reasons for cuts, into words."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from tokenseam.alignment.merges import Node, TracedToken
from tokenseam.alignment.wording import kept_in_order, spelled_out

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
            yield Part(spelled_out(found[0].translate(_SYMBOLS)), is_byte=False)


def name_of(node: Node) -> str:
    parts = parts_of(node.symbol.bytes)
    return "".join(f"‹{text}›" if is_byte else kept_in_order(text) for text, is_byte in parts)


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
    if token.rivalry is None:
        return reason
    loser, winner = token.rivalry
    return (
        f"{reason} “{pair_of(loser)}” (rank {loser.rank}) would have crossed the cut, but "
        f"“{pair_of(winner)}” (rank {winner.rank}) came first."
    )
