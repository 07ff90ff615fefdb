"""Write the text of a picture: lines of runs, with chips and annotations among them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial

import numpy as np

from tokenseam.rendering.html.runs import RunElements, Tooltips, is_long
from tokenseam.rendering.html.signs import (
    LINE_HEIGHT,
    BarWriter,
    room_for_lane_names,
    widest_label,
    write_chip,
)
from tokenseam.rendering.html.styler import FULL_LINE, Styler, write_tie
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.lines import (
    DrawnLine,
    find_line_edges,
    find_lines,
    find_order_controls,
    find_word_edges,
)

# Browsers take quadratic time to lay out a block with very many elements. So a line of more runs
# than any usual paragraph has is drawn in parts.
_MOST_RUNS_IN_LINE, _RUNS_IN_PART = 3_000, 1_000
# How many runs earlier a part may end, in order to end between words.
_LEEWAY = 100


def _cuts_in_long_lines(picture: Picture) -> list[int]:
    lines = find_line_edges(picture)
    edges, codes = picture.runs.edges, picture.placement.codes
    runs_before = np.searchsorted(edges, lines)
    cuts = []
    for line in np.flatnonzero(np.diff(runs_before) > _MOST_RUNS_IN_LINE).tolist():
        first, stop = runs_before[line : line + 2]
        for run in range(first + _RUNS_IN_PART, stop, _RUNS_IN_PART):
            # A run on each side is read too, since an edge depends on both its neighbours.
            start, end = edges[run - _LEEWAY - 1], edges[run + 1]
            latest_first = edges[run : run - _LEEWAY - 1 : -1]
            word_edges = find_word_edges(codes[start:end])[latest_first - start]
            cuts.append(int(latest_first[word_edges.argmax()]))
    return cuts


_TEXT = f"font-size:18px;line-height:{LINE_HEIGHT}px;white-space:pre-wrap;overflow-wrap:break-word"


def write_lines(
    picture: Picture,
    styler: Styler,
    further_cuts: Iterable[int] = (),
    around_chips: Mapping[int, tuple[str, str]] | None = None,
    starts: range | None = None,
) -> Iterator[tuple[DrawnLine, list[str]]]:
    """Yield each line with strings that join to its markup.

    Args:
        picture: What to write.
        styler: Writes the elements.
        further_cuts: Grapheme edges that end a line.
        around_chips: Markup to put at drawn grapheme edges, before and after any chips there.
        starts: Write only the lines that start at these positions.
    """
    lines = find_lines(picture, [*further_cuts, *_cuts_in_long_lines(picture)])
    lines = lines if starts is None else [line for line in lines if line.start in starts]
    if not lines:
        return
    start, end = lines[0].start, lines[-1].end
    tooltips = Tooltips(picture)
    chips: dict[int, str] = defaultdict(str)
    closing_chips: dict[int, str] = defaultdict(str)
    for chip in picture.chips:
        if start <= chip.position <= end:
            markup = write_chip(picture, chip, tooltips, styler)
            (closing_chips if chip.ends_segment else chips)[chip.position] += markup
    for position, (before, after) in (around_chips or {}).items():
        chips[position] = before + chips[position] + after
    # The marks go next to the text, so that the chips at its edges stay outside them.
    # Only a number with a label or a chip inside it needs them.
    gaps = sorted({*(bar.start for bar in picture.bars), *(one.position for one in picture.chips)})
    for left, right, before, after in find_order_controls(picture, lines, gaps):
        chips[left] += write_tie(before)
        ends_text = right == picture.end or right in picture.placement.breaks_at
        following_chips = closing_chips if ends_text else chips
        following_chips[right] = write_tie(after) + following_chips[right]
    closing_chips[picture.end] += chips.pop(picture.end, "")

    # Only the places where something begins or ends are visited, not every run.
    line_edges = {start, *(line.end for line in lines)}
    bar_edges = [edge for bar in picture.bars for edge in (bar.start, bar.end)]
    stops = sorted(line_edges.union(at for at in (*bar_edges, *chips) if start < at < end))
    elements, bars = RunElements(picture, stops, tooltips, styler), BarWriter(picture, styler)
    bar_closings, bar_openings = bars.tags(stops, line_edges)
    line_tags = cache(partial(_line_tags, styler, is_long(picture) and not styler.is_scripted))
    upcoming = iter(stops[1:])
    for line in lines:
        parts, has_bars, left = [""], False, line.start
        while left < line.end:
            right = next(upcoming)
            if left in bars.starting:
                elements.surround(left, *bars.labels(left, line.direction))
            parts += [chips.get(left, ""), bar_openings[left]]
            parts += elements.markup(left, right)
            parts.append(bar_closings[right])
            has_bars, left = has_bars or bool(bar_closings[right]), right
        parts[0], closing = line_tags(line.direction, has_bars, line.is_part)
        parts.append(closing_chips.get(line.end, "") + closing)
        if line.is_part and line.end in picture.placement.breaks_at:
            parts.append("<div></div>")  # The texts of a pair are copied on separate lines.
        yield line, parts


def _line_tags(
    styler: Styler, is_lazy: bool, direction: str, has_bars: bool, is_part: bool
) -> tuple[str, str]:
    """A lazy line is laid out only when in sight. It clips what hangs out of it, as labels can."""
    style = FULL_LINE * is_part + ";position:relative" * has_bars
    is_lazy &= not has_bars
    if is_lazy and is_part:
        # Chromium's find bar does not scroll to text in a lazy inline block. It does in a float,
        # which unlike a block adds no line break to a copy.
        box = styler.opening("div", style, dir=direction)
        return f'{box}<div class="ts-lazy ts-floated">', "</div></div>"
    return styler.opening("div.ts-lazy" if is_lazy else "div", style, dir=direction), "</div>"


def text_box(picture: Picture, styler: Styler, style: str = "") -> str:
    """Return the tag that opens the box of a picture's lines."""
    rules = [_TEXT, style, "" if picture.end else f"min-height:{LINE_HEIGHT}px"]
    if margin := room_for_lane_names(picture):
        rules.append(f"box-sizing:border-box;padding-left:{margin}px")
    if picture.has_right_to_left and not style and not is_long(picture):
        # A table is only as wide as its text, which so stays under its header or beside its name.
        least = margin + widest_label(picture)
        rules.append(f"display:table;word-break:break-word;min-width:min(100%,{least}px)")
    return styler.opening("div.tokenized-text", ";".join(rules))
