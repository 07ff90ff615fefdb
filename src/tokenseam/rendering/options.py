"""The choices that shape a view."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypedDict, get_args

from tokenseam._base.checks import whole_number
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
    show_ids: bool = False
    score_range: tuple[float, float] | None = None
    header: bool = True
    legend: bool = True
    notes: bool = True
    table: bool = True
    palette: Palette = field(default_factory=Palette)

    def __post_init__(self) -> None:
        if self.direction not in get_args(Direction):
            raise ValueError(f"direction must be auto, ltr or rtl, not {self.direction!r}.")
        if self.max_tokens is not None:
            whole_number(
                "max_tokens", self.max_tokens, least=1, alternative="None to draw everything"
            )


OPTION_NAMES = {option.name for option in fields(Options)} - {"palette"} | {
    "colors",
    "label_colors",
}


def make_options(
    *,
    colors: Mapping[str, str] | None = None,
    label_colors: Mapping[str, str] | None = None,
    **given: Any,
) -> Options:
    """Check a user's keywords, which are the fields of `Options` with colours for the palette."""
    if unknown := sorted(given.keys() - OPTION_NAMES):
        raise TypeError(
            f"There is no option {unknown[0]!r}. Those for the look are "
            f"{', '.join(AppearanceOptions.__annotations__)}; see help(EncodingVisualizer.render) "
            "for the rest."
        )
    return Options(palette=make_palette(colors, label_colors), **given)


def read_appearance(function: str, appearance: Mapping[str, Any], **own: Any) -> Options:
    """Check the keywords of a function that names its `own` options and passes the rest on."""
    if unknown := sorted(appearance.keys() - AppearanceOptions.__annotations__.keys()):
        raise TypeError(f"There is no option {unknown[0]!r}. See help({function}).")
    return make_options(**appearance, **own)
