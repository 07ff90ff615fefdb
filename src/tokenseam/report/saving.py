"""The formats and charts that a report can be saved as. To add a format, add it to `_FORMATS`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from tokenseam._base.extras import import_extra
from tokenseam._base.files import StrPath, atomic_writer, printable_path
from tokenseam._base.wording import listing
from tokenseam.backends.files.names import is_tokenizer_json
from tokenseam.report.html import write_html
from tokenseam.report.measurement import Measurement
from tokenseam.report.metrics import has_lengths, has_premium
from tokenseam.report.rows import has_totals
from tokenseam.report.serialization import as_csv, as_json, as_yaml

if TYPE_CHECKING:
    from tokenseam.report.charts import ChartFigure

Chart = Literal["grid", "lengths", "premium", "shares", "counts", "pie"]
Charts = Chart | Sequence[Chart] | None

# The module, its extra and what it is needed for.
_MATPLOTLIB = ("matplotlib", "plot", "Drawing a chart")


class Format(NamedTuple):
    """How to write a kind of file, and the optional dependency that this takes."""

    write: Callable[[Sequence[Measurement], Charts], bytes]
    extra: tuple[str, str, str] | None = None


def _text_format(write: Callable[[Sequence[Measurement]], str]) -> Format:
    return Format(lambda rows, _: write(rows).encode())


def _chart_format(kind: str) -> Format:
    return Format(lambda rows, charts: plot_rows(rows, charts).picture(kind), _MATPLOTLIB)


def _as_pdf(rows: Sequence[Measurement], charts: Charts) -> bytes:
    from tokenseam.report.charts import as_pdf

    return as_pdf(rows, _chosen(rows, charts))


_FORMATS = {
    ".yaml": _text_format(as_yaml),
    ".json": _text_format(as_json),
    ".csv": _text_format(as_csv),
    ".html": _text_format(partial(write_html, page=True)),
    ".png": _chart_format("png"),
    ".svg": _chart_format("svg"),
    ".pdf": Format(_as_pdf, _MATPLOTLIB),
}
_ALIASES = {".yml": ".yaml", ".htm": ".html"}


def save_rows(rows: Sequence[Measurement], path: StrPath, charts: Charts) -> None:
    content = checked_format(path).write(rows, charts)
    with atomic_writer(path) as stream:
        stream.write(content)


def checked_format(path: StrPath) -> Format:
    """Return the format of a file that a report can be saved to."""
    suffix = Path(path).suffix.lower()
    found = _FORMATS.get(_ALIASES.get(suffix, suffix))
    if found is None:
        raise ValueError(f"Cannot tell the format of {path}. Use the suffix {', '.join(_FORMATS)}.")
    if is_tokenizer_json(Path(path).expanduser()):
        raise ValueError(
            f"Writing {printable_path(path)} would replace a file of a tokenizer. Give the report "
            "another name."
        )
    if found.extra:
        import_extra(*found.extra)
    return found


def plot_rows(rows: Sequence[Measurement], charts: Charts) -> "ChartFigure":
    chosen = _chosen(rows, charts)
    import_extra(*_MATPLOTLIB)
    from tokenseam.report.charts import draw_charts

    return draw_charts(rows, chosen)


def _chosen(rows: Sequence[Measurement], charts: Charts) -> list[Chart]:
    return checked_charts(
        charts, lengths=has_lengths(rows), premium=has_premium(rows), pie=has_totals(rows)
    )


def checked_charts(charts: Charts, *, lengths: bool, premium: bool, pie: bool) -> list[Chart]:
    """Return the charts to draw, given whether there are figures for those three."""
    lacking: dict[Chart, str] = {}
    if not lengths:
        lacking["lengths"] = "no row holds lengths of documents, so measure the corpora again"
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
