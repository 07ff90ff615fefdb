"""Turn one corpus into a row for each tokenizer."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from tokenseam.backends.base import Backend, Ints
from tokenseam.backends.shipping import Parcel
from tokenseam.corpus.counting import Count, Tally, count_kinds
from tokenseam.corpus.examples import find_examples
from tokenseam.corpus.rows import Row
from tokenseam.corpus.running import Runner
from tokenseam.corpus.sources import Source

_RENYI_ALPHA = 2.5


def measure_corpus(
    name: str,
    source: Source,
    tokenizers: Mapping[str, Parcel[Backend]],
    fingerprints: Mapping[str, str | None],
    runner: Runner,
) -> Iterator[Row]:
    backends = [parcel.content for parcel in tokenizers.values()]
    tally = Tally.empty(backends)
    runner.run(Count(list(tokenizers.values())), source, name, tally.add)
    for tokenizer, backend, own in zip(tokenizers, backends, tally.by_tokenizer, strict=True):
        kinds = count_kinds(backend, own.uses)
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
