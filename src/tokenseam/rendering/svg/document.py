"""Put a view's HTML inside an SVG.

Only the reader's browser knows how wide its letters are, and SVG's own text has no backgrounds. So
the browser lays the HTML out, and each shade stays on its characters in any font.
"""

import re
from math import ceil

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tokenseam.rendering.html.document import style_sheet
from tokenseam.rendering.svg.sizes import overhang, size_of
from tokenseam.rendering.svg.styles import Font
from tokenseam.rendering.svg.tree import fit_for_xml, read_fragment, write_xml
from tokenseam.rendering.svg.widths import FONTS

# In pixels. With its margins, the widest picture about fills the column of a README.
_WIDEST_CONTENT, _NARROWEST_CONTENT = 810, 160
_MARGIN = 14
# A line that only just fits the estimate should not wrap in a slightly wider font.
_SPARE_WIDTH = 1.04
# A picture keeps its layout however small it is shown.
_WIDTH_QUERY = re.compile(r"@media[^{]*width[^{]*\{(?:[^{}]*\{[^{}]*\})*\}")

_templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
)


def write_svg(fragment: str, title: str) -> str:
    """Return a picture of a fragment that has no style sheet in it."""
    root = read_fragment(fragment)
    estimate = size_of(root, _WIDEST_CONTENT, Font())
    width = ceil(min(max(estimate.width * _SPARE_WIDTH, _NARROWEST_CONTENT), _WIDEST_CONTENT))
    left, right = (ceil(max(_MARGIN, overhang(root, side))) for side in ("left", "right"))
    picture = _templates.get_template("picture.svg").render(
        title=title,
        view=Markup(write_xml(root)),
        sheet=_WIDTH_QUERY.sub("", style_sheet()),
        fonts=FONTS,
        width=left + width + right,
        height=ceil(estimate.height) + 2 * _MARGIN,
        padding=f"{_MARGIN}px {right}px {_MARGIN}px {left}px",
    )
    return fit_for_xml(picture) + "\n"
