"""Set pictures under each other in stretches, and find the cuts and the ids that differ."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import regex

from tokenseam._base.arrays import Flags, Ints, edges_of, lengths_of
from tokenseam._base.characters import CharacterTest
from tokenseam._base.findings import Finding
from tokenseam._base.wording import quoted
from tokenseam.rendering.blocks import Block, Fold, Group, Heading, Need, Row, Rows, TokenList
from tokenseam.rendering.phrases import Bar
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.lines import Edge, find_line_edges, find_word_edges, is_closing

COUNT_COLOR = "#8888"
# This many cuts within this many graphemes are a crowd.
_CROWD, _CROWDED_GRAPHEMES = 7, 24
_takes_room = CharacterTest.matching(r"[^\p{Mn}\p{Me}\p{Cf}]")
# Tamil and Malayalam letters are about as wide as Chinese ones.
_is_wide = CharacterTest.matching(r"[\p{ea=W}\p{ea=F}]|(?=\p{L})[\p{Tamil}\p{Malayalam}]")
# An emoji of many code points is still drawn as one shape.
_WIDEST_GRAPHEME = 3


def compared_rows(pictures: Sequence[Picture], width: int, limit: int | None = None) -> Rows:
    """Return a row for each picture, cut into stretches of at most `width` columns.

    Chat templates give each tokenizer a text of its own. Such rows are not lined up.
    """
    rows = list(map(Row, _short_names(_with_libraries(pictures)), pictures))
    if pictures[0].options.header:
        rows = with_counts(rows, limit)
    if len({picture.placement.text for picture in pictures}) > 1:
        return Rows(rows, None, width)
    boundaries = [_find_boundaries(picture) for picture in pictures]
    rows = [
        replace(row, pins=_pins(row.picture, cuts))
        for row, cuts in zip(rows, _find_disputed_cuts(pictures, boundaries), strict=True)
    ]
    furthest = max(pictures, key=lambda picture: picture.end)
    return Rows(rows, partial(find_stretches, furthest, np.logical_and.reduce(boundaries)), width)


def with_counts(rows: Sequence[Row], limit: int | None, most: int = 0) -> list[Row]:
    """Give each row its count, and a bar on one scale that reaches at least `most` and `limit`."""
    most = max(1, most, limit or 0, *(len(row.picture.placement.tokens) for row in rows))
    counted = []
    for row in rows:
        picture, placement = row.picture, row.picture.placement
        tokens, tooltip = len(placement.tokens), f"{picture.name} via {picture.library}"
        if tokens:
            tooltip += f" · {len(placement.text) / tokens:.2f} {placement.unit}s per token"
        # Windows lose nothing to the limit.
        mark = limit / most if limit and not placement.windows else None
        bar = Bar(tokens / most, COUNT_COLOR, mark)
        counted.append(replace(row, count=f"{tokens:,}", bar=bar, tooltip=tooltip))
    return counted


def token_tables(rows: Sequence[Row], need: Need) -> Fold:
    tables: list[Block] = [
        Group([Heading(row.name, level=3), TokenList(row.picture)])
        for row in rows
        if row.picture.options.table and row.picture.drawn_tokens
    ]
    return Fold("Ids and bytes", tables, need)


def _with_libraries(pictures: Sequence[Picture]) -> list[str]:
    """Where one name comes from several libraries, the library says more than a number."""
    bare = [regex.sub(r" \(\d+\)$", "", picture.name) for picture in pictures]
    full = [f"{name} via {one.library}" for name, one in zip(bare, pictures, strict=True)]
    return [
        long if full.count(long) == 1 < bare.count(name) else picture.name
        for name, long, picture in zip(bare, full, pictures, strict=True)
    ]


def _short_names(names: Sequence[str]) -> list[str]:
    """Leave the owner out of long Hub names, unless it is what tells them apart."""
    short = [
        name.rpartition("/")[2] if len(name) > 20 and " " not in name else name for name in names
    ]
    return short if all(short) and len(set(short)) == len(short) else list(names)


def _find_boundaries(picture: Picture) -> Flags:
    """Mark the positions, 0 to the text's length, that no token is known to go across."""
    runs, length = picture.runs, len(picture.placement.text) + 1
    is_open = (runs.stop == 0) | runs.with_characters(picture.placement.is_unaligned)
    is_boundary = _within(runs.edges[:-1][is_open], runs.edges[1:][is_open], length)
    is_boundary[runs.edges] = True
    starts, ends, is_cut = _gaps(picture)
    return is_boundary & ~_within(starts[~is_cut], ends[~is_cut], length)


