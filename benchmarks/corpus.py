"""Time `tokenize_dataset` and `measure` beside a bare batch encode, and weigh their memory.

Also time `train_bpe` on one long word, beside the same letters in short lines.

Run: python benchmarks/corpus.py [CORPUS]... [-t NAME]. With no corpus, Python's own manual is used.
"""

import itertools
import multiprocessing
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from pydoc_data.topics import topics

import click
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from tokenseam import measure, tokenize_dataset, train_bpe
from tokenseam.corpus.reading import open_corpora

BARE_BATCH = 4096
SHORT_LINE = 80


def corpus_lines(corpus):
    if not corpus:
        return [line for topic in topics.values() for line in topic.splitlines() if line.strip()]
    [source] = open_corpora([corpus], {"progress": False})
    return list(itertools.chain.from_iterable(source.contents()))


def write_corpus(path, lines, megabytes):
    """Repeat the lines until the file has the size, and write them as Parquet beside it."""
    with path.open("wb") as stream:
        for line in itertools.cycle(lines):
            stream.write(f"{line}\n".encode())
            if stream.tell() >= megabytes * 1e6:
                break
    documents = pa.array(corpus_lines(path), pa.large_string())
    table = pa.table({"id": np.arange(len(documents)), "text": documents})
    # One row group is the worst case for memory, and a dictionary would hide the repeated text.
    options = {"row_group_size": len(table), "use_dictionary": False}
    pq.write_table(table, path.with_suffix(".parquet"), **options)
    return path


def jobs(tokenizer, corpus):
    output, parquet = corpus.with_suffix(".bin"), corpus.with_suffix(".parquet")
    return {
        "text to ids": lambda: tokenize_dataset(corpus, tokenizer, output, progress=False),
        "Parquet to ids": lambda: tokenize_dataset(parquet, tokenizer, output, progress=False),
        "measure": lambda: measure(tokenizer, corpus, progress=False),
    }


def print_times(tokenizer_file, corpus, repeats):
    tokenizer = Tokenizer.from_file(tokenizer_file)
    lines = corpus_lines(corpus)

    def encode(size):
        for start in range(0, len(lines), size):
            tokenizer.encode_batch_fast(lines[start : start + size], add_special_tokens=False)

    bare = {
        "bare, one call": lambda: encode(len(lines)),
        "bare, in batches": lambda: encode(BARE_BATCH),
    }
    print_ratios(bare, jobs(tokenizer, corpus), repeats)


def print_ratios(bare, jobs, repeats):
    """Time each function, and print its best times against those of the best in `bare`."""
    work = bare | jobs
    runs = {name: [] for name in work}
    # Taking turns spreads any other load on the machine over all of them.
    for _, (name, job) in itertools.product(range(repeats), work.items()):
        wall, cpu = time.perf_counter(), time.process_time()
        job()
        runs[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    best = {name: np.min(times, axis=0) for name, times in runs.items()}
    for name, (wall, cpu) in best.items():
        wall_ratio, cpu_ratio = best[name] / np.min([best[one] for one in bare], axis=0)
        print(f"{name:<18}{wall:6.2f} s, {wall_ratio:.2f} ×;  CPU{cpu:6.2f} s, {cpu_ratio:.2f} ×")


def peak_memory(tokenizer_file, corpus, name):
    jobs(Tokenizer.from_file(tokenizer_file), corpus)[name]()
    return peak_megabytes()


def peak_megabytes():
    # getrusage would start from the parent's peak, which survives exec.
    [line] = [one for one in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in one]
    return int(line.split()[1]) * 1024 / 1e6


def print_memory(tokenizer_file, small, large):
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for name in jobs(None, small):
            low, high = (
                pool.submit(peak_memory, tokenizer_file, corpus, name).result()
                for corpus in (small, large)
            )
            print(
                f"{name:<18}peak {low:.0f} MB, then {high:.0f} MB: {high / low:.2f} ×", flush=True
            )


def print_training(letters):
    def seconds(documents):
        start = time.process_time()
        train_bpe(documents, 2000, progress=False)
        return time.process_time() - start

    emoji = [chr(code) for code in range(0x1F600, 0x1F640)]
    for name, alphabet, size in [("DNA", "ACGT", letters), ("emoji", emoji, letters // 5)]:
        for length in (size, 4 * size):
            word = "".join(random.Random(0).choices(alphabet, k=length))
            whole = seconds([word])
            cut = seconds(word[at : at + SHORT_LINE] for at in range(0, length, SHORT_LINE))
            print(f"{name:<6}{length:>9,}: CPU{whole:6.2f} s, {whole / cut:.2f} ×")


@click.command(help=__doc__)
@click.argument("corpus", nargs=-1, type=click.Path(path_type=Path))
@click.option("-t", "--tokenizer", default="gpt2", help="A Hub name.")
@click.option("--megabytes", default=20.0, help="The input; memory is also taken at ten times it.")
@click.option("--repeats", default=5)
@click.option("--memory/--no-memory", default=True, help="Needs Linux.")
@click.option("--quick", is_flag=True, help="A tenth of the sizes, and two repeats.")
def main(corpus, tokenizer, megabytes, repeats, memory, quick):
    if quick:
        megabytes, repeats = megabytes / 10, 2
    lines = corpus_lines(corpus)
    tokenizer_file = hf_hub_download(tokenizer, "tokenizer.json")
    with tempfile.TemporaryDirectory() as folder:
        small = write_corpus(Path(folder, "small.txt"), lines, megabytes)
        print(
            f"{tokenizer} on {megabytes:g} MB, best of {repeats}, against the faster bare encode",
            flush=True,
        )
        print_times(tokenizer_file, small, repeats)
        if memory:
            large = write_corpus(Path(folder, "large.txt"), lines, 10 * megabytes)
            print(f"Memory at {megabytes:g} MB and at {10 * megabytes:g} MB", flush=True)
            print_memory(tokenizer_file, small, large)
    print("train_bpe on one word, against the same letters in short lines")
    print_training(20_000 if quick else 200_000)


if __name__ == "__main__":
    main()
