"""Write annotations as underlines that wrap with the text, and their labels."""

from functools import cache

from tokenseam._base.directions import direction_of
from tokenseam._base.wording import escape_controls
from tokenseam.alignment.annotations import shown_label
from tokenseam.rendering.html.styler import Styler, escape
from tokenseam.rendering.lanes import LONGEST_LABEL, Bar
from tokenseam.rendering.picture import Picture

# In pixels, like the text's own size, so that hosts cannot pull labels and bars apart.
LINE_HEIGHT = 36
_LANE_HEIGHT = 20
_FIRST_BAR = 6


class BarWriter:
    """Keeps the open annotation elements properly nested: the deepest lane is outermost."""

    def __init__(self, picture: Picture, styler: Styler) -> None:
        self._picture, self._styler = picture, styler
        self._open: list[Bar] = []
        self._opening, self._around = cache(self._write_opening), cache(self._write_around)

    def move_to(self, bars: list[Bar]) -> tuple[str, str]:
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

    def labels(self, bars: list[Bar], line_direction: str) -> tuple[str, str]:
        """Return what to put around the element where `bars` start, to hang labels on it."""
        text, start = self._picture.placement.text, bars[0].start
        end = min(bars[0].end, start + LONGEST_LABEL)
        direction = direction_of(text, start, end) or line_direction
        # A label has no direction, so between scripts it would drift to the far end of the phrase.
        mark = {"ltr": "&lrm;", "rtl": "&rlm;"}.get(direction_of(text, start, start + 1) or "", "")
        mark = f'<span class="ts-tie">{mark}</span>' if mark else ""
        labels = "".join(self._label(bar, direction) for bar in bars)
        return f"<span {self._styler.attributes('', 'position:relative')}>{mark}{labels}", "</span>"

    def _write_opening(self, lane: int, label: str, cuts_token: bool) -> str:
        line = f"{bar_line(cuts_token)} {self._picture.options.palette.label(label)}"
        style = f"padding-bottom:{_FIRST_BAR + lane * _LANE_HEIGHT}px;border-bottom:{line}"
        classes = "annotation ts-cuts" if cuts_token else "annotation"
        attributes = self._styler.attributes(classes, style)
        return f'<span {attributes} data-label="{escape(_shortened(label))}">'

    def _label(self, bar: Bar, direction: str) -> str:
        annotation = bar.annotation
        before, after = self._around(shown_label(annotation), annotation.label, bar.lane, direction)
        place = f"{annotation.start}:{annotation.end}"
        if annotation in self._picture.cut_tokens:
            place += escape(f"\nhas {self._picture.describe_cut(annotation)}")
        return before + place + after

    def _write_around(self, shown: str, label: str, lane: int, direction: str) -> tuple[str, str]:
        """Return a label's markup before and after the positions in its tooltip."""
        style = (
            f"position:absolute;{'right' if direction == 'rtl' else 'left'}:0;"
            f"bottom:-{_FIRST_BAR + 16 + lane * _LANE_HEIGHT}px;"
            "font-size:11px;line-height:14px;font-weight:bold;white-space:pre;"
            f"color:{self._picture.options.palette.label(label)}"
        )
        attributes = self._styler.attributes("ts-label", style)
        before = f'<span {attributes} dir="auto" title="{escape(escape_controls(shown))}&#10;'
        return before, f'">{escape(_shortened(shown))}</span>'


def bar_line(cuts_token: bool) -> str:
    return "2px dashed" if cuts_token else "2px solid"


def room_for(lanes: int) -> str:
    """Return the style of a block with this many lanes. Line height is shared above and below."""
    extra = lanes * _LANE_HEIGHT
    shift = extra // 2
    return f"line-height:{LINE_HEIGHT + extra}px;margin-top:-{shift}px;padding-bottom:{shift}px"


def _shortened(label: str) -> str:
    return escape_controls(
        label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"
    )
