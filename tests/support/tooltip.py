"""Read the tooltip that the style sheet draws."""

import io

import numpy as np
from matplotlib.image import imread

_BACKGROUND = np.array([0x1F, 0x23, 0x30]) / 255
_STYLE = """run => {
    const style = getComputedStyle(run.querySelector('[title]'), '::after');
    return [style.content, parseFloat(style.width), parseFloat(style.height)];
}"""


def hover_and_read(page, run):
    """Hover a run, check in a screenshot that its whole tooltip is painted, and return the text."""
    run.hover()
    content, width, height = run.evaluate(_STYLE)
    pixels = imread(io.BytesIO(page.screenshot()))[..., :3]
    is_tooltip = (np.abs(pixels - _BACKGROUND) < 0.002).all(axis=-1)
    # The padding leaves a frame of plain background, so every row and column has some.
    assert (is_tooltip.sum(axis=0) > 6).sum() >= width - 6
    assert (is_tooltip.sum(axis=1) > 6).sum() >= height - 6
    return content.strip('"').replace("\\a ", "\n").replace("\\9 ", "\t")
