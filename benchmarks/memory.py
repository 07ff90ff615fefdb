"""Measure the memory that one long text needs with GPT-2.

    python benchmarks/memory.py           1,000,000 characters of each kind of text
    python benchmarks/memory.py --limit   10,000,000 characters of English

Needs Linux. Each text has its own process. The steps run in the order of the columns, and a figure
is the peak so far, less what the process held once the tokenizer and the text were loaded.
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from views import TEXTS, make_text, memory_megabytes, print_row

from tokenseam import EncodingVisualizer

STEPS = ("encode", "align", "render", "render every token")
SAMPLE_CHARACTERS = 100_000


def peaks(sample: str, size: int) -> list[float]:
    text = sample * (size // len(sample))
    tokenizer = Tokenizer.from_file(hf_hub_download("gpt2", "tokenizer.json"))
    visualizer = EncodingVisualizer(tokenizer)
    visualizer.render(text[:200]).to_html()
    steps = (
        lambda: tokenizer.encode(text),
        lambda: visualizer.align(text),
        lambda: visualizer.render(text).to_html(),
        lambda: visualizer.render(text, max_tokens=None).to_html(),
    )
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak that loading reached.
    before = memory_megabytes("VmRSS")
    found = []
    for step in steps:
        step()
        found.append(memory_megabytes("VmHWM") - before)
    return found


def main(kinds: tuple[str, ...], size: int) -> None:
    print(f"{'':20}" + "".join(f"{step:>26}" for step in STEPS))
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for kind in kinds:
            found = pool.submit(peaks, make_text(kind, SAMPLE_CHARACTERS), size).result()
            print_row(kind, size, [f"{peak:,.0f} MB" for peak in found])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--limit", action="store_true")
    if parser.parse_args().limit:
        main(("English",), 10_000_000)
    else:
        main(TEXTS, 1_000_000)
