"""Cut a text into the stretches at which the rows of a comparison are interleaved."""

from bisect import bisect_right

import numpy as np

from tokenseam._base.arrays import CharacterTest, Flags, Ints, edges_of, lengths_of
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.lines import Edge, find_line_edges, find_word_edges, is_closing

_takes_room = CharacterTest.matching(r"[^\p{Mn}\p{Me}\p{Cf}]")
# Tamil and Malayalam letters are about as wide as Chinese ones.
_is_wide = CharacterTest.matching(r"[\p{ea=W}\p{ea=F}]|(?=\p{L})[\p{Tamil}\p{Malayalam}]")
# An emoji of many code points is still drawn as one shape.
_WIDEST_GRAPHEME = 3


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
