"""Lay out the parts of a view as a fragment or a page."""

from collections.abc import Callable, Iterable

from tokenseam.rendering.colors import Palette
from tokenseam.rendering.descriptions import table_rows
from tokenseam.rendering.documents import MOST_TABLE_ROWS
from tokenseam.rendering.html.legend import legend_items
from tokenseam.rendering.html.parts import SLOT, Parts
from tokenseam.rendering.html.style_sheet import style_sheet
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.text import write_blocks
from tokenseam.rendering.html.writer import open_page, open_root
from tokenseam.rendering.picture import Picture

__all__ = ["MOST_TABLE_ROWS", "open_page", "open_root"]


def write_picture(picture: Picture, styler: Styler) -> Iterable[str]:
    options, parts = picture.options, Parts(styler)
    legend = list(legend_items([picture], styler)) if options.legend else []
    rows = table_rows(picture, MOST_TABLE_ROWS) if options.table else []
    frame = [
        parts.header(picture.name, picture.library, picture.counts) if options.header else "",
        parts.text(SLOT),
        parts.note(picture.left_out) if picture.left_out else "",
        parts.key(legend),
        *map(parts.note, picture.notes if options.notes else []),
        parts.table(rows, len(picture.placement.tokens)),
    ]
    before, after = "".join(frame).split(SLOT)
    strings = [before]
    for _, markup in write_blocks(picture, styler):
        strings += markup
    strings.append(after)
    return strings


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
        parts[0] = open_page(title, style_sheet() + styler.rules()) + opening
    else:
        parts[0] = f"{opening}<style>{style_sheet()}</style>" if stylesheet else opening
    return "".join(parts)
