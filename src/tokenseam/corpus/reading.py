"""Stream the documents of a corpus of any form."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokenseam._base.files import is_stream, printable_path
from tokenseam._base.findings import Finding, warn_caller
from tokenseam._base.wording import listing, quoted
from tokenseam.backends.chat.messages import is_chat
from tokenseam.corpus.documents import Nulls, Section, in_batches, is_blank
from tokenseam.corpus.fields import DEFAULT_FIELD
from tokenseam.corpus.formats.base import Fields as Fields
from tokenseam.corpus.formats.base import FormatName as FormatName
from tokenseam.corpus.formats.base import ReadOptions
from tokenseam.corpus.formats.delimited import Delimited
from tokenseam.corpus.formats.registry import format_of, formats_named_by
from tokenseam.corpus.objects import InMemory
from tokenseam.corpus.places import OnRead
from tokenseam.corpus.sources import Corpus, Source, describes_data, find_source

_TOOLS_FIELD = "tools"


class Reader(ReadOptions):
    """Reads sources with one set of options."""

    def sources(self, *corpora: Corpus) -> list[Source]:
        """Find what each corpus is, and refuse what can be seen to be wrong before reading it."""
        sources = list(map(find_source, corpora))
        self.check(sources)
        return sources

    def check(self, sources: Iterable[Source]) -> None:
        """Refuse what the names and the openings of the files already show to be wrong."""
        listed = list(sources)
        for source in listed:
            for path in source if isinstance(source, list) else ():
                format_of(path, self)
        # Naming the default field is allowed for any corpus, so that a caller may always pass it.
        if self.field_name != DEFAULT_FIELD:
            self.require_fields(listed)

    def require_fields(self, sources: list[Source]) -> None:
        """Refuse a field that was named for sources that are only text."""
        if not any(map(self._has_fields, sources)):
            raise ValueError(
                "The option field is for JSON Lines, JSON, CSV, Parquet, Arrow, tables and "
                "iterables of dicts, and no input is one of those. Leave it out to read the text "
                "as it is."
            )

    def sections(self, source: Source, on_read: OnRead = None) -> Iterator[Section]:
        if isinstance(source, InMemory):
            yield Section(None, enumerate(source.values(self.field_name)), source.allows_nulls)
            return
        for path in source:
            file_format = format_of(path, self)
            part = file_format.whole(path)
            yield Section(part, file_format.read(part, self, on_read))

    def has_chats(self, source: Source) -> bool:
        """Tell by its first document whether a corpus holds chats. Nothing is used up."""
        if isinstance(source, InMemory):
            return is_chat(source.first_value(self.field_name))
        return is_chat(next((one for one in self._preview(source) if not is_blank(one)), None))

    def findings(self, source: Source) -> list[Finding]:
        """Say what will be read in a way that the user may not expect."""
        found = [] if isinstance(source, InMemory) else list(self._file_findings(source))
        if self.has_chats(source) and self._has_tools(source):
            message = (
                "The chats have a field “tools”, which is not read, so the tokens of the tools' "
                "definitions are left out. To count them, apply the template yourself and pass "
                "the text."
            )
            found.append(Finding("tools-not-read", "warning", message))
        return found

    def _has_fields(self, source: Source) -> bool:
        if isinstance(source, InMemory):
            # An empty iterable might have held records.
            return source.has_fields or not source.first
        return any(format_of(path, self).has_fields for path in source)

    def _preview(self, files: list[Path]) -> Iterator[object]:
        """Yield the cells of the files that can hold chats and can be read twice."""
        for path in files:
            if formats_named_by(path)[0].holds_chats and not is_stream(path):
                for section in self.sections([path]):
                    yield from (value for _, value in section.cells)

    def _has_tools(self, source: Source) -> bool:
        if isinstance(source, InMemory):
            return _TOOLS_FIELD in source.field_names()
        try:
            tools = next(replace(self, field=_TOOLS_FIELD)._preview(source))
        except ValueError:
            return False
        # A record that is a bare list of messages is its own value, whatever the field.
        return tools != next(self._preview(source))

    def _tables_read_as_lines(self, files: list[Path]) -> Iterator[tuple[Path, list[str]]]:
        """Yield each CSV file that has no column of the default name, with those that it has."""
        for path in [] if self.whole_files else files:
            likeliest = formats_named_by(path)[0]
            if isinstance(likeliest, Delimited) and not likeliest.accepts(path, self):
                yield path, likeliest.column_names(path, self)

    def _file_findings(self, files: list[Path]) -> Iterator[Finding]:
        if tables := dict(self._tables_read_as_lines(files)):
            names = list(map(quoted, next(iter(tables.values()))))
            hint = f"; the first row has {listing(names, 8)}" if names else ""
            message = (
                f"No column is named “text” in {_listed(tables)}, so each "
                f"whole line is a document. To read one column, name it with the option "
                f"field{hint}."
            )
            yield Finding("table-read-as-lines", "warning", message)

        texts = [path for path in files if not formats_named_by(path)[0].has_fields]
        notes = list(filter(describes_data, texts))
        if notes and len(texts) < len(files):
            message = (
                f"The corpus includes {_listed(notes)}, read as text beside files of records. To "
                "leave that out, name the data with a glob."
            )
            yield Finding("description-read-as-text", "warning", message)


def read_documents(corpus: Corpus, **options: Any) -> Iterator[str]:
    """Stream a corpus's text; of chats, what the messages say. A missing file is reported at once.

    The options are those of `ReadOptions`.
    """
    reader = Reader(**options)
    source = find_source(corpus)
    reader.check([source])

    def texts() -> Iterator[str]:
        for finding in reader.findings(source):
            warn_caller(finding.message)
        nulls = Nulls()
        for batch in in_batches(reader.sections(source), nulls, has_chats=reader.has_chats(source)):
            yield from batch.contents()
        for finding in nulls.findings():
            warn_caller(finding.message)

    return texts()


def _listed(paths: Iterable[Path]) -> str:
    return listing(list(map(printable_path, paths)))
