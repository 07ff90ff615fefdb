"""Share out work, here or on an executor, with the results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from itertools import chain
from typing import Any, Never, TypeVar

from tqdm.auto import tqdm

from tokenseam._base.files import is_stream
from tokenseam._base.findings import warn_caller
from tokenseam._base.wording import escape_controls
from tokenseam.corpus.formats.base import Format

Result = TypeVar("Result")

# While one thread waits for the tokenizer's own threads, the other does the work in Python.
_LOCAL_THREADS = 2
_MOST_TASKS_IN_FLIGHT = 128
# Enough shards to keep the workers busy, each worth the cost of sending and small enough to hold.
_SHARDS_WANTED = 64
_SMALLEST_SHARD = 256 << 10
_LARGEST_SHARD = 8 << 20


def plan_shards(
    files: Sequence[Format], largest: float
) -> Iterator[tuple[list[Format], int | None]]:
    """Yield consecutive parts of files with their size, or with `None` if no worker may read them.

    Those are pipes, and files that cannot be cut into parts of at most `largest` bytes.
    """
    total = sum(file.part.size for file in files)
    target = min(max(total // _SHARDS_WANTED, _SMALLEST_SHARD), _LARGEST_SHARD)
    shard: list[Format] = []
    size = 0
    for file in files:
        pieces = [] if is_stream(file.part.path) else list(file.split(target))
        if not pieces or any(piece.part.size > largest for piece in pieces):
            if shard:
                yield shard, size
            yield [file], None
            shard, size = [], 0
            continue
        for piece in pieces:
            shard.append(piece)
            size += piece.part.size
            if size >= target:
                yield shard, size
                shard, size = [], 0
    if shard:
        yield shard, size


def in_order(
    tasks: Iterator[Callable[[], Result]], executor: Executor | None, *, use_threads: bool
) -> Generator[Result, None, None]:
    """Yield what each task returns. Only a few are taken ahead."""
    if executor:
        yield from _submitted(tasks, executor)
    elif use_threads:
        with ThreadPoolExecutor(_LOCAL_THREADS) as threads:
            yield from _submitted(tasks, threads)
    else:
        yield from (task() for task in tasks)


def _submitted(tasks: Iterator[Callable[[], Result]], executor: Executor) -> Iterator[Result]:
    """Like `executor.map`, which would read the whole corpus before giving one result."""
    workers = getattr(executor, "_max_workers", None)  # Only the standard pools tell.
    most = 2 * workers if workers else _MOST_TASKS_IN_FLIGHT
    waiting: deque[Callable[[], Result]] = deque()
    futures: deque[Future[Result]] = deque()

    def oldest() -> Result:
        result = futures.popleft().result()
        waiting.popleft()
        return result

    try:
        for task in tasks:
            waiting.append(task)
            futures.append(executor.submit(task))
            while len(futures) >= most or (futures and futures[0].done()):
                yield oldest()
        while futures:
            yield oldest()
    except BrokenExecutor:
        # Dask runs a dead worker's tasks again by itself; a process pool gives up for good.
        warn_caller(
            "A worker died and its pool is broken, so the rest is done in this process.",
            RuntimeWarning,
        )
        yield from (task() for task in chain(waiting, tasks))
    finally:
        for future in futures:
            future.cancel()


def progress_bar(label: str, is_wanted: bool, **look: Any) -> "tqdm[Never]":
    """Make a bar that shows only in a terminal or a notebook, and only for long work."""
    return tqdm(
        desc=escape_controls(label),
        unit_scale=True,
        miniters=0,
        leave=False,
        delay=0.5,
        disable=None if is_wanted else True,
        **look,
    )
