"""Set users' names in a chart as plain text, in fonts that have their letters."""

from collections.abc import Iterable
from typing import Any

from matplotlib.font_manager import findfont, fontManager, get_font

from tokenseam.alignment.wording import defused

_MAIN_FONT = "DejaVu Sans"  # It comes with matplotlib.
# XML cannot hold these two in any form.
_NOT_XML = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}


class Lettering:
    """Holds `style`, the text properties for these names."""

    def __init__(self, names: Iterable[str]) -> None:
        letters = set(map(ord, "".join(map(self.label, names))))
        # Dollar signs would otherwise start a formula.
        self.style: dict[str, Any] = {
            "family": _families_for(letters),
            "parse_math": False,
            "usetex": False,
        }

    @staticmethod
    def label(text: str, most: int = 36) -> str:
        """Shorten in the middle: names that share a start often differ at the end."""
        text = defused(text).translate(_NOT_XML)
        return text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 + 1 :]}"


def _families_for(letters: set[int]) -> list[str]:
    families = [_MAIN_FONT]
    missing = letters - get_font(findfont(_MAIN_FONT)).get_charmap().keys()
    upright = [font for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400)]
    for font in sorted(upright, key=lambda font: ("Sans" not in font.name, font.name)):
        if not missing:
            break
        # matplotlib's last resort claims every letter, and draws a box for each.
        if "Last Resort" not in font.name and (
            covered := missing & get_font(font.fname).get_charmap().keys()
        ):
            families.append(font.name)
            missing -= covered
    return [*families, "sans-serif"]
