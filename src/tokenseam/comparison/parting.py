"""Find where the tokens of two inputs part, and draw each such place in its context."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import islice

import numpy as np

from tokenseam._base.arrays import Flags, Ints, common_length
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count
from tokenseam.alignment.matching import Coverage, Parts, Stretch
from tokenseam.alignment.normalization import Trace
from tokenseam.alignment.placement import Marker, Placement, Region, SymbolRow
from tokenseam.rendering.blocks import Block, Fold, Group, Heading, Notes, Row, Rows
from tokenseam.rendering.options import Options
from tokenseam.rendering.picture import Picture, TokenDetails

SAME_TEXT = "The same text in other tokens"

_CONTEXT = 5
# Two inputs meet again at this many equal tokens. Fewer would leave nothing to fold.
_MEETING = 2 * _CONTEXT
_LONGEST_DRAWN = 60
_UNFOLDED = 5
_ON_ONE_LINE = str.maketrans("\n\r", "↵␍")
# A stretch of ids is hashed as a polynomial, in 64 bits.
_HASH_WEIGHTS = 0x1E3779B97F4A7C15 ** np.arange(1, _MEETING + 1, dtype=np.int64)


# The tokens of each input between two stretches that they share. One may have none.
Difference = tuple[range, range]


class Parting:
    """Two inputs, compared token by token.

    Args:
        first: One input.
        second: The other.
        names: What to call them, safe to print.
        options: How to draw them.
        new_ids: For two tokenizers, the second's id for each id of the first.
        second_end: The token of the second from which it is meant to go on beyond the first.

    Attributes:
        shared: How many leading ids are equal.
        same: Whether all are.
        is_prefix: Whether the ids of one start the other's.
        placements: The two inputs.
        has_given_ids: Whether either was given as ids.
    """

    def __init__(
        self,
        first: Placement,
        second: Placement,
        names: Sequence[str] = ("first", "second"),
        options: Options | None = None,
        new_ids: Ints | None = None,
        second_end: int | None = None,
    ) -> None:
        self.placements, self.names, self._second_end = (first, second), names, second_end
        self.has_given_ids = "ids" in (first.origin, second.origin)
        self.options = replace(options or Options(), max_tokens=None)
        first_ids = first.tokens.ids if new_ids is None else new_ids[first.tokens.ids]
        self._ids = first_ids, second.tokens.ids
        self.shared = common_length(*self._ids)
        self.same = self.shared == len(first.tokens) == len(second.tokens)
        self.is_prefix = self.shared == min(len(first.tokens), len(second.tokens))

    @cached_property
    def rests(self) -> list[str]:
        """The text of each input from where they part."""
        return [text_of_tokens(one, range(self.shared, len(one.tokens))) for one in self.placements]

    @cached_property
    def opens_alike(self) -> bool:
        """Whether the shared tokens hold one text. They need not, as when they are lowercased."""
        openings = (text_of_tokens(one, range(self.shared)).strip() for one in self.placements)
        return self.has_given_ids or len(set(openings)) == 1

    @cached_property
    def recut(self) -> int | None:
        """The number of the input whose text starts the other's while its tokens do not."""
        shorter, longer = sorted(self.rests, key=len)
        if self.is_prefix or shorter == longer or not longer.startswith(shorter):
            return None
        return self.rests.index(shorter) if self.opens_alike else None

    @cached_property
    def ends(self) -> list[int]:
        """How many tokens of each are compared. Where one text starts the other, it sets both."""
        if self.recut is None:
            first, second = map(len, self._ids)
            return [first, max(self._second_end or second, self.shared)]
        length = len(self.rests[self.recut])
        return [_tokens_holding(one, self.shared, length) for one in self.placements]

    def differences(self) -> Iterator[Difference]:
        start = other_start = self.shared
        first, second = (ids[:end] for ids, end in zip(self._ids, self.ends, strict=True))
        while start < len(first) or other_start < len(second):
            length, other_length = _until_meeting(first[start:], second[other_start:])
            stop, other_stop = start + length, other_start + other_length
            # Their ends can be equal for fewer tokens than it takes to meet.
            end = common_length(first[start:stop][::-1], second[other_start:other_stop][::-1])
            yield range(start, stop - end), range(other_start, other_stop - end)
            equal = common_length(first[stop:], second[other_stop:])
            start, other_start = stop + equal, other_stop + equal

    def blocks(self, most: int) -> list[Block]:
        """Draw the first `most` differences. Several get a heading each."""
        found = list(islice(self.differences(), most + 1))
        drawn = list(map(self._rows, found[:most]))
        if len(drawn) < 2:
            return list(drawn)
        blocks: list[Block] = [
            Group([Heading(self.kind_of(one), level=3), rows])
            for one, rows in zip(found, drawn, strict=False)
        ]
        if rest := blocks[_UNFOLDED:]:
            blocks[_UNFOLDED:] = [Fold(count(len(rest), "more difference"), rest)]
        if len(found) > most:
            message = f"Not drawn: the differences after the first {most}."
            blocks.append(Notes([Finding("not-drawn", "info", message)]))
        return blocks

    def kind_of(self, difference: Difference) -> str:
        if not all(difference):
            return f"Only in {self.names[bool(difference[1])]}"
        first, second = map(text_of_tokens, self.placements, difference)
        return SAME_TEXT if first == second else "Other text"

    def _rows(self, difference: Difference) -> Rows:
        # A short stretch inside a difference may be equal after all.
        first, second = (
            ids[own.start : own.stop][:_LONGEST_DRAWN].tolist()
            for ids, own in zip(self._ids, difference, strict=True)
        )
        equal = SequenceMatcher(None, first, second).get_matching_blocks()
        rows = []
        for side, own in enumerate(difference):
            matched = {own[one[side] + step] for one in equal for step in range(one.size)}
            picture = self._picture(side, own, matched)
            rows.append(Row(picture.name, picture, f"{len(self._ids[side]):,}"))
        return Rows(rows)

    def _picture(self, side: int, own: range, matched: set[int]) -> Picture:
        whole, cuts = self.placements[side], self._cuts[side]
        stop = min(own.stop + _CONTEXT, own.start + _LONGEST_DRAWN, len(whole.tokens))
        start = int(cuts[np.searchsorted(cuts, max(own.start - _CONTEXT, 0), "right") - 1])
        drawn = range(start, int(cuts[np.searchsorted(cuts, stop)]))
        differs = np.array([index in own and index not in matched for index in drawn], bool)
        is_shared = ~differs & (np.array(drawn) < self.ends[side])
        regions = {"shared": Region("tokens", is_shared), "differs": Region("tokens", differs)}
        markers = _folds(drawn, len(whole.tokens))
        excerpt = _excerpt(whole, drawn)
        text = _with_whitespace_seen(excerpt, differs)
        excerpt = replace(excerpt, text=text, regions=regions, markers=tuple(markers))
        details = TokenDetails(first_index=start)
        return Picture(excerpt, (), self.options, self.names[side], "", details=details)

    @cached_property
    def _cuts(self) -> list[Ints]:
        return list(map(_clean_cuts, self.placements))


