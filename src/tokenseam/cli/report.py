"""`tokenseam report`."""

import glob
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click

from tokenseam._base.files import check_writable
from tokenseam.cli._input import (
    corpus_options,
    executor_at,
    files_in,
    scheduler_option,
    tokenizers_option,
)
from tokenseam.cli._output import outputs_option
from tokenseam.corpus.formats.registry import stem
from tokenseam.corpus.outputs import refuse_overwriting
from tokenseam.report.columns import has_lengths, has_premium
from tokenseam.report.measuring import measure
from tokenseam.report.report import Report
from tokenseam.report.rows import Row, has_totals, with_distinct_names, with_reference
from tokenseam.report.saving import Chart, checked_charts, checked_format
from tokenseam.report.terminal import write_examples


def _max_length(argument: str) -> int | str:
    if argument != "auto" and not (argument.isdecimal() and int(argument)):
        raise click.BadParameter(f"{argument!r}. Give a whole number of 1 or more, or auto.")
    return argument if argument == "auto" else int(argument)


@click.command("report", short_help="Measure tokenizers on corpora.")
@click.argument("corpora", nargs=-1, metavar="[[NAME=]CORPUS]...")
@tokenizers_option
@click.option("-r", "--reference", metavar="NAME", help="The corpus that premiums are relative to.")
@click.option(
    "--max-length",
    type=_max_length,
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
    type=click.Choice(get_args(Chart)),
    help="What a .png, .svg or .pdf holds. Can be repeated.  [default: all]",
)
@click.option(
    "--examples", is_flag=True, help="Also print lost text, costly words and the longest documents."
)
@corpus_options
@scheduler_option
def command(
    corpora: tuple[str, ...],
    tokenizers: tuple[str, ...],
    reference: str | None,
    outputs: tuple[Path, ...],
    saved: tuple[str, ...],
    charts: tuple[Chart, ...],
    examples: bool,
    scheduler: str | None,
    quiet: bool,
    **options: Any,
) -> None:
    """Measure tokenizers on corpora, and print a table.

    Each CORPUS is a file, a folder or a quoted glob. Those given one NAME are one corpus.
    """
    if not corpora and not saved:
        raise ValueError("There is nothing to report on. Give a corpus, or --load a saved report.")
    if options["max_length"] and not corpora:
        raise ValueError("--max-length applies to what is measured now. Give a corpus.")
    files = _name_corpora(corpora)
    reports = [_load(argument) for argument in saved]
    # A mistake must not surface only after the long work.
    inputs = files_in(path for paths in files.values() for path in paths)
    refuse_overwriting(outputs, inputs, tokenizers)
    for output in outputs:
        checked_format(output)
        if not output.expanduser().parent.is_dir():
            raise FileNotFoundError(f"Cannot write {output}: its folder is missing. Make it first.")
        check_writable(output)
    if reference is not None or charts:
        outline = _outline(reports, tokenizers, list(files))
        with_reference(outline, reference)
        premium = reference is not None or has_premium(outline)
        lengths = bool(files) or has_lengths(outline)
        checked_charts(charts or None, lengths=lengths, premium=premium, pie=has_totals(outline))

    if files:
        with executor_at(scheduler) as executor:
            reports.append(
                measure(tokenizers, files, executor=executor, progress=not quiet, **options)
            )
    report = Report.combine(reports, reference=reference)
    try:
        for output in outputs:
            report.save(output, charts=charts or None)
    finally:
        click.echo(report)
    if examples:
        click.echo("\n" + write_examples(report.rows))


def _outline(saved: list[Report], tokenizers: tuple[str, ...], corpora: list[str]) -> list[Row]:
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


def _name_corpora(arguments: tuple[str, ...]) -> dict[str, list[Path]]:
    """Name a corpus after its file or folder, or by its whole path where two would be alike."""
    pairs = list(map(_split_name, arguments))
    names = [name or _short_name(path) for name, path in pairs]
    uses = Counter(names)
    corpora: dict[str, list[Path]] = {}
    for (given, path), name in zip(pairs, names, strict=True):
        if not path:
            raise ValueError("A corpus's path is empty. Give a file, a folder or a glob.")
        is_clear = given or uses[name] == 1
        corpora.setdefault(name if is_clear else path, []).append(Path(path))
    return corpora


def _short_name(argument: str) -> str:
    path = Path(argument).expanduser()
    if path.is_dir():
        return path.resolve().name
    if not path.exists():
        return argument
    return stem(path)


def _load(argument: str) -> Report:
    name, path = _split_name(argument)
    report = Report.load(path)
    return report if name is None else Report.combine({name: report})
