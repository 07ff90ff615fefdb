"""The choices that shape a view."""

import numbers
from dataclasses import dataclass, field
from typing import Literal, get_args

from tokenseam.rendering.colors import Palette

Direction = Literal["auto", "ltr", "rtl"]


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
