"""Write a report as HTML. Its bars are plain elements, so it needs no plotting library."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from tokenseam.corpus.rows import Row
from tokenseam.rendering.html.document import render_template, style_sheet
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.report import columns, examples, grid


def write_html(rows: Sequence[Row], drawings: examples.Drawings, *, page: bool) -> str:
    groups = columns.groups_of(rows)
    totals = [group.total for group in groups if group.total]
    shown = columns.columns_of(rows)
    sheet = Markup(style_sheet() + _one_line("report.css"))
    body = _template().render(
        sheet=None if page else sheet,
        rows=rows,
        groups=groups,
        shown=shown,
        warnings=columns.warnings_of([*rows, *totals], shown),
        panels=grid.Grid.of(rows),
        drawings=drawings,
    )
    if not page:
        return body
    opening = render_template(
        "page.html", Styler(is_inline=False), title="Tokenizer report", sheet=sheet
    )
    return f"{opening}{body}</body></html>\n"


@cache
def _template() -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    modules = {"columns": columns, "examples": examples, "grid": grid}
    return environment.from_string(_one_line("report.html"), modules)


def _one_line(name: str) -> str:
    source = (files(__package__) / "templates" / name).read_text(encoding="utf-8")
    return re.sub(r"\n\s*", "", source)
