"""Put the steps of a model, and the reasons for cuts, into words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import regex

from tokenseam._base.wording import (
    count,
    escape_invisibles,
    isolate_direction,
    listing,
    without_middle,
)
from tokenseam.explanation.lattices import Edge, Lattice, score_of
from tokenseam.explanation.matches import Search, Step
from tokenseam.explanation.merges import Node
from tokenseam.explanation.tracing import TracedToken

_STRAY_BYTE_OR_TEXT = regex.compile("([\udc80-\udcff])|[^\udc80-\udcff]+")
_SYMBOLS = str.maketrans(" \n\t", "␣↵→")
_MOST_FAILED = 6
_LONGEST_NAME = 40
ORIGINS = {
    "added": "added token: cut out before the model runs",
    "whole": "whole word: looked up, not merged",
    "lookup": "looked up: the model knows only whole words",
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


def shortened(spelled: bytes, most: int = _LONGEST_NAME) -> bytes:
    """Leave out the middle of a long text."""
    text = spelled.decode(errors="surrogateescape")
    return without_middle(text, most).encode(errors="surrogateescape")


def readable(spelled: bytes) -> str:
    parts = parts_of(spelled)
    return "".join(f"‹{text}›" if is_byte else isolate_direction(text) for text, is_byte in parts)


def name_of(node: Node) -> str:
    return readable(node.symbol.bytes)


def pair_of(node: Node) -> str:
    return " + ".join(map(name_of, node.parts or ()))


def label_of(token: TracedToken) -> bytes:
    """Return what to write on a token: what it spells, after WordPiece's prefix if it has one."""
    entry = token.entry
    if token.search and not token.opens_word:
        return token.search.prefix.encode() + entry.bytes
    return entry.bytes or entry.piece.encode()


def score_text(score: float, decimals: int = 2) -> str:
    return f"{score:.{decimals}f}".replace("-", "−")


def path_text(path: Sequence[Edge]) -> str:
    return "│".join(readable(shortened(edge.bytes)) for edge in path)


def margin_text(lattice: Lattice) -> str:
    """Say how the runner-up fared."""
    if lattice.margin is None:
        return "no other path"
    if lattice.margin == 0:
        return "a tie"
    return "under 0.01 behind" if lattice.margin < 0.01 else f"{lattice.margin:.2f} behind"


def some_failed(search: Search, step: Step) -> list[bytes | int]:
    """Return a step's failed pieces, with a count in place of the middle ones if they are many."""
    failed = [shortened(piece, 14) for piece in search.failed(step)]
    if len(failed) <= _MOST_FAILED:
        return list(failed)
    return [*failed[:2], len(failed) - _MOST_FAILED + 1, *failed[3 - _MOST_FAILED :]]


def reason_for_unknown(search: Search) -> str:
    if search.failure == "too-long":
        return (
            f"The word has {count(len(search.word), 'character')} and the model searches at most "
            f"{search.longest_word:,}, so it is unknown."
        )
    start = search.steps[-1].start
    letter = readable(search.spell(search.word[start]))
    place = "inside a word" if start else "at the start of a word"
    return f"No piece fits “{letter}” {place}, so the whole word is unknown."


def reason_for_cut(before: TracedToken, token: TracedToken) -> str:
    """Say why two neighbouring tokens are not one."""
    if "untraced" in (before.origin, token.origin):
        return "Not traced."
    if "added" in (before.origin, token.origin):
        return "An added token is cut out before the model runs."
    if token.opens_word:
        return "The text is cut into words here before the model runs."
    if token.search:
        return f"“{readable(label_of(before))}” is the longest piece that fits where it starts."
    if token.lattice:
        return _reason_in_lattice(before, token, token.lattice)
    reason = f"No merge joins “{name_of(before.tree)} + {name_of(token.tree)}”."
    if token.conflict is None:
        return reason
    loser, winner = token.conflict
    return (
        f"{reason} “{pair_of(loser)}” (rank {loser.rank}) would have crossed the cut, but "
        f"“{pair_of(winner)}” (rank {winner.rank}) came first."
    )


def _reason_in_lattice(before: TracedToken, token: TracedToken, lattice: Lattice) -> str:
    if before.lattice is not lattice:
        is_closed = lattice.is_closed or (before.lattice is not None and before.lattice.is_closed)
        return "No piece crosses this place." if is_closed else "The best path is cut here."
    # The symbols are the very objects that the tokens were made from.
    edge = next(e for e in lattice.best if any(s is token.tree.symbol for s in e.symbols))
    if edge.symbols[0] is not token.tree.symbol:
        return f"No piece spells “{readable(edge.bytes)}”, so each of its bytes is a token."
    crossing = [one for one in lattice.edges if one.start < edge.start < one.end]
    if not crossing:
        return "No piece crosses this place."
    names = listing([f"“{readable(one.bytes)}”" for one in crossing])
    return f"{names} would cross the cut, but no path through one scores higher."


def list_word(tokens: Sequence[TracedToken], reasons: Mapping[int, str]) -> Iterator[str]:
    """Yield the word's tokens, and then the steps that led to them."""
    ids = " ".join(str(token.tree.symbol.id) for token in tokens)
    names = "│".join(readable(label_of(token)) for token in tokens)
    yield f"{names}  {'id' if len(tokens) == 1 else 'ids'} {ids}"
    if search := tokens[0].search:
        lines = _list_search(search)
    elif lattice := tokens[0].lattice:
        lines = _list_lattice(lattice)
    else:
        lines = _list_merges(tokens, reasons)
    yield from (f"  {line}" for line in lines)


def _list_merges(tokens: Sequence[TracedToken], reasons: Mapping[int, str]) -> Iterator[str]:
    merges = [node for token in tokens for node in token.tree.walk() if node.parts]
    for node in sorted(merges, key=lambda node: node.step):
        yield f"rank {node.rank:<6} {pair_of(node)} → {name_of(node)}"
    for origin, meaning in ORIGINS.items():
        if any(token.origin == origin for token in tokens):
            yield meaning
    for token in tokens:
        if token.entry.kind == "unknown" and token.tree.symbol.bytes:
            yield f"The vocabulary lacks “{readable(shortened(token.tree.symbol.bytes))}”."
        if token.origin == "merges" and not token.opens_word and token.number in reasons:
            yield reasons[token.number]


def _list_search(search: Search) -> Iterator[str]:
    for step in search.steps:
        failed = ", ".join(
            f"{one} more" if isinstance(one, int) else readable(one)
            for one in some_failed(search, step)
        )
        found = readable(search.piece(step.start, step.end)) if step.found else "nothing"
        yield f"found {found}; not in the vocabulary: {failed}" if failed else f"found {found}"
    if search.failure:
        yield reason_for_unknown(search)


def _list_lattice(lattice: Lattice) -> Iterator[str]:
    yield f"best       {score_text(score_of(lattice.best)):>7}  {_scored(lattice.best)}"
    if path := lattice.runner_up:
        total = score_text(score_of(path))
        yield f"runner-up  {total:>7}  {_scored(path)}  ({margin_text(lattice)})"
    else:
        yield "There is no other path."
    for edge in lattice.best:
        if edge.kind != "piece":
            fate = "unknown" if edge.kind == "unknown" else "written in bytes"
            yield f"No piece spells “{readable(shortened(edge.bytes))}”, so it is {fate}."
    if not lattice.is_closed:
        yield "This is part of a longer stretch. Pieces that cross its ends are left out."


def _scored(path: Sequence[Edge]) -> str:
    return " │ ".join(f"{path_text([edge])} {score_text(edge.score)}" for edge in path)
