"""Lay out the parts of a view as a fragment or a page."""

import html
import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tokenseam.rendering.colors import Palette
from tokenseam.rendering.descriptions import HEADINGS, Row, table_rows
from tokenseam.rendering.html.bars import LINE_HEIGHT
from tokenseam.rendering.html.legend import legend_items
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.text import write_blocks
from tokenseam.rendering.picture import Picture

MOST_TABLE_ROWS = 300
_SLOT = "<slot>"


class _OneLineEnvironment(Environment):
    """Drops the templates' line breaks and indentation, which Markdown would act on."""

    def preprocess(self, source: str, name: str | None = None, filename: str | None = None) -> str:
        return re.sub(r"\n\s*", "", source)


def _table_body(rows: list[Row]) -> Markup:
    # No cell holds a tab or a line break, so the whole table can be escaped in one call.
    cells = html.escape(
        "\n".join("\t".join(row if row.score else row[:-1]) for row in rows)
    ).replace("\t", "</td><td>")
    return Markup("<tr><td>" + cells.replace("\n", "</td></tr><tr><td>") + "</td></tr>")


_templates = _OneLineEnvironment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, auto_reload=False
)
_templates.globals.update(HEADINGS=HEADINGS, LINE_HEIGHT=LINE_HEIGHT)
_templates.filters["table_body"] = _table_body


@cache
def style_sheet() -> str:
    """Return the rules that every view shares, on one line."""
    sheets = sorted(Path(__file__).with_name("templates").glob("*.css"), reverse=True)
    source = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    compact = " ".join(re.sub(r"/\*.*?\*/", "", source, flags=re.DOTALL).split())
    return re.sub(r" ?([{};]) ?|([:,]) ", lambda found: found[1] or found[2], compact)


def render_template(name: str, styler: Styler, **values: object) -> str:
    def attributes(classes: str, style: str = "", fallback: str = "") -> Markup:
        return Markup(styler.attributes(classes, style, fallback))

    return _templates.get_template(name).render(attributes=attributes, **values)


def render_around(name: str, styler: Styler, **values: object) -> tuple[str, str]:
    """Return a template's markup before and after its text, which each level would copy again."""
    before, after = render_template(name, styler, blocks=Markup(_SLOT), **values).split(_SLOT)
    return before, after


def write_picture(picture: Picture, styler: Styler) -> Iterable[str]:
    before, after = render_around(
        "picture.html",
        styler,
        picture=picture,
        legend=list(legend_items([picture], styler)) if picture.options.legend else [],
        rows=table_rows(picture, MOST_TABLE_ROWS) if picture.options.table else [],
    )
    blocks = (markup for _, markup in write_blocks(picture, styler))
    return chain([before], chain.from_iterable(blocks), [after])


def open_root(palette: Palette, styler: Styler) -> str:
    # The root carries the colours, so that views with different ones can share a style sheet.
    attributes = styler.attributes(
        # MathJax 3 obeys the first of these classes, MathJax 2 the second.
        "tokenseam mathjax_ignore tex2jax_ignore",
        f"--ts-even:{palette.even};--ts-split:{palette.split};--ts-dropped:{palette.dropped};"
        "font-family:system-ui,sans-serif;font-size:13px;line-height:20px;text-align:start",
    )
    return f'<div {attributes} dir="ltr">'


def write_document(
    write_body: Callable[[Styler], Iterable[str]],
    title: str,
    palette: Palette,
    *,
    page: bool,
    stylesheet: bool,
) -> str:
    """Put a body inside the root element, and that inside a page if one is asked for."""
    styler = Styler(is_inline=not page)
    opening = open_root(palette, styler)
    # Copying is most of the cost of a long view, so its strings are joined once, at the very end.
    parts = ["", *write_body(styler), "</div></body></html>\n" if page else "</div>"]
    if page:
        sheet = Markup(style_sheet() + styler.rules())
        parts[0] = render_template("page.html", styler, title=title, sheet=sheet) + opening
    else:
        parts[0] = f"{opening}<style>{style_sheet()}</style>" if stylesheet else opening
    return "".join(parts)
