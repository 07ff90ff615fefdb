"""A bounded sample of documents that does not depend on how the corpus was cut or ordered."""

import zlib
from collections import Counter

_SAMPLE_CHARACTERS = 50_000
_EXCERPT_CHARACTERS = 10_000


class Sample:
    """Keeps the documents with the lowest hashes, and counts the repeats of each."""

    def __init__(self) -> None:
        self._kept: Counter[tuple[int, str]] = Counter()

    def offer(self, documents: list[str]) -> None:
        excerpts = [
            text if len(text) <= _EXCERPT_CHARACTERS else _opening(text) for text in documents
        ]
        hashes = map(zlib.crc32, map(str.encode, excerpts))
        self._kept.update(zip(hashes, excerpts, strict=True))
        self._trim()

    def merge(self, other: "Sample") -> None:
        self._kept.update(other._kept)
        self._trim()

    def documents(self) -> dict[str, int]:
        """Return each sampled text with the number of times that it occurs."""
        return {text: times for (_, text), times in self._kept.items()}

    def _trim(self) -> None:
        # The document that overflows is kept, so that one left out of a part is out of the whole.
        kept: Counter[tuple[int, str]] = Counter()
        size = 0
        for key in sorted(self._kept):
            kept[key] = self._kept[key]
            size += len(key[1])
            if size >= _SAMPLE_CHARACTERS:
                break
        self._kept = kept


def _opening(text: str) -> str:
    """Cut a long document short, between words if it has any."""
    opening = text[:_EXCERPT_CHARACTERS]
    return (opening.rsplit(maxsplit=1) or [opening])[0]