def _until_meeting(one: Ints, other: Ints) -> tuple[int, int]:
    """Count the tokens of each before the nearest stretch that both have.

    The search widens by doubling, so that its cost follows the size of the difference.
    """
    reach = _MEETING
    while reach < max(len(one), len(other)) and min(len(one), len(other)) >= _MEETING:
        reach *= 2
        own, theirs = (np.convolve(ids[:reach], _HASH_WEIGHTS, "valid") for ids in (one, other))
        _, starts, other_starts = np.intersect1d(own, theirs, return_indices=True)
        if len(starts):
            nearest = (starts + other_starts).argmin()
            return int(starts[nearest]), int(other_starts[nearest])
    return len(one), len(other)


def _characters_of(placement: Placement, tokens: range) -> range:
    """Return the positions of some tokens' text, with what no token holds on either side."""
    starts, ends = placement.spans

    def gap_before(index: int) -> tuple[int, int]:
        return (
            int(ends[index - 1]) if index else 0,
            int(starts[index]) if index < len(starts) else len(placement.text),
        )

    return range(min(gap_before(tokens.start)), max(gap_before(tokens.stop)))


def text_of_tokens(placement: Placement, tokens: range) -> str:
    """Return some tokens' text. Given ids leave out their special tokens, and a chat does not."""
    characters = _characters_of(placement, tokens)
    parts: list[str] = []
    reached = characters.start
    if placement.origin == "ids":
        silent = tokens.start + np.flatnonzero(placement.from_template[tokens.start : tokens.stop])
        for index, position in zip(silent, placement.spans[0][silent].tolist(), strict=True):
            parts += placement.excerpt(reached, position), placement.tokens.entry(index).piece
            reached = position
    return "".join(parts) + placement.excerpt(reached, characters.stop)


