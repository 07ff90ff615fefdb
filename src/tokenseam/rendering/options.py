"""The choices that shape a view."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypedDict, get_args

from tokenseam.rendering.colors import Palette, make_palette

Direction = Literal["auto", "ltr", "rtl"]


class AppearanceOptions(TypedDict, total=False):
    """The keywords that every way of drawing takes."""

    header: bool
    legend: bool
    notes: bool
    table: bool
    colors: Mapping[str, str] | None
    label_colors: Mapping[str, str] | None


@dataclass(frozen=True)
class Options:
    """See `EncodingVisualizer.render` for their meanings."""

    direction: Direction = "auto"
    max_tokens: int | None = 25_000
    header: bool = True
    legend: bool = True
    notes: bool = True
    table: bool = True
    palette: Palette = field(default_factory=Palette)

    def __post_init__(self) -> None:
        if self.direction not in get_args(Direction):
            raise ValueError(f"direction must be auto, ltr or rtl, not {self.direction!r}.")
        if self.max_tokens is None:
            return
        remedy = "Give a positive whole number, or None to draw everything."
        if not isinstance(self.max_tokens, numbers.Integral):
            raise TypeError(f"max_tokens is {self.max_tokens!r}. {remedy}")
        if self.max_tokens < 1:
            raise ValueError(f"max_tokens is {self.max_tokens}. {remedy}")


def make_options(direction: Direction, max_tokens: int | None, given: AppearanceOptions) -> Options:
    known = AppearanceOptions.__annotations__
    if unknown := sorted(given.keys() - known.keys()):
        raise TypeError(
            f"There is no option {unknown[0]!r}. Those for the look are {', '.join(known)}; "
            "see help(EncodingVisualizer.render) for the rest."
        )
    parts = [bool(given.get(part, True)) for part in ("header", "legend", "notes", "table")]
    palette = make_palette(given.get("colors"), given.get("label_colors"))
    return Options(direction, max_tokens, parts[0], parts[1], parts[2], parts[3], palette)
