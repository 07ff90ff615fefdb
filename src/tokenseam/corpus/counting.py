"""Count what a tokenizer makes of documents, in tallies that add up in any grouping."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import regex

from tokenseam.alignment.arrays import CharacterTest, code_points, is_space
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend, Ints, Kind
from tokenseam.backends.shipping import Parcel
from tokenseam.corpus.losses import count_dropped, count_unknown
from tokenseam.corpus.placing import place_documents
from tokenseam.corpus.running import Batches
from tokenseam.corpus.sampling import Sample

# A letter of a script that is written without spaces. SA is Thai, Lao, Khmer, Myanmar and Tai.
UNSPACED = regex.compile(
    r"[\p{Line_Break=SA}\p{Han}\p{Hiragana}\p{Katakana}\p{Tibetan}\p{Yi}\p{Javanese}\p{Balinese}]"
)
_is_unspaced = CharacterTest(UNSPACED.match)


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
        self.split_characters += int(np.count_nonzero(placement.is_split))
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

    parcels: list[Parcel[Backend]]

    def __call__(self, batches: Batches) -> Tally:
        backends = [parcel.content for parcel in self.parcels]
        tally = Tally.empty(backends)
        for batch in batches:
            tally.text.update(_count_text(batch))
            tally.sample.offer(batch)
            for backend, own in zip(backends, tally.by_tokenizer, strict=True):
                for placement, _ in place_documents(backend, batch):
                    own.count(placement)
                    own.dropped_characters += count_dropped(placement, backend)
        return tally


def count_kinds(backend: Backend, uses: Ints) -> Counter[Kind]:
    kinds: Counter[Kind] = Counter()
    used = np.flatnonzero(uses)
    for token_id, times in zip(used.tolist(), uses[used].tolist(), strict=True):
        kinds[backend.entry(token_id).kind] += times
    return kinds


def refuse_randomness(backend: Backend) -> None:
    if setting := backend.randomness():
        raise ValueError(
            f"{backend.name} has dropout or sampling on, so its ids differ from run to run. Turn "
            f"off its setting {setting}."
        )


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
