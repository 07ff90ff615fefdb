"""Write the text of a picture: lines of runs, with chips and annotations among them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from math import ceil

import numpy as np
from markupsafe import Markup

from tokenseam._base.wording import escape_controls
from tokenseam.rendering.colors import DISPUTED_TINT
from tokenseam.rendering.directions import MARK_OF, direction_of
from tokenseam.rendering.html import runs
from tokenseam.rendering.html.appearance import bar_line, chip_style, css_class_of
from tokenseam.rendering.html.styler import FULL_LINE, QUIET, Styler, escape, legible, write_tie
from tokenseam.rendering.picture import Picture, lanes
from tokenseam.rendering.picture.characters import widest_pixels
from tokenseam.rendering.picture.chips import Chip
from tokenseam.rendering.picture.descriptions import drawn_chip_text
from tokenseam.rendering.picture.lines import (
    DrawnLine,
    find_line_edges,
    find_lines,
    find_order_controls,
    find_word_edges,
)

# In pixels, like the text's own size, so that hosts cannot pull labels and bars apart.
LINE_HEIGHT = 36
LANE_HEIGHT = 20
_FIRST_BAR = 6
_LABEL_SIZE = 11
_WIDEST_LANE_NAME = 140
_TEXT = f"font-size:18px;line-height:{LINE_HEIGHT}px;white-space:pre-wrap;overflow-wrap:break-word"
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
    tooltips = runs.Tooltips(picture)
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
    elements, bars = runs.RunElements(picture, stops, tooltips, styler), _BarWriter(picture, styler)
    bar_closings, bar_openings = bars.tags(stops, line_edges)
    line_tags = cache(partial(_line_tags, styler, runs.is_long(picture) and not styler.is_scripted))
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
    if margin := lane_margin(picture):
        rules.append(f"box-sizing:border-box;padding-left:{margin}px")
    if picture.has_right_to_left and not style and not runs.is_long(picture):
        # A table is only as wide as its text, which so stays under its header or beside its name.
        rules.append(
            f"display:table;word-break:break-word;min-width:min(100%,{least_width(picture)}px)"
        )
    return styler.opening("div.tokenized-text", ";".join(rules))


def write_chip(picture: Picture, chip: Chip, tooltips: runs.Tooltips, styler: Styler) -> str:
    classes = ["span.ts-chip", *map(css_class_of, chip.marks)]
    own = (picture.options.palette.resolve(mark.style) for mark in chip.marks)
    style = ";".join([chip_style(*picture.colors_of(chip)), *own])
    if chip.marker is not None:
        classes.append(f"ts-{chip.marker.mark}-marker")
        lines = [escape(chip.marker.tooltip)]
    else:
        if (kind := picture.placement.tokens.entry(chip.token).kind) in ("special", "unknown"):
            classes.append(f"{kind}-token")
        lines = [tooltips.of_token(chip.token), "it has no text of its own"]
        if chip.repeats > 1:
            lines[1] = f"and the same up to token {chip.token + chip.repeats - 1}"
        lines += [escape(mark.tooltip) for mark in chip.marks if mark.tooltip]
    title = Markup(runs.NEW_LINE.join(lines))
    # A search finds a word only if the chips in it are inert. An inert title is never shown, so
    # the chip has it too, for screen readers and for pages without the style sheet.
    is_inert = _is_inside_word(picture, chip)
    outer = {"role": "img", "title": title} if is_inert else {}
    if styler.is_scripted and chip.marker is None:
        outer["data_token"] = str(chip.token)
    text = styler.unindexed("span", "", drawn_chip_text(picture, chip), title=title, inert=is_inert)
    # With a direction of its own, a chip does not decide the direction of its line.
    markup = str(styler.element(".".join(classes), style, text, dir="ltr", **outer))
    if chip.marker is None and chip.token in picture.captions:
        before, after = runs.write_caption(picture.captions[chip.token], None, styler)
        return before + markup + after
    return markup


def _is_inside_word(picture: Picture, chip: Chip) -> bool:
    if chip.position in (0, picture.end) or chip.position in picture.placement.breaks_at:
        return False
    around = picture.placement.text[chip.position - 1 : chip.position + 1]
    return not any(map(str.isspace, around))


class _BarWriter:
    """Keeps the annotations' elements properly nested: the deepest lane is outermost."""

    def __init__(self, picture: Picture, styler: Styler) -> None:
        self._picture, self._styler = picture, styler
        self._opening, self._around = cache(self._write_opening), cache(self._write_around)
        self.starting: dict[int, list[lanes.LabelBar]] = defaultdict(list)
        for bar in picture.bars:
            self.starting[bar.start].append(bar)

    def tags(self, stops: list[int], line_edges: set[int]) -> tuple[dict[int, str], dict[int, str]]:
        """Return the closing tags at each stop, and the opening tags."""
        active = [bar for bar in self._picture.bars if bar.start < stops[0]]
        cut, disputed = self._picture.cut_tokens, self._picture.agreement.disputed
        closings, openings = dict.fromkeys(stops, ""), dict.fromkeys(stops, "")
        for stop in stops:
            if not active and stop not in self.starting:
                continue
            wanted = [bar for bar in active if bar.end > stop]
            if stop in self.starting:
                wanted = sorted(wanted + self.starting[stop], key=lambda bar: -bar.lane)
            kept, most = 0, 0 if stop in line_edges else min(len(wanted), len(active))
            while kept < most and wanted[kept] is active[kept]:
                kept += 1
            closings[stop] = "</span></span>" * (len(active) - kept)
            for bar in wanted[kept:]:
                one = bar.annotation
                openings[stop] += self._opening(bar.lane, one.label, one in cut, one in disputed)
            active = wanted
        return closings, openings

    def labels(self, start: int, line_direction: str) -> tuple[str, str]:
        """Return what to put around the element at which bars start, to hang labels on it."""
        text, bars = self._picture.placement.text, self.starting[start]
        end = min(bars[0].end, start + lanes.LONGEST_LABEL)
        direction = direction_of(text, start, end) or line_direction
        # A label has no direction, so between scripts it would drift to the far end of the phrase.
        mark = write_tie(MARK_OF[direction_of(text, start, start + 1)])
        names = "".join(map(self._lane_name, bars))
        labels = "".join(self._label(bar, direction) for bar in bars)
        anchor = self._styler.opening("span.ts-labelled", "position:relative")
        return f"{names}{anchor}{mark}{labels}", "</span>"

    def _write_opening(self, lane: int, label: str, cuts_token: bool, is_disputed: bool) -> str:
        # A tall element that hangs down makes room under only the lines that it is on.
        # With no doctype, an element that has no text of its own counts only if it has padding.
        extra = (lane + 1) * LANE_HEIGHT
        room = (
            f"line-height:{LINE_HEIGHT + extra}px;vertical-align:-{extra // 2}px;padding:0 0.02px"
        )
        rules = [
            f"line-height:{LINE_HEIGHT}px;vertical-align:{extra // 2}px",
            *[f"box-shadow:0 15px 0 {DISPUTED_TINT}"] * is_disputed,
            f"padding-bottom:{_FIRST_BAR + lane * LANE_HEIGHT}px",
            f"border-bottom:{bar_line(cuts_token)} {self._picture.palette.labels[label]}",
        ]
        name = "span.annotation" + ".ts-cuts" * cuts_token + ".ts-disagrees" * is_disputed
        bar = self._styler.opening(name, ";".join(rules), data_label=lanes.drawn_label(label))
        return self._styler.opening("span", room) + bar

    def _lane_name(self, bar: lanes.LabelBar) -> str:
        """With no `top`, the name stays level with the line that it is in."""
        if (name := self._picture.lane_names.get(bar.annotation)) is None:
            return ""
        width = lane_margin(self._picture)
        down = LINE_HEIGHT - 1 + bar.lane * LANE_HEIGHT
        down += runs.CAPTION_HEIGHT if self._picture.captions else 0
        style = (
            f"position:absolute;left:-{width}px;width:{width - 6}px;margin-top:{down}px;"
            f"font-size:12px;line-height:16px;text-align:left;white-space:pre;overflow:hidden;{QUIET}"
        )
        return self._styler.element("span.ts-lane", style, self._write_inert(name), dir="auto")

    def _label(self, bar: lanes.LabelBar, direction: str) -> str:
        picture, annotation = self._picture, bar.annotation
        shown = picture.label_of(annotation)
        before, after = self._around(
            annotation.shown_label, shown, annotation.label, bar.lane, direction
        )
        lines = [f"{annotation.start}:{annotation.end}", lanes.describe_score(annotation)]
        if annotation in picture.cut_tokens:
            is_whole = annotation.end <= picture.end
            edge = picture.describe_cut(annotation) if is_whole else "an edge inside a token"
            lines.append(escape(f"has {edge}"))
        return before + runs.NEW_LINE.join(filter(None, lines)) + after

    def _write_around(
        self, title: str, shown: str, label: str, lane: int, direction: str
    ) -> tuple[str, str]:
        """Return a label's markup before and after the positions in its tooltip."""
        side = "right" if direction == "rtl" else "left"
        style = (
            f"position:absolute;{side}:0;bottom:0;"
            f"margin-bottom:-{_FIRST_BAR + 16 + lane * LANE_HEIGHT}px;"
            f"font-size:{_LABEL_SIZE}px;line-height:14px;font-weight:bold;white-space:pre;"
            + legible(self._picture.palette.labels[label])
        )
        tag = self._styler.opening(f"span.ts-label.ts-{side}", style, dir="auto", role="img")
        before = f'{tag.removesuffix(">")} title="{escape(escape_controls(title))}{runs.NEW_LINE}'
        return before, f'">{self._write_inert(shown)}</span>'

    def _write_inert(self, text: str) -> Markup:
        """A browser's search skips this, and so finds the words around it."""
        # Some fonts build this sign from two shapes that miss each other.
        signed = escape(text).replace(lanes.DISAGREES, f"<samp>{lanes.DISAGREES}</samp>")
        return self._styler.unindexed("span", "", Markup(signed), inert=True)


def widest_label(picture: Picture) -> int:
    """Return how many pixels wide a line must be to hold any of the labels."""
    labels = {picture.label_of(bar.annotation) for bar in picture.bars}
    # Bold letters are about as wide as plain ones of the next size.
    return ceil(max((widest_pixels(label, _LABEL_SIZE + 1) for label in labels), default=0))


def lane_margin(picture: Picture) -> int:
    widths = (ceil(widest_pixels(name, 12)) + 8 for name in picture.lane_names.values())
    return min(max(widths, default=0), _WIDEST_LANE_NAME)


def least_width(picture: Picture) -> int:
    return lane_margin(picture) + widest_label(picture)
