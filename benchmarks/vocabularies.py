"""Time an audit, the explanation of a long text, and the loading of a large GGUF file.

Usage: python benchmarks/vocabularies.py [--quick]

The audit of XLM-R's 250,000 tokens is set beside encoding each token once with the library. A GGUF
file of 60 GB, which is sparse and takes no room, is set beside its vocabulary alone. The sides take
turns, and the best time of each counts. Exits with 1 if a target is missed.
"""

import shutil
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

import gguf_files
import zoo

from tokenseam import EncodingVisualizer, audit

IS_QUICK = "--quick" in sys.argv
REPEATS = 1 if IS_QUICK else 3
AUDIT_RATIO = 2
EXPLAIN_RATIO = 3
GGUF_SECONDS = 1


def best_times(*actions: Callable[[], object]) -> list[float]:
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(REPEATS):
        for action, taken in zip(actions, times, strict=True):
            start = time.perf_counter()
            action()
            taken.append(time.perf_counter() - start)
    return list(map(min, times))


def time_audit() -> bool:
    tokenizer = zoo.load("t5" if IS_QUICK else "xlmr")
    texts = [piece.replace("▁", " ") for piece in tokenizer.get_vocab()]
    # An object is adapted anew for each audit, so nothing is kept from one to the next.
    audited, one_by_one, batched = best_times(
        lambda: audit(tokenizer).to_html(),
        lambda: [tokenizer.encode(text, add_special_tokens=False).ids for text in texts],
        lambda: [one.ids for one in tokenizer.encode_batch(texts, add_special_tokens=False)],
    )
    print(f"audit of {len(texts):,} tokens, with its HTML: {audited:.2f} s")
    print(f"  {audited / one_by_one:.2f} times encode on each token (target {AUDIT_RATIO})")
    print(f"  {audited / batched:.2f} times one encode_batch of them all")
    return audited <= AUDIT_RATIO * one_by_one


def time_explanation() -> bool:
    visualizer, text = EncodingVisualizer("gpt2"), "💩" * 100_000
    visualizer.explain("💩").to_html()  # The first call imports, and reads the merges.
    explained, aligned = best_times(
        lambda: visualizer.explain(text).to_html(), lambda: visualizer.align(text).findings
    )
    print(f"explain of 100,000 emoji: {explained:.2f} s")
    print(f"  {explained / aligned:.2f} times aligning them (target {EXPLAIN_RATIO})")
    return explained <= EXPLAIN_RATIO * aligned


def peak_memory(path: Path) -> int:
    tracemalloc.start()
    EncodingVisualizer(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def time_gguf(folder: Path) -> bool:
    small = gguf_files.write_gguf(folder / "small.gguf", gguf_files.bpe_metadata())
    large = Path(shutil.copy(small, folder / "large.gguf"))
    with large.open("r+b") as file:
        file.truncate(60 * 10**9)
    alone, whole = best_times(lambda: EncodingVisualizer(small), lambda: EncodingVisualizer(large))
    memory = peak_memory(large) / peak_memory(small)
    print(f"GGUF file of 60 GB: {whole:.2f} s, and its vocabulary alone: {alone:.2f} s")
    print(f"  {memory:.2f} times the peak of Python's memory")
    return whole - alone < GGUF_SECONDS and memory < 1.01


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not all([time_audit(), time_explanation(), time_gguf(Path(temporary))]))
