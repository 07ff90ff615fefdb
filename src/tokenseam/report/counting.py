"""Count what a tokenizer makes of documents, in tallies that add up in any grouping."""

import zlib
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import regex

from tokenseam._base.arrays import CharacterTest, Ints, code_points, is_space
from tokenseam.alignment.losses import count_dropped, count_unknown
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend
from tokenseam.backends.workers import WorkerTokenizer
from tokenseam.corpus.running import Batches
from tokenseam.report.batch_alignment import place_documents

# A letter of a script that is written without spaces. SA is Thai, Lao, Khmer, Myanmar and Tai.
UNSPACED = regex.compile(
    r"[\p{Line_Break=SA}\p{Han}\p{Hiragana}\p{Katakana}\p{Tibetan}\p{Yi}\p{Javanese}\p{Balinese}]"
)
_is_unspaced = CharacterTest(UNSPACED.match)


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
    """One tokenizer's part of a tally: the uses of each id, and counts of characters by fate."""

    uses: Ints
    split_characters: int = 0
    unknown_characters: int = 0
    dropped_characters: int = 0

    def add(self, other: "TokenTally") -> None:
        self.uses += other.uses
        self.split_characters += other.split_characters
        self.unknown_characters += other.unknown_characters
        self.dropped_characters += other.dropped_characters

    def count(self, placement: Placement) -> None:
        np.add.at(self.uses, placement.tokens.ids, 1)
        # As `Alignment.tokens_at` has it, which gives an unaligned stretch all of its tokens.
        coverage = placement.coverage
        self.split_characters += int(np.count_nonzero(coverage.stop - coverage.first > 1))
        self.unknown_characters += count_unknown(placement)


@dataclass
class Tally:
    """All that is kept of the documents seen so far."""

    by_tokenizer: list[TokenTally]
    text: Counter[str] = field(default_factory=Counter)
    sample: Sample = field(default_factory=Sample)

    @classmethod
    def empty(cls, backends: list[Backend]) -> "Tally":
        return cls([TokenTally(np.zeros(backend.vocab_size, np.int64)) for backend in backends])

    def add(self, other: "Tally") -> None:
        self.text.update(other.text)
        self.sample.merge(other.sample)
        for own, others in zip(self.by_tokenizer, other.by_tokenizer, strict=True):
            own.add(others)


@dataclass(frozen=True)
class Count:
    """The job that a worker is sent. All tokenizers share one pass: a stream can be read once."""

    tokenizers: list[WorkerTokenizer[Backend]]

    def __call__(self, batches: Batches) -> Tally:
        backends = [tokenizer.content for tokenizer in self.tokenizers]
        tally = Tally.empty(backends)
        for batch in batches:
            texts = batch.contents()
            tally.text.update(_count_text(texts))
            tally.sample.offer(texts)
            for backend, own in zip(backends, tally.by_tokenizer, strict=True):
                for placement, _ in place_documents(backend, batch.texts(backend)):
                    own.count(placement)
                    own.dropped_characters += count_dropped(placement, backend)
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
        "unspaced": 0 if joined.isascii() else int(np.count_nonzero(_is_unspaced(codes))),
    }
