"""Draw a report's charts with matplotlib. Importing this module needs the `plot` extra."""

import io
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch

from tokenseam._base.wording import escape_controls, without_middle
from tokenseam.report import grid, metrics
from tokenseam.report.measurement import Measurement
from tokenseam.report.metrics import BYTE_SHARE, PERCENTILES, PREMIUM, TOKENS, Metric
from tokenseam.report.rows import grouped, total

_MAIN_FONT = "DejaVu Sans"  # It comes with matplotlib.
# XML cannot hold these two in any form.
_NOT_XML = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}


def _label(text: str, most: int = 36) -> str:
    """Shorten in the middle: names that share a start often differ at the end."""
    return without_middle(escape_controls(text).translate(_NOT_XML), most)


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
_GRID_PITCH = 0.27
_HISTOGRAM_PITCH = 1.05
_PIE_HEIGHT = 1.4
_PANEL_WIDTH = 2.7
_NOTE_PITCH = 0.18
_INK = "#22252a"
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


def write_charts(rows: Sequence[Measurement], charts: Sequence[str], kind: str) -> bytes:
    """Return the same file on every run. A PDF has each chart on a page of its own size."""
    if kind != "pdf":
        return draw_charts(rows, charts).picture(kind)
    stream = io.BytesIO()
    with PdfPages(stream, metadata={"CreationDate": None, "Title": "Tokenizer report"}) as pages:
        for chart in charts:
            pages.savefig(draw_charts(rows, [chart]))
    return stream.getvalue()


def draw_charts(rows: Sequence[Measurement], charts: Sequence[str]) -> ChartFigure:
    """Draw the named charts one above another, with the warnings that they need below."""
    painter = _Painter(rows)
    arranged, labels, across = painter.grid, painter.labels, len(painter.groups)
    bars = _BAR_PITCH * len(labels)
    # What draws each, the metric whose warnings it needs, and the height inside its frame.
    known: dict[str, tuple[Callable[[SubFigure, Metric], None], Metric, float]] = {
        "grid": (painter.cells, TOKENS, _GRID_PITCH * len(arranged.lines)),
        "lengths": (painter.lengths, PERCENTILES[0], _HISTOGRAM_PITCH * len(arranged.corpora)),
        "premium": (painter.bars, PREMIUM, bars),
        "shares": (painter.bars, BYTE_SHARE, bars),
        "counts": (painter.bars, TOKENS, bars),
        "pie": (painter.pies, BYTE_SHARE, _PIE_HEIGHT),
    }
    draws, shown, bodies = zip(*map(known.__getitem__, charts), strict=True)
    if {"grid", "lengths"} & set(charts):
        labels, across = labels + [one.corpus for one in arranged.corpora], len(arranged.tokenizers)
    width = max(6.5, 0.4 + 0.08 * max(len(_label(one)) for one in labels) + _PANEL_WIDTH * across)
    remarks = []
    if "grid" in charts and arranged.tokenizers[1:]:
        remarks += ["Each row of the grid has its own scale.", arranged.rule]
    if "premium" in charts:
        remarks.append(_label(metrics.premium_explanation(rows), 400))
    remarks += metrics.warnings_of(rows, shown)
    notes = [line for remark in remarks for line in textwrap.wrap(remark, int(width * 15))]
    heights = [*(_CHART_FRAME + body for body in bodies), 0.05 + _NOTE_PITCH * len(notes)]

    layout = ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.1)
    figure = ChartFigure((width, sum(heights)), layout=layout, facecolor="white")
    *parts, foot = figure.subfigures(len(heights), height_ratios=heights, squeeze=False).ravel()
    for draw, part, metric in zip(draws, parts, shown, strict=True):
        draw(part, metric)
    # An SVG names each clipping box by a hash of its position, whose last bit varies between runs.
    for axes in figure.axes:
        for artist in (*axes.patches, *axes.lines):
            artist.set_clip_on(False)
    foot.text(0.01, 1, "\n".join(notes), va="top", size=8, color=_INK, **painter.style)
    return figure


