"""Draw a report's charts with matplotlib. Importing this module needs the `plot` extra."""

import io
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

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


class _BarGroups(NamedTuple):
    """The bars' labels, and for each panel a row per label; combined reports can leave gaps."""

    labels: list[str]
    panels: dict[str, list[Measurement | None]]

    @classmethod
    def of(cls, rows: Sequence[Measurement]) -> "_BarGroups":
        groups = metrics.groups_of(rows)
        labels = list(dict.fromkeys(label for group in groups for label, _ in group.rows))
        return cls(labels, {one.heading: list(map(dict(one.rows).get, labels)) for one in groups})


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
    panels, arranged = _BarGroups.of(rows), grid.Grid.of(rows)
    lettering = Lettering([name for row in rows for name in (row.tokenizer, row.corpus)])
    measured = {
        "grid": TOKENS,
        "lengths": PERCENTILES[0],
        "premium": PREMIUM,
        "shares": BYTE_SHARE,
        "counts": TOKENS,
        "pie": BYTE_SHARE,
    }
    labels, across = panels.labels, len(panels.panels)
    if {"grid", "lengths"} & set(charts):
        labels, across = (
            [*labels, *(line.corpus for line in arranged.lines)],
            len(arranged.tokenizers),
        )
    longest = max(len(lettering.label(label)) for label in labels)
    width = max(6.5, 0.4 + 0.08 * longest + _PANEL_WIDTH * across)
    remarks = (
        ["Each row of the grid has its own scale."]
        if "grid" in charts and arranged.tokenizers[1:]
        else []
    )
    remarks += [arranged.rule] if "grid" in charts and arranged.has_losses else []
    remarks += (
        [lettering.label(metrics.premium_explanation(rows), 400)] if "premium" in charts else []
    )
    remarks += metrics.warnings_of(rows, [measured[chart] for chart in charts])
    notes = [line for remark in remarks for line in textwrap.wrap(remark, int(width * 15))]
    special_heights = {
        "grid": _CHART_FRAME + _GRID_PITCH * len(arranged.lines_with_total),
        "lengths": _CHART_FRAME + _HISTOGRAM_PITCH * len(arranged.lines),
        "pie": _PIE_HEIGHT,
    }
    bars_height = _CHART_FRAME + _BAR_PITCH * len(panels.labels)
    heights = [special_heights.get(chart, bars_height) for chart in charts]
    heights.append(0.05 + _NOTE_PITCH * len(notes))

    layout = ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.1)
    figure = ChartFigure((width, sum(heights)), layout=layout, facecolor="white")
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False).ravel()
    for chart, part in zip(charts, parts, strict=False):
        if chart == "pie":
            _draw_pies(part, rows, lettering)
        elif chart == "grid":
            _draw_grid(part, arranged, lettering)
        elif chart == "lengths":
            _draw_lengths(part, arranged, lettering)
        else:
            _draw_bars(part, rows, panels, measured[chart], lettering)
    # An SVG names each clipping box by a hash of its position, whose last bit varies between runs.
    for axes in figure.axes:
        for artist in (*axes.patches, *axes.lines):
            artist.set_clip_on(False)
    parts[-1].text(0.01, 1, "\n".join(notes), va="top", size=8, color=_INK, **lettering.style)
    return figure


def _draw_bars(
    part: SubFigure,
    rows: Sequence[Measurement],
    panels: _BarGroups,
    metric: Metric,
    lettering: Lettering,
) -> None:
    titles = {BYTE_SHARE: metrics.BYTE_SHARE_TITLE, TOKENS: "Tokens"}
    _write_title(part, titles.get(metric) or metrics.premium_title(rows), lettering)
    if metric is not PREMIUM:
        _draw_legend(part)
    # The room on the right is for the figures.
    reach = 1.35 * metric.largest(rows)
    all_axes = _bar_axes(part, list(panels.panels), panels.labels, reach, lettering)
    for axes, panel in zip(all_axes, panels.panels.values(), strict=True):
        for line, row in enumerate(panel):
            if row and metric.value(row) is not None:
                _draw_bar(axes, line, row, metric)


def _bar_axes(
    part: SubFigure, headings: list[str], labels: list[str], reach: float, lettering: Lettering
) -> list[Axes]:
    """Make a bare panel under each heading, with a line for each label."""
    all_axes = list(part.subplots(1, len(headings), squeeze=False)[0])
    for axes, heading in zip(all_axes, headings, strict=True):
        axes.set_title(lettering.label(heading), loc="left", size=10, **lettering.style)
        axes.set(xlim=(0, reach), ylim=(len(labels) - 0.5, -0.5))
        axes.set(xticks=[], yticks=[], frame_on=False)
        axes.tick_params(length=0)
    shown = list(map(lettering.label, labels))
    all_axes[0].set_yticks(range(len(shown)), shown, size=9, **lettering.style)
    return all_axes


def _write_beside(axes: Axes, text: str, end: float, line: int, is_bold: bool = False) -> None:
    weight = "bold" if is_bold else "normal"
    axes.annotate(
        text, (end, line), (4, 0), textcoords="offset points", va="center", size=8.5, weight=weight
    )


def _draw_grid(part: SubFigure, arranged: grid.Grid, lettering: Lettering) -> None:
    _write_title(part, arranged.title, lettering)
    lines = arranged.lines_with_total
    all_axes = _bar_axes(part, arranged.tokenizers, [line.corpus for line in lines], 3, lettering)
    for number, line in enumerate(lines):
        for axes, cell in zip(all_axes, line.cells, strict=True):
            if cell:
                end = arranged.share_of_bar(line, cell)
                axes.barh(number, end, 0.7, color=cell.color)
                text = f"{TOKENS.text(cell.row)}{TOKENS.marks(cell.row)}  {cell.summary}"
                _write_beside(axes, text, end, number, is_bold=cell.standing == "best")


def _draw_lengths(part: SubFigure, arranged: grid.Grid, lettering: Lettering) -> None:
    _write_title(part, metrics.LENGTHS_TITLE, lettering)
    table = part.subplots(len(arranged.lines), len(arranged.tokenizers), squeeze=False)
    for line, all_axes in zip(arranged.lines, table, strict=True):
        label = lettering.label(line.corpus)
        all_axes[0].set_ylabel(label, rotation=0, ha="right", size=9, **lettering.style)
        for axes, cell in zip(all_axes, line.cells, strict=True):
            axes.set(xticks=[], yticks=[])
            axes.spines[["left", "top", "right"]].set_visible(False)
            if cell and cell.row.length_counts:
                _draw_histogram(axes, line, cell.row)
    for axes, tokenizer in zip(table[0], arranged.tokenizers, strict=True):
        axes.set_title(lettering.label(tokenizer), loc="left", size=10, **lettering.style)


def _draw_histogram(axes: Axes, line: grid.Line, row: Measurement) -> None:
    bins, limit, within = line.histogram(row)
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
    _write_beside(axes, metric.text(row) + metric.marks(row), end, line)


def _draw_pies(part: SubFigure, rows: Sequence[Measurement], lettering: Lettering) -> None:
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
        lettering.label(title, 100), x=0.01, ha="left", size=11, weight="bold", **lettering.style
    )


def _draw_legend(part: SubFigure) -> None:
    kinds = {"byte": grid.BYTE_COLOR, "non-byte": grid.NON_BYTE_COLOR}
    handles = [Patch(color=color, label=label) for label, color in kinds.items()]
    part.legend(
        handles=handles, loc="upper right", ncols=2, frameon=False, fontsize=9, handlelength=1
    )
