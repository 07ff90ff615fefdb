"""Count what an extended GPT-2 needs for Hebrew, and time extend_bpe beside train_bpe.

Usage: TOKENSEAM_DATA=FOLDER python benchmarks/extending.py

The tokens are learned from hebrew/corpus, and counted on FLORES-200's Hebrew devtest, a sentence at
a time. The sides take turns, and the best time of each counts. Exits with 1 if a target is missed.
"""

import os
import sys
import tarfile
import time
from pathlib import Path

import numpy as np

from tokenseam import extend_bpe, train_bpe

NEW_TOKENS = 8000
MOST_TOKENS = 32_300
MOST_RATIO = 1.5
REPEATS = 5


def seconds(work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def main():
    if "TOKENSEAM_DATA" not in os.environ:
        sys.exit(__doc__)
    data = Path(os.environ["TOKENSEAM_DATA"])
    corpus = data / "hebrew" / "corpus"
    with tarfile.open(data / "flores" / "flores200-subset.tar.xz") as archive:
        lines = archive.extractfile("devtest/heb_Hebr.devtest").read().decode().splitlines()

    def extend():
        return extend_bpe("gpt2", corpus, NEW_TOKENS, progress=False)

    def train():
        return train_bpe(corpus, NEW_TOKENS, progress=False)

    tokens = sum(len(encoding.ids) for encoding in extend().encode_batch(lines))
    print(f"GPT-2 and {NEW_TOKENS:,} tokens: {tokens:,} for FLORES, of at most {MOST_TOKENS:,}")
    own, bare = np.min([[seconds(extend), seconds(train)] for _ in range(REPEATS)], axis=0)
    for clock, taken, ratio in zip(("wall", "CPU"), own, own / bare, strict=True):
        print(f"{clock:<5}{taken:5.2f} s, {ratio:.2f} × train_bpe")
    return tokens > MOST_TOKENS or own[1] / bare[1] > MOST_RATIO


if __name__ == "__main__":
    sys.exit(int(main()))