class _Painter:
    """Draws each kind of chart of some rows. `style` has the text properties for their names."""

    def __init__(self, rows: Sequence[Measurement]) -> None:
        self._rows, self.grid, self.groups = rows, grid.Grid.of(rows), metrics.groups_of(rows)
        self.labels = list(dict.fromkeys(label for one in self.groups for label, _ in one.rows))
        names = "".join(_label(row.tokenizer) + _label(row.corpus) for row in rows)
        families = _families_for(set(map(ord, names)))
        # Dollar signs would otherwise start a formula.
        self.style: dict[str, Any] = {"family": families, "parse_math": False, "usetex": False}

    def bars(self, part: SubFigure, metric: Metric) -> None:
        titles = {BYTE_SHARE: metrics.BYTE_SHARE_TITLE, TOKENS: "Tokens"}
        self._title(part, titles.get(metric) or metrics.premium_title(self._rows))
        if metric is not PREMIUM:
            _draw_legend(part)
        # The room on the right is for the figures.
        reach = 1.35 * metric.largest(self._rows)
        all_axes = self._bar_axes(part, [one.heading for one in self.groups], self.labels, reach)
        for axes, group in zip(all_axes, self.groups, strict=True):
            for label, row in group.rows:
                if metric.value(row) is not None:
                    _draw_bar(axes, self.labels.index(label), row, metric)

    def cells(self, part: SubFigure, metric: Metric) -> None:
        self._title(part, self.grid.title)
        lines = self.grid.lines
        all_axes = self._bar_axes(part, self.grid.tokenizers, [one.corpus for one in lines], 3)
        for number, line in enumerate(lines):
            for axes, cell in zip(all_axes, line.cells, strict=True):
                if cell:
                    end = self.grid.share_of_bar(line, cell)
                    axes.barh(number, end, 0.7, color=cell.color)
                    text = f"{metric.marked(cell.row)}  {cell.summary}"
                    _write_beside(axes, text, end, number, is_bold=cell.standing == "best")

    def lengths(self, part: SubFigure, metric: Metric) -> None:
        self._title(part, metrics.LENGTHS_TITLE)
        table = part.subplots(len(self.grid.corpora), len(self.grid.tokenizers), squeeze=False)
        for line, all_axes in zip(self.grid.corpora, table, strict=True):
            label = _label(line.corpus)
            all_axes[0].set_ylabel(label, rotation=0, ha="right", size=9, **self.style)
            for axes, cell in zip(all_axes, line.cells, strict=True):
                axes.set(xticks=[], yticks=[])
                axes.spines[["left", "top", "right"]].set_visible(False)
                if cell and cell.row.length_counts:
                    _draw_histogram(axes, line, cell.row, metric.marks(cell.row))
        for axes, tokenizer in zip(table[0], self.grid.tokenizers, strict=True):
            axes.set_title(_label(tokenizer), loc="left", size=10, **self.style)

    def pies(self, part: SubFigure, metric: Metric) -> None:
        self._title(part, "All corpora, weighted by their tokens")
        _draw_legend(part)
        totals = [total(own) for own in grouped(self._rows, "tokenizer").values()]
        for axes, row in zip(part.subplots(1, len(totals), squeeze=False)[0], totals, strict=True):
            axes.set_title(_label(row.tokenizer), size=10, **self.style)
            axes.set_axis_off()
            if row.tokens:
                sizes = [row.byte_tokens, row.tokens - row.byte_tokens]
                axes.pie(sizes, colors=[grid.BYTE_COLOR, grid.NON_BYTE_COLOR], **_RING)
                axes.text(0, 0, f"{metric.marked(row)}\nbyte", ha="center", va="center", size=9)

    def _title(self, part: SubFigure, title: str) -> None:
        part.suptitle(_label(title, 100), x=0.01, ha="left", size=11, weight="bold", **self.style)

    def _bar_axes(
        self, part: SubFigure, headings: list[str], labels: list[str], reach: float
    ) -> list[Axes]:
        """Make a bare panel under each heading, with a line for each label."""
        all_axes = list(part.subplots(1, len(headings), squeeze=False)[0])
        for axes, heading in zip(all_axes, headings, strict=True):
            axes.set_title(_label(heading), loc="left", size=10, **self.style)
            axes.set(xlim=(0, reach), ylim=(len(labels) - 0.5, -0.5))
            axes.set(xticks=[], yticks=[], frame_on=False)
            axes.tick_params(length=0)
        all_axes[0].set_yticks(range(len(labels)), list(map(_label, labels)), size=9, **self.style)
        return all_axes


def _write_beside(axes: Axes, text: str, end: float, line: int, is_bold: bool = False) -> None:
    weight = "bold" if is_bold else "normal"
    axes.annotate(
        text, (end, line), (4, 0), textcoords="offset points", va="center", size=8.5, weight=weight
    )


def _draw_histogram(axes: Axes, line: grid.Line, row: Measurement, marks: str) -> None:
    bins, limit, within = line.histogram(row)
    tallest = max(one.documents for one in bins)
    # A single long document must stay visible beside thousands of short ones.
    heights = [max(one.documents, tallest / 40) if one.documents else 0 for one in bins]
    colors = [grid.LOST_COLOR if one.is_cut else grid.BAR_COLOR for one in bins]
    axes.bar(range(len(bins)), heights, 0.85, color=colors, align="edge")
    axes.set(xlim=(0, len(bins)), ylim=(0, 1.35 * tallest))
    axes.set_xticks([0, len(bins) - 1], ["0", f"{bins[-1].least:,}+"], size=7)
    caption = "  ".join(f"{metric.heading} {metric.text(row)}" for metric in PERCENTILES) + marks
    if limit is not None:
        caption += f"\n{metrics.cut_text(row)}"
        at = len(bins) if within is None else within
        if within is not None:
            axes.axvline(at, color=_INK, linestyle="--", linewidth=0.8)
        text = f" {limit:,} " + ("→" if within is None else "")
        side = "left" if 2 * at < len(bins) else "right"
        axes.text(at, 1.35 * tallest, text, ha=side, va="top", size=7)
    axes.set_xlabel(caption, size=7, labelpad=1, loc="left")


def _draw_bar(axes: Axes, line: int, row: Measurement, metric: Metric) -> None:
    value = metric.value(row) or 0
    if metric is PREMIUM:
        color = grid.DOUBTFUL_COLOR if metric.marks(row) else grid.BAR_COLOR
        axes.barh(line, value, 0.7, color=color)
        end = value
    else:
        of_bytes, end = (value, 1) if metric is BYTE_SHARE else (row.byte_tokens, row.tokens)
        axes.barh(line, of_bytes, 0.7, color=grid.BYTE_COLOR)
        axes.barh(line, end - of_bytes, 0.7, left=of_bytes, color=grid.NON_BYTE_COLOR)
    _write_beside(axes, metric.marked(row), end, line)


def _draw_legend(part: SubFigure) -> None:
    kinds = {"byte": grid.BYTE_COLOR, "non-byte": grid.NON_BYTE_COLOR}
    handles = [Patch(color=color, label=label) for label, color in kinds.items()]
    part.legend(
        handles=handles, loc="upper right", ncols=2, frameon=False, fontsize=9, handlelength=1
    )
