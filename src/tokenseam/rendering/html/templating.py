"""The one Jinja environment.

A template is named by its path in the package, such as `comparison/templates/line.html`.
"""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from tokenseam.rendering.html.bars import LINE_HEIGHT
from tokenseam.rendering.html.blocks import FULL_LINE
from tokenseam.rendering.html.parts import SLOT, Parts
from tokenseam.rendering.html.styler import Styler, as_markup

_PACKAGE = Path(__file__).parents[2]


class _Environment(Environment):
    def preprocess(self, source: str, name: str | None = None, filename: str | None = None) -> str:
        """Drop the line breaks and indentation of HTML and CSS, which Markdown would act on."""
        return source if str(name).endswith(".svg") else re.sub(r"\n\s*", "", source)


templates = _Environment(
    loader=FileSystemLoader(_PACKAGE),
    autoescape=True,
    finalize=as_markup,
    undefined=StrictUndefined,
    auto_reload=False,
)
templates.globals.update(LINE_HEIGHT=LINE_HEIGHT, FULL_LINE=FULL_LINE)
templates.filters.update(e=as_markup, escape=as_markup)


def render_template(name: str, styler: Styler, /, **values: object) -> str:
    """Fill a template. It also gets the shared `parts` and the styler's `attributes`."""

    def attributes(classes: str, style: str = "", fallback: str = "") -> Markup:
        return Markup(styler.attributes(classes, style, fallback))

    return templates.get_template(name).render(attributes=attributes, parts=Parts(styler), **values)


def render_around(name: str, styler: Styler, /, **values: object) -> tuple[str, str]:
    """Return a template's markup before and after its `blocks`, which are too long to copy."""
    before, after = render_template(name, styler, blocks=SLOT, **values).split(SLOT)
    return before, after
