"""Time `diff` beside a bare batch encode with both tokenizers, and weigh its memory.

Run: python benchmarks/diff.py [CORPUS]... With no corpus, Python's own manual is used.
"""

import itertools
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files
from pathlib import Path

import click
from corpus import BARE_BATCH, corpus_lines, peak_megabytes, print_ratios, write_corpus
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from tokenseam import EncodingVisualizer, diff


def load_pairs():
    """Return a pair that changes few documents, and one that changes nearly all."""
    gpt2_file = hf_hub_download("gpt2", "tokenizer.json")
    gpt2, extended = Tokenizer.from_file(gpt2_file), Tokenizer.from_file(gpt2_file)
    extended.add_tokens(["שלום", "iterable"])
    retrained = files("tokenseam") / "backends" / "bundled" / "hebrew-bpe" / "tokenizer.json"
    return {"extended": (gpt2, extended), "retrained": (gpt2, Tokenizer.from_file(str(retrained)))}


def print_times(name, pair, corpus, repeats):
    lines = corpus_lines(corpus)

    def encode():
        for start, tokenizer in itertools.product(range(0, len(lines), BARE_BATCH), pair):
            tokenizer.encode_batch_fast(lines[start : start + BARE_BATCH], add_special_tokens=False)

    jobs = {
        "diff": lambda: diff(*pair, corpus, progress=False),
        "diff, no corpus": lambda: diff(*pair),
    }
    print(f"GPT-2 against itself {name}", flush=True)
    print_ratios({"bare, both": encode}, jobs, repeats)


def print_one_more_token(repeats):
    """Time the diff of a large vocabulary that barely changed, beside loading it twice."""
    path = hf_hub_download("xlm-roberta-base", "tokenizer.json")

    loaded = []  # Freeing a tokenizer is slow, and is no part of loading it.

    def load():
        loaded.extend(Tokenizer.from_file(path) for _ in range(2))

    load()
    old, new = loaded
    new.add_tokens(["tokenseam"])
    print("XLM-R against itself with one more token", flush=True)
    print_ratios({"loading both": load}, {"diff": lambda: diff(old, new)}, repeats)


def print_inputs(lines, repeats):
    """Time `visualizer.diff` of two long texts, with its HTML, beside aligning them."""
    visualizer = EncodingVisualizer("gpt2")
    words = list(itertools.islice(itertools.cycle(" ".join(lines).split()), 80_000))
    first = " ".join(words)
    others = {
        "reversed": words[::-1],
        "every twentieth word changed": [word if i % 20 else "x" for i, word in enumerate(words)],
    }
    for name, second in ((name, " ".join(own)) for name, own in others.items()):
        print(f"{len(visualizer.align(first).ids):,} tokens against themselves, {name}", flush=True)
        bare = {"aligning both": lambda two=(first, second): list(map(visualizer.align, two))}
        job = {"diff": lambda two=(first, second): visualizer.diff(*two).to_html()}
        print_ratios(bare, job, repeats)


def peak_memory(corpus):
    diff(*load_pairs()["retrained"], corpus, progress=False)
    return peak_megabytes()


@click.command(help=__doc__)
@click.argument("corpus", nargs=-1, type=click.Path(path_type=Path))
@click.option("--megabytes", default=40.0, help="The input; memory is also taken at a tenth of it.")
@click.option("--repeats", default=3)
@click.option("--memory/--no-memory", default=True, help="Needs Linux.")
@click.option("--quick", is_flag=True, help="4 MB, once, and no memory.")
def main(corpus, megabytes, repeats, memory, quick):
    if quick:
        megabytes, repeats, memory = 4, 1, False
    lines = corpus_lines(corpus)
    print_one_more_token(repeats)
    print_inputs(lines, repeats)
    with tempfile.TemporaryDirectory() as folder:
        large = write_corpus(Path(folder, "large.txt"), lines, megabytes)
        print(f"{megabytes:g} MB, best of {repeats}", flush=True)
        for name, pair in load_pairs().items():
            print_times(name, pair, large, repeats)
        if memory:
            small = write_corpus(Path(folder, "small.txt"), lines, megabytes / 10)
            context = multiprocessing.get_context("spawn")
            with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
                low, high = pool.map(peak_memory, (small, large))
            print(f"Peak memory: {low:.0f} MB on a tenth of it, {high:.0f} MB on all")


if __name__ == "__main__":
    main()
