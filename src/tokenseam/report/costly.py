"""Find the words and characters of a sample that cost the most extra tokens."""

from collections import Counter, defaultdict
from itertools import compress
from typing import NamedTuple

import numpy as np

from tokenseam._base.quoting import may_quote, word_spans
from tokenseam.alignment.aligner import align_text
from tokenseam.alignment.documents import place_documents
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend
from tokenseam.report.examples import Example, Examples, with_tokens

_MOST_EXAMPLES = 5


class _Sighting(NamedTuple):
    placement: Placement
    tokens: range
    times: int


def find_examples(backend: Backend, sample: dict[str, int]) -> tuple[Examples, Examples]:
    """Return the costliest words and the costliest characters of documents with these repeats."""
    if not sample:
        return (), ()
    words, characters = _Ranking(backend), _Ranking(backend)
    repeats = iter(sample.values())
    for placed in place_documents(backend, list(sample)):
        placement = placed.placement
        text, is_split = placement.text, placement.is_split
        for span, times in zip(placed.documents(), repeats, strict=False):
            found = [(span.start + a, span.start + b) for a, b in word_spans(text[span])]
            words.offer(placement, found, times)
            split = (np.flatnonzero(is_split[span]) + span.start).tolist()
            characters.offer(placement, [(at, at + 1) for at in split], times)
    return words.costliest(), characters.costliest()


class _Ranking:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._extra_tokens: Counter[str] = Counter()
        self._sightings: dict[str, list[_Sighting]] = defaultdict(list)

    def offer(self, placement: Placement, spans: list[tuple[int, int]], times: int) -> None:
        coverage = placement.coverage
        for start, end in spans:
            first, stop = coverage.first[start:end].tolist(), coverage.stop[start:end].tolist()
            last = max(stop)
            # A dropped character is in no token.
            tokens = range(min(compress(first, stop), default=last), last)
            if len(tokens) > 1:
                text = placement.text[start:end]
                self._extra_tokens[text] += (len(tokens) - 1) * times
                self._sightings[text].append(_Sighting(placement, tokens, times))

    def costliest(self) -> Examples:
        ranked = sorted(self._extra_tokens.items(), key=lambda item: (-item[1], item[0]))
        return tuple(self._example(text) for text, _ in ranked[:_MOST_EXAMPLES])

    def _example(self, text: str) -> Example:
        occurrences = sum(sighting.times for sighting in self._sightings[text])
        example = Example(text, occurrences, self._extra_tokens[text], self._context(text))
        placement = align_text(self._backend, example.context, add_special_tokens=False)
        return with_tokens(example, placement)

    def _context(self, text: str) -> str:
        """Find a short text that, encoded alone, is cut as `text` most often was."""
        cuts: Counter[tuple[str, tuple[int, ...]]] = Counter()
        for placement, tokens, times in self._sightings[text]:
            starts, ends = placement.spans
            covered = placement.text[starts[tokens[0]] : ends[tokens[-1]]]
            cuts[covered, tuple(placement.tokens.ids[tokens.start : tokens.stop].tolist())] += times
        covered, ids = max(sorted(cuts), key=cuts.__getitem__)
        if not may_quote(covered):
            return text
        # A tokenizer that inserts a space of its own needs none in the text.
        is_enough = tuple(self._backend.encode_ids([covered.lstrip(" ")]).ids.tolist()) == ids
        return covered.lstrip(" ") if is_enough else covered
