"""Run a job over a corpus, here or on an executor, with the results in the corpus's order."""

import math
import os
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Generic, NamedTuple, Never, TypeVar

from tqdm.auto import tqdm

from tokenseam._base.checks import whole_number
from tokenseam._base.wording import escape_controls
from tokenseam.corpus.ranges import FileRange
from tokenseam.corpus.reading import Reader, checked_documents
from tokenseam.corpus.sharding import Shard, plan_shards
from tokenseam.corpus.sources import Source

Result = TypeVar("Result")
Batches = Iterable[list[str]]

_CORES = os.cpu_count() or 1
_BATCH_CHARACTERS = max(1 << 18, _CORES << 16)
_MOST_BATCH_CHARACTERS = 1 << 24
# Each document costs a tokenizer about as much memory as this many characters.
_DOCUMENT_OVERHEAD = 16
# While one thread waits for the tokenizer's own threads, the other does the work in Python.
_LOCAL_THREADS = 2
_MOST_TASKS_IN_FLIGHT = 128


class _Task(NamedTuple, Generic[Result]):
    call: Callable[[], Result]
    # What it adds to the progress bar: bytes of files, or documents.
    weight: int


@dataclass(frozen=True, kw_only=True)
class Runner:
    """How to go through a corpus.

    Attributes:
        reader: The rules for files.
        executor: Where the work is done; `None` for this process.
        progress: Whether to draw a bar, in a terminal or a notebook.
        batch_size: The most documents in one call to a tokenizer.
        use_threads: False if the job is not known to be safe in threads.
        largest_shard: A file that cannot be cut this small is read here and sent in batches.
    """

    reader: Reader
    executor: Executor | None = None
    progress: bool = True
    batch_size: int | None = None
    use_threads: bool = True
    largest_shard: float = math.inf

    def __post_init__(self) -> None:
        if not isinstance(self.executor, Executor | None):
            raise TypeError(
                f"executor is of type {type(self.executor).__name__}. Pass a "
                "concurrent.futures.Executor; from a Dask client, client.get_executor()."
            )
        if self.batch_size is not None:
            whole_number("batch_size", self.batch_size, least=1)

    def run(
        self,
        job: Callable[[Batches], Result],
        source: Source,
        label: str,
        collect: Callable[[Result], object],
    ) -> None:
        """Call `job` on consecutive parts of the corpus, and `collect` on each result in order."""
        with ExitStack() as stack:
            bar = stack.enter_context(self._bar(source, label))
            tasks = self._tasks(job, source)
            results: Iterator[tuple[Result, int]]
            if self.executor is None and not self.use_threads:
                results = ((task.call(), task.weight) for task in tasks)
            else:
                executor = self.executor or stack.enter_context(ThreadPoolExecutor(_LOCAL_THREADS))
                results = stack.enter_context(closing(_in_order(executor, tasks)))
            for result, weight in results:
                collect(result)
                bar.update(weight)

    def _tasks(self, job: Callable[[Batches], Result], source: Source) -> Iterator[_Task[Result]]:
        if not isinstance(source, list):
            for batch in in_batches(checked_documents(source), self.batch_size):
                yield _Task(partial(job, [batch]), len(batch))
        elif self.executor is None:
            yield from self._read_here(job, source)
        else:
            for part in plan_shards(source, self.reader, self.largest_shard):
                if isinstance(part, Shard):
                    call = partial(_run_shard, job, part, self.reader, self.batch_size)
                    yield _Task(call, part.size)
                else:
                    yield from self._read_here(job, [part])

    def _read_here(
        self, job: Callable[[Batches], Result], files: list[Path]
    ) -> Iterator[_Task[Result]]:
        sizes: list[int] = []
        documents = (self.reader.read(FileRange(path), sizes.append) for path in files)
        for batch in in_batches(chain.from_iterable(documents), self.batch_size):
            yield _Task(partial(job, [batch]), sum(sizes))
            sizes.clear()

    def _bar(self, source: Source, label: str) -> "tqdm[Never]":
        has_files = isinstance(source, list)
        total = sum(path.stat().st_size for path in source) if isinstance(source, list) else 0
        return tqdm(
            desc=escape_controls(label),
            total=total or None,
            unit="B" if has_files else " documents",
            unit_scale=True,
            leave=False,
            delay=0.5,
            disable=None if self.progress else True,
        )


def in_batches(documents: Iterable[str], most: int | None) -> Iterator[list[str]]:
    """Group documents by size, so that memory stays flat and every core has one to encode."""
    batch: list[str] = []
    size = 0
    for document in documents:
        batch.append(document)
        size += len(document) + _DOCUMENT_OVERHEAD
        is_full = size >= (_BATCH_CHARACTERS if len(batch) >= _CORES else _MOST_BATCH_CHARACTERS)
        if is_full or len(batch) == most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _run_shard(
    job: Callable[[Batches], Result], shard: Shard, reader: Reader, batch_size: int | None
) -> Result:
    return job(in_batches(chain.from_iterable(map(reader.read, shard.stretches)), batch_size))


def _in_order(
    executor: Executor, tasks: Iterator[_Task[Result]]
) -> Generator[tuple[Result, int], None, None]:
    """Like `executor.map`, which would read the whole corpus before giving one result."""
    workers = getattr(executor, "_max_workers", None)  # Only the standard pools tell.
    most = 2 * workers if workers else _MOST_TASKS_IN_FLIGHT
    waiting: deque[_Task[Result]] = deque()
    futures: deque[Future[Result]] = deque()

    def oldest() -> tuple[Result, int]:
        return futures.popleft().result(), waiting.popleft().weight

    try:
        for task in tasks:
            waiting.append(task)
            futures.append(executor.submit(_call, task.call))
            while len(futures) >= most or (futures and futures[0].done()):
                yield oldest()
        while futures:
            yield oldest()
    except BrokenExecutor:
        # Dask runs a dead worker's tasks again by itself; a process pool gives up for good.
        warnings.warn(
            "A worker died and its pool is broken, so the rest is done in this process.",
            RuntimeWarning,
            stacklevel=4,
        )
        yield from ((task.call(), task.weight) for task in chain(waiting, tasks))
    finally:
        for future in futures:
            future.cancel()


def _call(call: Callable[[], Result]) -> Result:
    """Give the tasks one short name in a scheduler's dashboard and logs."""
    return call()
