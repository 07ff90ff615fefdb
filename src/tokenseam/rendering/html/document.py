"""Lay out the parts of a view as a fragment or a page."""

from collections.abc import Callable, Iterable

from markupsafe import Markup

from tokenseam.rendering.colors import Palette
from tokenseam.rendering.descriptions import table_rows
from tokenseam.rendering.html.legend import legend_items
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.templating import render_around, style_sheet, templates
from tokenseam.rendering.html.text import write_blocks
from tokenseam.rendering.picture import Picture

MOST_TABLE_ROWS = 300


def write_picture(picture: Picture, styler: Styler) -> Iterable[str]:
    before, after = render_around(
        "rendering/html/templates/picture.html",
        styler,
        picture=picture,
        legend=list(legend_items([picture], styler)) if picture.options.legend else [],
        rows=table_rows(picture, MOST_TABLE_ROWS) if picture.options.table else [],
    )
    parts = [before]
    for _, markup in write_blocks(picture, styler):
        parts += markup
    parts.append(after)
    return parts


def open_page(title: str, sheet: Markup) -> str:
    """Return a whole page's markup up to the start of its body."""
    page = templates.get_template("rendering/html/templates/page.html")
    return page.render(title=title, sheet=sheet)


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
        parts[0] = open_page(title, sheet) + opening
    else:
        parts[0] = f"{opening}<style>{style_sheet()}</style>" if stylesheet else opening
    return "".join(parts)
