"""Put the steps of a model, and the reasons for cuts, into words."""

from collections.abc import Iterator, Sequence

import regex

from tokenseam._base.wording import escape_invisibles, isolate_direction, listing, without_middle
from tokenseam.explanation.replays import Lattice, Match, Node, Path, Search, score_of
from tokenseam.explanation.tracing import TracedToken
from tokenseam.rendering.blocks import Block, Column, Group, Heading, Paragraph, Table
from tokenseam.rendering.phrases import Text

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


def spelled_parts(spelled: bytes) -> Iterator[Text]:
    """Write the whole characters as text, and the bytes of broken ones as numbers."""
    for found in _STRAY_BYTE_OR_TEXT.finditer(spelled.decode(errors="surrogateescape")):
        if found[1]:
            yield Text(f"{ord(found[1]) & 0xFF:02X}", "code")
        else:
            yield Text(escape_invisibles(found[0].translate(_SYMBOLS)))


def shortened(spelled: bytes, most: int = _LONGEST_NAME) -> bytes:
    """Leave out the middle of a long text."""
    text = spelled.decode(errors="surrogateescape")
    return without_middle(text, most).encode(errors="surrogateescape")


def readable(spelled: bytes) -> str:
    return "".join(
        f"‹{part.text}›" if part.style == "code" else isolate_direction(part.text)
        for part in spelled_parts(spelled)
    )


def name_of(node: Node) -> str:
    return readable(node.symbol.bytes)


def pair_of(node: Node) -> str:
    return " + ".join(map(name_of, node.parts or ()))


def label_of(token: TracedToken) -> bytes:
    """Return what to write on a token: what it spells, after WordPiece's prefix if it has one."""
    entry = token.entry
    if token.search and not token.opens_word:
        return token.search.rules.notation.prefix.encode() + entry.bytes
    return entry.bytes or entry.piece.encode()


def score_text(score: float, decimals: int = 2) -> str:
    return f"{score:.{decimals}f}".replace("-", "−")


def margin_text(best: Path, runner_up: Path) -> str:
    """Say how the runner-up fared."""
    margin = score_of(best) - score_of(runner_up)
    if margin <= 0:
        return "a tie"
    return "under 0.01 behind" if margin < 0.01 else f"{margin:.2f} behind"


def some_failed(search: Search, match: Match) -> list[bytes | int]:
    """Return a match's failed pieces, with a count in place of the middle ones if they are many."""
    failed = [shortened(piece, 14) for piece in search.failed(match)]
    if len(failed) <= _MOST_FAILED:
        return list(failed)
    return [*failed[:2], len(failed) - _MOST_FAILED + 1, *failed[3 - _MOST_FAILED :]]


def reason_for_unknown(search: Search) -> tuple[str, str]:
    """Say why the whole word is unknown: in a few words, and in a sentence."""
    length, most, start = len(search.word), search.rules.longest_word, search.matches[-1].start
    if search.is_too_long:
        reason = f"The word has {length:,} characters and the model searches at most {most:,}"
        return f"too long: {length:,} characters, over {most:,}", f"{reason}, so it is unknown."
    letter = readable(search.spell(start, start + 1))
    place = "inside a word" if start else "at the start of a word"
    reason = f"No piece fits “{letter}” {place}, so the whole word is unknown."
    return f"no piece for {letter}", reason


def reason_for_cut(token: TracedToken) -> str:
    """Say why a token and the one before it are not one."""
    if (before := token.before) is None:
        return ""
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
    arc = next(e for e in lattice.best if any(s is token.tree.symbol for s in e.symbols))
    if arc.symbols[0] is not token.tree.symbol:
        return f"No piece spells “{readable(arc.bytes)}”, so each of its bytes is a token."
    crossing = [one for one in lattice.arcs if one.start < arc.start < one.end]
    if not crossing:
        return "No piece crosses this place."
    names = listing([f"“{readable(one.bytes)}”" for one in crossing])
    return f"{names} would cross the cut, but no path through one scores higher."


def list_word(tokens: Sequence[TracedToken]) -> list[Block]:
    """Return the word's tokens, and then the steps that led to them."""
    ids = " ".join(str(token.tree.symbol.id) for token in tokens)
    names = "│".join(readable(label_of(token)) for token in tokens)
    if search := tokens[0].search:
        steps = _list_search(search)
    elif lattice := tokens[0].lattice:
        steps = _list_lattice(lattice)
    else:
        steps = _list_merges(tokens)
    heading = Heading(names, [f"{'id' if len(tokens) == 1 else 'ids'} {ids}"], level=3)
    return [heading, Group(list(steps), "indented")]


def _list_merges(tokens: Sequence[TracedToken]) -> Iterator[Block]:
    merges = [node for token in tokens for node in token.tree.walk() if node.parts]
    merges.sort(key=lambda node: node.step)
    rows = [[f"rank {node.rank:<6} {pair_of(node)} → {name_of(node)}"] for node in merges]
    yield Table([Column("", "code")], rows)
    for origin, meaning in ORIGINS.items():
        if any(token.origin == origin for token in tokens):
            yield Paragraph(meaning)
    for token in tokens:
        if token.entry.kind == "unknown" and (lost := token.tree.symbol.bytes):
            yield Paragraph(f"The vocabulary lacks “{readable(shortened(lost))}”.")
        if token.origin == "merges" and not token.opens_word:
            yield Paragraph(reason_for_cut(token))


def _list_search(search: Search) -> Iterator[Block]:
    for match in () if search.is_too_long else search.matches:
        failed = ", ".join(
            f"{one} more" if isinstance(one, int) else readable(one)
            for one in some_failed(search, match)
        )
        found = readable(search.piece(match.start, match.end)) if match.found else "nothing"
        yield Paragraph(f"found {found}" + (failed and f"; not in the vocabulary: {failed}"))
    if search.is_unknown:
        yield Paragraph(reason_for_unknown(search)[1])


def _list_lattice(lattice: Lattice) -> Iterator[Block]:
    rows = [("best", score_text(score_of(lattice.best)), _scored(lattice.best))]
    if path := lattice.runner_up:
        pieces = f"{_scored(path)}  ({margin_text(lattice.best, path)})"
        rows.append(("runner-up", score_text(score_of(path)), pieces))
    yield Table([Column(""), Column("", "figures"), Column("", "code")], rows)
    if not path:
        yield Paragraph("There is no other path.")
    for arc in lattice.best:
        if arc.kind != "piece":
            fate = "unknown" if arc.kind == "unknown" else "written in bytes"
            yield Paragraph(f"No piece spells “{readable(shortened(arc.bytes))}”, so it is {fate}.")
    if not lattice.is_closed:
        yield Paragraph(
            "This is part of a longer stretch. Pieces that cross its ends are left out."
        )


def _scored(path: Path) -> str:
    return " │ ".join(f"{readable(shortened(one.bytes))} {score_text(one.score)}" for one in path)
