"""Read the styles that decide how much room an element takes, and guess the width of its text."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from xml.etree.ElementTree import Element

from tokenseam.rendering.widths import ems_of

_DISPLAYS = {"div": "block", "table": "table", "tr": "table-row", "td": "block", "th": "block"}
_SIDES = ("top", "right", "bottom", "left")
# Which value of a shorthand such as `margin` goes to each side, by the number of values.
_VALUE_OF_SIDE = {1: (0, 0, 0, 0), 2: (0, 1, 0, 1), 3: (0, 1, 2, 1), 4: (0, 1, 2, 3)}
_PIXELS = re.compile(r"-?[\d.]+(?=px)|^0$")
_BOLD_WIDENING = 1.1


class Style:
    """An element's own declarations.

    Attributes:
        display: The CSS value.
        across: The pixels of margin, border and padding at the left and the right together.
        down: The same at the top and the bottom.
    """

    def __init__(self, tag: str, declarations: str) -> None:
        pairs = (declaration.partition(":") for declaration in declarations.split(";"))
        self._values = {"font-weight": "bold"} if tag == "b" else {}
        for name, _, value in pairs:
            if name in ("margin", "padding"):
                values = value.split()
                for side, index in zip(_SIDES, _VALUE_OF_SIDE[len(values)], strict=True):
                    self._values[f"{name}-{side}"] = values[index]
            elif name == "border":
                self._values |= {f"border-{side}": value for side in _SIDES}
            else:
                self._values[name] = value
        # A view hides inline only what its style sheet shows again, and a picture has the sheet.
        self.display = self["display"].replace("none", "") or _DISPLAYS.get(tag, "inline")
        if self.display == "inline-block" and self["width"] == "100%":
            self.display = "block"
        top, right, bottom, left = (
            sum(self.pixels(f"{part}-{side}") for part in ("margin", "border", "padding"))
            for side in _SIDES
        )
        self.across, self.down = left + right, top + bottom

    def __getitem__(self, name: str) -> str:
        return self._values.get(name, "")

    def pixels(self, name: str, default: float = 0) -> float:
        found = _PIXELS.search(self[name])
        return float(found[0]) if found else default


_shared_style = lru_cache(maxsize=1024)(Style)


def style_of(element: Element) -> Style:
    return _shared_style(element.tag, element.get("style", ""))


@dataclass(frozen=True)
class Font:
    """The declarations that an element hands down to its content."""

    size: float = 16
    line_height: float = 20
    is_bold: bool = False
    is_monospace: bool = False
    wraps: bool = True

    def under(self, style: Style) -> "Font":
        spacing = style["white-space"]
        return replace(
            self,
            size=style.pixels("font-size", self.size),
            line_height=style.pixels("line-height", self.line_height),
            is_bold=self.is_bold or style["font-weight"] == "bold",
            is_monospace=self.is_monospace or "monospace" in style["font-family"],
            wraps=spacing not in ("pre", "nowrap") if spacing else self.wraps,
        )

    def width_of(self, text: str) -> float:
        ems = ems_of(text, is_monospace=self.is_monospace)
        return ems * self.size * (_BOLD_WIDENING if self.is_bold else 1)


# The first three have the same widths, and nearly every system has one of them.
FONTS = "Arial,Helvetica,'Liberation Sans',Roboto,sans-serif"
