"""Run the BPE trainer of the tokenizers library, for text and for integers alike."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from queue import Queue

from tokenizers import Tokenizer, trainers
from tqdm.auto import tqdm

from tokenseam._base.checks import whole_number

# The trainer reserves room for the whole vocabulary, and ends the process if there is none.
MAX_VOCAB_SIZE = 10_000_000
_BATCH_CHARACTERS = 1 << 16
_BATCHES_AHEAD = 4
_REDRAW_SECONDS = 0.5


def check_vocab_size(vocab_size: int, least: int, needed_for: str) -> None:
    if whole_number("The vocabulary size", vocab_size) < least:
        raise ValueError(
            f"A vocabulary of {vocab_size:,} is too small for {needed_for}. "
            f"Ask for {least:,} or more."
        )
    if vocab_size > MAX_VOCAB_SIZE:
        raise ValueError(
            f"A vocabulary of {vocab_size:,} is too large. Ask for {MAX_VOCAB_SIZE:,} or fewer."
        )


def run_trainer(
    tokenizer: Tokenizer,
    texts: Iterable[str],
    vocab_size: int,
    *,
    alphabet: Sequence[str],
    min_frequency: int,
    progress: bool,
    special_tokens: Sequence[str] = (),
) -> None:
    """Train `tokenizer` in place.

    The library pulls its input from threads of its own, and holds back Ctrl-C and the input's
    errors until the last merge. So it runs aside, and the caller's thread does the reading.
    """
    trainer = trainers.BpeTrainer(
        vocab_size=int(vocab_size),
        min_frequency=whole_number("min_frequency", min_frequency),
        initial_alphabet=list(alphabet),
        special_tokens=list(special_tokens),
        show_progress=False,
    )
    queue: Queue[list[str] | None] = Queue(_BATCHES_AHEAD)
    trained: Future[None] = Future()

    def train() -> None:
        batches = iter(queue.get, None)
        try:
            tokenizer.train_from_iterator(batches, trainer)
            trained.set_result(None)
        except BaseException as error:  # A Rust panic is no Exception.
            trained.set_exception(error)
            deque(batches, maxlen=0)  # The reader must not be left waiting at a full queue.

    with tqdm(
        desc="Reading",
        unit=" symbols",
        unit_scale=True,
        miniters=0,
        delay=1,
        leave=False,
        disable=None if progress else True,
    ) as bar:
        threading.Thread(target=train, name="tokenseam-trainer", daemon=True).start()
        try:
            for batch, characters in _batches(texts):
                if trained.done():
                    break
                queue.put(batch)
                bar.update(characters)
        finally:
            queue.put(None)
        bar.set_description_str("Merging", refresh=False)
        while not wait([trained], _REDRAW_SECONDS).done:
            bar.update(0)
    trained.result()


def _batches(texts: Iterable[str]) -> Iterator[tuple[list[str], int]]:
    batch: list[str] = []
    characters = 0
    for text in texts:
        batch.append(text)
        characters += len(text)
        if characters >= _BATCH_CHARACTERS:
            yield batch, characters
            batch, characters = [], 0
    if batch:
        yield batch, characters
