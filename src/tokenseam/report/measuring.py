"""Measure tokenizers on corpora."""

import glob
import math
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np

from tokenseam._base.arrays import Ints
from tokenseam._base.checks import whole_number
from tokenseam._base.quoting import short_paths
from tokenseam._base.wording import distinct_names
from tokenseam.backends.base import Backend
from tokenseam.backends.named import is_one_tokenizer, resolve_tokenizers
from tokenseam.backends.settings import NO_LIMIT
from tokenseam.corpus.documents import worker_tokenizer
from tokenseam.corpus.objects import refuse_splits
from tokenseam.corpus.options import CorpusOptions
from tokenseam.corpus.places import Place
from tokenseam.corpus.reading import open_corpora
from tokenseam.corpus.sources import Corpus
from tokenseam.report.counting import Tally, count_tokens
from tokenseam.report.examples import find_examples
from tokenseam.report.lost_text import keeps_layout, main_causes
from tokenseam.report.measurement import COUNTS, LongDocument, Measurement, valid_name
from tokenseam.report.report import Report
from tokenseam.report.rows import check_reference, with_reference

_RENYI_ALPHA = 2.5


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
        for counted in source.map(partial(count_tokens, workers), corpus):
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
