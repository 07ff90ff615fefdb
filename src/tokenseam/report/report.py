"""The report that comes of measuring tokenizers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tokenseam._base.files import StrPath
from tokenseam._base.wording import quoted
from tokenseam.report.html import write_html
from tokenseam.report.measurement import Measurement
from tokenseam.report.rows import (
    Identity,
    grouped,
    has_totals,
    identity,
    is_superseded,
    total,
    with_distinct_names,
    with_reference,
)
from tokenseam.report.saving import Chart, plot_rows, save_rows
from tokenseam.report.serialization import read_rows
from tokenseam.report.terminal import write_table

if TYPE_CHECKING:
    from tokenseam.report.charts import ChartFigure


class Report:
    """Figures for each tokenizer on each corpus, made by `measure`.

    It shows itself as a grid with charts and examples in a notebook, and as tables in `print`.

    Args:
        rows: Rows of other reports, such as a selection of one report's rows.

    Example:
        >>> from tokenseam import measure
        >>> report = measure("gpt2", {"en": ["Good morning"], "he": ["בוקר טוב"]}, reference="en")
        >>> [(row.corpus, row.tokens, row.premium) for row in report.rows]
        [('en', 2, 1.0), ('he', 9, 4.5)]
    """

    def __init__(self, rows: Iterable[Measurement]) -> None:
        by_name: dict[tuple[str, str], Measurement] = {}
        identities: dict[str, Identity] = {}
        for row in rows:
            if identities.setdefault(row.tokenizer, identity(row)) != identity(row):
                raise ValueError(
                    f"Two different tokenizers are named {quoted(row.tokenizer, 60)}. Use "
                    "Report.combine, which keeps them apart."
                )
            earlier = by_name.setdefault((row.tokenizer, row.corpus), row)
            if is_superseded(earlier, row):
                by_name[row.tokenizer, row.corpus] = row
            elif earlier != row and not is_superseded(row, earlier):
                raise ValueError(
                    f"There are two different rows for {quoted(row.tokenizer, 60)} on "
                    f"{quoted(row.corpus, 60)}. Give each run a name: in Python, combine a dict of "
                    "reports; in a shell, use --load NAME=FILE."
                )
        if not by_name:
            raise ValueError("A report needs at least one row. Measure a tokenizer on a corpus.")
        groups = grouped(by_name.values(), "tokenizer").values()
        self._rows = tuple(row for group in groups for row in group)

    @property
    def rows(self) -> tuple[Measurement, ...]:
        """A row for each tokenizer and corpus, with the figures as attributes."""
        return self._rows

    @property
    def totals(self) -> tuple[Measurement, ...]:
        """A row for each tokenizer over all its corpora, from the sums of their counts.

        There are none if the report holds several named runs, or its tokenizers' corpora differ.
        """
        if not has_totals(self._rows):
            return ()
        return tuple(map(total, grouped(self._rows, "tokenizer").values()))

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
        if isinstance(reports, Mapping):
            reports = [_as_report(report)._under(name) for name, report in reports.items()]
        rows = with_distinct_names([row for one in map(_as_report, reports) for row in one.rows])
        return cls(rows if reference is None else with_reference(rows, reference))

    def plot(self, charts: Chart | Sequence[Chart] | None = None) -> "ChartFigure":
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
        return plot_rows(self._rows, charts)

    def save(self, path: StrPath, *, charts: Chart | Sequence[Chart] | None = None) -> None:
        """Write the report, whole or not at all, in the format that the suffix names.

        Args:
            path: A `.yaml`, `.json`, `.csv`, `.html`, `.png`, `.svg` or `.pdf` file.
            charts: What a picture holds, as for `plot`. A PDF has a page for each.

        Raises:
            ValueError: If the suffix is none of those, or the file is a tokenizer's.
            ImportError: If a picture is asked for and the extra `plot` is not installed.
        """
        save_rows(self._rows, path, charts)

    def _under(self, run: str) -> "Report":
        return Report(
            replace(
                row,
                corpus=f"{run}/{row.corpus}",
                run=str(run) if row.run is None else f"{run}/{row.run}",
                reference=None if row.reference is None else f"{run}/{row.reference}",
            )
            for row in self._rows
        )

    def __eq__(self, other: object) -> bool:
        return self._rows == other._rows if isinstance(other, Report) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._rows)

    def _repr_html_(self) -> str:
        return write_html(self._rows, page=False)

    def __repr__(self) -> str:
        return write_table(self._rows)


def _as_report(report: object) -> Report:
    if not isinstance(report, Report):
        raise TypeError(
            f"Cannot combine an object of type {type(report).__name__}. Pass a list of reports; "
            "read a saved one with Report.load(path)."
        )
    return report