def _find_disputed_cuts(pictures: Sequence[Picture], boundaries: Sequence[Flags]) -> list[Ints]:
    """Return, for each picture, where its drawn cuts are that lie inside a token of another.

    A cut reaches over text in no token. So BERT, which leaves out the space between two words,
    agrees with GPT-2, which gives it to the second.
    """
    totals = [edges_of(is_boundary) for is_boundary in boundaries]
    disputed = []
    for picture in pictures:
        starts, ends, is_cut = _gaps(picture)
        is_agreed = np.all([total[ends + 1] > total[starts] for total in totals], axis=0)
        disputed.append(ends[is_cut & ~is_agreed & (ends < picture.end)])
    return disputed


def _pins(picture: Picture, disputed: Ints) -> dict[int, bool]:
    """Tell for each disputed cut whether it is among many others."""
    graphemes = np.searchsorted(picture.runs.grapheme_edges, disputed)
    firsts = np.flatnonzero(graphemes[_CROWD - 1 :] - graphemes[: 1 - _CROWD] <= _CROWDED_GRAPHEMES)
    is_crowded = _within(firsts, firsts + _CROWD - 1, len(disputed))
    return dict(zip(disputed.tolist(), is_crowded.tolist(), strict=True))


def _gaps(picture: Picture) -> tuple[Ints, Ints, Flags]:
    """Return the start and end of what lies between runs with tokens, and whether it is a cut."""
    runs = picture.runs
    covered = np.flatnonzero(runs.stop)
    before, after = covered[:-1], covered[1:]
    return runs.edges[before + 1], runs.edges[after], runs.first[after] >= runs.stop[before]


def _within(firsts: Ints, lasts: Ints, length: int) -> Flags:
    """Mark the positions in closed ranges."""
    changes = np.bincount(firsts, minlength=length + 1)
    changes -= np.bincount(lasts + 1, minlength=length + 1)
    return np.greater(np.cumsum(changes[:length]), 0)


def find_other_ids(rows: Sequence[Row]) -> Iterator[list[Finding]]:
    """Yield, for each row, how its ids differ from those of an earlier row with the same cuts.

    Tokens that are put around the text are left out, since the picture shows those.
    """
    first_with_cuts: dict[tuple[str, bytes], int] = {}
    seen = set()
    for number, row in enumerate(rows):
        placement = row.picture.placement
        is_own = ~placement.from_template
        cuts = placement.text, np.array(placement.spans)[:, is_own].tobytes()
        ids = placement.tokens.ids[is_own].astype(np.int64).tobytes()
        first = first_with_cuts.setdefault(cuts, number)
        if first == number or (cuts, ids) in seen:
            yield []
        else:
            yield [_describe(row, rows[first])]
        seen.add((cuts, ids))


