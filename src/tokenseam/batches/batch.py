"""A training batch as arrays, whichever collator made it, and what its labels train."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from tokenseam._base.arrays import Flags, Ints
from tokenseam._base.findings import Level
from tokenseam.backends.base import Backend
from tokenseam.backends.chat.turns import turns_of

Task = Literal[
    "causal",
    "masked",
    "seq2seq",
    "token-classification",
    "sequence-classification",
    "question-answering",
]

# The label that PyTorch's losses skip.
IGNORED = -100


class Counts(NamedTuple):
    """How many tokens are of each kind. An input token is one of a row that has no labels."""

    input: int
    trained: int
    masked: int
    padding: int


@dataclass(frozen=True, eq=False)
class BatchRow:
    """One sequence that the model reads or writes.

    Attributes:
        number: Its place, counted through all batches.
        ids: The tokens. A decoder's are its labels, so they can be `IGNORED`.
        is_padding: Marks the tokens outside the attention mask.
        labels: One for each token, or `None` if no token of the row has one.
        breaks: The index of the first token of each packed document but the first.
        side: Which of the two rows of one example it is.
        row_label: The class, value or answer of the whole row, in words.
        task: What the batch's labels are for, or `None` if it has none.
        label_key: The key of the batch that says what is trained on.
        is_task_assumed: Whether only the length of the labels suggests a decoder.
    """

    number: int
    ids: Ints
    is_padding: Flags
    labels: Ints | None = None
    breaks: tuple[int, ...] = ()
    side: Literal["", "encoder", "decoder", "chosen", "rejected"] = ""
    row_label: str = ""
    task: Task | None = None
    label_key: str = "labels"
    is_task_assumed: bool = False

    @cached_property
    def targets(self) -> Ints:
        """The label of each token, in a row with or without labels."""
        return np.full(len(self.ids), IGNORED) if self.labels is None else self.labels

    @cached_property
    def has_label(self) -> Flags:
        return self.targets >= 0

    @cached_property
    def is_trained(self) -> Flags:
        flags = self.has_label & ~self.is_padding
        flags[:1] &= self.task != "causal"  # No token comes before the first to predict it.
        return flags

    @property
    def text_ids(self) -> Ints:
        """The ids as they were encoded, before any were hidden from a masked model."""
        return (
            np.where(self.has_label, self.targets, self.ids) if self.task == "masked" else self.ids
        )

    @cached_property
    def documents(self) -> list[Ints]:
        """The indices of each document's tokens, padding left out."""
        own = np.flatnonzero(~self.is_padding)
        return np.split(own, own.searchsorted(self.breaks)) if self.breaks else [own]

    @cached_property
    def opens_document(self) -> Flags:
        """Marks the first token of each document, which a causal model does not predict."""
        flags = np.zeros(len(self.ids), bool)
        flags[[document[0] for document in self.documents if len(document)]] = True
        return flags

    @cached_property
    def counts(self) -> Counts:
        padding, trained = int(self.is_padding.sum()), int(self.is_trained.sum())
        rest = len(self.ids) - padding - trained
        if self.labels is None:
            return Counts(rest, 0, 0, padding)
        return Counts(0, trained, rest, padding)

    def part(self, tokens: range) -> "BatchRow":
        """Return some of the tokens, to be drawn. Only a row's very first is never predicted."""
        labels = None if self.labels is None else self.labels[tokens]
        breaks = tuple(one - tokens.start for one in self.breaks if one in tokens[1:])
        ids, is_padding = self.ids[tokens], self.is_padding[tokens]
        task = None if tokens.start else self.task
        return replace(
            self, ids=ids, is_padding=is_padding, labels=labels, breaks=breaks, task=task
        )

    def labels_match(self, ahead: int) -> Flags:
        """Tell for each trained token whether its label is the id that stands `ahead` places on."""
        predicted = np.flatnonzero(~self.is_padding & ~self.opens_document)
        compared = predicted[
            self.has_label[predicted - ahead] & ~self.is_padding[predicted - ahead]
        ]
        return np.equal(self.targets[compared - ahead], self.ids[compared])


class Mistake(NamedTuple):
    """What is wrong in one row. Those with the same code, level and message become one finding.

    Attributes:
        message: It goes on from "In row 3, ".
        tokens: The indices of the tokens to outline. They are read once, if the row is drawn.
        example: A sentence to add if this is the finding's first row.
    """

    row: BatchRow
    code: str
    message: str
    tokens: Iterable[int] = ()
    level: Level = "warning"
    example: str = ""


def find_shifted(rows: Sequence[BatchRow]) -> list[BatchRow]:
    """Return the rows in which each label is the next token's id."""
    ahead = {row: row.labels_match(1) for row in rows if not row.labels_match(0).all()}
    shifted = [row for row, matches in ahead.items() if len(matches) and matches.all()]
    # One such label could be chance.
    return shifted if sum(len(ahead[row]) for row in shifted) > 1 else []


def is_for_causal_model(backend: Backend) -> bool:
    """The tokenizers of masked and encoder-decoder models end each text, and write no chats."""
    return not backend.template_ends()[1] or bool(turns_of(backend).closer)
