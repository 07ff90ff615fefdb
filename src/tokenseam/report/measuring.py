"""Measure tokenizers on corpora, in tallies that add up in any grouping."""

import glob
import math
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np

from tokenseam._base.arrays import Ints, edges_of, lengths_of
from tokenseam._base.characters import CharacterTest, code_points, is_space
from tokenseam._base.checks import whole_number
from tokenseam._base.quoting import UNSPACED, short_paths
from tokenseam._base.wording import distinct_names
from tokenseam.alignment.aligner import place_documents
from tokenseam.backends.base import Backend
from tokenseam.backends.chat.prompts import encode_prompts
from tokenseam.backends.load import is_one_tokenizer, resolve_tokenizers
from tokenseam.backends.settings import NO_LIMIT
from tokenseam.backends.tokens import Batch
from tokenseam.corpus.documents import Batches, DocumentBatch, worker_tokenizer
from tokenseam.corpus.objects import refuse_splits
from tokenseam.corpus.options import CorpusOptions
from tokenseam.corpus.places import Place
from tokenseam.corpus.reading import open_corpora
from tokenseam.corpus.sources import Corpus
from tokenseam.report.examples import Loss, count_losses, find_examples, keeps_layout, main_causes
from tokenseam.report.measurement import COUNTS, LongDocument, Measurement, valid_name
from tokenseam.report.report import Report
from tokenseam.report.rows import check_reference, with_reference

_RENYI_ALPHA = 2.5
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
    causes: Counter[Loss] = field(default_factory=Counter)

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


def measure(
    tokenizers: Any,
    corpora: Mapping[str, Corpus] | Corpus,
    *,
    reference: str | None = None,
    max_length: int | Literal["auto"] | None = None,
    executor: Executor | None = None,
    **options: Unpack[CorpusOptions],
) -> Report:
    """Count what each tokenizer makes of each corpus.

    Special tokens are counted in the lengths of documents, and in no other figure. A chat is
    counted as its template writes it.

    Args:
        tokenizers: A list of tokenizers in any form, a mapping from name to tokenizer, or just one.
        corpora: A mapping from name to corpus, or just one. A corpus is a file, folder or glob; an
            iterable of `Path`; a table; or an iterable of documents, read once.
        reference: The name of the corpus that premiums are relative to.
        max_length: Count the documents and tokens that this limit cuts. `"auto"` takes each
            tokenizer's own limit, if it has one.
        executor: A `concurrent.futures.Executor` whose workers can read the same files.
        **options: How a corpus is read, here and wherever else one is taken.
            `field=None` is the column or key that holds the text or the chat, dotted if it is
            nested. Several make one document, and `None` looks for `text`.
            `format=None` is the format of the files, where their suffix does not say.
            `encoding="utf-8"` is their encoding.
            `keep_whitespace=True` keeps the line ends and blank lines of text files.
            `whole_files=True` makes each file one document, not each line.
            `progress=False` hides the progress bar of a terminal or a notebook.

    Raises:
        FileNotFoundError: If a file is missing.
        ValueError: If a file is damaged, the reference is not among the corpora, or a tokenizer
            has dropout or sampling on.

    Example:
        >>> [row] = measure("gpt2", {"chat": ["a 💩", "a cat"]}).rows
        >>> row.tokens, row.byte_tokens, row.split_characters
        (6, 3, 1)
        >>> [row] = measure("gpt2", ["a 💩", "a cat"], max_length=3).rows
        >>> row.length_max, row.documents_cut, row.tokens_cut
        (4, 1, 1)
    """
    refuse_splits(corpora)
    if not isinstance(corpora, Mapping):
        is_path = isinstance(corpora, str | os.PathLike)
        corpora = {Path(str(corpora)).name or "corpus" if is_path else "corpus": corpora}
    # Whatever can be refused is refused before the long work starts.
    if max_length is not None and max_length != "auto":
        max_length = whole_number("max_length", max_length, least=1, alternative='"auto"')
        if max_length >= NO_LIMIT:  # The `model_max_length` of a tokenizer that has none.
            max_length = None
    names = _shown_names(corpora)
    opened = open_corpora(corpora.values(), options, executor)
    sources = dict(zip(names.values(), opened, strict=True))
    reference = None if reference is None else valid_name(reference)
    reference = reference and names.get(reference, reference)
    check_reference(reference, list(sources))
    if not sources:
        raise ValueError("There is nothing to measure. Give at least one corpus.")
    named = resolve_tokenizers([tokenizers] if is_one_tokenizer(tokenizers) else tokenizers)
    shown = zip(_shown_names(named).values(), named.values(), strict=True)
    backends = {name: tokenizer.backend() for name, tokenizer in shown}
    for backend in backends.values():
        backend.refuse_randomness()

    prepared = {
        is_for_chats: [worker_tokenizer(backend, is_for_chats) for backend in backends.values()]
        for is_for_chats in {source.has_chats for source in opened}
    }
    rows = []
    for corpus, source in sources.items():
        workers = prepared[source.has_chats]
        tallies = list(map(Tally.empty, workers))
        for counted in source.map(partial(_count_tokens, workers), corpus):
            for tally, more in zip(tallies, counted, strict=True):
                tally.add(more)
        files = short_paths(source.files)
        for name, backend, tally in zip(backends, workers, tallies, strict=True):
            limit = backend.settings.limit.tokens if backend.settings.limit else None
            row = Measurement(
                tokenizer=name,
                corpus=corpus,
                has_chats=source.has_chats,
                max_length=limit if max_length == "auto" else max_length,
                longest_documents=tuple(_long_document(*one, files) for one in tally.longest),
                **_figures(backend, tally),
            )
            rows.append(row)
    return Report(with_reference(rows, reference))


