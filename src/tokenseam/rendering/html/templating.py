"""The one Jinja environment, and the style sheet that every view shares.

A template is named by its path in the package, such as `comparison/templates/line.html`.
"""

import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from tokenseam.rendering.descriptions import TableRow
from tokenseam.rendering.html.bars import LINE_HEIGHT
from tokenseam.rendering.html.blocks import FULL_LINE
from tokenseam.rendering.html.styler import Styler, escape
from tokenseam.rendering.marks import MARKS

_PACKAGE = Path(__file__).parents[2]
_SLOT = "<slot>"


class _Environment(Environment):
    def preprocess(self, source: str, name: str | None = None, filename: str | None = None) -> str:
        """Drop the line breaks and indentation of HTML and CSS, which Markdown would act on."""
        return source if str(name).endswith(".svg") else re.sub(r"\n\s*", "", source)


def _as_markup(value: object) -> Markup:
    """Escape a template's value as the rest of a view is escaped, unless it is markup already."""
    return Markup(value if hasattr(value, "__html__") else escape(str(value)))


def _table_body(rows: list[TableRow]) -> Markup:
    # No cell holds a control character, so the whole table can be escaped in one call.
    cells = escape("\r".join("\t".join(row.values) for row in rows))
    cells = cells.replace("\t", "</td><td>").replace("\r", "</td></tr><tr><td>")
    return Markup(f"<tr><td>{cells}</td></tr>")


templates = _Environment(
    loader=FileSystemLoader(_PACKAGE),
    autoescape=True,
    finalize=_as_markup,
    undefined=StrictUndefined,
    auto_reload=False,
)
templates.globals.update(LINE_HEIGHT=LINE_HEIGHT, FULL_LINE=FULL_LINE)
templates.filters.update(table_body=_table_body, e=_as_markup, escape=_as_markup)


def render_template(name: str, styler: Styler, /, **values: object) -> str:
    """Fill a template. Its `attributes(classes, style, fallback)` is the styler's."""

    def attributes(classes: str, style: str = "", fallback: str = "") -> Markup:
        return Markup(styler.attributes(classes, style, fallback))

    return templates.get_template(name).render(attributes=attributes, **values)


def render_around(name: str, styler: Styler, /, **values: object) -> tuple[str, str]:
    """Return a template's markup before and after its `blocks`, which are too long to copy."""
    before, after = render_template(name, styler, blocks=Markup(_SLOT), **values).split(_SLOT)
    return before, after


@cache
def style_sheet() -> str:
    """Return `view.css`, the marks' rules and each feature's `shared.css`, on one line."""
    parts = [Path(__file__).with_name("templates").joinpath("view.css").read_text("utf-8")]
    parts += [mark.html.rules for mark in MARKS]
    parts += [path.read_text("utf-8") for path in sorted(_PACKAGE.glob("*/templates/shared.css"))]
    source = re.sub(r"/\*.*?\*/", "", "".join(parts), flags=re.DOTALL)
    compact = re.sub(r" ?([{};]) ?", r"\1", " ".join(source.split()))
    return re.sub(r"([:,]) ", r"\1", compact)
