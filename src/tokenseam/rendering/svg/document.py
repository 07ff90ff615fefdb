"""Put a view's HTML inside an SVG.

Only the reader's browser knows how wide its letters are, and SVG's own text has no backgrounds. So
the browser lays the HTML out, and each shade stays on its characters in any font.
"""

import re
from html.parser import HTMLParser
from math import ceil
from xml.etree.ElementTree import Element, TreeBuilder, tostring

from markupsafe import Markup

from tokenseam.rendering.html.style_sheet import style_sheet
from tokenseam.rendering.html.templating import templates
from tokenseam.rendering.svg.sizes import overhang, size_of
from tokenseam.rendering.svg.styles import FONTS, Font

# In pixels. With its margins, the widest picture about fills the column of a README.
_WIDEST_CONTENT, _NARROWEST_CONTENT = 810, 160
_MARGIN = 14
# A line that only just fits the estimate should not wrap in a slightly wider font.
_SPARE_WIDTH = 1.04
# A picture keeps its layout however small it is shown.
_WIDTH_QUERY = re.compile(r"@(?:media|container)[^{]*width[^{]*\{(?:[^{}]*\{[^{}]*\})*\}")
_VOID = {"br", "hr", "wbr"}
# XML has no way to write these, not even as references.
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_svg(fragment: str, title: str) -> str:
    """Return a picture of a fragment that has no style sheet in it."""
    root = _read_fragment(fragment)
    estimate = size_of(root, _WIDEST_CONTENT, Font())
    # A browser without anchor positioning leaves a label hanging past the end of its line.
    left, right = (ceil(max(_MARGIN, overhang(root, side))) for side in ("left", "right"))
    needed = max(estimate.width, left, right) * _SPARE_WIDTH
    width = ceil(min(max(needed, _NARROWEST_CONTENT), _WIDEST_CONTENT))
    picture = templates.get_template("rendering/svg/templates/picture.svg").render(
        title=title,
        view=Markup(tostring(root, encoding="unicode")),
        sheet=_WIDTH_QUERY.sub("", style_sheet()),
        fonts=FONTS,
        width=left + width + right,
        height=ceil(estimate.height) + 2 * _MARGIN,
        padding=f"{_MARGIN}px {right}px {_MARGIN}px {left}px",
    )
    return _NOT_IN_XML.sub("\ufffd", picture) + "\n"


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.builder = TreeBuilder()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.builder.start(tag, {name: value or "" for name, value in attrs if name != "title"})
        if tag in _VOID:
            self.builder.end(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag not in _VOID:
            self.builder.end(tag)

    def handle_data(self, data: str) -> None:
        self.builder.data(data)


def _read_fragment(fragment: str) -> Element:
    """Parse a fragment, less its tooltips and folded parts, which nobody can open in a picture."""
    reader = _Reader()
    reader.feed(fragment)
    reader.close()
    root = reader.builder.close()
    for parent in root.findall(".//details/.."):
        parent[:] = [child for child in parent if child.tag != "details"]
    return root
