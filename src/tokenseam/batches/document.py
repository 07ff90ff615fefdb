"""Turn a batch and its mistakes into a document."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any

import numpy as np

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, escape_controls
from tokenseam.alignment.inputs.ids import place_tokens
from tokenseam.alignment.placement import Marker, Placement, Region, TokenTable
from tokenseam.backends.base import Backend
from tokenseam.backends.named import NamedTokenizer
from tokenseam.backends.tokens import TokenInfo
from tokenseam.batches.batch import IGNORED, BatchRow, Counts, Task
from tokenseam.batches.mistakes import Mistake, find_mistakes
from tokenseam.batches.reading import name_label, read_batch, read_label_names
from tokenseam.rendering.blocks import Column, Document, Fold, Heading, Table
from tokenseam.rendering.documents import (
    MOST_TABLE_ROWS,
    RowChoice,
    Section,
    check_rows_drawn,
    choose_rows,
    sections_document,
)
from tokenseam.rendering.options import Options, read_appearance
from tokenseam.rendering.picture import Picture, TokenDetails
from tokenseam.rendering.picture.descriptions import piece_text

_TASK_NAMES: dict[Task | None, str] = {
    "causal": "causal language model",
    "masked": "masked language model",
    "seq2seq": "encoder-decoder",
    "token-classification": "token classification",
    "sequence-classification": "sequence classification",
    None: "no labels",
}
_SIDE_NAMES = {"": "", "encoder": ", encoder input", "decoder": ", decoder labels"}
# A decoder's row is its labels, so it can hold this where other rows have a token.
_IGNORED_ENTRY = TokenInfo(str(IGNORED), b"", "special")
_MOST_NAMED_RUNS = 12
_MistakesByRow = Mapping[BatchRow, Sequence[Mistake]]


def draw_batch(
    tokenizer: NamedTokenizer,
    given: Any,
    label_names: Any,
    task: str,
    choice: RowChoice,
    appearance: Mapping[str, Any],
    own_options: Mapping[str, Any],
) -> Document:
    """See `EncodingVisualizer.render_batch`."""
    options = read_appearance("EncodingVisualizer.render_batch", appearance, **own_options)
    backend = tokenizer.backend()
    backend.require_text("render_batch")
    names = read_label_names(label_names)
    rows = read_batch(given, backend, task, names)
    by_row, by_finding = defaultdict(list), defaultdict(list)
    for mistake in find_mistakes(rows, backend):
        by_row[mistake.row].append(mistake)
        by_finding[mistake.code, mistake.level, mistake.message].append(mistake)
    findings = list(map(_join, by_finding.values()))
    sides = [list(own) for _, own in groupby(rows, lambda row: row.number)]
    # One example of each mistake is drawn first, and then the other rows that have one.
    faulty = [finding.rows for finding in findings if finding.level != "info"]
    sizes = [sum(len(row.ids) - row.counts.padding for row in own) for own in sides]
    chosen = choose_rows(choice, sizes, chain([own[0] for own in faulty], *faulty))

    name = escape_controls(tokenizer.name_for(backend))
    painter = _Painter(by_row, backend, name, names, options)
    counts = Counts.total(row.counts for row in rows)
    return sections_document(
        f"Batch of {name}",
        Heading(name, [_TASK_NAMES[rows[0].task], count(len(sides), "row"), *_describe(counts)]),
        [painter.section(row, len(rows) == 1) for number in chosen for row in sides[number]],
        [*findings, *backend.settings.findings, *check_rows_drawn(len(chosen), len(sides))],
        _summarize(rows, _kinds(counts), by_row) if len(chosen) < len(sides) else None,
        prints_tables=appearance.get("table", False),
    )


def _join(mistakes: Sequence[Mistake]) -> Finding:
    """Make one finding, whose message starts as `In rows 0 to 5, 7 and 9, ` does."""
    first, numbers = mistakes[0], np.unique([one.row.number for one in mistakes])
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    names: list[str] = []
    for run in runs[:_MOST_NAMED_RUNS]:
        names += [f"{run[0]} to {run[-1]}"] if len(run) > 4 else map(str, run)
    if more := sum(map(len, runs[_MOST_NAMED_RUNS:])):
        names.append(f"{more:,} more")
    place = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    message = f"In row{'s' * (len(numbers) > 1)} {place}, {first.message}{first.example}"
    return Finding(first.code, first.level, message, tuple(numbers.tolist()))


def _kinds(counts: Counts) -> list[str]:
    """Leave out the kinds of token that such rows cannot have."""
    kinds = ["input"] if counts.input else []
    if counts.trained or counts.masked or not counts.input:
        kinds += ["trained", "masked"]
    return [*kinds, "padding"]


def _describe(counts: Counts) -> list[str]:
    figures = [f"{getattr(counts, kind):,} {kind}" for kind in _kinds(counts)]
    return [count(sum(counts), "token"), *figures]


def _summarize(rows: Sequence[BatchRow], kinds: Sequence[str], mistakes: _MistakesByRow) -> Fold:
    # A long batch has room only for the rows with findings and the first of the others.
    listed = sorted(rows, key=lambda row: row not in mistakes)[:MOST_TABLE_ROWS]
    lines = [
        [
            f"{row.number} {row.side}".rstrip(),
            *(f"{getattr(row.counts, kind):,}" for kind in kinds),
            ", ".join(dict.fromkeys(one.code for one in mistakes.get(row, []))),
        ]
        for row in sorted(listed, key=lambda row: row.number)
    ]
    title = "All rows" if len(listed) == len(rows) else f"{len(listed)} of the rows"
    columns = [Column("row"), *(Column(kind, "figures") for kind in kinds), Column("findings")]
    return Fold(title, [Table(columns, lines)])


@dataclass(frozen=True)
class _Painter:
    """Makes the sections of one batch."""

    mistakes: _MistakesByRow
    backend: Backend
    name: str
    label_names: Mapping[int, str] | None
    options: Options

    def section(self, row: BatchRow, is_alone: bool) -> Section:
        warnings = {int(i): one.code for one in self.mistakes.get(row, []) for i in one.tokens}
        captions, columns = self._captions(row), {}
        if row.labels is not None:
            columns["label"] = lambda index: _describe_label(row, captions, index)
        if warnings:
            columns["warning"] = lambda index: warnings.get(index, "")
        picture = Picture(
            self._place(row, list(warnings)),
            [],
            self.options,
            self.name,
            self.backend.engine.library,
            details=TokenDetails(captions, columns=columns),
        )
        counts = _describe(row.counts)
        if row.breaks:
            counts.insert(0, count(len(row.documents), "document"))
        label = f"Row {row.number}{_SIDE_NAMES[row.side]}"
        if row.row_label:
            label += f", label {row.row_label}"
        says_nothing_new = is_alone and not row.breaks and not row.row_label
        return Section("" if says_nothing_new else label, counts, picture)

    def _place(self, row: BatchRow, flagged: list[int]) -> Placement:
        distinct_ids, places = np.unique(row.ids, return_inverse=True)
        entries = [
            _IGNORED_ENTRY if i < 0 else self.backend.entry(i) for i in distinct_ids.tolist()
        ]
        tokens = TokenTable(row.ids, places, distinct_ids.tolist(), entries)
        placement = place_tokens(
            tokens, self.backend, without_text=row.is_padding, segment_starts=row.breaks
        )
        regions = {"padding": row.is_padding, "flagged": np.isin(np.arange(len(tokens)), flagged)}
        if row.labels is not None:
            regions |= {"trained": row.is_trained, "masked": ~row.is_trained & ~row.is_padding}
        for name, flags in regions.items():
            placement = placement.with_region(name, Region("tokens", flags))
        return placement.with_markers(*_mark_documents(row))

    def _captions(self, row: BatchRow) -> dict[int, str]:
        """Name each class, and each label that is not its own token's id."""
        has_classes = row.task == "token-classification"
        shown = np.flatnonzero(row.has_label & (has_classes | (row.targets != row.ids)))
        labels = dict(zip(shown.tolist(), row.targets[shown].tolist(), strict=True))
        if not has_classes:
            return {i: piece_text(self.backend.entry(label)) for i, label in labels.items()}
        return {i: name_label(label, self.label_names) for i, label in labels.items()}


def _describe_label(row: BatchRow, captions: Mapping[int, str], index: int) -> str:
    label = str(row.targets[index])
    if row.task == "causal" and index == 0 and row.has_label[0]:
        return f"{label} (not in the loss: no token before it predicts it)"
    return label if captions.get(index, label) == label else f"{label} {captions[index]}"


def _mark_documents(row: BatchRow) -> Iterator[Marker]:
    """A new line alone would look like a line break in the text."""
    for number, document in enumerate(row.documents if row.breaks else [], 1):
        tooltip = f"packed document {number} of {len(row.documents)} starts here"
        yield Marker("document", int(document[0]), "before", f"§{number}", tooltip)
