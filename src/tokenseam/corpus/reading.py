"""Stream the documents of a corpus of any form."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tokenseam._base.files import is_stream
from tokenseam.corpus.documents import Nulls, PartCells, holds_chats, in_batches
from tokenseam.corpus.fields import DEFAULT_FIELD
from tokenseam.corpus.formats import format_name, format_of
from tokenseam.corpus.formats.base import Fields as Fields
from tokenseam.corpus.formats.base import FormatName as FormatName
from tokenseam.corpus.formats.base import ReadOptions
from tokenseam.corpus.objects import InMemory
from tokenseam.corpus.places import OnRead
from tokenseam.corpus.sources import Corpus, Source, find_source


class Reader(ReadOptions):
    """Reads sources with one set of options."""

    def sources(self, *corpora: Corpus) -> list[Source]:
        """Find what each corpus is, and refuse what the names and openings show to be wrong."""
        sources = [find_source(corpus, self) for corpus in corpora]
        for source in sources:
            for path in source if isinstance(source, list) else ():
                format_of(path, self)
        # Naming the default field is allowed for any corpus, so that a caller may always pass it.
        if self.fields != (DEFAULT_FIELD,):
            require_fields(sources)
        return sources

    def sections(
        self, source: InMemory | list[Path], on_read: OnRead = None
    ) -> Iterator[PartCells]:
        if isinstance(source, InMemory):
            yield PartCells(None, enumerate(source.cells), source.is_tabular)
            return
        for path in source:
            file_format = format_of(path, self)
            part = file_format.whole(path)
            yield PartCells(part, file_format.read(part, self, on_read))

    def has_chats(self, source: Source) -> bool:
        """Tell by its first document whether a corpus holds chats. Nothing is used up."""
        if isinstance(source, InMemory):
            return holds_chats(source.preview(), reads_json=source.is_tabular)
        files = [one for one in source if format_name(one, self.format) != "text"]
        sections = self.sections([one for one in files if not is_stream(one)])
        return holds_chats((cell for one in sections for _, cell in one.cells), reads_json=True)


def require_fields(sources: Iterable[Source]) -> None:
    """Refuse a field that was named for sources that are only text."""
    if not any(source.has_fields for source in sources):
        raise ValueError(
            "The option field is for JSON Lines, JSON, CSV, Parquet, Arrow, tables and iterables "
            "of dicts, and no input is one of those. Leave it out to read the text as it is, or "
            "name the files' format with the option format."
        )


def read_documents(corpus: Corpus, **options: Any) -> Iterator[str]:
    """Stream a corpus's text; of chats, what the messages say. A missing file is reported at once.

    The options are those of `ReadOptions`.
    """
    reader = Reader(**options)
    [source] = reader.sources(corpus)

    def texts() -> Iterator[str]:
        nulls = Nulls()
        batches = in_batches(reader.sections(source), has_chats=reader.has_chats(source))
        for batch in nulls.counted_in(batches):
            yield from batch.contents()
        nulls.warn()

    return texts()
