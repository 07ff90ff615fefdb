"""Time `tokenize_dataset` under tokenizers 1.0, beside that library's bare batch encode.

Run: .venv-tokenizers-1/bin/python benchmarks/tokenizers_1.py [CORPUS]... [-t NAME] [--quick].
`make test-tokenizers-1` makes that environment. With no corpus, Python's own manual is used.
"""

import itertools
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics

import click
import numpy as np
from tokenizers import Tokenizer

from tokenseam import tokenize_dataset
from tokenseam.corpus.reading import open_corpora

BARE_BATCH = 4096


def print_times(tokenizer, lines, corpus, repeats):
    def encode():
        for start in range(0, len(lines), BARE_BATCH):
            batch = lines[start : start + BARE_BATCH]
            yield tokenizer.encode_batch(batch, add_special_tokens=False)

    work = {
        "bare, ids read": lambda: [sum(len(one.ids) for one in batch) for batch in encode()],
        "bare, ids not read": lambda: [len(batch) for batch in encode()],
        "tokenize_dataset": lambda: tokenize_dataset(
            corpus, tokenizer, corpus.with_suffix(".bin"), progress=False
        ),
    }
    runs = {name: [] for name in work}
    # Taking turns spreads any other load on the machine over all of them.
    for _, (name, job) in itertools.product(range(repeats), work.items()):
        wall, cpu = time.perf_counter(), time.process_time()
        job()
        runs[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    best = {name: np.min(times, axis=0) for name, times in runs.items()}
    ours = best.pop("tokenize_dataset")
    print(f"{'tokenize_dataset':<20}{ours[0]:6.2f} s;  CPU{ours[1]:6.2f} s")
    for name, bare in best.items():
        wall, cpu = ours / bare
        print(
            f"{name:<20}{bare[0]:6.2f} s;  CPU{bare[1]:6.2f} s;  ours {wall:.2f} ×, CPU {cpu:.2f} ×"
        )


@click.command(help=__doc__)
@click.argument("corpus", nargs=-1, type=click.Path(path_type=Path))
@click.option("-t", "--tokenizer", "names", multiple=True, default=["gpt2", "bert-base-uncased"])
@click.option("--quick", is_flag=True, help="20 MB twice, in place of 100 MB five times.")
def main(corpus, names, quick):
    megabytes, repeats = (20, 2) if quick else (100, 5)
    manual = [line for topic in topics.values() for line in topic.splitlines() if line.strip()]
    [source] = open_corpora([corpus or manual], {"progress": False})
    lines = list(itertools.chain.from_iterable(source.contents()))
    lines *= max(1, round(megabytes * 1e6 / len("\n".join(lines).encode())))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "corpus.txt")
        path.write_text("\n".join(lines), encoding="utf-8")
        for name in names:
            size = path.stat().st_size / 1e6
            print(f"{name} on {size:.0f} MB in {len(lines):,} lines, best of {repeats}", flush=True)
            print_times(Tokenizer.from_pretrained(name).compile(), lines, path, repeats)


if __name__ == "__main__":
    main()
