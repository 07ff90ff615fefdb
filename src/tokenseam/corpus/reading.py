"""Open a corpus of any form, and go through its documents."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import cached_property, partial
from typing import Any

from tokenseam._base.findings import Finding
from tokenseam.corpus.documents import Batches, Nulls, Section, holds_chats, in_batches
from tokenseam.corpus.formats import open_file
from tokenseam.corpus.options import DEFAULT_FIELD, CorpusOptions, ReadOptions
from tokenseam.corpus.running import Result, in_order, plan_shards, progress_bar
from tokenseam.corpus.sources import Corpus, Files, find_source

Job = Callable[[Batches], Result]
# A job's result, the nulls that it skipped, and the bytes or the documents that it was given.
_Outcome = tuple[Result, Nulls, int]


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
        self.sections: Sequence[Section] = self._formats if isinstance(found, Files) else [found]
        self.findings: tuple[Finding, ...] = ()

    @cached_property
    def has_chats(self) -> bool:
        return holds_chats(self.sections)

    def contents(self) -> Iterator[list[str]]:
        """Yield its text in batches; of chats, what the messages say."""
        for batches in self.map(list, "Reading", use_threads=False):
            yield from (batch.contents() for batch in batches)

    def map(
        self, job: Job[Result], label: str, *, use_threads: bool = True, largest: float = math.inf
    ) -> Generator[Result, None, None]:
        """Call `job` on consecutive parts, which may have no batches, and yield each result.

        Args:
            job: What is done with a part, on the executor if there is one.
            label: What the progress bar says.
            use_threads: False if the job is not known to be safe in threads.
            largest: A file that cannot be cut this small is read here and sent in batches.
        """
        nulls, total = Nulls(), sum(one.part.size for one in self._formats) or None
        unit = "B" if self.files else " documents"
        outcomes = in_order(self._tasks(job, largest), self._executor, use_threads=use_threads)
        bar = progress_bar(label, self.options.progress, total=total, unit=unit)
        with bar, closing(outcomes):
            for result, skipped, weight in outcomes:
                yield result
                nulls.add(skipped)
                bar.update(weight)
        self.findings = nulls.warn()

    def _tasks(self, job: Job[Result], largest: float) -> Iterator[Callable[[], _Outcome[Result]]]:
        shards: Iterable[tuple[Sequence[Section], int | None]] = [(self.sections, None)]
        if self._executor and self.files:
            shards = plan_shards(self._formats, largest)
        for sections, size in shards:
            if size is not None:
                yield partial(_run_shard, job, sections, self.has_chats, size)
                continue
            sizes: list[int] = []
            for batch in in_batches(sections, self.has_chats, sizes.append):
                yield partial(_run, job, [batch], sum(sizes) if self.files else len(batch))
                sizes.clear()


def open_corpora(
    corpora: Iterable[Corpus], given: CorpusOptions, executor: Executor | None = None, **own: Any
) -> list[Source]:
    """Check a user's options and corpora. `own` has the other fields of `ReadOptions`."""
    if unknown := sorted(given.keys() - (known := CorpusOptions.__annotations__)):
        raise TypeError(f"There is no option {unknown[0]!r}. A corpus takes {', '.join(known)}.")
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
    job: Job[Result], sections: Sequence[Section], has_chats: bool, size: int
) -> _Outcome[Result]:
    return _run(job, in_batches(sections, has_chats), size)


def _run(job: Job[Result], batches: Batches, weight: int) -> _Outcome[Result]:
    nulls = Nulls()
    return job(nulls.counted_in(batches)), nulls, weight
