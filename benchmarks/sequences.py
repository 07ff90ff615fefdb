"""Time SequenceBPE beside the tokenizers library working on strings mapped beforehand.

Usage: python benchmarks/sequences.py [FILE ...]

The first 5 MB of the files are the data; by default, Python's own standard library. The sides
take turns, and the best time of each counts. Exits with 1 if a ratio is over the target.
"""

import json
import sys
import sysconfig
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, models, trainers

from tokenseam import SequenceBPE

SIZE = 5_000_000
VOCAB_SIZE = 4_096
# The library gets its strings cut as SequenceBPE cuts them: whole, it would be far slower.
STRETCH = 1_024
REPEATS = 5
TARGET = 1.2


def read_data() -> bytes:
    files = list(map(Path, sys.argv[1:])) or sorted(
        Path(sysconfig.get_path("stdlib")).rglob("*.py")
    )
    data = bytearray()
    for file in files:
        data += file.read_bytes()
        if len(data) >= SIZE:
            break
    return bytes(data[:SIZE])


def cut(data, length: int) -> list:
    return [data[start : start + length] for start in range(0, len(data), length)]


def train_bare(texts: list[str]) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    trainer = trainers.BpeTrainer(
        vocab_size=VOCAB_SIZE,
        min_frequency=2,
        initial_alphabet=list(map(chr, range(256))),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def train(sequences: list) -> SequenceBPE:
    return SequenceBPE.train(sequences, VOCAB_SIZE, alphabet=range(256), progress=False)


def race(task: str, ours: Callable[[], object], bare: Callable[[], object]) -> float:
    best = {ours: float("inf"), bare: float("inf")}
    for _ in range(REPEATS):
        for side in best:
            start = time.perf_counter()
            side()
            best[side] = min(best[side], time.perf_counter() - start)
    ratio = best[ours] / best[bare]
    print(f"{task:<36}{best[ours]:>10.2f} s{best[bare]:>10.2f} s{ratio:>8.2f}", flush=True)
    return ratio


def show_cutting(data: bytes) -> None:
    """Show what cutting one long sequence gains in time, and what it costs in tokens."""
    for size in (50_000, 100_000, 200_000):
        part = data[:size]
        text = part.decode("latin-1")
        start = time.perf_counter()
        model = train([part])
        middle = time.perf_counter()
        uncut = train_bare([text])
        end = time.perf_counter()
        print(
            f"{size:>7,} bytes: cut {middle - start:.2f} s, {len(model.encode(part)):,} tokens; "
            f"uncut {end - middle:.2f} s, {len(uncut.encode(text).ids):,} tokens"
        )


def main() -> int:
    data = read_data()
    text, array = data.decode("latin-1"), np.frombuffer(data, np.uint8).astype(np.int64)
    chunks, texts = cut(data, STRETCH), cut(text, STRETCH)
    model, bare = train([data]), train_bare(texts)
    ids = model.encode(data)
    if ids != bare.encode_batch_fast([text])[0].ids:
        sys.exit("The two sides give different ids, so their times cannot be compared.")
    merges = len(json.loads(bare.to_str())["model"]["merges"])
    print(f"{len(data):,} bytes, {merges:,} merges, {len(ids):,} tokens, best of {REPEATS}")
    print(f"{'':<36}{'SequenceBPE':>12}{'tokenizers':>12}{'ratio':>8}")

    def encode_bare(strings: list[str]) -> list[list[int]]:
        return [encoding.ids for encoding in bare.encode_batch_fast(strings)]

    ratios = [
        race("train, bytes", lambda: train([data]), lambda: train_bare(texts)),
        race("encode, bytes", lambda: model.encode(data), lambda: encode_bare([text])),
        race("encode_batch, bytes", lambda: model.encode_batch(chunks), lambda: encode_bare(texts)),
        race("train, int64 array", lambda: train([array]), lambda: train_bare(texts)),
        race("encode, int64 array", lambda: model.encode(array), lambda: encode_bare([text])),
    ]
    show_cutting(data)
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
