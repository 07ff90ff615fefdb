"""Run a job over a corpus, here or on an executor, with the results in the corpus's order."""

import math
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
from tokenseam._base.files import is_stream
from tokenseam._base.findings import Finding, warn_caller
from tokenseam._base.wording import escape_controls
from tokenseam.corpus.documents import DocumentBatch, Nulls, PartCells, in_batches
from tokenseam.corpus.formats import format_of
from tokenseam.corpus.formats.base import Format, ReadOptions
from tokenseam.corpus.places import FilePart
from tokenseam.corpus.reading import Reader
from tokenseam.corpus.sources import Source

Result = TypeVar("Result")
Batches = Iterable[DocumentBatch]

# While one thread waits for the tokenizer's own threads, the other does the work in Python.
_LOCAL_THREADS = 2
_MOST_TASKS_IN_FLIGHT = 128
# Enough shards to keep the workers busy, each worth the cost of sending and small enough to hold.
_SHARDS_WANTED = 64
_SMALLEST_SHARD = 256 << 10
_LARGEST_SHARD = 8 << 20


# Consecutive parts of files, each with its format.
Shard = list[tuple[Format, FilePart]]


def plan_shards(files: list[Path], options: ReadOptions, largest: float) -> Iterator[Shard | Path]:
    """Yield shards in reading order, and as a bare path each file that no worker should be given.

    Those are pipes, and files that cannot be cut into parts of at most `largest` bytes.
    """
    total = sum(path.stat().st_size for path in files)
    target = min(max(total // _SHARDS_WANTED, _SMALLEST_SHARD), _LARGEST_SHARD)
    shard: Shard = []
    size = 0
    for path in files:
        file_format = format_of(path, options)
        parts = [] if is_stream(path) else list(file_format.split(path, options, target))
        if not parts or any(part.size > largest for part in parts):
            yield from filter(None, (shard, path))
            shard, size = [], 0
            continue
        for part in parts:
            shard.append((file_format, part))
            size += part.size
            if size >= target:
                yield shard
                shard, size = [], 0
    if shard:
        yield shard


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
    ) -> tuple[Finding, ...]:
        """Call `job` on consecutive parts of the corpus, and `collect` on each result in order.

        A part may have no batches. Returns what it also warns of: null cells that were skipped.
        """
        nulls = Nulls()
        with ExitStack() as stack:
            bar = stack.enter_context(self._bar(source, label))
            tasks = self._tasks(job, source)
            results: Iterator[tuple[tuple[Result, Nulls], int]]
            if self.executor is None and not self.use_threads:
                results = ((task.call(), task.weight) for task in tasks)
            else:
                executor = self.executor or stack.enter_context(ThreadPoolExecutor(_LOCAL_THREADS))
                results = stack.enter_context(closing(_in_order(executor, tasks)))
            for (result, skipped), weight in results:
                collect(result)
                nulls.add(skipped)
                bar.update(weight)
        return nulls.warn()

    def _tasks(
        self, job: Callable[[Batches], Result], source: Source
    ) -> Iterator[_Task[tuple[Result, Nulls]]]:
        batch = partial(in_batches, has_chats=self.reader.has_chats(source), most=self.batch_size)
        shards: Iterable[Shard | Path | Source] = [source]
        if self.executor and isinstance(source, list):
            shards = plan_shards(source, self.reader, self.largest_shard)
        for shard in shards:
            if isinstance(shard, Path | Source):
                sizes: list[int] = []
                here = [shard] if isinstance(shard, Path) else shard
                for one in batch(self.reader.sections(here, sizes.append)):
                    weight = sum(sizes) if isinstance(source, list) else len(one)
                    yield _Task(partial(_run_batches, job, [one]), weight)
                    sizes.clear()
            else:
                call = partial(_run_shard, job, shard, self.reader, batch)
                yield _Task(call, sum(part.size for _, part in shard))

    def _bar(self, source: Source, label: str) -> "tqdm[Never]":
        total = sum(path.stat().st_size for path in source) if isinstance(source, list) else 0
        return tqdm(
            desc=escape_controls(label),
            total=total or None,
            unit="B" if isinstance(source, list) else " documents",
            unit_scale=True,
            leave=False,
            delay=0.5,
            disable=None if self.progress else True,
        )


def _run_shard(
    job: Callable[[Batches], Result], shard: Shard, reader: Reader, batch: Callable[..., Batches]
) -> tuple[Result, Nulls]:
    return _run_batches(job, batch(PartCells(part, one.read(part, reader)) for one, part in shard))


def _run_batches(job: Callable[[Batches], Result], batches: Batches) -> tuple[Result, Nulls]:
    nulls = Nulls()
    return job(nulls.counted_in(batches)), nulls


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
            futures.append(executor.submit(task.call))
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
        yield from ((task.call(), task.weight) for task in chain(waiting, tasks))
    finally:
        for future in futures:
            future.cancel()
