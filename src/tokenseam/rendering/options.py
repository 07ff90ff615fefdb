"""The choices that shape a view."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, get_args

from tokenseam._base.checks import check_options, whole_number
from tokenseam.rendering.colors import Palette, make_palette

Direction = Literal["auto", "ltr", "rtl"]


class AppearanceOptions(TypedDict, total=False):
    """The keywords that every way of drawing takes."""

    direction: Direction
    max_tokens: int | None
    show_ids: bool
    header: bool
    legend: bool
    notes: bool
    table: bool
    colors: Mapping[str, str] | None
    label_colors: Mapping[str, str] | None


class PictureOptions(AppearanceOptions, total=False):
    """Those, and the keywords of a heat map."""

    scores: Iterable[Any] | None
    score_range: tuple[float, float] | None


@dataclass(frozen=True)
class Options:
    """See `EncodingVisualizer.render` for their meanings."""

    direction: Direction = "auto"
    max_tokens: int | None = 25_000
    show_ids: bool = False
    score_range: tuple[float, float] | None = None
    header: bool = True
    legend: bool = True
    notes: bool = True
    table: bool = True
    colors: Mapping[str, str] | None = None
    label_colors: Mapping[str, str] | None = None
    palette: Palette = field(init=False)

    def __post_init__(self) -> None:
        vars(self).update(palette=make_palette(self.colors, self.label_colors))
        if self.direction not in get_args(Direction):
            raise ValueError(f"direction must be auto, ltr or rtl, not {self.direction!r}.")
        if self.max_tokens is not None:
            alternative = "None to draw everything"
            whole_number("max_tokens", self.max_tokens, least=1, alternative=alternative)


def read_appearance(function: str, appearance: AppearanceOptions) -> Options:
    check_options(appearance, AppearanceOptions.__annotations__, f"See help({function}).")
    return Options(**appearance)
