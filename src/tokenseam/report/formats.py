"""The files and charts that a report can be saved as, checked before any work is done."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

from tokenseam._base.extras import import_extra
from tokenseam._base.files import StrPath
from tokenseam._base.wording import listing

Chart = Literal["premium", "shares", "counts", "pie"]

PICTURES = (".png", ".svg")
_SUFFIXES = (".yaml", ".yml", ".json", ".csv", ".html", ".htm", *PICTURES)


def checked_charts(
    charts: Chart | Sequence[Chart] | None, *, premium: bool, pie: bool
) -> list[Chart]:
    """Return the charts to draw, given whether there are figures for those two."""
    lacking: dict[Chart, str] = {}
    if not premium:
        lacking["premium"] = "a premium needs a reference with text in it (-r in a shell)"
    if not pie:
        lacking["pie"] = "a pie needs one run, with the same corpora for every tokenizer"
    known: list[Chart] = [one for one in get_args(Chart) if one not in lacking]
    chosen = known if charts is None else [charts] if isinstance(charts, str) else list(charts)
    if not chosen or not set(chosen) <= set(known):
        refused = [one for one in chosen if one not in known]
        reasons = "".join(f"; {lacking[one]}" for one in refused if one in lacking)
        raise ValueError(
            f"Cannot draw {listing(list(map(repr, refused)), 4) or 'no charts'}{reasons}. Choose "
            f"from {', '.join(known)}."
        )
    return chosen


def checked_suffix(path: StrPath) -> str:
    """Return the suffix of a file that a report can be saved to."""
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise ValueError(
            f"Cannot tell the format of {path}. Use the suffix .yaml, .json, .csv, .html, .png or "
            ".svg."
        )
    if suffix in PICTURES:
        require_matplotlib()
    return suffix


def require_matplotlib() -> None:
    import_extra("matplotlib", "plot", "Drawing a chart")
