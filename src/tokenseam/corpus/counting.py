"""Count what a tokenizer makes of documents, in tallies that add up in any grouping."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np
import regex

from tokenseam.alignment.aligner import align_text, place_exactly, place_through_normalizer
from tokenseam.alignment.arrays import CharacterTest, any_between, code_points, edges_of, lengths_of
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend, Encoded, Ints, Kind
from tokenseam.backends.shipping import Parcel
from tokenseam.corpus.running import Batches
from tokenseam.corpus.sampling import Sample

_is_space = CharacterTest(str.isspace)
# A letter of a script that is written without spaces. SA is Thai, Lao, Khmer, Myanmar and Tai.
UNSPACED = regex.compile(
    r"[\p{Line_Break=SA}\p{Han}\p{Hiragana}\p{Katakana}\p{Tibetan}\p{Yi}\p{Javanese}\p{Balinese}]"
)
_is_unspaced = CharacterTest(UNSPACED.match)


class Placed(NamedTuple):
    """Tokens placed on one or more documents, and where each lies in the placement's text."""

    placement: Placement
    documents: Iterator[slice]


@dataclass
class TokenTally:
    """One tokenizer's part of a tally: the uses of each id, and counts of characters by fate."""

    uses: Ints
    split_characters: int = 0
    unknown_characters: int = 0

    def add(self, other: "TokenTally") -> None:
        self.uses += other.uses
        self.split_characters += other.split_characters
        self.unknown_characters += other.unknown_characters

    def count(self, placement: Placement) -> None:
        np.add.at(self.uses, placement.tokens.ids, 1)
        self.split_characters += int(np.count_nonzero(placement.is_split))
        self.unknown_characters += _characters_lost(placement)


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
        return tally


def place_documents(backend: Backend, documents: list[str]) -> list[Placed]:
    """Encode each document alone, but place the tokens of all at once, which is far faster."""
    if backend.is_byte_level:
        ids = backend.encode_ids(documents).ids
        encoded = Encoded(ids, np.zeros(len(ids), bool))
        if exact := place_exactly(backend, "".join(documents), encoded):
            return [Placed(exact, _spans(documents, gap=0))]
    each = backend.encode_each(documents)
    # A line feed keeps one document's accents and jamo off the end of the one before.
    joined = place_through_normalizer(backend, "\n".join(documents), _join(each, documents))
    if not joined.coverage.unaligned:
        return [Placed(joined, _spans(documents, gap=1))]
    return [
        Placed(align_text(backend, document, add_special_tokens=False), _spans([document], gap=0))
        for document in documents
    ]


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
    is_space = _is_space(codes)
    return {
        "documents": len(documents),
        "characters": len(joined) - len(documents),
        "bytes": len(joined.encode()) - len(documents),
        "words": int(np.count_nonzero(is_space[1:] > is_space[:-1])),
        "unspaced": 0 if joined.isascii() else int(np.count_nonzero(_is_unspaced(codes))),
    }


def _spans(documents: list[str], gap: int) -> Iterator[slice]:
    start = 0
    for document in documents:
        yield slice(start, start + len(document))
        start += len(document) + gap


def _join(each: list[Encoded], documents: list[str]) -> Encoded:
    """Describe separate encodings as one, of the documents with one character between them."""
    token_counts = lengths_of([encoded.ids for encoded in each])
    ids = np.concatenate([encoded.ids for encoded in each])
    unknown_text = {
        first + index: text
        for first, encoded in zip(edges_of(token_counts).tolist(), each, strict=False)
        for index, text in encoded.unknown_text.items()
    }

    def offsets() -> Ints:
        claims = np.concatenate([encoded.offsets() for encoded in each if encoded.offsets])
        starts = edges_of(lengths_of(documents) + 1)[:-1]
        return claims + np.repeat(starts, token_counts)[:, np.newaxis]

    return Encoded(ids, np.zeros(len(ids), bool), each[0].offsets and offsets, unknown_text)


def _characters_lost(placement: Placement) -> int:
    """Count the characters in unknown tokens. One that is typed in the text loses nothing."""
    unknown = np.flatnonzero(placement.tokens.is_kind("unknown"))
    if not len(unknown):
        return 0
    piece = placement.tokens.entry(unknown[0]).piece
    starts, ends = (edges[unknown].tolist() for edges in placement.spans)
    is_loss = (placement.text[a:b].strip() != piece for a, b in zip(starts, ends, strict=True))
    loses_text = np.zeros(len(placement.tokens), bool)
    loses_text[list(compress(unknown.tolist(), is_loss))] = True
    coverage = placement.coverage
    return int(np.count_nonzero(any_between(loses_text, coverage.first, coverage.stop)))