def _shown_names(given: Iterable[object]) -> dict[str, str]:
    """Say what the report calls each. One that is named by its absolute path loses the folder."""
    names = list(map(valid_name, given))
    if len(set(names)) < len(names):
        raise ValueError("Two corpora have the same name when written as text. Rename one.")
    paths = [name for name in names if Path(name).is_absolute() and glob.glob(name)]  # noqa: PTH207
    short = short_paths(paths)
    return dict(zip(names, distinct_names([short.get(name, name) for name in names]), strict=True))


def _figures(backend: Backend, tally: Tally) -> dict[str, Any]:
    kinds = backend.count_kinds(tally.uses)
    words, characters = find_examples(backend, tally.sample)
    return {name: tally.counts[name] for name in COUNTS} | {
        "tokenizer_sha256": backend.derived(Backend.fingerprint),
        "tokens": kinds.total(),
        "byte_tokens": kinds["byte"],
        "unknown_tokens": kinds["unknown"],
        "vocabulary_size": backend.engine.vocab_size,
        "vocabulary_used": int(np.count_nonzero(tally.uses)),
        "renyi_efficiency": _renyi_efficiency(tally.uses),
        "costly_words": words,
        "costly_characters": characters,
        "keeps_layout": keeps_layout(backend),
        "lost_examples": main_causes(tally.causes, backend),
        "length_counts": tuple(sorted(tally.lengths.items())),
    }


def _long_document(tokens: int, place: Place, short_names: Mapping[str, str]) -> LongDocument:
    if place.part is not None:
        place = place._replace(part=place.part._replace(name=short_names[place.part.name]))
    return LongDocument(tokens, str(place), place.file, place.number)


def _renyi_efficiency(uses: Ints) -> float | None:
    if len(uses) < 2 or not uses.any():
        return None
    shares = uses[uses > 0] / uses.sum()
    entropy = math.log(math.fsum(shares**_RENYI_ALPHA)) / (1 - _RENYI_ALPHA)
    return abs(entropy) / math.log(len(uses))  # One id alone would give -0.0.


def _count_tokens(backends: list[Backend], batches: Batches) -> list[Tally]:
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
    counts, causes = Counter(_count_text(texts)), Counter[Loss]()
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
