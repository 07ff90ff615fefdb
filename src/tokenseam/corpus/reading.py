"""Open a corpus of any form, and run a job over its parts, here or on an executor."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import closing
from functools import cached_property, partial
from itertools import chain
from typing import Any, Never, TypeVar

from tqdm.auto import tqdm

from tokenseam._base.checks import check_options
from tokenseam._base.files import is_stream
from tokenseam._base.findings import Finding, warn_caller
from tokenseam._base.wording import escape_controls
from tokenseam.corpus.documents import Batches, Nulls, Reader, holds_chats, in_batches
from tokenseam.corpus.formats import open_file
from tokenseam.corpus.formats.base import Format
from tokenseam.corpus.options import DEFAULT_FIELD, CorpusOptions, ReadOptions
from tokenseam.corpus.sources import Corpus, Files, find_source

_Result = TypeVar("_Result")
_Job = Callable[[Batches], _Result]
# A job's result, the nulls that it skipped, and the bytes or the documents that it was given.
_Outcome = tuple[_Result, Nulls, int]

# While one thread waits for the tokenizer's own threads, the other does the work in Python.
_LOCAL_THREADS = 2
_MOST_TASKS_IN_FLIGHT = 128
# Enough shards to keep the workers busy, each worth the cost of sending and small enough to hold.
_SHARDS_WANTED = 64
_SMALLEST_SHARD = 256 << 10
_LARGEST_SHARD = 8 << 20


class Source:
    """A corpus whose names and openings are sound. It may be a stream, so it is read once.

    Attributes:
        files: Its files; none if it is in memory.
        findings: What reading it has warned of.
    """

    def __init__(self, corpus: Corpus, options: ReadOptions, executor: Executor | None) -> None:
        found = find_source(corpus, options)
        self.options, self._executor = options, executor
        self.has_fields = found.has_fields
        self.files = found if isinstance(found, Files) else Files([], None)
        self._formats = [open_file(path, options) for path in self.files]
        self.readers: Sequence[Reader] = self._formats if isinstance(found, Files) else [found]
        self.findings: tuple[Finding, ...] = ()

    @cached_property
    def has_chats(self) -> bool:
        return holds_chats(self.readers)

    def contents(self) -> Iterator[list[str]]:
        """Yield its text in batches; of chats, what the messages say."""
        for batches in self.map(list, "Reading", use_threads=False):
            yield from (batch.contents() for batch in batches)

    def map(
        self, job: _Job[_Result], label: str, *, use_threads: bool = True, largest: float = math.inf
    ) -> Generator[_Result, None, None]:
        """Call `job` on consecutive parts, which may have no batches, and yield each result.

        Args:
            job: What is done with a part, on the executor if there is one.
            label: What the progress bar says.
            use_threads: False if the job is not known to be safe in threads.
            largest: A file that cannot be cut this small is read here and sent in batches.
        """
        nulls, total = Nulls(), sum(one.part.size for one in self._formats) or None
        unit = "B" if self.files else " documents"
        outcomes = _in_order(self._tasks(job, largest), self._executor, use_threads=use_threads)
        bar = progress_bar(label, self.options.progress, total=total, unit=unit)
        with bar, closing(outcomes):
            for result, skipped, weight in outcomes:
                yield result
                nulls.add(skipped)
                bar.update(weight)
        self.findings = nulls.warn()

    def _tasks(
        self, job: _Job[_Result], largest: float
    ) -> Iterator[Callable[[], _Outcome[_Result]]]:
        shards: Iterable[tuple[Sequence[Reader], int | None]] = [(self.readers, None)]
        if self._executor and self.files:
            shards = plan_shards(self._formats, largest)
        for readers, size in shards:
            if size is not None:
                yield partial(_run_shard, job, readers, self.has_chats, size)
                continue
            sizes: list[int] = []
            for batch in in_batches(readers, self.has_chats, sizes.append):
                yield partial(_run, job, [batch], sum(sizes) if self.files else len(batch))
                sizes.clear()


def open_corpora(
    corpora: Iterable[Corpus], given: CorpusOptions, executor: Executor | None = None, **own: Any
) -> list[Source]:
    """Check a user's options and corpora. `own` has the other fields of `ReadOptions`."""
    known = CorpusOptions.__annotations__
    check_options(given, known, f"A corpus takes {', '.join(known)}.")
    if not isinstance(executor, Executor | None):
        raise TypeError(
            f"executor is of type {type(executor).__name__}. Pass a concurrent.futures.Executor; "
            "from a Dask client, client.get_executor()."
        )
    options = ReadOptions(**given, **own)
    sources = [Source(corpus, options, executor) for corpus in corpora]
    # A program may always pass the default. A command passes a tuple, and only if it was typed.
    is_named = options.field not in (None, DEFAULT_FIELD, [DEFAULT_FIELD])
    if is_named and sources and not any(source.has_fields for source in sources):
        raise ValueError(
            "The option field is for JSON Lines, JSON, CSV, Parquet, Arrow, tables and iterables "
            "of dicts, and no input is one of those. Leave it out to read the text as it is, or "
            "name the files' format with the option format."
        )
    return sources


def _run_shard(
    job: _Job[_Result], readers: Sequence[Reader], has_chats: bool, size: int
) -> _Outcome[_Result]:
    return _run(job, in_batches(readers, has_chats), size)


def _run(job: _Job[_Result], batches: Batches, weight: int) -> _Outcome[_Result]:
    nulls = Nulls()
    return job(nulls.counted_in(batches)), nulls, weight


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


def _in_order(
    tasks: Iterator[Callable[[], _Result]], executor: Executor | None, *, use_threads: bool
) -> Generator[_Result, None, None]:
    """Yield what each task returns. Only a few are taken ahead."""
    if executor:
        yield from _submitted(tasks, executor)
    elif use_threads:
        with ThreadPoolExecutor(_LOCAL_THREADS) as threads:
            yield from _submitted(tasks, threads)
    else:
        yield from (task() for task in tasks)


def _submitted(tasks: Iterator[Callable[[], _Result]], executor: Executor) -> Iterator[_Result]:
    """Like `executor.map`, which would read the whole corpus before giving one result."""
    workers = getattr(executor, "_max_workers", None)  # Only the standard pools tell.
    most = 2 * workers if workers else _MOST_TASKS_IN_FLIGHT
    waiting: deque[Callable[[], _Result]] = deque()
    futures: deque[Future[_Result]] = deque()

    def oldest() -> _Result:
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
