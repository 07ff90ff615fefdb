"""Run the BPE trainer of the tokenizers library, for text and for integers alike."""

import threading
from collections.abc import Iterable
from concurrent.futures import Future, wait
from queue import Queue

from tokenseam._base.checks import whole_number
from tokenseam.backends.libraries.tokenizers.training import BpeTrainer
from tokenseam.corpus.reading import progress_bar

# The trainer reserves room for the whole vocabulary, and ends the process if there is none.
MAX_VOCAB_SIZE = 10_000_000
_BATCHES_AHEAD = 4
_REDRAW_SECONDS = 0.5


def check_vocab_size(vocab_size: int, least: int, needed_for: str) -> int:
    if whole_number("The vocabulary size", vocab_size) < least:
        raise ValueError(
            f"A vocabulary of {vocab_size:,} is too small for {needed_for}. "
            f"Ask for {least:,} or more."
        )
    if vocab_size > MAX_VOCAB_SIZE:
        raise ValueError(
            f"A vocabulary of {vocab_size:,} is too large. Ask for {MAX_VOCAB_SIZE:,} or fewer."
        )
    return int(vocab_size)


def run_trainer(trainer: BpeTrainer, batches: Iterable[list[str]], *, progress: bool) -> None:
    """Train on batches of texts, in a way that Ctrl-C and a reading error can stop at once.

    The library pulls its input from threads of its own, and holds back Ctrl-C and the input's
    errors until the last merge. So it runs in another thread, and the caller's does the reading.
    """
    queue: Queue[list[str] | None] = Queue(_BATCHES_AHEAD)
    trained: Future[None] = Future()

    def train() -> None:
        queued = iter(queue.get, None)
        try:
            trainer.train(queued)
            trained.set_result(None)
        except BaseException as error:  # A Rust panic is no Exception.
            trained.set_exception(error)
            for _ in queued:  # The reader must not be left waiting at a full queue.
                pass

    threading.Thread(target=train, name="tokenseam-trainer", daemon=True).start()
    try:
        for batch in batches:
            if trained.done():
                break
            queue.put(batch)
    finally:
        queue.put(None)
    with progress_bar("Merging", progress, bar_format="{desc}: {elapsed}") as bar:
        while not wait([trained], _REDRAW_SECONDS).done:
            bar.update(0)
    trained.result()
