"""Draw a report's charts with matplotlib. Importing this module needs the `plot` extra."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch
from matplotlib.text import Text

from tokenseam._base.wording import escape_controls, without_middle
from tokenseam.report import grid, metrics
from tokenseam.report.measurement import Measurement
from tokenseam.report.metrics import BYTE_SHARE, PERCENTILES, ChartName, Metric
from tokenseam.report.rows import totals_of

_MAIN_FONT = "DejaVu Sans"  # It comes with matplotlib.
# XML cannot hold these two in any form.
_NOT_XML = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}


def _label(text: str, most: int = 36) -> str:
    """Shorten in the middle: names that share a start often differ at the end."""
    return without_middle(escape_controls(text).translate(_NOT_XML), most)


def _families_for(text: str) -> list[str]:
    families = [_MAIN_FONT]
    missing = set(map(ord, text)) - get_font(findfont(_MAIN_FONT)).get_charmap().keys()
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
_BAR_PITCH = 0.25
_CHART_FRAME = 1.0
_HISTOGRAM_PITCH = 1.05
_PIE_HEIGHT = 1.4
_PANEL_WIDTH = 2.7
_NOTE_PITCH = 0.18
_INK = "#22252a"
_BYTE_COLORS = {"byte": grid.BYTE_COLOR, "non-byte": grid.NON_BYTE_COLOR}
_RING: dict[str, Any] = {"startangle": 90, "counterclock": False, "wedgeprops": {"width": 0.4}}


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


def write_charts(rows: Sequence[Measurement], charts: Sequence[ChartName], kind: str) -> bytes:
    """Return the same file on every run. A PDF has each chart on a page of its own size."""
    if kind != "pdf":
        return draw_charts(rows, charts).picture(kind)
    stream = io.BytesIO()
    with PdfPages(stream, metadata={"CreationDate": None, "Title": "Tokenizer report"}) as pages:
        for chart in charts:
            pages.savefig(draw_charts(rows, [chart]))
    return stream.getvalue()


def draw_charts(rows: Sequence[Measurement], names: Sequence[ChartName]) -> ChartFigure:
    """Draw the named charts one above another, with the warnings that they need below."""
    arranged = grid.Grid(rows)
    charts, groups = [arranged.charts[name] for name in names], arranged.groups(arranged.lines)
    labels = [*(label for label, _ in groups[0][1]), *(line.corpus for line in arranged.lines)]
    across = len(arranged.tokenizers if {"lengths", "pie"} & {*names} else groups)
    width = max(6.5, 0.4 + 0.08 * max(len(_label(one)) for one in labels) + _PANEL_WIDTH * across)
    remarks = [*dict.fromkeys(_label(chart.remark, 400) for chart in charts)]
    remarks += [arranged.rule] * ("grid" in names)
    remarks += metrics.warnings_of(rows, [chart.metric for chart in charts])
    notes = [line for remark in remarks for line in textwrap.wrap(remark, int(width * 15))]
    bodies = {"lengths": _HISTOGRAM_PITCH * len(arranged.corpora), "pie": _PIE_HEIGHT}
    heights = [_CHART_FRAME + bodies.get(name, _BAR_PITCH * len(groups[0][1])) for name in names]
    heights.append(0.05 + _NOTE_PITCH * len(notes))

    layout = ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.1)
    figure = ChartFigure((width, sum(heights)), layout=layout, facecolor="white")
    *parts, foot = figure.subfigures(len(heights), height_ratios=heights, squeeze=False).ravel()
    for name, chart, part in zip(names, charts, parts, strict=True):
        part.suptitle(_label(chart.title, 100), x=0.01, ha="left", size=11, weight="bold")
        if name == "lengths":
            _draw_lengths(part, arranged)
        elif name == "pie":
            _draw_pies(part, rows)
        else:
            _draw_bars(part, arranged, name)
        if name in ("shares", "counts", "pie"):
            key = [Patch(color=color, label=label) for label, color in _BYTE_COLORS.items()]
            part.legend(handles=key, ncols=2, frameon=False, fontsize=9, handlelength=1)
    foot.text(0.01, 1, "\n".join(notes), va="top", size=8, color=_INK)
    # An SVG names each clipping box by a hash of its position, whose last bit varies between runs.
    for axes in figure.axes:
        for artist in (*axes.patches, *axes.lines):
            artist.set_clip_on(False)
    families = _families_for("".join(_label(row.tokenizer) + _label(row.corpus) for row in rows))
    for text in figure.findobj(Text):
        # Dollar signs would otherwise start a formula.
        text.set(family=families, parse_math=False, usetex=False)
    return figure


def _draw_bars(part: SubFigure, arranged: grid.Grid, name: ChartName) -> None:
    metric = arranged.charts[name].metric
    groups = arranged.groups(arranged.lines if name == "grid" else arranged.corpora)
    labels = [_label(label) for label, _ in groups[0][1]]
    # The room on the right is for the figures.
    reach = 3 if name == "grid" else 1.35 * metric.largest(arranged.rows)
    all_axes = part.subplots(1, len(groups), squeeze=False)[0]
    for axes, (heading, cells) in zip(all_axes, groups, strict=True):
        axes.set_title(_label(heading), loc="left", size=10)
        axes.set(xlim=(0, reach), ylim=(len(labels) - 0.5, -0.5))
        axes.set(xticks=[], yticks=[], frame_on=False)
        axes.tick_params(length=0)
        for line, (_, cell) in enumerate(cells):
            if cell:
                _draw_bar(axes, line, cell, name, metric)
    all_axes[0].set_yticks(range(len(labels)), labels, size=9)


def _draw_lengths(part: SubFigure, arranged: grid.Grid) -> None:
    table = part.subplots(len(arranged.corpora), len(arranged.tokenizers), squeeze=False)
    for line, all_axes in zip(arranged.corpora, table, strict=True):
        all_axes[0].set_ylabel(_label(line.corpus), rotation=0, ha="right", size=9)
        for axes, cell in zip(all_axes, line.cells, strict=True):
            axes.set(xticks=[], yticks=[])
            axes.spines[["left", "top", "right"]].set_visible(False)
            if cell and cell.row.length_counts:
                _draw_histogram(axes, cell)
            elif cell and not cell.row.documents:
                axes.set_xlabel("no documents", size=7, loc="left")
    for axes, tokenizer in zip(table[0], arranged.tokenizers, strict=True):
        axes.set_title(_label(tokenizer), loc="left", size=10)


def _draw_pies(part: SubFigure, rows: Sequence[Measurement]) -> None:
    totals = totals_of(rows)
    for axes, row in zip(part.subplots(1, len(totals), squeeze=False)[0], totals, strict=True):
        axes.set_title(_label(row.tokenizer), size=10)
        axes.set_axis_off()
        if row.tokens:
            sizes = [row.byte_tokens, row.tokens - row.byte_tokens]
            axes.pie(sizes, colors=[*_BYTE_COLORS.values()], **_RING)
            axes.text(0, 0, f"{BYTE_SHARE.marked(row)}\nbyte", ha="center", va="center", size=9)


def _draw_histogram(axes: Axes, cell: grid.Contender) -> None:
    row, bins, limit = cell.row, cell.histogram(), cell.row.max_length
    tallest = max(one.documents for one in bins)
    # A single long document must stay visible beside thousands of short ones.
    heights = [max(one.documents, tallest / 40) if one.documents else 0 for one in bins]
    colors = [grid.LOST_COLOR if one.is_cut else grid.BAR_COLOR for one in bins]
    axes.bar(range(len(bins)), heights, 0.85, color=colors, align="edge")
    axes.set(xlim=(0, len(bins)), ylim=(0, 1.35 * tallest))
    axes.set_xticks([0, len(bins) - 1], ["0", f"{bins[-1].least:,}+"], size=7)
    caption = "  ".join(f"{metric.heading} {metric.text(row)}" for metric in PERCENTILES)
    caption += PERCENTILES[0].marks(row)
    if limit is not None:
        caption += f"\n{metrics.cut_text(row)}"
        at, is_in_sight = sum(not one.is_cut for one in bins), bins[-1].is_cut
        if is_in_sight:
            axes.axvline(at, color=_INK, linestyle="--", linewidth=0.8)
        text = f" limit {limit:,} " + ("" if is_in_sight else "→")
        side = "left" if 2 * at < len(bins) else "right"
        axes.text(at, 1.35 * tallest, text, ha=side, va="top", size=7)
    axes.set_xlabel(caption, size=7, labelpad=1, loc="left")


def _draw_bar(axes: Axes, line: int, cell: grid.Contender, name: ChartName, metric: Metric) -> None:
    row, text, weight = cell.row, metric.marked(cell.row), "normal"
    if name == "grid":
        parts = {cell.color: cell.share}
        text, weight = f"{text}  {cell.summary}", "bold" if cell.standing == "best" else weight
    elif name == "premium":
        parts = {grid.DOUBTFUL_COLOR if metric.marks(row) else grid.BAR_COLOR: row.premium or 0}
    else:
        unit, others = 1 if name == "counts" else row.tokens or 1, row.tokens - row.byte_tokens
        parts = {grid.BYTE_COLOR: row.byte_tokens / unit, grid.NON_BYTE_COLOR: others / unit}
    end = 0.0
    for color, length in parts.items():
        axes.barh(line, length, 0.7, left=end, color=color)
        end += length
    axes.annotate(
        text, (end, line), (4, 0), textcoords="offset points", va="center", size=8.5, weight=weight
    )
