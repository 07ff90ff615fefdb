"""Read the tokens' bytes as text, and note which tokens spell each character."""

from typing import NamedTuple

from tokenseam._base.arrays import Ints, code_points, edges_of, owners_of, utf8_lengths


class Spelling(NamedTuple):
    """What the tokens spell: character `i` lies in the tokens `first[i]` to `stop[i] - 1`."""

    text: str
    first: Ints
    stop: Ints


def spell(joined: bytes, token_lengths: Ints) -> Spelling:
    """Decode the tokens' joined bytes. A stray byte becomes a character of its own."""
    text = joined.decode(errors="surrogateescape")
    token_of_byte = owners_of(edges_of(token_lengths))
    if len(text) == len(joined):
        return Spelling(text, token_of_byte, token_of_byte + 1)
    edges = edges_of(utf8_lengths(code_points(text)))
    return Spelling(text, token_of_byte[edges[:-1]], token_of_byte[edges[1:] - 1] + 1)
