"""Write a report as HTML. Its bars are plain elements, so it needs no plotting library."""

import hashlib
from collections.abc import Sequence

from markupsafe import Markup

from tokenseam.rendering.colors import Palette
from tokenseam.rendering.html.document import open_page, open_root
from tokenseam.rendering.html.legend import legend_items
from tokenseam.rendering.html.style_sheet import style_sheet
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.templating import render_template, templates
from tokenseam.rendering.view import SingleDrawing, View
from tokenseam.report import captions, grid, metrics
from tokenseam.report.measurement import Measurement

# The most rows whose examples all take room from the start.
_MOST_UNFOLDED = 6


def write_html(rows: Sequence[Measurement], *, page: bool) -> str:
    arranged = grid.Grid.of(rows)
    groups = metrics.groups_of(rows)
    tables = metrics.tables_of(rows)
    examples = {id(row): list(captions.examples_of(row)) for row in rows}
    # Two reports in one notebook must not link into each other, and no id may be random.
    digest = hashlib.sha256(ascii(rows).encode()).hexdigest()[:8]
    anchors = {id(row): f"ts-{digest}-{number}" for number, row in enumerate(rows)}
    widths = {len(arranged.tokenizers), *(len(shown) for shown in tables.values())}
    rules = templates.get_template("report/templates/report.css").render(widths=sorted(widths))
    sheet = Markup(style_sheet() + rules)
    styler = Styler(is_inline=True)

    def legend_of(line: grid.Line) -> list[tuple[Markup, str]]:
        shown = [one for row in line.rows for _, some in examples[id(row)] for one in some]
        pictures = [one.picture for one in shown if one.picture]
        return list(legend_items(pictures, styler)) if pictures else []

    body = render_template(
        "report/templates/report.html",
        styler,
        captions=captions,
        metrics=metrics,
        grid=grid,
        sheet=None if page else sheet,
        rows=rows,
        arranged=arranged,
        groups=groups,
        tables=tables,
        rows_with_totals=[*rows, *(group.total for group in groups if group.total)],
        examples_of=lambda row: examples[id(row)],
        anchor_of=lambda row: anchors[id(row)],
        legend_of=legend_of,
        legend_root=Markup(open_root(Palette(), styler)),  # It carries the colours of the samples.
        draw=lambda picture: Markup(View(SingleDrawing(picture)).to_html(stylesheet=False)),
        # JupyterLab follows a link by scrolling, and cannot reach what is folded.
        is_unfolded=not page or len(rows) <= _MOST_UNFOLDED,
        is_scrolled=not page and len(rows) > _MOST_UNFOLDED,
    )
    if not page:
        return body
    return f"{open_page('Tokenizer report', sheet)}{body}</body></html>\n"
