"""Write what stands between and under the runs: chips and annotations."""

from functools import cache
from math import ceil

from tokenseam._base.directions import direction_of
from tokenseam._base.wording import escape_controls
from tokenseam.alignment.annotations import shown_label
from tokenseam.rendering.html.appearance import bar_line, chip_style, class_of
from tokenseam.rendering.html.runs import NEW_LINE, Tooltips, write_caption
from tokenseam.rendering.html.styler import Styler, escape
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.characters import widest_pixels
from tokenseam.rendering.picture.chips import Chip
from tokenseam.rendering.picture.descriptions import drawn_chip_text
from tokenseam.rendering.picture.lanes import LONGEST_LABEL, LabelBar, drawn_label


def write_chip(picture: Picture, chip: Chip, tooltips: Tooltips, styler: Styler) -> str:
    classes = ["ts-chip", *map(class_of, chip.marks)]
    own = (picture.options.palette.resolve(mark.style) for mark in chip.marks)
    style = ";".join([chip_style(*picture.colors_of(chip)), *filter(None, own)])
    if chip.marker is not None:
        lines = [escape(chip.marker.tooltip)]
    else:
        if (kind := picture.placement.tokens.entry(chip.token).kind) in ("special", "unknown"):
            classes.append(f"{kind}-token")
        lines = [tooltips.of_token(chip.token), "it has no text of its own"]
        if chip.repeats > 1:
            lines[1] = f"and the same up to token {chip.token + chip.repeats - 1}"
        lines += [escape(mark.tooltip) for mark in chip.marks if mark.tooltip]
    text = escape(drawn_chip_text(picture, chip))
    title = f'title="{NEW_LINE.join(lines)}"'
    outer = f' data-token="{chip.token}"' if styler.is_scripted and chip.marker is None else ""
    inner = ""
    if _is_inside_word(picture, chip):
        # A search finds the word only if the chip's text is inert. An inert title is never shown,
        # so the chip has it too, for screen readers and for pages without the style sheet.
        outer, inner = f'{outer} role="img" {title}', ' inert=""'
    # With a direction of its own, a chip does not decide the direction of its line.
    markup = (
        f'<span {styler.attributes(" ".join(classes), style)} dir="ltr"{outer}>'
        f"<span{inner} {title}>{text}</span></span>"
    )
    if chip.marker is None and chip.token in picture.captions:
        before, after = write_caption(picture.captions[chip.token], None, styler)
        return before + markup + after
    return markup


def _is_inside_word(picture: Picture, chip: Chip) -> bool:
    if chip.position in (0, picture.end) or chip.position in picture.placement.segment_breaks:
        return False
    around = picture.placement.text[chip.position - 1 : chip.position + 1]
    return not any(map(str.isspace, around))


# In pixels, like the text's own size, so that hosts cannot pull labels and bars apart.
LINE_HEIGHT = 36
LANE_HEIGHT = 20
_FIRST_BAR = 6
_LABEL_SIZE = 11


class BarWriter:
    """Keeps the open annotation elements properly nested: the deepest lane is outermost."""

    def __init__(self, picture: Picture, styler: Styler) -> None:
        self._picture, self._styler = picture, styler
        self._open: list[LabelBar] = []
        self._opening, self._around = cache(self._write_opening), cache(self._write_around)

    def move_to(self, bars: list[LabelBar]) -> tuple[str, str]:
        """Return the closing and the opening tags after which exactly `bars` are open."""
        wanted = sorted(bars, key=lambda bar: -bar.lane)
        kept = 0
        while kept < min(len(wanted), len(self._open)) and wanted[kept] is self._open[kept]:
            kept += 1
        closing = "</span>" * (len(self._open) - kept)
        self._open = wanted
        return closing, "".join(
            self._opening(
                bar.lane, bar.annotation.label, bar.annotation in self._picture.cut_tokens
            )
            for bar in wanted[kept:]
        )

    def labels(self, bars: list[LabelBar], line_direction: str) -> tuple[str, str]:
        """Return what to put around the element where `bars` start, to hang labels on it."""
        text, start = self._picture.placement.text, bars[0].start
        end = min(bars[0].end, start + LONGEST_LABEL)
        direction = direction_of(text, start, end) or line_direction
        # A label has no direction, so between scripts it would drift to the far end of the phrase.
        mark = {"ltr": "&#8206;", "rtl": "&#8207;"}.get(
            direction_of(text, start, start + 1) or "", ""
        )
        mark = f'<span class="ts-tie">{mark}</span>' if mark else ""
        labels = "".join(self._label(bar, direction) for bar in bars)
        attributes = self._styler.attributes("ts-labelled", "position:relative")
        return f"<span {attributes}>{mark}{labels}", "</span>"

    def _write_opening(self, lane: int, label: str, cuts_token: bool) -> str:
        line = f"{bar_line(cuts_token)} {self._picture.palette.label(label)}"
        style = f"padding-bottom:{_FIRST_BAR + lane * LANE_HEIGHT}px;border-bottom:{line}"
        classes = "annotation ts-cuts" if cuts_token else "annotation"
        attributes = self._styler.attributes(classes, style)
        return f'<span {attributes} data-label="{escape(drawn_label(label))}">'

    def _label(self, bar: LabelBar, direction: str) -> str:
        annotation = bar.annotation
        before, after = self._around(shown_label(annotation), annotation.label, bar.lane, direction)
        place = f"{annotation.start}:{annotation.end}"
        if annotation in self._picture.cut_tokens:
            is_whole = annotation.end <= self._picture.end
            edge = self._picture.describe_cut(annotation) if is_whole else "an edge inside a token"
            place += escape(f"\nhas {edge}")
        return before + place + after

    def _write_around(self, shown: str, label: str, lane: int, direction: str) -> tuple[str, str]:
        """Return a label's markup before and after the positions in its tooltip."""
        side = "right" if direction == "rtl" else "left"
        style = (
            f"position:absolute;{side}:0;bottom:0;"
            f"margin-bottom:-{_FIRST_BAR + 16 + lane * LANE_HEIGHT}px;"
            f"font-size:{_LABEL_SIZE}px;line-height:14px;font-weight:bold;white-space:pre;"
            f"color:{self._picture.palette.label(label)}"
        )
        attributes = self._styler.attributes(f"ts-label ts-{side}", style)
        title = escape(escape_controls(shown))
        # A search skips inert text, and so finds the words around it. Screen readers get the title.
        return (
            f'<span {attributes} dir="auto" role="img" title="{title}&#10;',
            f'"><span inert="">{escape(drawn_label(shown))}</span></span>',
        )


def widest_label(picture: Picture) -> int:
    """Return how many pixels wide a line must be to hold any of the labels."""
    labels = {drawn_label(shown_label(bar.annotation)) for bar in picture.bars}
    # Bold letters are about as wide as plain ones of the next size.
    return ceil(max((widest_pixels(label, _LABEL_SIZE + 1) for label in labels), default=0))


def room_for(lanes: int) -> str:
    """Return the style of a block with this many lanes. Line height is shared above and below."""
    extra = lanes * LANE_HEIGHT
    shift = extra // 2
    return (
        f"position:relative;line-height:{LINE_HEIGHT + extra}px;"
        f"margin-top:-{shift}px;padding-bottom:{shift}px"
    )
