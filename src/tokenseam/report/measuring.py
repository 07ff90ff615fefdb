"""Measure tokenizers on corpora."""

import math
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from tokenseam._base.arrays import Ints
from tokenseam.backends.base import Backend
from tokenseam.backends.resolving import is_one_tokenizer, resolve_tokenizers
from tokenseam.backends.workers import WorkerTokenizer
from tokenseam.corpus.objects import refuse_splits
from tokenseam.corpus.reading import Reader
from tokenseam.corpus.running import Runner
from tokenseam.corpus.sources import Corpus, Source, find_source
from tokenseam.report.costly import find_examples
from tokenseam.report.counting import Count, Tally
from tokenseam.report.report import Report
from tokenseam.report.rows import Row, check_reference, with_reference

_RENYI_ALPHA = 2.5


def measure(
    tokenizers: Any,
    corpora: Mapping[str, Corpus] | Corpus,
    *,
    reference: str | None = None,
    executor: Executor | None = None,
    field: str = "text",
    encoding: str = "utf-8",
    keep_whitespace: bool = False,
    whole_files: bool = False,
    progress: bool = True,
) -> Report:
    """Count what each tokenizer makes of each corpus. Special tokens are not added.

    Args:
        tokenizers: A list of tokenizers in any form, a mapping from name to tokenizer, or just one.
        corpora: A mapping from name to corpus, or just one. A corpus is a file, folder or glob; an
            iterable of `Path`; or an iterable of documents, which is read once.
        reference: The name of the corpus that premiums are relative to.
        executor: A `concurrent.futures.Executor` whose workers can read the same files.
        field: The field that holds the text in JSON Lines.
        encoding: The encoding of the files.
        keep_whitespace: Keep indentation, line ends and blank lines.
        whole_files: Make each file one document, not each line.
        progress: Show a progress bar in a terminal or a notebook.

    Raises:
        FileNotFoundError: If a file is missing.
        ValueError: If a file is damaged, the reference is not among the corpora, or a tokenizer
            has dropout or sampling on.

    Example:
        >>> [row] = measure("gpt2", {"chat": ["a 💩", "a cat"]}).rows
        >>> row.tokens, row.byte_tokens, row.split_characters
        (6, 3, 1)
    """
    reader = Reader(
        field=field, encoding=encoding, keep_whitespace=keep_whitespace, whole_files=whole_files
    )
    runner = Runner(reader=reader, executor=executor, progress=progress)
    refuse_splits(corpora)
    if not isinstance(corpora, Mapping):
        is_path = isinstance(corpora, str | os.PathLike)
        corpora = {Path(str(corpora)).name or "corpus" if is_path else "corpus": corpora}
    # Whatever can be refused is refused before the long work starts.
    sources = {str(name): find_source(corpus) for name, corpus in corpora.items()}
    reader.check(sources.values())
    reference = None if reference is None else str(reference)
    check_reference(reference, list(sources))
    if not sources:
        raise ValueError("There is nothing to measure. Give at least one corpus.")
    named = resolve_tokenizers([tokenizers] if is_one_tokenizer(tokenizers) else tokenizers)
    backends = {name: tokenizer.backend() for name, tokenizer in named.items()}
    for backend in backends.values():
        backend.refuse_randomness()

    sendable = {name: WorkerTokenizer(backend) for name, backend in backends.items()}
    fingerprints = {name: backend.fingerprint() for name, backend in backends.items()}
    rows = [
        row
        for name, source in sources.items()
        for row in measure_corpus(name, source, sendable, fingerprints, runner)
    ]
    return Report(with_reference(rows, reference))


def measure_corpus(
    name: str,
    source: Source,
    tokenizers: Mapping[str, WorkerTokenizer[Backend]],
    fingerprints: Mapping[str, str | None],
    runner: Runner,
) -> Iterator[Row]:
    backends = [tokenizer.content for tokenizer in tokenizers.values()]
    tally = Tally.empty(backends)
    runner.run(Count(list(tokenizers.values())), source, name, tally.add)
    for tokenizer, backend, own in zip(tokenizers, backends, tally.by_tokenizer, strict=True):
        kinds = backend.count_kinds(own.uses)
        words, characters = find_examples(backend, tally.sample.documents())
        yield Row(
            tokenizer=tokenizer,
            corpus=name,
            tokenizer_sha256=fingerprints[tokenizer],
            documents=tally.text["documents"],
            characters=tally.text["characters"],
            bytes=tally.text["bytes"],
            words=tally.text["words"],
            tokens=kinds.total(),
            byte_tokens=kinds["byte"],
            unknown_tokens=kinds["unknown"],
            split_characters=own.split_characters,
            unknown_characters=own.unknown_characters,
            dropped_characters=own.dropped_characters,
            unspaced_characters=tally.text["unspaced"],
            vocabulary_size=backend.vocab_size,
            vocabulary_used=int(np.count_nonzero(own.uses)),
            renyi_efficiency=_renyi_efficiency(own.uses),
            costly_words=words,
            costly_characters=characters,
        )


def _renyi_efficiency(uses: Ints) -> float | None:
    if len(uses) < 2 or not uses.any():
        return None
    shares = uses[uses > 0] / uses.sum()
    entropy = math.log(math.fsum(shares**_RENYI_ALPHA)) / (1 - _RENYI_ALPHA)
    return abs(entropy) / math.log(len(uses))  # One id alone would give -0.0.
