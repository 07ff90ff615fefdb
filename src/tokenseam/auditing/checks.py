"""What an audit's checks share: the tokenizer that they try texts on, and their result."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import as_ints
from tokenseam._base.findings import WORST_FIRST, Finding, Level
from tokenseam._base.wording import count
from tokenseam.alignment.inputs import Ids
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Batch
from tokenseam.comparison.parting import Parting
from tokenseam.vocabulary.entries import Catalog, Entry, entry_text, text_reaching

_BATCH_SIZE, _WORDS_IN_TEXT = 5_000, 100
# Letters that few vocabularies join to anything. Put beside a token, one hides the word's edge.
_RARE_LETTERS = "ʔŋħəþðøłđжψßqz"


class Marked(NamedTuple):
    """A small input, with a `(start, end, label)` for each place where it goes wrong."""

    given: str | Ids
    marks: Sequence[tuple[int, int, str]] = ()


class Result(NamedTuple):
    """A finding of a check, and what shows it.

    Attributes:
        level: An error is a defect: text is silently lost or misread. A warning is a trap, and a
            choice of the tokenizer's makers is only information.
        example: What to draw: a small text, marked inputs, or where two inputs part.
        entries: The tokens that it is about, most telling first.
        shows_ids: Whether the example needs its ids to make its point.
    """

    code: str
    level: Level
    message: str
    example: str | list[Marked] | Parting | None = None
    entries: Sequence[Entry] = ()
    shows_ids: bool = False

    @property
    def finding(self) -> Finding:
        return Finding(self.code, self.level, self.message)


def worst_first(results: Iterable[Result]) -> list[Result]:
    return sorted(results, key=lambda result: WORST_FIRST.index(result.level))


def count_faults(findings: Sequence[Finding]) -> list[str]:
    """Say how many are errors and how many are warnings, where any is."""
    levels = [finding.level for finding in findings if finding.level != "info"]
    return [count(levels.count(one), one) for one in WORST_FIRST if one in levels]


class Prober:
    """Tries texts on a tokenizer, and keeps in `refused` those that it cannot encode."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.refused: set[str] = set()

    def encode(self, texts: Sequence[str]) -> Batch:
        """Encode texts with no start or end token. One that the tokenizer refuses gets no ids."""
        if len(texts) <= _BATCH_SIZE:
            try:
                return self.backend.encode_ids(list(texts)) if texts else Batch.of([])
            except ValueError:  # Such as a vocabulary that lacks its own unknown token.
                if len(texts) == 1:
                    self.refused.add(texts[0])
                    return Batch.of([[]])
        half = len(texts) // 2
        first, second = self.encode(texts[:half]), self.encode(texts[half:])
        return Batch(np.append(first.ids, second.ids), np.append(first.lengths, second.lengths))

    def ids(self, text: str) -> list[int]:
        return self.ids_of_each([text])[0]

    def ids_of_each(self, texts: list[str]) -> list[list[int]]:
        return self.encode(texts).lists()

    def spelled(self, ids: Sequence[int]) -> str:
        return b"".join(self.backend.entry(one).bytes for one in ids).decode(errors="replace")

    def has_kind(self, ids: Sequence[int], kind: str) -> bool:
        return any(self.backend.entry(token_id).kind == kind for token_id in ids)


class Subject(Prober):
    """A tokenizer under audit, with what several checks need to know of its tokens.

    Args:
        backend: The tokenizer.
        entries: The tokens to check, if not all.
        words: Real words to take examples from, the commonest first.
    """

    def __init__(
        self, backend: Backend, entries: Sequence[Entry] | None = None, words: Iterable[str] = ()
    ) -> None:
        super().__init__(backend)
        self.words = words
        self.entries = backend.derived(Catalog).entries if entries is None else entries
        self.texts = (
            backend.derived(Catalog).texts if entries is None else [*map(entry_text, entries)]
        )

    @cached_property
    def missing_bytes(self) -> tuple[int, ...]:
        alone = {e.bytes[0] for e in self.entries if len(e.bytes) == 1 and e.kind != "special"}
        return tuple(byte for byte in range(256) if byte not in alone)

    @cached_property
    def partial(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == "byte" and len(entry.bytes) > 1]

    @cached_property
    def added(self) -> list[Entry]:
        """The tokens that are found in the text as it was typed, before the model sees it."""
        ids = set(self.backend.engine.added_ids())
        return [entry for entry in self.entries if entry.id in ids and entry.kind != "unknown"]

    @cached_property
    def unreachable(self) -> list[Entry]:
        """The tokens that are valid text of several bytes, and that no try gives.

        A token's text alone is not a fair test: `ing` may become `▁ing`, and never `##ing`, and a
        rule may cut at a space that ends the text. So a token is tried among other characters too.
        """
        is_tested = [entry.kind == "text" and len(entry.bytes) > 1 for entry in self.entries]
        left, texts = list(compress(self.entries, is_tested)), list(compress(self.texts, is_tested))
        known = [one for one in _RARE_LETTERS if self.spelled(self.ids(one)).strip() == one]
        letter = min(known or _RARE_LETTERS, key="".join(texts).count)
        # The first try reaches nearly every token. It is quicker with many words to a text.
        if self.backend.inserts_space or not self.backend.keeps_spaces:
            pairs = zip(left, texts, strict=True)
            texts = _joined([text_reaching(*pair, self.backend, letter) for pair in pairs])
        left = self._unused(left, texts)
        for before, after in product(("", letter, "0", "\n", "«"), ("", letter)):
            left = self._unused(left, [before + entry_text(entry) + after for entry in left])
        return left

    def found_in(self, entries: list[Entry], texts: list[str]) -> list[Entry]:
        """Keep each token that the encoding of its own text has."""
        return [e for e, ids in zip(entries, self.ids_of_each(texts), strict=True) if e.id in ids]

    def _unused(self, entries: list[Entry], texts: list[str]) -> list[Entry]:
        ids = as_ints([entry.id for entry in entries])
        return list(compress(entries, ~np.isin(ids, self.encode(texts).ids)))


def _joined(words: list[str]) -> list[str]:
    return [" ".join(words[i : i + _WORDS_IN_TEXT]) for i in range(0, len(words), _WORDS_IN_TEXT)]