def _tokens_holding(placement: Placement, start: int, length: int) -> int:
    """Return the end of the fewest tokens from `start`, at least one, with so many characters."""
    stops = range(start + 1, len(placement.tokens))
    return stops.start + bisect_left(
        stops, length, key=lambda stop: len(text_of_tokens(placement, range(start, stop)))
    )


def _clean_cuts(placement: Placement) -> Ints:
    """Return the tokens that start a grapheme of their own, and the number of tokens."""
    starts, ends = placement.spans
    is_clean: Flags = np.append(placement.is_grapheme_start, True)[starts]
    is_clean[1:] &= starts[1:] >= ends[:-1]
    is_clean[:1] = True
    return np.flatnonzero(np.append(is_clean, True))


def _with_whitespace_seen(excerpt: Placement, differs: Flags) -> str:
    """Keep the text on one line, and give a sign to a differing token that is only spaces."""
    characters = list(excerpt.text.translate(_ON_ONE_LINE))
    for start, end in zip(*(edges[differs] for edges in excerpt.spans), strict=True):
        if excerpt.text[start:end].isspace():
            characters[start:end] = "".join(characters[start:end]).replace(" ", "␣")
    return "".join(characters)


def _folds(drawn: range, total: int) -> Iterator[Marker]:
    if drawn.start:
        yield Marker("folded", 0, "before", count(drawn.start, "token"), "not drawn here")
    if rest := total - drawn.stop:
        yield Marker("folded", len(drawn) - 1, "after", count(rest, "token"), "not drawn here")


def _excerpt(whole: Placement, tokens: range) -> Placement:
    """Return some tokens on their own text, so that a saved file holds nothing of the rest."""
    characters = _characters_of(whole, tokens)
    text, own = slice(characters.start, characters.stop), slice(tokens.start, tokens.stop)
    first, stop = ((edges[text] - own.start).clip(0) for edges in whole.coverage[:2])
    unaligned = tuple(
        Stretch(_moved(one.characters, text.start), _moved(one.tokens, own.start))
        for one in whole.coverage.unaligned
        if one.tokens.start in tokens and one.characters.start in characters
    )
    trace, symbols = whole.trace, whole.symbols
    if trace is not None:
        edges = trace.edges[text.start : text.stop + 1]
        trace = Trace(
            trace.normalized[edges[0] : edges[-1]],
            edges - edges[0],
            trace.owner[text] - text.start,
            trace.is_changed[text],
            trace.is_rewritten[text],
            trace.keeps_spaces,
        )
    if words := whole.words:  # The spaces that join them are no loss.
        is_inside = (words.ends >= text.start) & (words.starts <= text.stop)
        words = Parts(*(column[is_inside] for column in words)).moved(-text.start, -own.start)
    return Placement(
        whole.text[text],
        replace(whole.tokens, ids=whole.tokens.ids[own], places=whole.tokens.places[own]),
        whole.from_template[own],
        Coverage(first, stop, unaligned),
        trace,
        whole.origin,
        words=words,
        symbols=symbols and SymbolRow(symbols.values[text], symbols.names[text]),
    )


def _moved(positions: range, origin: int) -> range:
    return range(positions.start - origin, positions.stop - origin)
