"""Time `render_batch`, with its HTML, against decoding the same batch.

    python benchmarks/batches.py            64 rows of 4,096 tokens, under four tokenizers
    python benchmarks/batches.py --quick    GPT-2 alone

Each figure is the best of several rounds in which the two take turns. Every round has a new
tokenizer and visualizer, so no cache is warm. Most of the time goes into encoding the text again
to find `not-canonical`, and that runs on every core, so both clocks are given.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from views import make_text

from tokenseam import EncodingVisualizer

MODELS = ("gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "bert-base-uncased", "xlm-roberta-base")
SHAPE = (64, 4096)


def make_batches(tokenizer: Tokenizer, text: str) -> dict[str, np.ndarray]:
    """Return blocks of text, and random ids, the worst case: hardly a word comes twice."""
    ids = tokenizer.encode(text, add_special_tokens=False).ids
    return {
        "text": np.array(ids[: np.prod(SHAPE)]).reshape(SHAPE),
        "random": np.random.default_rng(0).integers(1_000, tokenizer.get_vocab_size() - 1, SHAPE),
    }


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def draw(visualizer: EncodingVisualizer, ids: np.ndarray) -> str:
    labels = np.where(np.arange(ids.shape[1]) < ids.shape[1] // 2, -100, ids)
    batch = {"input_ids": ids, "attention_mask": np.ones_like(ids), "labels": labels}
    return visualizer.render_batch(batch, task="causal").to_html()


def time_both(path: str, ids: np.ndarray) -> list[float]:
    tokenizer = Tokenizer.from_file(path)
    decoding = seconds(lambda: [tokenizer.decode(row) for row in ids.tolist()])
    return [*decoding, *seconds(partial(draw, EncodingVisualizer(tokenizer), ids))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true")
    is_quick = parser.parse_args().quick
    text = make_text("English", 1_500_000)
    print("| Tokenizer | Ids | decode | `render_batch` | Ratio | Seconds more | CPU seconds more |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for model in MODELS[: 1 if is_quick else None]:
        path = hf_hub_download(model, "tokenizer.json")
        for kind, ids in make_batches(Tokenizer.from_file(path), text).items():
            rounds = [time_both(path, ids) for _ in range(2 if is_quick else 3)]
            decode, decode_cpu, ours, ours_cpu = np.min(rounds, axis=0)
            print(
                f"| {model.rpartition('/')[2]} | {kind} | {decode:.2f} s | {ours:.2f} s | "
                f"{ours / decode:.1f} | {ours - decode:.2f} | {ours_cpu - decode_cpu:.2f} |"
            )


if __name__ == "__main__":
    main()
