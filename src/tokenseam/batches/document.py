"""Turn a batch and its mistakes into a document."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tokenseam._base.arrays import leading
from tokenseam._base.wording import count, escape_controls
from tokenseam.alignment.inputs.ids import place_tokens
from tokenseam.alignment.placement import Marker, Placement, Region, TokenTable
from tokenseam.backends.base import Backend
from tokenseam.backends.chat.turns import turns_of
from tokenseam.backends.load import NamedTokenizer
from tokenseam.backends.tokens import TokenInfo, starts_inside_character
from tokenseam.batches.batch import IGNORED, BatchRow, Counts, Task
from tokenseam.batches.mistakes import find_mistakes
from tokenseam.batches.reading import BatchReader, name_label
from tokenseam.batches.survey import CheckedRows, Survey
from tokenseam.rendering.blocks import Column, Document, Fold, Heading, Table
from tokenseam.rendering.documents import RowChoice, Section, check_rows_drawn, sections_document
from tokenseam.rendering.options import AppearanceOptions, Options, read_appearance
from tokenseam.rendering.picture import Picture, TokenDetails
from tokenseam.rendering.picture.descriptions import piece_text

_TASK_NAMES: dict[Task | None, str] = {
    "causal": "causal language model",
    "masked": "masked language model",
    "seq2seq": "encoder-decoder",
    "token-classification": "token classification",
    "sequence-classification": "sequence classification",
    "question-answering": "question answering",
    None: "no labels",
}
_SIDE_NAMES = {"encoder": "encoder input", "decoder": "decoder labels"}
# A decoder's row is its labels, so it can hold this where other rows have a token.
_IGNORED_ENTRY = TokenInfo(str(IGNORED), b"", "special")


def draw_batch(
    tokenizer: NamedTokenizer,
    given: Any,
    label_names: Any,
    task: str,
    choice: RowChoice,
    appearance: AppearanceOptions,
    progress: bool,
) -> Document:
    """See `EncodingVisualizer.render_batch`."""
    options = read_appearance("EncodingVisualizer.render_batch", appearance)
    backend = tokenizer.backend()
    backend.require_text("render_batch")
    reader, survey = BatchReader(backend, task, label_names), Survey(choice)
    for rows in reader.read(given, progress):
        survey.add(rows, find_mistakes(rows, backend))
    name = escape_controls(backend.name)
    painter = _Painter(backend, name, reader.label_names, options)
    return document(survey, painter, appearance.get("table", False))


def document(survey: Survey, painter: "_Painter", prints_tables: bool) -> Document:
    chosen = survey.choose()
    sections = [section for example in chosen for section in painter.sections(example)]
    first = chosen[0].rows[0]
    if survey.size == len(sections) == 1 and not (first.breaks or first.row_label):
        sections = [sections[0]._replace(label="")]  # The heading says it all.
    task, noun = (
        ("preference", "pair") if first.side == "chosen" else (_TASK_NAMES[first.task], "row")
    )
    left_out = check_rows_drawn(len(chosen), survey.size)
    return sections_document(
        f"Batch of {painter.name}",
        Heading(painter.name, [task, count(survey.size, noun), *_describe(survey.counts)]),
        sections,
        [*survey.findings(), *painter.backend.settings.findings, *left_out],
        _summarize(survey) if len(chosen) < survey.size else None,
        prints_tables,
    )


def _kinds(counts: Counts) -> list[str]:
    """Leave out the kinds of token that such rows cannot have."""
    kinds = ["input"] if counts.input else []
    if counts.trained or counts.masked or not counts.input:
        kinds += ["trained", "masked"]
    return [*kinds, "padding"]


def _describe(counts: Counts) -> list[str]:
    figures = [f"{getattr(counts, kind):,} {kind}" for kind in _kinds(counts)]
    return [count(sum(counts), "token"), *figures]


def _summarize(survey: Survey) -> Fold:
    kinds, lines = _kinds(survey.counts), survey.lines()
    columns = [Column("row"), *(Column(kind, "figures") for kind in kinds), Column("findings")]
    cells = [
        [
            f"{number} {side}".rstrip(),
            *(f"{getattr(counts, kind):,}" for kind in kinds),
            ", ".join(codes),
        ]
        for number, side, counts, codes in lines
    ]
    listed = len({line.number for line in lines})
    title = "All rows" if listed == survey.size else f"{listed} of the rows"
    return Fold(title, [Table(columns, cells)])


@dataclass(frozen=True)
class _Painter:
    """Makes the sections of one view."""

    backend: Backend
    name: str
    label_names: Mapping[int, str] | None
    options: Options

    def sections(self, example: CheckedRows) -> Iterator[Section]:
        """Draw each row, and what the two rows of a pair start with only once."""
        shared = self._count_shared(*example.rows) if example.rows[0].side == "chosen" else 0
        for row in example.rows:
            warnings = {
                int(i): one.code for one in example.mistakes if one.row is row for i in one.tokens
            }
            markers = list(self._mark(row))
            if shared and row.side == "chosen":
                label = f"Row {row.number}, shared prompt"
                yield self._section(label, row, range(shared), warnings, markers)
            details = [_SIDE_NAMES.get(row.side, row.side), row.row_label]
            label = ", ".join(filter(None, [f"Row {row.number}", *details]))
            yield self._section(label, row, range(shared, len(row.ids)), warnings, markers)

    def _count_shared(self, chosen: BatchRow, rejected: BatchRow) -> int:
        """Count the first tokens that are equal and untrained, up to the end of a character."""
        size = min(len(chosen.ids), len(rejected.ids))
        is_trained = chosen.is_trained[:size] | rejected.is_trained[:size]
        shared = int(leading((chosen.ids[:size] == rejected.ids[:size]) & ~is_trained).sum())
        while 0 < shared < size and starts_inside_character(self._entry(chosen.ids[shared]).bytes):
            shared -= 1
        return shared

    def _section(
        self,
        label: str,
        whole: BatchRow,
        part: range,
        warnings: Mapping[int, str],
        markers: Sequence[Marker],
    ) -> Section:
        row = whole.part(part)
        flagged = {index - part.start: code for index, code in warnings.items() if index in part}
        captions, columns = self._captions(row), {}
        if row.labels is not None:
            columns["label"] = lambda index: _describe_label(row, captions, index)
        if flagged:
            columns["warning"] = lambda index: flagged.get(index, "")
        own = [one._replace(token=one.token - part.start) for one in markers if one.token in part]
        picture = Picture(
            self._place(row, list(flagged)).with_markers(*own),
            [],
            self.options,
            self.name,
            self.backend.engine.library,
            details=TokenDetails(captions, columns=columns),
        )
        opening = [count(len(row.documents), "document")] if row.breaks else []
        opening += [f"from token {part.start}"] if part.start else []
        return Section(label, [*opening, *_describe(row.counts)], picture)

    def _mark(self, row: BatchRow) -> Iterator[Marker]:
        """Mark each packed document, since a new line could be the text's own, and each turn."""
        turns = turns_of(self.backend)
        for number, tokens in enumerate(row.documents, 1):
            if row.breaks:
                tooltip = f"packed document {number} of {len(row.documents)} starts here"
                yield Marker("document", int(tokens[0]), "before", f"§{number}", tooltip)
            for turn in turns.find(row.ids[tokens]) if row.side != "decoder" else ():
                if turn.content:
                    tooltip = f"the {turn.role}'s turn starts here"
                    yield Marker("turn", int(tokens[turn.start]), "before", turn.role, tooltip)

    def _entry(self, token_id: int) -> TokenInfo:
        return _IGNORED_ENTRY if token_id < 0 else self.backend.entry(int(token_id))

    def _place(self, row: BatchRow, flagged: list[int]) -> Placement:
        distinct_ids, places = np.unique(row.ids, return_inverse=True)
        entries = list(map(self._entry, distinct_ids.tolist()))
        tokens = TokenTable(row.ids, places, distinct_ids.tolist(), entries)
        placement = place_tokens(
            tokens, self.backend, without_text=row.is_padding, segment_starts=row.breaks
        )
        regions = {"padding": row.is_padding, "flagged": np.isin(np.arange(len(tokens)), flagged)}
        if row.labels is not None:
            regions |= {"trained": row.is_trained, "masked": ~row.is_trained & ~row.is_padding}
        for name, flags in regions.items():
            placement = placement.with_region(name, Region("tokens", flags))
        return placement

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
    if row.has_label[index] and not (row.is_trained[index] or row.is_padding[index]):
        return f"{label} (not in the loss: no token before it predicts it)"
    return label if captions.get(index, label) == label else f"{label} {captions[index]}"
