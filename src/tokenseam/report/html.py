"""Write a report as HTML. Its bars are plain elements, so it needs no plotting library."""

from collections.abc import Sequence

from markupsafe import Markup

from tokenseam.rendering.html.document import open_page
from tokenseam.rendering.html.templating import style_sheet, templates
from tokenseam.report import columns, grid
from tokenseam.report.rows import Row


def write_html(rows: Sequence[Row], *, page: bool) -> str:
    groups = columns.groups_of(rows)
    totals = [group.total for group in groups if group.total]
    shown = columns.columns_of(rows)
    sheet = Markup(style_sheet() + templates.get_template("report/templates/report.css").render())
    body = templates.get_template("report/templates/report.html").render(
        columns=columns,
        examples=columns,
        grid=grid,
        sheet=None if page else sheet,
        rows=rows,
        groups=groups,
        shown=shown,
        warnings=columns.warnings_of([*rows, *totals], shown),
        panels=grid.Grid.of(rows),
    )
    if not page:
        return body
    return f"{open_page('Tokenizer report', sheet)}{body}</body></html>\n"
