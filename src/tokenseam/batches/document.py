"""Turn a batch and its mistakes into a document."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tokenseam._base.wording import count, escape_controls, isolate_direction
from tokenseam.alignment.inputs.ids import place_tokens
from tokenseam.alignment.placement import Marker, Placement, Region, TokenTable
from tokenseam.backends.base import Backend
from tokenseam.backends.named import NamedTokenizer
from tokenseam.backends.tokens import Entry
from tokenseam.batches.batch import IGNORED, BatchRow, Counts, Task
from tokenseam.batches.mistakes import Mistake, find_mistakes
from tokenseam.batches.reading import read_batch, read_label_names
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
_IGNORED_ENTRY = Entry(str(IGNORED), b"", "special")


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
    mistakes = find_mistakes(rows, backend)
    chosen = _choose(choice, rows, mistakes)
    name = escape_controls(tokenizer.name_for(backend))
    painter = _Painter(mistakes, backend, name, names, options)
    counts = Counts.total(row.counts for row in rows)
    findings = [mistake.finding for mistake in mistakes]
    rows_by_number = defaultdict(list)
    for row in rows:
        rows_by_number[row.number].append(row)
    return sections_document(
        f"Batch of {name}",
        Heading(
            name, [_TASK_NAMES[rows[0].task], count(len(rows_by_number), "row"), *_describe(counts)]
        ),
        [
            painter.section(row, len(rows) == 1)
            for number in chosen
            for row in rows_by_number[number]
        ],
        [
            *findings,
            *backend.settings.findings,
            *check_rows_drawn(len(chosen), len(rows_by_number)),
        ],
        _summarize(rows, mistakes) if len(chosen) < len(rows_by_number) else None,
        prints_tables=appearance.get("table", False),
    )


def _choose(choice: RowChoice, rows: Sequence[BatchRow], mistakes: Sequence[Mistake]) -> list[int]:
    """Prefer one example of each mistake, and then the other rows that have one."""
    sizes = [0] * (rows[-1].number + 1)
    for row in rows:
        sizes[row.number] += len(row.ids) - row.counts.padding
    faulty = [one.rows for one in mistakes if one.rows and one.finding.level != "info"]
    preferred = [own[0] for own in faulty] + [row for own in faulty for row in own]
    return choose_rows(choice, sizes, [row.number for row in preferred])


def _describe(counts: Counts) -> list[str]:
    """Leave out the kinds of token that such a row cannot have."""
    kinds = ["input"] if counts.input else []
    if counts.trained or counts.masked or not counts.input:
        kinds += ["trained", "masked"]
    figures = [f"{getattr(counts, kind):,} {kind}" for kind in (*kinds, "padding")]
    return [count(sum(counts), "token"), *figures]


def _summarize(rows: Sequence[BatchRow], mistakes: Sequence[Mistake]) -> Fold:
    codes = defaultdict(list)
    for mistake in mistakes:
        for row in mistake.rows:
            codes[row].append(mistake.finding.code)
    kinds = ["input"] if any(row.counts.input for row in rows) else []
    kinds += ["trained", "masked", "padding"] if rows[-1].labels is not None else ["padding"]
    # A long batch has room only for the rows with findings and the first of the others.
    listed = set(sorted(rows, key=lambda row: row not in codes)[:MOST_TABLE_ROWS])
    lines = [
        [
            f"{row.number} {row.side}".rstrip(),
            *(f"{getattr(row.counts, kind):,}" for kind in kinds),
            ", ".join(codes.get(row, [])),
        ]
        for row in rows
        if row in listed
    ]
    title = "All rows" if len(listed) == len(rows) else f"{len(listed)} of the rows"
    columns = [Column("row"), *(Column(kind, "figures") for kind in kinds), Column("findings")]
    return Fold(title, [Table(columns, lines)])


@dataclass(frozen=True)
class _Painter:
    """Makes the sections of one batch."""

    mistakes: Sequence[Mistake]
    backend: Backend
    name: str
    label_names: Mapping[int, str] | None
    options: Options

    def section(self, row: BatchRow, is_alone: bool) -> Section:
        warnings: dict[int, str] = {}
        for mistake in self.mistakes:
            if row in mistake.rows:
                warnings |= dict.fromkeys(mistake.find_tokens(row).tolist(), mistake.finding.code)
        columns = {}
        if row.labels is not None:
            columns["label"] = lambda index: self._describe_label(row, index)
        if warnings:
            columns["warning"] = lambda index: warnings.get(index, "")
        picture = Picture(
            self._place(row, list(warnings)),
            [],
            self.options,
            self.name,
            self.backend.engine.library,
            details=TokenDetails(self._captions(row), columns=columns),
        )
        counts = _describe(row.counts)
        if row.breaks:
            counts.insert(0, count(len(row.documents), "document"))
        label = f"Row {row.number}{_SIDE_NAMES[row.side]}"
        if row.row_label:
            label += f", label {isolate_direction(escape_controls(row.row_label))}"
        says_nothing_new = is_alone and not row.breaks and not row.row_label
        return Section("" if says_nothing_new else label, counts, picture)

    def _place(self, row: BatchRow, flagged: list[int]) -> Placement:
        distinct_ids, places = np.unique(row.ids, return_inverse=True)
        entries = [self._entry(token_id) for token_id in distinct_ids.tolist()]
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

    def _entry(self, token_id: int) -> Entry:
        return _IGNORED_ENTRY if token_id < 0 else self.backend.entry(token_id)

    def _captions(self, row: BatchRow) -> dict[int, str]:
        is_shown = row.has_label
        if row.task != "token-classification":
            is_shown = is_shown & (row.targets != row.ids)
        return {
            i: self._name_label(row, int(row.targets[i])) for i in np.flatnonzero(is_shown).tolist()
        }

    def _name_label(self, row: BatchRow, label: int) -> str:
        if row.task != "token-classification":
            return piece_text(self.backend.entry(label))
        if self.label_names is None:
            return str(label)
        return isolate_direction(escape_controls(self.label_names[label]))

    def _describe_label(self, row: BatchRow, index: int) -> str:
        label = int(row.targets[index])
        if label < 0:
            return str(label)
        if row.task == "causal" and index == 0:
            return f"{label} (not in the loss: no token before it predicts it)"
        is_evident = row.task != "token-classification" and label == row.ids[index]
        name = "" if is_evident else self._name_label(row, label)
        return str(label) if name in ("", str(label)) else f"{label} {name}"


def _mark_documents(row: BatchRow) -> Iterator[Marker]:
    """A new line alone would look like a line break in the text."""
    for number, document in enumerate(row.documents if row.breaks else [], 1):
        tooltip = f"packed document {number} of {len(row.documents)} starts here"
        yield Marker("document", int(document[0]), "before", f"§{number}", tooltip)
