"""Draw a report's charts with matplotlib. Importing this module needs the `plot` extra."""

import io
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch

from tokenseam._base.wording import escape_controls
from tokenseam.report import columns, grid
from tokenseam.report.columns import BYTE_SHARE, PREMIUM, TOKENS, Column
from tokenseam.report.rows import Row, grouped, total

_MAIN_FONT = "DejaVu Sans"  # It comes with matplotlib.
# XML cannot hold these two in any form.
_NOT_XML = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}


class Lettering:
    """Holds `style`, the text properties for these names."""

    def __init__(self, names: Iterable[str]) -> None:
        letters = set(map(ord, "".join(map(self.label, names))))
        # Dollar signs would otherwise start a formula.
        self.style: dict[str, Any] = {
            "family": _families_for(letters),
            "parse_math": False,
            "usetex": False,
        }

    @staticmethod
    def label(text: str, most: int = 36) -> str:
        """Shorten in the middle: names that share a start often differ at the end."""
        text = escape_controls(text).translate(_NOT_XML)
        return text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 + 1 :]}"


def _families_for(letters: set[int]) -> list[str]:
    families = [_MAIN_FONT]
    missing = letters - get_font(findfont(_MAIN_FONT)).get_charmap().keys()
    upright = [font for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400)]
    for font in sorted(upright, key=lambda font: ("Sans" not in font.name, font.name)):
        if not missing:
            break
        # matplotlib's last resort claims every letter, and draws a box for each.
        if "Last Resort" not in font.name and (
            covered := missing & get_font(font.fname).get_charmap().keys()
        ):
            families.append(font.name)
            missing -= covered
    return [*families, "sans-serif"]


# In inches.
_BAR_PITCH = 0.23
_CHART_FRAME = 1.0
_PIE_HEIGHT = 2.4
_PANEL_WIDTH = 2.7
_NOTE_PITCH = 0.18
_INK = "#22252a"


class ChartFigure(Figure):
    """A figure that shows itself in a notebook without pyplot, and so without global state."""

    def picture(self, suffix: str, dpi: int = 150) -> bytes:
        """Return the same PNG or SVG bytes on every run."""
        stream = io.BytesIO()
        metadata = {"Date": None, "Creator": None} if suffix == "svg" else {"Software": None}
        with matplotlib.rc_context({"svg.hashsalt": "tokenseam", "svg.fonttype": "none"}):
            self.savefig(stream, format=suffix, dpi=dpi, metadata=metadata)
        return stream.getvalue()

    def _repr_png_(self) -> bytes:
        return self.picture("png", dpi=100)

    def __repr__(self) -> str:
        return "<Charts of a report>"


def draw_charts(rows: Sequence[Row], charts: Sequence[str]) -> ChartFigure:
    """Draw the named charts one above another, with the warnings that they need below."""
    panels = grid.Grid.of(rows)
    lettering = Lettering([name for row in rows for name in (row.tokenizer, row.corpus)])
    measured = {"premium": PREMIUM, "shares": BYTE_SHARE, "counts": TOKENS, "pie": BYTE_SHARE}
    longest = max(len(lettering.label(label)) for label in panels.labels)
    width = max(6.5, 0.4 + 0.08 * longest + _PANEL_WIDTH * len(panels.panels))
    notes = [
        line
        for warning in columns.warnings_of(rows, [measured[chart] for chart in charts])
        for line in textwrap.wrap(warning, int(width * 15))
    ]
    bars_height = _CHART_FRAME + _BAR_PITCH * len(panels.labels)
    heights = [_PIE_HEIGHT if chart == "pie" else bars_height for chart in charts]
    heights.append(0.05 + _NOTE_PITCH * len(notes))

    layout = ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.1)
    figure = ChartFigure((width, sum(heights)), layout=layout, facecolor="white")
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False).ravel()
    for chart, part in zip(charts, parts, strict=False):
        if chart == "pie":
            _draw_pies(part, rows, lettering)
        else:
            _draw_bars(part, rows, panels, measured[chart], lettering)
    parts[-1].text(0.01, 1, "\n".join(notes), va="top", size=8, color=_INK)
    return figure


def _draw_bars(
    part: SubFigure, rows: Sequence[Row], panels: grid.Grid, column: Column, lettering: Lettering
) -> None:
    titles = {BYTE_SHARE: "Byte tokens: their share of all tokens", TOKENS: "Tokens"}
    _write_title(part, titles.get(column) or columns.premium_title(rows), lettering)
    if column is not PREMIUM:
        _draw_legend(part)
    all_axes = part.subplots(1, len(panels.panels), squeeze=False)[0]
    for axes, (heading, panel) in zip(all_axes, panels.panels.items(), strict=True):
        axes.set_title(lettering.label(heading), loc="left", size=10, **lettering.style)
        # The room on the right is for the figures.
        axes.set(xlim=(0, 1.35 * grid.largest(rows, column)), ylim=(len(panel) - 0.5, -0.5))
        axes.set(xticks=[], yticks=[], frame_on=False)
        axes.tick_params(length=0)
        for line, row in enumerate(panel):
            if row and column.value(row) is not None:
                _draw_bar(axes, line, row, column)
    labels = list(map(lettering.label, panels.labels))
    all_axes[0].set_yticks(range(len(labels)), labels, size=9, **lettering.style)


def _draw_bar(axes: Axes, line: int, row: Row, column: Column) -> None:
    value = column.value(row) or 0
    if column is PREMIUM:
        color = grid.DOUBTFUL_COLOR if column.marks(row) else grid.PREMIUM_COLOR
        axes.barh(line, value, 0.7, color=color)
        end = value
    else:
        of_bytes, end = (value, 1) if column is BYTE_SHARE else (row.byte_tokens, row.tokens)
        axes.barh(line, of_bytes, 0.7, color=grid.BYTE_COLOR)
        axes.barh(line, end - of_bytes, 0.7, left=of_bytes, color=grid.NON_BYTE_COLOR)
    text = column.text(row) + column.marks(row)
    axes.annotate(text, (end, line), (4, 0), textcoords="offset points", va="center", size=8.5)


def _draw_pies(part: SubFigure, rows: Sequence[Row], lettering: Lettering) -> None:
    _write_title(part, "All corpora, weighted by their tokens", lettering)
    _draw_legend(part)
    totals = [total(own) for own in grouped(rows, "tokenizer").values()]
    for axes, row in zip(part.subplots(1, len(totals), squeeze=False)[0], totals, strict=True):
        axes.set_title(lettering.label(row.tokenizer), size=10, **lettering.style)
        axes.set_axis_off()
        if row.tokens:
            axes.pie(
                [row.byte_tokens, row.tokens - row.byte_tokens],
                colors=[grid.BYTE_COLOR, grid.NON_BYTE_COLOR],
                startangle=90,
                counterclock=False,
                wedgeprops={"width": 0.4},
            )
            share = BYTE_SHARE.text(row) + BYTE_SHARE.marks(row)
            axes.text(0, 0, f"{share}\nbyte", ha="center", va="center", size=9)


def _write_title(part: SubFigure, title: str, lettering: Lettering) -> None:
    part.suptitle(
        lettering.label(title, 80), x=0.01, ha="left", size=11, weight="bold", **lettering.style
    )


def _draw_legend(part: SubFigure) -> None:
    kinds = {"byte": grid.BYTE_COLOR, "non-byte": grid.NON_BYTE_COLOR}
    handles = [Patch(color=color, label=label) for label, color in kinds.items()]
    part.legend(
        handles=handles, loc="upper right", ncols=2, frameon=False, fontsize=9, handlelength=1
    )
