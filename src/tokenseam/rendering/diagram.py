"""The `Diagram` block: labels in rows and boxes at set places, such as the steps of a model.

Sizes are in pixels. Boxes, unlike an SVG, survive where a host strips markup and style sheets.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Literal

from tokenseam.rendering.phrases import Text
from tokenseam.rendering.picture.characters import widest_pixels

Side = Literal["top", "right", "bottom", "left"]
# The distance from the side that a panel is read from, the top, the width and the height.
Rectangle = tuple[int, int, int, int]
NAME_WIDTH, _BYTE_WIDTH = 76, 18


@dataclass(frozen=True)
class Style:
    """How a label looks. An empty colour is none.

    Attributes:
        font_size: The size of its text.
        color: The colour of its text, if that is not the page's.
        fill: Its background.
        line: The colour of its border.
        sides: Where it has that border; `None` for all around.
        radius: How round its corners are. With a border on some sides, only the lower two are.
    """

    font_size: int = 0
    color: str = ""
    fill: str = ""
    line: str = ""
    sides: tuple[Side, ...] | None = None
    radius: int = 0
    is_dashed: bool = False
    is_faded: bool = False
    is_monospace: bool = False
    is_struck: bool = False


@dataclass(frozen=True)
class Label:
    """Some text on one line, or only a border.

    Attributes:
        parts: Its text. A part that is styled as code is a byte.
        style: How it looks.
        role: What it is, for a class of a page.
        tooltip: More about it.
        token: The index of the token that it stands for.
    """

    parts: Sequence[Text]
    style: Style
    role: str = ""
    tooltip: str = ""
    token: int | None = None

    @property
    def width(self) -> int:
        """The room that its text needs in any usual font."""
        letters = "".join(part.text for part in self.parts if part.style != "code")
        room = _BYTE_WIDTH * sum(part.style == "code" for part in self.parts)
        return room + ceil(widest_pixels(letters, self.style.font_size))


@dataclass(frozen=True)
class Pile:
    """A cell for each named row, under each other. It is as wide as its letters.

    Attributes:
        direction: Which way the labels of a cell run.
        cells: The labels of each cell.
        texts: What each cell says, for a medium that draws no borders.
    """

    direction: str
    cells: Sequence[Sequence[Label]]
    texts: Sequence[str]


@dataclass(frozen=True)
class Panel:
    """Labels at set places. `has_edge` puts a dashed line between it and the panel before."""

    direction: str
    width: int
    height: int
    boxes: Sequence[tuple[Rectangle, Label]]
    has_edge: bool = False


@dataclass(frozen=True)
class Diagram:
    """Piles, and under them panels. Both flow like words. A terminal writes only the piles.

    Attributes:
        direction: Which way they flow.
        row_names: What the cells of a pile are.
        piles: From the first to the last.
        panels: From the first to the last.
        key: A sample of each mark in use, and what it means.
    """

    direction: str
    row_names: Sequence[str]
    piles: Sequence[Pile]
    panels: Sequence[Panel]
    key: Sequence[tuple[Label, str]]
