"""`tokenseam report`."""

import glob
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click

from tokenseam._base.files import check_replaceable, printable_path
from tokenseam._base.quoting import short_paths
from tokenseam.cli._input import corpus_options, scheduler_option, tokenizers_option
from tokenseam.cli._output import outputs_option
from tokenseam.corpus.formats.text import COMPRESSIONS
from tokenseam.corpus.sources import Files, refuse_overwriting
from tokenseam.rendering.view import View, show
from tokenseam.report.document import examples_document
from tokenseam.report.measurement import Measurement
from tokenseam.report.measuring import measure
from tokenseam.report.metrics import ChartName
from tokenseam.report.report import Report, checked_charts, checked_format
from tokenseam.report.rows import with_distinct_names, with_reference


@click.command("report", short_help="Measure tokenizers on corpora.")
@click.argument("corpora", nargs=-1, metavar="[[NAME=]CORPUS]...")
@tokenizers_option
@click.option("-r", "--reference", metavar="NAME", help="The corpus that premiums are relative to.")
@click.option(
    "--max-length",
    type=lambda given: int(given) if given.isdecimal() else given,
    metavar="N",
    help="Count what a limit of N tokens cuts; auto takes each tokenizer's own.",
)
@outputs_option("Save as .yaml, .json, .csv, .html, .png, .svg or .pdf.")
@click.option(
    "--load",
    "saved",
    multiple=True,
    metavar="[NAME=]FILE",
    help="Add the rows of a saved report; NAME goes before its corpora's names. Can be repeated.",
)
@click.option(
    "--chart",
    "charts",
    multiple=True,
    type=click.Choice(get_args(ChartName)),
    help="What a .png, .svg or .pdf holds. Can be repeated.  [default: all]",
)
@click.option(
    "--examples", is_flag=True, help="Also print lost text, costly words and the longest documents."
)
@corpus_options
@scheduler_option
def report_command(
    corpora: tuple[str, ...],
    tokenizers: tuple[str, ...],
    reference: str | None,
    outputs: tuple[Path, ...],
    saved: tuple[str, ...],
    charts: tuple[ChartName, ...],
    examples: bool,
    **options: Any,
) -> None:
    """Measure tokenizers on corpora, and print a table.

    Each CORPUS is a file, a folder or a quoted glob. Those given one NAME are one corpus.
    """
    if not corpora and not saved:
        raise ValueError("There is nothing to report on. Give a corpus, or --load a saved report.")
    if options["max_length"] and not corpora:
        raise ValueError("--max-length applies to what is measured now. Give a corpus.")
    files = {name: Files(own, options["format"]) for name, own in _name_corpora(corpora).items()}
    reports = [_load(argument) for argument in saved]
    # A mistake must not surface only after the long work.
    refuse_overwriting(outputs, list(files.values()), tokenizers)
    for output in outputs:
        checked_format(output)
        is_data = output.suffix.lower() in (".csv", ".json", ".yaml", ".yml")
        check_replaceable(
            output, "a report", "tokenseam-report|tokenizer_sha256" if is_data else ""
        )
    if reference is not None or charts:
        outline = _outline(reports, tokenizers, list(files))
        outline = outline if reference is None else with_reference(outline, reference)
        checked_charts(charts or None, outline)

    if files:
        reports.append(measure(tokenizers, files, **options))
    report = Report.combine(reports, reference=reference)
    try:
        for output in outputs:
            report.save(output, charts=charts or None)
    finally:
        click.echo(report)
    if examples:
        click.echo()
        show(View(examples_document(report.rows)))


def _outline(
    saved: list[Report], tokenizers: tuple[str, ...], corpora: list[str]
) -> list[Measurement]:
    """Return the rows that the report will have, with their names but not their sizes."""
    planned = [measure(tokenizers, {name: [] for name in corpora})] if corpora else []
    rows = [replace(row, characters=0) for report in (*saved, *planned) for row in report.rows]
    return with_distinct_names(rows)


def _split_name(argument: str) -> tuple[str | None, str]:
    """Tell NAME=PATH from a path with an equals sign in it, such as data/lang=he."""
    name, equals, path = argument.partition("=")
    if not equals or os.path.lexists(argument) or glob.glob(argument):  # noqa: PTH207
        return None, argument
    if not name or not path:
        raise ValueError(f"{argument!r} lacks a name or a path. Write NAME=PATH.")
    return name, path


def _name_corpora(arguments: tuple[str, ...]) -> dict[str, list[str]]:
    """Name a corpus after its file or folder, or by more of its path where two would be alike."""
    pairs = list(map(_split_name, arguments))
    paths = short_paths(path for _, path in pairs)
    names = [name or _stem(path) or paths[printable_path(path)] for name, path in pairs]
    uses = Counter(names)
    corpora: dict[str, list[str]] = {}
    for (given, path), name in zip(pairs, names, strict=True):
        is_clear = given or uses[name] == 1
        corpora.setdefault(name if is_clear else paths[printable_path(path)], []).append(path)
    return corpora


def _stem(argument: str) -> str | None:
    path = Path(argument).expanduser()
    if path.is_dir():
        return path.resolve().name
    if not path.exists():
        return None
    return Path(path.stem).stem if path.suffix.lower() in COMPRESSIONS else path.stem


def _load(argument: str) -> Report:
    name, path = _split_name(argument)
    report = Report.load(path)
    return report if name is None else Report.combine({name: report})
