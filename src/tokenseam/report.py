"""Measure tokenizers on corpora, and the report that comes of it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from tokenseam._extras import import_extra
from tokenseam._files import StrPath, atomic_writer
from tokenseam.alignment.wording import listing, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.loading import load_backend
from tokenseam.backends.shipping import Parcel
from tokenseam.corpus import report_file
from tokenseam.corpus.counting import refuse_randomness
from tokenseam.corpus.fingerprints import fingerprint
from tokenseam.corpus.measuring import measure_corpus
from tokenseam.corpus.reading import Reader
from tokenseam.corpus.rows import Row, check_reference, grouped, has_totals, total, with_reference
from tokenseam.corpus.running import Runner
from tokenseam.corpus.sources import Corpus, find_source
from tokenseam.rendering.comparison.rows import distinct_names
from tokenseam.rendering.report.columns import has_premium
from tokenseam.rendering.report.html import write_html
from tokenseam.rendering.report.text import write_table
from tokenseam.rendering.view import View
from tokenseam.visualizer import EncodingVisualizer

if TYPE_CHECKING:
    from tokenseam.rendering.report.charts import ChartFigure

Chart = Literal["premium", "shares", "counts", "pie"]
_Identity = tuple[str, str | None, int]

_PICTURES = (".png", ".svg")
_SUFFIXES = (".yaml", ".yml", ".json", ".csv", ".html", ".htm", *_PICTURES)


class Report:
    """Figures for each tokenizer on each corpus, made by `measure`.

    It shows itself as a table with charts and examples in a notebook, and as a table in `print`.

    Args:
        rows: Rows of other reports, such as a selection of one report's rows.

    Example:
        >>> from tokenseam import measure
        >>> report = measure("gpt2", {"en": ["Good morning"], "he": ["בוקר טוב"]}, reference="en")
        >>> [(row.corpus, row.tokens, row.premium) for row in report.rows]
        [('en', 2, 1.0), ('he', 9, 4.5)]
    """

    def __init__(self, rows: Iterable[Row]) -> None:
        by_name: dict[tuple[str, str], Row] = {}
        identities: dict[str, _Identity] = {}
        for row in rows:
            if identities.setdefault(row.tokenizer, _identity(row)) != _identity(row):
                raise ValueError(
                    f"Two different tokenizers are named {quoted(row.tokenizer, 60)}. Use "
                    "Report.combine, which keeps them apart."
                )
            if by_name.setdefault((row.tokenizer, row.corpus), row) != row:
                raise ValueError(
                    f"There are two different rows for {quoted(row.tokenizer, 60)} on "
                    f"{quoted(row.corpus, 60)}. Give each run a name: in Python, combine a dict of "
                    "reports; in a shell, use --load NAME=FILE."
                )
        if not by_name:
            raise ValueError("A report needs at least one row. Measure a tokenizer on a corpus.")
        groups = grouped(by_name.values(), "tokenizer").values()
        self._rows = tuple(row for group in groups for row in group)
        self._drawings: dict[tuple[str, str, str], View] = {}

    @property
    def rows(self) -> tuple[Row, ...]:
        """A row for each tokenizer and corpus, with the figures as attributes."""
        return self._rows

    @property
    def totals(self) -> tuple[Row, ...]:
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
            >>> report = measure("gpt2", {"pets": ["a cat"]})
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     report.save(f"{folder}/pets.yaml")
            ...     Report.load(f"{folder}/pets.yaml") == report
            True
        """
        return cls(report_file.read_rows(Path(path).expanduser()))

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
            >>> runs = [measure("gpt2", {"en": ["Hello"]}), measure("gpt2", {"el": ["Γεια"]})]
            >>> [row.premium for row in Report.combine(runs, reference="en").rows]
            [1.0, 5.0]
        """
        if isinstance(reports, Mapping):
            reports = [_as_report(report)._under(name) for name, report in reports.items()]
        reports = list(map(_as_report, reports))
        given = [(report, row) for report in reports for row in report.rows]
        rows = kept_apart([row for _, row in given])
        combined = cls(rows if reference is None else with_reference(rows, reference))
        for (report, old), new in zip(given, rows, strict=True):
            for example in (*old.costly_words, *old.costly_characters):
                view = report._drawings.get((old.tokenizer, old.corpus, example.context))
                if view is not None:
                    combined._drawings[new.tokenizer, new.corpus, example.context] = view
        return combined

    def plot(self, charts: Chart | Sequence[Chart] | None = None) -> "ChartFigure":
        """Draw charts on a matplotlib figure, which shows itself in a notebook.

        Args:
            charts: Any of `"premium"`, and of `"shares"`, `"counts"` and `"pie"` for byte against
                non-byte tokens. By default, all that the report has figures for.

        Raises:
            ImportError: If the extra `plot` is not installed.

        Example:
            >>> figure = measure("gpt2", {"pets": ["a cat 🐈"]}).plot(["shares", "pie"])
            >>> len(figure.axes)
            2
        """
        chosen = checked_charts(charts, premium=has_premium(self._rows), pie=has_totals(self._rows))
        _require_matplotlib()
        from tokenseam.rendering.report.charts import draw_charts

        return draw_charts(self._rows, chosen)

    def save(self, path: StrPath, *, charts: Chart | Sequence[Chart] | None = None) -> None:
        """Write the report, whole or not at all, in the format that the suffix names.

        Args:
            path: A `.yaml`, `.json`, `.csv`, `.html`, `.png` or `.svg` file.
            charts: What a picture holds, as for `plot`.

        Raises:
            ValueError: If the suffix is none of those.
            ImportError: If a picture is asked for and the extra `plot` is not installed.
        """
        suffix = checked_suffix(path)
        if suffix in _PICTURES:
            content = self.plot(charts).picture(suffix[1:])
        elif suffix in (".html", ".htm"):
            content = write_html(self._rows, self._drawings, page=True).encode()
        else:
            writers = {".json": report_file.as_json, ".csv": report_file.as_csv}
            content = writers.get(suffix, report_file.as_yaml)(self._rows).encode()
        with atomic_writer(path) as stream:
            stream.write(content)

    def _under(self, run: str) -> "Report":
        renamed = Report(
            replace(
                row,
                corpus=f"{run}/{row.corpus}",
                run=str(run) if row.run is None else f"{run}/{row.run}",
                reference=None if row.reference is None else f"{run}/{row.reference}",
            )
            for row in self._rows
        )
        for (tokenizer, corpus, context), view in self._drawings.items():
            renamed._drawings[tokenizer, f"{run}/{corpus}", context] = view
        return renamed

    def __eq__(self, other: object) -> bool:
        return self._rows == other._rows if isinstance(other, Report) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._rows)

    def _repr_html_(self) -> str:
        return write_html(self._rows, self._drawings, page=False)

    def __repr__(self) -> str:
        return write_table(self._rows)


def measure(
    tokenizers: object,
    corpora: Mapping[str, Corpus] | Corpus,
    *,
    reference: str | None = None,
    executor: Executor | None = None,
    field: str = "text",
    encoding: str = "utf-8",
    keep_whitespace: bool = False,
    whole_files: bool = False,
    progress: bool = True,
) -> Report:
    """Count what each tokenizer makes of each corpus. Special tokens are not added.

    Args:
        tokenizers: A list of tokenizers in any form, a mapping from name to tokenizer, or just one.
        corpora: A mapping from name to corpus, or just one. A corpus is a file, folder or glob; an
            iterable of `Path`; or an iterable of documents, which is read once.
        reference: The name of the corpus that premiums are relative to.
        executor: A `concurrent.futures.Executor` whose workers can read the same files.
        field: The field that holds the text in JSON Lines.
        encoding: The encoding of the files.
        keep_whitespace: Keep indentation, line ends and blank lines.
        whole_files: Make each file one document, not each line.
        progress: Show a progress bar in a terminal or a notebook.

    Raises:
        FileNotFoundError: If a file is missing.
        ValueError: If a file is damaged, the reference is not among the corpora, or a tokenizer
            has dropout or sampling on.

    Example:
        >>> [row] = measure("gpt2", {"chat": ["a 💩", "a cat"]}).rows
        >>> row.tokens, row.byte_tokens, row.split_characters
        (6, 3, 1)
    """
    reader = Reader(
        field=field, encoding=encoding, keep_whitespace=keep_whitespace, whole_files=whole_files
    )
    runner = Runner(reader=reader, executor=executor, progress=progress)
    if not isinstance(corpora, Mapping):
        is_path = isinstance(corpora, str | os.PathLike)
        corpora = {Path(str(corpora)).name or "corpus" if is_path else "corpus": corpora}
    # Whatever can be refused is refused before the long work starts.
    sources = {str(name): find_source(corpus) for name, corpus in corpora.items()}
    reader.check(sources.values())
    reference = None if reference is None else str(reference)
    check_reference(reference, list(sources))
    backends = _named_backends(tokenizers)
    if not backends or not sources:
        raise ValueError("There is nothing to measure. Give at least one tokenizer and one corpus.")
    for backend in backends.values():
        refuse_randomness(backend)

    parcels = {name: Parcel(backend) for name, backend in backends.items()}
    fingerprints = {name: fingerprint(backend) for name, backend in backends.items()}
    rows = [
        row
        for name, source in sources.items()
        for row in measure_corpus(name, source, parcels, fingerprints, runner)
    ]
    report = Report(with_reference(rows, reference))
    # They are drawn now, while the tokenizers are as they were when measured.
    for row in rows:
        visualizer = EncodingVisualizer(backends[row.tokenizer])
        for example in (*row.costly_words, *row.costly_characters):
            report._drawings[row.tokenizer, row.corpus, example.context] = visualizer.render(
                example.context,
                add_special_tokens=False,
                header=False,
                legend=False,
                notes=False,
                table=False,
            )
    return report


def kept_apart(rows: Sequence[Row]) -> list[Row]:
    """Number the names that different tokenizers share."""
    identities = list(dict.fromkeys(map(_identity, rows)))
    names = dict(zip(identities, distinct_names([one[0] for one in identities]), strict=True))
    return [replace(row, tokenizer=names[_identity(row)]) for row in rows]


def _identity(row: Row) -> _Identity:
    # The size is all that tells apart two tokenizers that have no hash.
    return row.tokenizer, row.tokenizer_sha256, row.vocabulary_size


def _as_report(report: object) -> Report:
    if not isinstance(report, Report):
        raise TypeError(
            f"Cannot combine an object of type {type(report).__name__}. Pass a list of reports; "
            "read a saved one with Report.load(path)."
        )
    return report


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
    if suffix in _PICTURES:
        _require_matplotlib()
    return suffix


def _require_matplotlib() -> None:
    import_extra("matplotlib", "plot", "Drawing a chart")


def _named_backends(tokenizers: object) -> dict[str, Backend]:
    if isinstance(tokenizers, Mapping):
        return {str(name): load_backend(tokenizer) for name, tokenizer in tokenizers.items()}
    if isinstance(tokenizers, str) or not isinstance(tokenizers, Iterable):
        tokenizers = [tokenizers]
    backends = list(map(load_backend, tokenizers))
    return dict(zip(distinct_names([one.name for one in backends]), backends, strict=True))
