"""Parquet and Arrow files: typed columns, stored in groups of rows."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any, BinaryIO

from tokenseam._base.checks import import_extra
from tokenseam._base.files import is_stream
from tokenseam.corpus.fields import FieldError, extras_in, find_field, zip_records
from tokenseam.corpus.formats.base import Cells, Format
from tokenseam.corpus.objects import cells_of_column
from tokenseam.corpus.places import OnRead

# For each field, the keys that lead to it.
_Keys = dict[str, list[str]]

# Without a buffer, pyarrow reads a row group's whole column, and a file may be one row group.
_BUFFER_BYTES = 1 << 20
_MOST_BATCH_ROWS = 4096
_ARROW_FILE_MARK = b"ARROW1"


class Columnar(Format):
    """A format that pyarrow reads. Only the columns that are needed are taken from disk."""

    title: str

    @abstractmethod
    def read_schema(self, file: BinaryIO) -> Any:
        """Return the file's Arrow schema."""

    @abstractmethod
    def count_rows(self, file: BinaryIO, keys: _Keys) -> Sequence[int]:
        """Return the rows in each group that can be read by itself."""

    @abstractmethod
    def read_batches(self, file: BinaryIO, keys: _Keys) -> Iterator[Any]:
        """Yield the part's record batches, which hold the fields that `keys` lead to."""

    def checked(self) -> Format:
        if is_stream(self.part.path):
            raise ValueError(f"{self.part.name} is a pipe, and {self.title} must be saved first.")
        with self._open():  # A bad last shard or a wrong field is found before the work starts.
            return self.with_part(unit="row")

    def read(self, on_read: OnRead = None) -> Cells:
        with self._open() as (file, keys):
            number = position = 0
            for batch in self.read_batches(file, keys):
                if on_read and file.tell() > position:
                    on_read(file.tell() - position)
                    position = file.tell()
                columns = [cells_of_column(_column_at(batch, *own)) for own in keys.values()]
                yield from enumerate(zip_records(list(keys), columns), number + 1)
                number += len(batch)

    def split(self, size: int) -> Iterator[Format]:
        with self._open() as (file, keys):
            groups = self.count_rows(file, keys)
        if not any(groups):
            yield self
            return
        bytes_per_row = self.part.size / sum(groups)
        start = rows_before = rows = 0
        for stop, group in enumerate(groups, 1):
            rows += group
            if rows * bytes_per_row >= size or stop == len(groups):
                share = round(rows * bytes_per_row)
                yield self.with_part(start=start, stop=stop, rows_before=rows_before, size=share)
                start, rows_before, rows = stop, rows_before + rows, 0

    def library(self, module: str = "pyarrow") -> ModuleType:
        return import_extra(module, "parquet", f"Reading {self.title}")

    @contextmanager
    def _open(self) -> Iterator[tuple[BinaryIO, _Keys]]:
        """Open a file, find its fields and extras, and explain what goes wrong while it is read."""
        pyarrow, part = self.library(), self.part
        # Python opens the file, because pyarrow refuses a name that is not UTF-8.
        with part.path.open("rb") as file:
            try:
                schema = self.read_schema(file)
                fields = [*self.options.fields, *extras_in(schema.names)]
                record = pyarrow.struct(list(schema))
                file.seek(0)
                yield file, {field: find_field(record, field, _struct_fields) for field in fields}
            except FieldError as error:
                raise ValueError(f"{part.name}: {error}") from None
            except (pyarrow.ArrowException, OSError, UnicodeError) as error:
                if getattr(error, "errno", None):
                    raise
                raise ValueError(
                    f"{part.name} cannot be read as {self.title} ({str(error).strip()}). Check "
                    "that it is of that format, is unpacked, and was written or downloaded whole."
                ) from error


class Parquet(Columnar):
    """A Parquet file, with any compression inside it. It is split by row group."""

    title = "Parquet"

    def read_schema(self, file: BinaryIO) -> Any:
        return self._reader(file).schema_arrow

    def count_rows(self, file: BinaryIO, keys: _Keys) -> list[int]:
        metadata = self._reader(file).metadata
        return [metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)]

    def read_batches(self, file: BinaryIO, keys: _Keys) -> Iterator[Any]:
        reader = self._reader(file)
        for index in range(reader.num_row_groups)[self.part.start : self.part.stop]:
            group = reader.metadata.row_group(index)
            rows_in_buffer = _BUFFER_BYTES * group.num_rows // max(group.total_byte_size, 1)
            yield from reader.iter_batches(
                batch_size=min(max(rows_in_buffer, 1), _MOST_BATCH_ROWS),
                row_groups=[index],
                columns=list(dict.fromkeys(map(".".join, keys.values()))),
                use_threads=False,
            )

    def _reader(self, file: BinaryIO) -> Any:
        parquet = self.library("pyarrow.parquet")
        return parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)


class Arrow(Columnar):
    """Arrow's stream format, or its file format, Feather, which has an index to be split by."""

    title = "Arrow"

    def read_schema(self, file: BinaryIO) -> Any:
        return self._reader(file).schema

    def count_rows(self, file: BinaryIO, keys: _Keys) -> list[int]:
        reader = self._reader(file, keys)
        batches = getattr(reader, "num_record_batches", 0)
        return [reader.get_batch(index).num_rows for index in range(batches)]

    def read_batches(self, file: BinaryIO, keys: _Keys) -> Iterator[Any]:
        reader = self._reader(file, keys)
        if hasattr(reader, "num_record_batches"):
            indices = range(reader.num_record_batches)[self.part.start : self.part.stop]
            reader = map(reader.get_batch, indices)
        yield from reader

    def _reader(self, file: BinaryIO, keys: _Keys | None = None) -> Any:
        ipc = self.library("pyarrow.ipc")
        names = {own[0] for own in keys.values()} if keys else ()
        columns = sorted(self.read_schema(file).get_field_index(name) for name in names)
        file.seek(0)
        has_index = file.read(len(_ARROW_FILE_MARK)) == _ARROW_FILE_MARK
        file.seek(0)
        options = ipc.IpcReadOptions(included_fields=columns, use_threads=False)
        return (ipc.open_file if has_index else ipc.open_stream)(file, options=options)


def _column_at(batch: Any, outer: str, *inner: str) -> Any:
    column = batch.column(outer)
    for key in inner:
        # Unlike `field`, `flatten` makes what lies inside a null record null.
        column = column.flatten()[column.type.get_field_index(key)]
    return column


def _struct_fields(data_type: Any) -> list[tuple[str, Any]]:
    is_struct = str(data_type).startswith("struct<")
    return [(field.name, field.type) for field in data_type] if is_struct else []
