"""Put a view's HTML inside an SVG.

Only the reader's browser knows how wide its letters are, and SVG's own text has no backgrounds. So
the browser lays the HTML out, and each shade stays on its characters in any font.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path
from string import Template

from tokenseam.rendering.blocks import Block, Document, Fold, Group, pictures_in
from tokenseam.rendering.html.bars import widest_label
from tokenseam.rendering.html.sizes import size_of
from tokenseam.rendering.html.style_sheet import style_sheet
from tokenseam.rendering.html.writer import write_html

# In pixels. With its margins, the widest picture about fills the column of a README.
_WIDEST_CONTENT, _NARROWEST_CONTENT = 810, 160
_MARGIN = 14
# A line that only just fits the estimate should not wrap in a slightly wider font.
_SPARE_WIDTH = 1.04
# A picture keeps its layout however small it is shown.
_WIDTH_QUERY = re.compile(r"@(?:media|container)[^{]*width[^{]*\{(?:[^{}]*\{[^{}]*\})*\}")
# A user's own quotation marks are escaped, so this finds only attributes.
_TOOLTIP = re.compile(r' title="[^"]*"')
_COMMENT = re.compile(r"<!--.*?-->\n", re.DOTALL)
# XML has no way to write these, not even as references.
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_svg(document: Document) -> str:
    """Return a picture of all but the tooltips and the folds, which nobody can open in one."""
    blocks = _without_folds(document.blocks)
    fragment = write_html(replace(document, blocks=blocks), page=False, stylesheet=False)
    estimate = size_of(blocks, _WIDEST_CONTENT)
    width = min(max(ceil(estimate.width * _SPARE_WIDTH), _NARROWEST_CONTENT), _WIDEST_CONTENT)
    # A browser without anchor positioning leaves a label hanging past the end of its line.
    pictures = list(pictures_in(blocks))
    right = max([_MARGIN, *map(widest_label, pictures)])
    left = right if any(picture.has_right_to_left for picture in pictures) else _MARGIN
    source = _COMMENT.sub("", Path(__file__).with_name("frame.svg").read_text("utf-8"))
    picture = Template(source).substitute(
        title=html.escape(document.title),
        view=_TOOLTIP.sub("", fragment),
        sheet=html.escape(_WIDTH_QUERY.sub("", style_sheet()), quote=False),
        width=left + width + right,
        height=ceil(estimate.height) + 2 * _MARGIN,
        padding=f"{_MARGIN}px {right}px {_MARGIN}px {left}px",
    )
    return _NOT_IN_XML.sub("\ufffd", picture)


def _without_folds(blocks: Sequence[Block]) -> list[Block]:
    return [
        replace(block, blocks=_without_folds(block.blocks)) if isinstance(block, Group) else block
        for block in blocks
        if not isinstance(block, Fold)
    ]
