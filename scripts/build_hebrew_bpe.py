"""Rebuild the bundled "hebrew-bpe" from the Hebrew word frequencies of wordfreq 3.1.1.

Usage: python scripts/build_hebrew_bpe.py [OUTPUT]
"""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

import wordfreq

from tokenseam import train_bpe
from tokenseam._base.files import write_text

BUNDLED = Path(__file__).parents[1] / "src/tokenseam/backends/bundled/hebrew-bpe/tokenizer.json"
VOCAB_SIZE = 16_000
CORPUS_WORDS = 4_000_000
# One word in this many has no space before it: it follows a line break, a quote or a hyphen.
UNSPACED_EVERY = 10
# More than the rarest merge needs, so that each piece of prose() gets a token.
PROSE_COUNT = 100

LETTERS = "".join(map(chr, range(ord("א"), ord("ת") + 1)))
POINTS = [c for c in map(chr, range(0x5B0, 0x5C8)) if unicodedata.category(c) == "Mn"]
PUNCTUATION = "\"'([-/*&$#+=־׳״–—‘’“”„«»…•·₪€£°×"
INVISIBLES = "\u00a0\u200e\u200f"
CLUSTERS = '". ", ." ," ?" ). ), ") (" \'. \', %. %, ״. ״, ”. ”, ... ?! !!'


def word_counts() -> Counter[str]:
    """Say how often each word stands in a text of CORPUS_WORDS words."""
    frequencies = {
        word: frequency
        for word, frequency in wordfreq.get_frequency_dict("he", "large").items()
        # The list writes every longer number with zeros, so 1948 is there as 0000.
        if not re.search(r"\d[\d.,]", word)
    }
    for number in [*map(str, range(10, 2040)), "00", "000"]:
        frequencies[number] = wordfreq.word_frequency(number, "he", "large")
    counts: Counter[str] = Counter()
    for word, frequency in frequencies.items():
        total = round(frequency * CORPUS_WORDS)
        counts[word] = total // UNSPACED_EVERY
        counts[f" {word}"] = total - counts[word]
    return counts


def prose() -> Iterator[str]:
    """List what prose has and a word list lacks, lest it fall into bytes."""
    for character in LETTERS + PUNCTUATION:
        yield character
        yield f" {character}"
    yield from POINTS
    yield from INVISIBLES
    yield from CLUSTERS.split()


def corpus() -> Iterator[str]:
    counts = word_counts()
    counts.update(dict.fromkeys(prose(), PROSE_COUNT))
    for piece, times in counts.items():
        if piece.startswith(" "):
            # The space keeps the copies apart, and few long documents are read faster than many.
            yield piece * times
        else:
            yield from repeat(piece, times)


if __name__ == "__main__":
    output = sys.argv[1] if len(sys.argv) > 1 else BUNDLED
    write_text(output, train_bpe(corpus(), VOCAB_SIZE).to_str())
