"""The report that comes of measuring tokenizers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokenseam._base.checks import import_extra
from tokenseam._base.files import StrPath, atomic_writer, printable_path
from tokenseam._base.wording import listing
from tokenseam.backends.files.registry import is_tokenizer_json
from tokenseam.rendering.view import View
from tokenseam.report.document import document
from tokenseam.report.measurement import Measurement
from tokenseam.report.metrics import ChartName, charts_of
from tokenseam.report.rows import totals_of, with_distinct_names, with_reference, without_repeats
from tokenseam.report.serialization import WRITERS, read_rows

if TYPE_CHECKING:
    from tokenseam.report.charts import ChartFigure

Charts = ChartName | Sequence[ChartName] | None

_PAGES, _PICTURES = (".html", ".htm"), (".png", ".svg", ".pdf")
_import_matplotlib = partial(import_extra, "matplotlib", "plot", "Drawing a chart")


class Report(View):
    """Figures for each tokenizer on each corpus, made by `measure`.

    It shows itself as a grid with charts and examples in a notebook, and as tables in `print`. Its
    `findings` say which tokenizer loses text of which corpus.

    Args:
        rows: Rows of other reports, such as a selection of one report's rows.

    Example:
        >>> from tokenseam import measure
        >>> report = measure("gpt2", {"en": ["Good morning"], "he": ["בוקר טוב"]}, reference="en")
        >>> [(row.corpus, row.tokens, row.premium) for row in report.rows]
        [('en', 2, 1.0), ('he', 9, 4.5)]
    """

    def __init__(self, rows: Iterable[Measurement]) -> None:
        self._rows = without_repeats(rows)
        super().__init__(partial(document, self._rows))

    @property
    def rows(self) -> tuple[Measurement, ...]:
        """A row for each tokenizer and corpus, with the figures as attributes."""
        return self._rows

    @property
    def totals(self) -> tuple[Measurement, ...]:
        """A row for each tokenizer over all its corpora, from the sums of their counts.

        There are none if the report holds several named runs, or its tokenizers' corpora differ.
        """
        return tuple(totals_of(self._rows))

    @classmethod
    def load(cls, path: StrPath) -> "Report":
        """Read a report that was saved as YAML or JSON.

        Raises:
            FileNotFoundError: If there is no such file.
            ValueError: If the file is damaged, is not a report or has a newer format.

        Example:
            >>> import tempfile
            >>> from tokenseam import measure
            >>> report = measure("gpt2", {"pets": ["a cat"]})
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     report.save(f"{folder}/pets.yaml")
            ...     Report.load(f"{folder}/pets.yaml") == report
            True
        """
        return cls(read_rows(Path(path).expanduser()))

    @classmethod
    def combine(
        cls, reports: Iterable["Report"] | Mapping[str, "Report"], *, reference: str | None = None
    ) -> "Report":
        """Put the rows of several reports in one.

        Different tokenizers with one name are kept apart, as `BPE` and `BPE (2)`.

        Args:
            reports: The reports. A mapping names each run, and its corpora become `name/corpus`.
            reference: Work out every premium again, relative to this corpus. By default each row
                keeps the one it has.

        Raises:
            TypeError: If one of `reports` is not a `Report`.
            ValueError: If two rows for one tokenizer and corpus differ, or a tokenizer was not
                measured on the reference.

        Example:
            >>> from tokenseam import measure
            >>> runs = [measure("gpt2", {"en": ["Hello"]}), measure("gpt2", {"el": ["Γεια"]})]
            >>> [row.premium for row in Report.combine(runs, reference="en").rows]
            [1.0, 5.0]
        """
        runs = reports.items() if isinstance(reports, Mapping) else zip(repeat(None), reports)
        rows: list[Measurement] = []
        for run, report in runs:
            if not isinstance(report, Report):
                raise TypeError(
                    f"Cannot combine an object of type {type(report).__name__}. Pass a list of "
                    "reports; read a saved one with Report.load(path)."
                )
            rows += report.rows if run is None else [_under(run, row) for row in report.rows]
        rows = with_distinct_names(rows)
        return cls(rows if reference is None else with_reference(rows, reference))

    def plot(self, charts: Charts = None) -> "ChartFigure":
        """Draw charts on a matplotlib figure, which shows itself in a notebook.

        Args:
            charts: Any of `"grid"`, `"lengths"` and `"premium"`, and of `"shares"`, `"counts"` and
                `"pie"` for byte against non-byte tokens. By default, all that can be drawn.

        Raises:
            ImportError: If the extra `plot` is not installed.

        Example:
            >>> from tokenseam import measure
            >>> figure = measure("gpt2", {"pets": ["a cat 🐈"]}).plot(["shares", "pie"])
            >>> len(figure.axes)
            2
        """
        chosen = checked_charts(charts, self._rows)
        _import_matplotlib()
        from tokenseam.report.charts import draw_charts

        return draw_charts(self._rows, chosen)

    def save(self, path: StrPath, *, charts: Charts = None, **options: Any) -> None:
        """Write the report, whole or not at all, in the format that the suffix names.

        Args:
            path: A `.yaml`, `.json`, `.csv`, `.html`, `.png`, `.svg` or `.pdf` file.
            charts: What a picture holds, as for `plot`. A PDF has a page for each.
            **options: For `.html`, the `page` and `stylesheet` of any view.

        Raises:
            ValueError: If the suffix is none of those, or the file is a tokenizer's.
            ImportError: If a picture is asked for and the extra `plot` is not installed.
        """
        suffix = checked_format(path)
        if suffix in _PAGES:
            super().save(path, **options)
            return
        if options:
            raise ValueError(
                f"{min(options)} does not apply to a report's {suffix} file. Leave it out. To "
                "restyle the charts, edit the figure that plot() returns."
            )
        if suffix in _PICTURES:
            from tokenseam.report.charts import write_charts

            content = write_charts(self._rows, checked_charts(charts, self._rows), suffix[1:])
        else:
            content = WRITERS[suffix](self._rows).encode()
        with atomic_writer(path) as stream:
            stream.write(content)

    def __eq__(self, other: object) -> bool:
        return self._rows == other._rows if isinstance(other, Report) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._rows)

    def __reduce__(self) -> tuple[object, ...]:
        return Report, (self._rows,)


def _under(run: str, row: Measurement) -> Measurement:
    return replace(
        row,
        corpus=f"{run}/{row.corpus}",
        run=str(run) if row.run is None else f"{run}/{row.run}",
        reference=None if row.reference is None else f"{run}/{row.reference}",
    )


def checked_format(path: StrPath) -> str:
    """Return the suffix of a file that a report can be saved to."""
    suffix, known = Path(path).suffix.lower(), (*WRITERS, *_PAGES, *_PICTURES)
    if suffix not in known:
        raise ValueError(f"Cannot tell the format of {path}. Use the suffix {', '.join(known)}.")
    if is_tokenizer_json(Path(path).expanduser()):
        raise ValueError(
            f"Writing {printable_path(path)} would replace a file of a tokenizer. Give the report "
            "another name."
        )
    if suffix in _PICTURES:
        _import_matplotlib()
    return suffix


def checked_charts(charts: Charts, rows: Sequence[Measurement]) -> list[ChartName]:
    """Return the charts to draw of these rows."""
    lacks = {name: chart.lack for name, chart in charts_of(rows).items()}
    known = [name for name, lack in lacks.items() if not lack]
    chosen = known if charts is None else [charts] if isinstance(charts, str) else list(charts)
    refused = [one for one in chosen if one not in known]
    if refused or not chosen:
        reasons = "".join(f"; {lacks[one]}" for one in refused if one in lacks)
        raise ValueError(
            f"Cannot draw {listing(list(map(repr, refused)), 4) or 'no charts'}{reasons}. Choose "
            f"from {', '.join(known)}."
        )
    return chosen
