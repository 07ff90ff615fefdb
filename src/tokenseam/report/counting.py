"""Count what a tokenizer makes of documents, in tallies that add up in any grouping."""

import zlib
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from tokenseam._base.arrays import CharacterTest, Ints, code_points, is_space
from tokenseam._base.quoting import UNSPACED
from tokenseam.alignment.documents import place_documents
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Batch
from tokenseam.corpus.documents import DocumentBatch
from tokenseam.corpus.running import Batches
from tokenseam.report.lengths import LengthTally
from tokenseam.report.lost_text import LossTally

_is_unspaced = CharacterTest.matching(UNSPACED)
_SAMPLE_CHARACTERS = 50_000
_EXCERPT_CHARACTERS = 10_000


class Sample:
    """Keeps the documents with the lowest hashes, and counts the repeats of each."""

    def __init__(self) -> None:
        self._kept: Counter[tuple[int, str]] = Counter()

    def offer(self, documents: list[str]) -> None:
        excerpts = [
            text if len(text) <= _EXCERPT_CHARACTERS else _opening(text) for text in documents
        ]
        hashes = map(zlib.crc32, map(str.encode, excerpts))
        self._kept.update(zip(hashes, excerpts, strict=True))
        self._trim()

    def merge(self, other: "Sample") -> None:
        self._kept.update(other._kept)
        self._trim()

    def documents(self) -> dict[str, int]:
        """Return each sampled text with the number of times that it occurs."""
        return {text: times for (_, text), times in self._kept.items()}

    def _trim(self) -> None:
        # The document that overflows is kept, so that one left out of a part is out of the whole.
        kept: Counter[tuple[int, str]] = Counter()
        size = 0
        for key in sorted(self._kept):
            kept[key] = self._kept[key]
            size += len(key[1])
            if size >= _SAMPLE_CHARACTERS:
                break
        self._kept = kept


def _opening(text: str) -> str:
    """Cut a long document short, between words if it has any."""
    opening = text[:_EXCERPT_CHARACTERS]
    return (opening.rsplit(maxsplit=1) or [opening])[0]


@dataclass
class TokenTally:
    """One tokenizer's part of a tally.

    Attributes:
        uses: How often each id occurs.
        text: Counts of the text, by their fields in a row. A chat is as its template writes it.
        lengths: The lengths of the documents.
        losses: Why some characters never reach the model.
    """

    uses: Ints
    text: Counter[str] = field(default_factory=Counter)
    lengths: LengthTally = field(default_factory=LengthTally)
    losses: LossTally = field(default_factory=LossTally)

    def add(self, other: "TokenTally") -> None:
        self.uses += other.uses
        self.text.update(other.text)
        self.lengths.add(other.lengths)
        self.losses.add(other.losses)

    def count(self, batch: DocumentBatch, texts: list[str], backend: Backend) -> None:
        each_ids, each_lengths = [], []
        for placed in place_documents(backend, texts):
            each_ids.append(placed.placement.tokens.ids)
            each_lengths.append(placed.lengths)
            self.text["split_characters"] += int(placed.placement.is_split.sum())
            self.text["unaligned_characters"] += int(placed.placement.is_unaligned.sum())
            self.text.update(self.losses.count(placed, backend))
        ids, lengths = np.concatenate(each_ids), np.concatenate(each_lengths)
        if not batch.has_chats:
            lengths = _with_special_tokens(Batch(ids, lengths), texts, backend)
        elif (id_lists := batch.template_ids(backend)) is not None:
            ids, lengths = Batch.of(id_lists)
        np.add.at(self.uses, ids, 1)
        self.lengths.count(lengths, batch)


def _with_special_tokens(bare: Batch, texts: list[str], backend: Backend) -> Ints:
    """Return the lengths with the tokens that are put around a text, without encoding it again."""
    lengths = bare.lengths + len(backend.encode_ids([""], add_special_tokens=True).ids)
    # ByT5 adds no end token to a text that ends with one.
    filled = np.flatnonzero(bare.lengths)
    last_ids = bare.ids[np.cumsum(bare.lengths)[filled] - 1]
    if ended := filled[np.isin(last_ids, backend.end_ids())].tolist():
        again = backend.encode_ids([texts[index] for index in ended], add_special_tokens=True)
        lengths[ended] = again.lengths
    return lengths


@dataclass
class Tally:
    """All that is kept of the documents seen so far."""

    by_tokenizer: list[TokenTally]
    sample: Sample = field(default_factory=Sample)

    @classmethod
    def empty(cls, backends: list[Backend]) -> "Tally":
        return cls([TokenTally(np.zeros(backend.vocab_size, np.int64)) for backend in backends])

    def add(self, other: "Tally") -> None:
        self.sample.merge(other.sample)
        for own, others in zip(self.by_tokenizer, other.by_tokenizer, strict=True):
            own.add(others)


@dataclass(frozen=True)
class Count:
    """The job that a worker is sent. All tokenizers share one pass: a stream can be read once."""

    backends: list[Backend]

    def __call__(self, batches: Batches) -> Tally:
        tally = Tally.empty(self.backends)
        for batch in batches:
            tally.sample.offer(batch.contents())
            shared = None if batch.has_chats else _count_text(batch.contents())
            for backend, own in zip(self.backends, tally.by_tokenizer, strict=True):
                texts = batch.texts(backend)
                own.text.update(shared or _count_text(texts))
                own.count(batch, texts, backend)
        return tally


def _count_text(documents: list[str]) -> dict[str, int]:
    joined = " ".join(documents) + " "
    codes = code_points(joined)
    spaces = is_space(codes)
    return {
        "documents": len(documents),
        "characters": len(joined) - len(documents),
        "bytes": len(joined.encode()) - len(documents),
        "words": int(np.count_nonzero(spaces[1:] > spaces[:-1])),
        "unspaced_characters": 0 if joined.isascii() else int(_is_unspaced(codes).sum()),
    }
