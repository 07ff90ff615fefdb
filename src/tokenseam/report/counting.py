"""Count what a tokenizer makes of documents, in tallies that add up in any grouping."""

import zlib
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from tokenseam._base.arrays import CharacterTest, Ints, code_points, edges_of, is_space, lengths_of
from tokenseam._base.quoting import UNSPACED
from tokenseam.alignment.documents import place_documents
from tokenseam.backends.base import Backend
from tokenseam.backends.chat.prompts import encode_prompts
from tokenseam.backends.tokens import Batch
from tokenseam.corpus.documents import Batches, DocumentBatch
from tokenseam.corpus.places import Place
from tokenseam.report.lost_text import Cause, count_losses

_is_unspaced = CharacterTest.matching(UNSPACED)
_SAMPLE_CHARACTERS = 50_000
_EXCERPT_CHARACTERS = 10_000
_MOST_LONGEST = 5


@dataclass
class Tally:
    """All that is kept of the documents that one tokenizer has seen so far.

    Attributes:
        uses: How often each id occurs.
        counts: By their fields in a row. A chat is counted as its template writes it.
        lengths: How many documents have each length.
        longest: Their lengths and places. Of documents that are equally long, the first are kept.
        sample: Some documents, with the repeats of each.
        causes: Why some characters never reach the model, and how often.
    """

    uses: Ints
    counts: Counter[str] = field(default_factory=Counter)
    lengths: Counter[int] = field(default_factory=Counter)
    longest: list[tuple[int, Place]] = field(default_factory=list)
    sample: Counter[str] = field(default_factory=Counter)
    causes: Counter[Cause] = field(default_factory=Counter)

    @classmethod
    def empty(cls, backend: Backend) -> "Tally":
        return cls(np.zeros(backend.engine.vocab_size, np.int64))

    def add(self, other: "Tally") -> None:
        self.uses += other.uses
        self.counts.update(other.counts)
        self.lengths.update(other.lengths)
        self.longest = sorted(self.longest + other.longest, key=lambda one: -one[0])[:_MOST_LONGEST]
        self.sample = take_sample(self.sample + other.sample)
        self.causes.update(other.causes)


def count_tokens(backends: list[Backend], batches: Batches) -> list[Tally]:
    """Do a worker's job. All tokenizers share one pass, since a stream can be read only once."""
    tallies = list(map(Tally.empty, backends))
    for batch in batches:
        sample = take_sample(Counter(map(_opening, batch.contents())))
        for backend, tally in zip(backends, tallies, strict=True):
            tally.add(replace(_count_batch(batch, backend), sample=sample))
    return tallies


def take_sample(repeats: Counter[str]) -> Counter[str]:
    """Keep the documents with the lowest hashes."""
    ordered = sorted(repeats, key=lambda text: (zlib.crc32(text.encode()), text))
    # The document that overflows is kept, so that one left out of a part is out of the whole.
    kept = np.searchsorted(edges_of(lengths_of(ordered)), _SAMPLE_CHARACTERS)
    return Counter({text: repeats[text] for text in ordered[:kept]})


def _opening(text: str) -> str:
    """Cut a long document short, between words if it has any."""
    if len(text) <= _EXCERPT_CHARACTERS:
        return text
    return (text[:_EXCERPT_CHARACTERS].rsplit(maxsplit=1) or [""])[0]


def _count_batch(batch: DocumentBatch, backend: Backend) -> Tally:
    prompts = batch.write_chats(backend) if batch.has_chats else []
    texts = [prompt.text for prompt in prompts] or batch.documents
    counts, causes = Counter(_count_text(texts)), Counter[Cause]()
    each_ids, each_lengths = [], []
    for placed in place_documents(backend, texts):
        each_ids.append(placed.placement.tokens.ids)
        each_lengths.append(placed.documents.lengths)
        counts["split_characters"] += int(placed.placement.is_split.sum())
        counts["unaligned_characters"] += int(placed.placement.is_unaligned.sum())
        lost, found = count_losses(placed, backend)
        counts.update(lost)
        causes.update(found)
    bare = Batch(np.concatenate(each_ids), np.concatenate(each_lengths))
    ids, lengths = bare
    if not prompts:
        lengths = _with_special_tokens(bare, texts, backend)
    elif any(prompt.ids is not None for prompt in prompts):
        ids, lengths = encode_prompts(backend, prompts)
    indices = np.argsort(-lengths, kind="stable")[:_MOST_LONGEST].tolist()
    longest = [(int(lengths[index]), batch.place(index)) for index in indices]
    uses = np.bincount(ids, minlength=backend.engine.vocab_size)
    return Tally(uses, counts, Counter(lengths.tolist()), longest, causes=causes)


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