def _describe(row: Row, other_row: Row) -> Finding:
    placement, other = row.picture.placement, other_row.picture.placement
    indices = np.flatnonzero(~placement.from_template)
    ids, other_ids = placement.tokens.ids[indices], other.tokens.ids[~other.from_template]
    offsets = ids.astype(np.int64) - other_ids
    # A renumbered vocabulary moves its special tokens by other amounts than the rest.
    is_ordinary = ~(placement.tokens.is_kind("unknown") | placement.tokens.is_kind("special"))
    is_ordinary = is_ordinary[indices]
    at = int(np.lexsort((~is_ordinary, offsets == 0))[0])
    piece = quoted(placement.tokens.entry(int(indices[at])).piece)
    is_drawn = indices[at] < row.picture.drawn_tokens
    example = f": {piece} is {ids[at]} here and {other_ids[at]} there." if is_drawn else "."
    opening = f"The cuts are those of {other_row.name}, but"

    is_shifted = (
        len(np.unique(ids[is_ordinary])) > 1 and (offsets[is_ordinary] == offsets[at]).all()
    )
    if not is_shifted:
        return Finding("same-cuts-other-ids", "info", f"{opening} the ids differ{example}")
    shift = f"{abs(offsets[at]):,} {'higher' if offsets[at] > 0 else 'lower'}"
    message = (
        f"{opening} each ordinary token's id is {shift}{example} A model trained with one of "
        "the two misreads the other's ids."
    )
    return Finding("same-cuts-other-ids", "warning", message)


def find_stretches(picture: Picture, is_agreed: Flags, width: int) -> list[int]:
    """Return the edges of stretches of at most `width` columns, from 0 to the picture's end.

    Args:
        picture: The row that is drawn furthest.
        is_agreed: Marks the positions that no token of any row goes across.
        width: A wide character takes two columns, and a combining mark none.
    """
    edges = picture.runs.grapheme_edges
    edges = edges[: np.searchsorted(edges, picture.end, "right")]
    codes = picture.placement.codes[: picture.end]
    widths = _takes_room(codes).astype(np.int64) + _is_wide(codes)
    columns = edges_of(np.diff(edges_of(widths)[edges]).clip(1, _WIDEST_GRAPHEME))
    if symbols := picture.placement.symbols:
        columns = edges_of(lengths_of(symbols.names[: picture.end]) + 1)[edges]
    breaks = picture.placement.segment_breaks
    if not picture.end or (columns[-1] <= width and not any(breaks)):
        return [0, picture.end]

    word_edges = find_word_edges(codes)[edges]
    scores = _score_starts(picture, edges, word_edges, is_agreed)
    column_at = columns.tolist()
    chosen = [0]

    def furthest_within(room: int) -> int:
        return bisect_right(column_at, column_at[chosen[-1]] + room) - 1

    for line_end in np.searchsorted(edges[:-1], find_line_edges(picture)[1:]).tolist():
        # A line break may overhang, or it could be left as a stretch of its own.
        overhang = int(picture.placement.text[edges[line_end] - 1] in "\r\n")
        while (rest := column_at[line_end] - column_at[chosen[-1]]) > width + overhang:
            # The last stretch of a line gets a fair part of it, not one stray word.
            most = min(width, rest * 3 // 4)
            nearest = chosen[-1] + 1
            first, last = (max(nearest, furthest_within(room)) for room in (most // 2, most))
            # A short stretch, or a short last one, is better than a word cut in two.
            if word_edges[first : last + 1].max() < Edge.LIKELY:
                first = nearest
                last = max(first, min(furthest_within(width), line_end - 1 - overhang))
            chosen.append(last - int(scores[first : last + 1][::-1].argmax()))
        if line_end > chosen[-1]:
            chosen.append(line_end)
    return [int(edge) for edge in edges[chosen]]


def _score_starts(picture: Picture, edges: Ints, word_edges: Ints, is_agreed: Flags) -> Ints:
    """Score each grapheme edge as the start of a stretch."""
    codes = picture.placement.codes
    is_in_bar = np.zeros(len(codes) + 1, bool)
    for bar in picture.bars:
        is_in_bar[bar.start + 1 : bar.end] = True
    is_punctuation = np.append(is_closing(codes), False)
    # Preferences are in priority order: each weight is more than the sum of those after it.
    return np.array(
        8 * word_edges + 4 * is_agreed[edges] + 2 * ~is_in_bar[edges] + ~is_punctuation[edges]
    )
