"""Measure tokenizers on corpora."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from pathlib import Path

from tokenseam.alignment.wording import distinct_names
from tokenseam.backends.base import Backend
from tokenseam.backends.loading import load_backend
from tokenseam.backends.shipping import Parcel
from tokenseam.corpus.counting import refuse_randomness
from tokenseam.corpus.fingerprints import fingerprint
from tokenseam.corpus.measuring import measure_corpus
from tokenseam.corpus.reading import Reader
from tokenseam.corpus.rows import check_reference, with_reference
from tokenseam.corpus.running import Runner
from tokenseam.corpus.sources import Corpus, find_source
from tokenseam.report import Report
from tokenseam.visualizer import EncodingVisualizer


def measure(
    tokenizers: object,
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
    if not isinstance(corpora, Mapping):
        is_path = isinstance(corpora, str | os.PathLike)
        corpora = {Path(str(corpora)).name or "corpus" if is_path else "corpus": corpora}
    # Whatever can be refused is refused before the long work starts.
    sources = {str(name): find_source(corpus) for name, corpus in corpora.items()}
    reader.check(sources.values())
    reference = None if reference is None else str(reference)
    check_reference(reference, list(sources))
    backends = _named_backends(tokenizers)
    if not backends or not sources:
        raise ValueError("There is nothing to measure. Give at least one tokenizer and one corpus.")
    for backend in backends.values():
        refuse_randomness(backend)

    parcels = {name: Parcel(backend) for name, backend in backends.items()}
    fingerprints = {name: fingerprint(backend) for name, backend in backends.items()}
    rows = [
        row
        for name, source in sources.items()
        for row in measure_corpus(name, source, parcels, fingerprints, runner)
    ]
    report = Report(with_reference(rows, reference))
    # They are drawn now, while the tokenizers are as they were when measured.
    for row in rows:
        visualizer = EncodingVisualizer(backends[row.tokenizer])
        for example in (*row.costly_words, *row.costly_characters):
            report._drawings[row.tokenizer, row.corpus, example.context] = visualizer.render(
                example.context,
                add_special_tokens=False,
                header=False,
                legend=False,
                notes=False,
                table=False,
            )
    return report


def _named_backends(tokenizers: object) -> dict[str, Backend]:
    if isinstance(tokenizers, Mapping):
        return {str(name): load_backend(tokenizer) for name, tokenizer in tokenizers.items()}
    if isinstance(tokenizers, str) or not isinstance(tokenizers, Iterable):
        tokenizers = [tokenizers]
    backends = list(map(load_backend, tokenizers))
    return dict(zip(distinct_names([one.name for one in backends]), backends, strict=True))
