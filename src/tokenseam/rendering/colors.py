"""The colours of a view, and checking the ones that users give."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace

from tokenseam._base.wording import quoted

_HEX = re.compile(r"#([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})")

GREY = "#888888"
# How strongly a chip is filled with the colour of its border.
CHIP_TINT = 0.2
# Wherever two rows, inputs or sets of annotations disagree.
DISPUTED_COLOR, DISPUTED_TINT = "#d6249f", "#d6249f2e"
# By the level of a finding.
NOTE_COLORS = {"info": "#8886", "warning": "#e0a100", "error": "#e5486d"}

# Mid tones, which show on white and on black. Text in one is mixed with the colour of the page's
# own text, since no single colour has enough contrast with both.
OWN_SHARE_IN_TEXT = 65
_LABEL_COLORS = (
    "#c8489a", "#8668ee", "#12996b", "#2b86d6", "#b07d00", "#d9573b", "#0f97a6", "#75902a",
)  # fmt: skip
# These are harder to tell from the others, so they go only to a label whose own colour is taken.
_SPARE_COLORS = ("#7d8796", "#a5704f", "#e0405e", "#b455d6")
# The usual entity types keep their colours, whatever is drawn with them.
_USUAL_LABELS = (
    "PER PERSON", "ORG ORGANIZATION ORGANISATION", "LOC LOCATION PLACE", "GPE", "DATE", "MISC",
)  # fmt: skip
_USUAL_COLORS = {
    name: color
    for names, color in zip(_USUAL_LABELS, _LABEL_COLORS, strict=False)
    for name in names.split()
}


@dataclass(frozen=True)
class Palette:
    """Colours as hex, which notebook sanitizers keep.

    Backgrounds are translucent and text inherits its colour, so one palette suits light and dark
    pages. Blue against orange holds for colour-blind readers, and each mark has its own shape.
    """

    even: str = "#4488ff2b"
    odd: str = "#48f6"
    split: str = "#f08800"
    unknown: str = "#e5486d"
    special: str = "#9070f0"
    dropped: str = "#e5486d"
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)

    def resolve(self, template: str) -> str:
        """Put the colours in place of `{split}` and its like."""
        return template.format_map(vars(self))

    def with_labels(self, labels: Iterable[str]) -> "Palette":
        """Return a palette in which these labels have different colours, while colours last.

        A label keeps its own colour unless another has it. `B-PER` and `I-PER` share one.
        """
        present = set(labels)
        open_labels = present - self.labels.keys()
        uses = Counter(self.labels[label] for label in present - open_labels)
        types = sorted(
            set(map(_entity_type, open_labels)),
            key=lambda name: (name.upper() not in _USUAL_COLORS, name),
        )
        chosen = {}
        for name in types:
            if not uses[color := _own_color(name)]:
                chosen[name] = color
                uses[color] += 1
        for name in types:
            if name not in chosen:
                chosen[name] = min(_LABEL_COLORS + _SPARE_COLORS, key=lambda color: uses[color])
                uses[chosen[name]] += 1
        added = {label: chosen[_entity_type(label)] for label in open_labels}
        return replace(self, labels={**self.labels, **added})


def _entity_type(label: str) -> str:
    return label[2:] if label[:2] in ("B-", "I-") else label


def _own_color(entity_type: str) -> str:
    number = zlib.crc32(entity_type.encode(errors="surrogatepass"))
    return _USUAL_COLORS.get(entity_type.upper(), _LABEL_COLORS[number % len(_LABEL_COLORS)])


def make_palette(
    colors: Mapping[str, str] | None, label_colors: Mapping[str, str] | None
) -> Palette:
    roles = [role.name for role in fields(Palette) if role.name != "labels"]
    for option, given in (("colors", colors), ("label_colors", label_colors)):
        if not isinstance(given, Mapping | None):
            raise TypeError(f"{option} must be a dict of colours, not {type(given).__name__}.")
    for role in colors or ():
        if role not in roles:
            raise ValueError(f"colors has no role {role!r}. Use one of {', '.join(roles)}.")
    return Palette(
        **{role: as_hex(color) for role, color in (colors or {}).items()},
        labels={str(label): as_hex(color) for label, color in (label_colors or {}).items()},
    )


def as_hex(color: object) -> str:
    """Rewrite a colour as hex, so that no string of the user's reaches a style."""
    written = str(color).strip().lower()
    if _HEX.fullmatch(written):
        return written
    from tinycss2.color4 import Color, parse_color  # Few views have colours of their own.

    parsed = parse_color(written)
    if isinstance(parsed, Color) and parsed.space in ("srgb", "hsl", "hwb"):
        red, green, blue, alpha = (round(255 * (share or 0)) for share in parsed.to("srgb"))
        if all(0 <= channel <= 255 for channel in (red, green, blue)):
            opaque = f"#{red:02x}{green:02x}{blue:02x}"
            return opaque if alpha == 255 else f"{opaque}{alpha:02x}"
    raise ValueError(
        f"{quoted(str(color))} is not a colour. Use hex such as #4488ff55, rgb(), rgba() or a CSS "
        "colour name."
    )


def channels(color: str) -> bytes:
    """Return the red, green, blue and alpha of a hex colour."""
    digits = color[1:] if len(color) > 5 else "".join(2 * digit for digit in color[1:])
    return bytes.fromhex(digits.ljust(8, "f"))


def tint(color: str, opacity: float) -> str:
    *rgb, alpha = channels(color)
    return "#" + bytes([*rgb, round(alpha * opacity)]).hex()
