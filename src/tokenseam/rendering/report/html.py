"""Write a report as HTML. Its bars are plain elements, so it needs no plotting library."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from tokenseam.corpus.rows import Row
from tokenseam.rendering.html.document import style_sheet
from tokenseam.rendering.report import columns, examples, grid


def write_html(rows: Sequence[Row], drawings: examples.Drawings, *, page: bool) -> str:
    groups = columns.groups_of(rows)
    totals = [group.total for group in groups if group.total]
    shown = columns.columns_of(rows)
    return _template().render(
        page=page,
        sheet=Markup(style_sheet() + _one_line("report.css")),
        rows=rows,
        groups=groups,
        shown=shown,
        warnings=columns.warnings_of([*rows, *totals], shown),
        panels=grid.Grid.of(rows),
        drawings=drawings,
    )


@cache
def _template() -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    modules = {"columns": columns, "examples": examples, "grid": grid}
    return environment.from_string(_one_line("report.html"), modules)


def _one_line(name: str) -> str:
    source = (files(__package__) / "templates" / name).read_text(encoding="utf-8")
    return re.sub(r"\n\s*", "", source)
