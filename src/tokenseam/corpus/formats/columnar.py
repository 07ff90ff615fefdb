"""Parquet and Arrow files: typed columns, stored in groups of rows."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

from tokenseam._base.extras import import_extra
from tokenseam._base.files import is_stream
from tokenseam.corpus.fields import FieldError, find_field
from tokenseam.corpus.formats.base import Cells, Format, ReadOptions, SizedPart
from tokenseam.corpus.formats.decoding import compression_of
from tokenseam.corpus.objects import cells_of_column
from tokenseam.corpus.places import FilePart, OnRead


class Columnar(Format):
    """A format that pyarrow reads. Only the one column is taken from disk."""

    unit = "row"

    @abstractmethod
    def read_schema(self, file: BinaryIO) -> Any:
        """Return the file's Arrow schema."""

    @abstractmethod
    def count_rows(self, file: BinaryIO, keys: list[str]) -> Sequence[int] | None:
        """Return the rows in each group, or `None` if a group cannot be read by itself."""

    @abstractmethod
    def read_batches(self, file: BinaryIO, part: FilePart, keys: list[str]) -> Iterable[Any]:
        """Yield a part's record batches, which hold the field that `keys` lead to."""

    def accepts(self, path: Path, options: ReadOptions) -> bool:
        if is_stream(path):
            raise ValueError(f"{self.name} cannot be read from the pipe {path}. Save it first.")
        with self._open(self.whole(path), options):
            return True  # A bad last shard or a wrong field is found before the work starts.

    def read(self, part: FilePart, options: ReadOptions, on_read: OnRead = None) -> Cells:
        with self._open(part, options) as (file, keys):
            number = position = 0
            for batch in self.read_batches(file, part, keys):
                column = batch.column(keys[0])
                for key in keys[1:]:
                    # Unlike `field`, `flatten` makes what lies inside a null record null.
                    column = column.flatten()[column.type.get_field_index(key)]
                if on_read and file.tell() > position:
                    on_read(file.tell() - position)
                    position = file.tell()
                yield from enumerate(cells_of_column(column), number + 1)
                number += len(column)

    def split(self, path: Path, options: ReadOptions, size: int) -> Iterator[SizedPart]:
        whole = self.whole(path)
        with self._open(whole, options) as (file, keys):
            groups = self.count_rows(file, keys)
        if not groups or not any(groups):
            yield from super().split(path, options, size)
            return
        bytes_per_row = path.stat().st_size / sum(groups)
        start = rows_before = rows = 0
        for stop, group in enumerate(groups, 1):
            rows += group
            if rows * bytes_per_row >= size or stop == len(groups):
                part = whole._replace(start=start, stop=stop, rows_before=rows_before)
                yield SizedPart(part, round(rows * bytes_per_row))
                start, rows_before, rows = stop, rows_before + rows, 0

    def library(self, module: str = "pyarrow") -> ModuleType:
        return import_extra(module, "parquet", f"Reading {self.name}")

    @contextmanager
    def _open(self, part: FilePart, options: ReadOptions) -> Iterator[tuple[BinaryIO, list[str]]]:
        """Open a file and find the field in it, and explain what goes wrong while it is read."""
        pyarrow = self.library()
        # Python opens the file, because pyarrow refuses a name that is not UTF-8.
        with part.path.open("rb") as file:
            try:
                record = pyarrow.struct(list(self.read_schema(file)))
                keys = find_field(record, options.field_name, _struct_fields)
                file.seek(0)
                yield file, keys
            except FieldError as error:
                raise ValueError(f"{part.name}: {error}") from None
            except UnicodeError as error:
                raise ValueError(
                    f"{part.name}: the field has bytes that are not UTF-8. Write the file again "
                    "from decoded text."
                ) from error
            except (pyarrow.ArrowException, OSError) as error:
                if getattr(error, "errno", None):
                    raise
                raise ValueError(
                    f"{part.name} cannot be read as {self.name} ({str(error).strip()}). "
                    f"{_remedy(part.path)}"
                ) from error


def _remedy(path: Path) -> str:
    with path.open("rb") as file:
        if file.read(64).startswith(b"version https://git-lfs"):
            return "It is a Git LFS pointer: fetch the data with git lfs pull."
    if compression_of(path):
        return "Unpack it first."
    return "Check that it is of that format, and was written or downloaded whole."


def _struct_fields(data_type: Any) -> list[tuple[str, Any]]:
    is_struct = str(data_type).startswith("struct<")
    return [(field.name, field.type) for field in data_type] if is_struct else []


# Without a buffer, pyarrow reads a row group's whole column, and a file may be one row group.
_BUFFER_BYTES = 1 << 20
_MOST_BATCH_ROWS = 4096


class Parquet(Columnar):
    """A Parquet file, with any compression inside it."""

    name = "Parquet"
    suffixes = (".parquet", ".parquet.gzip", ".parq", ".pq")

    def read_schema(self, file: BinaryIO) -> Any:
        return self._reader(file).schema_arrow

    def count_rows(self, file: BinaryIO, keys: list[str]) -> list[int]:
        metadata = self._reader(file).metadata
        return [metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)]

    def read_batches(self, file: BinaryIO, part: FilePart, keys: list[str]) -> Iterator[Any]:
        reader = self._reader(file)
        for index in range(reader.num_row_groups)[part.start : part.stop]:
            group = reader.metadata.row_group(index)
            rows_in_buffer = _BUFFER_BYTES * group.num_rows // max(group.total_byte_size, 1)
            yield from reader.iter_batches(
                batch_size=min(max(rows_in_buffer, 1), _MOST_BATCH_ROWS),
                row_groups=[index],
                columns=[".".join(keys)],
                use_threads=False,
            )

    def _reader(self, file: BinaryIO) -> Any:
        parquet = self.library("pyarrow.parquet")
        return parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)


_FILE_FORMAT_MARK = b"ARROW1"


class Arrow(Columnar):
    """An Arrow file. Only the file format has an index of record batches to be split by."""

    name = "Arrow"
    suffixes = (".arrow", ".arrows", ".feather", ".ipc")

    def read_schema(self, file: BinaryIO) -> Any:
        return self._reader(file).schema

    def count_rows(self, file: BinaryIO, keys: list[str]) -> list[int] | None:
        if not _has_index(file):
            return None
        reader = self._reader(file, keys[0])
        return [reader.get_batch(index).num_rows for index in range(reader.num_record_batches)]

    def read_batches(self, file: BinaryIO, part: FilePart, keys: list[str]) -> Iterator[Any]:
        has_index = _has_index(file)
        reader = self._reader(file, keys[0])
        if has_index:
            yield from map(
                reader.get_batch, range(reader.num_record_batches)[part.start : part.stop]
            )
        else:
            yield from reader

    def _reader(self, file: BinaryIO, column: str | None = None) -> Any:
        ipc = self.library("pyarrow.ipc")
        columns = None if column is None else [self.read_schema(file).get_field_index(column)]
        options = ipc.IpcReadOptions(included_fields=columns, use_threads=False)
        return (ipc.open_file if _has_index(file) else ipc.open_stream)(file, options=options)


def _has_index(file: BinaryIO) -> bool:
    """Tell the file format from the stream format, and go back to the start."""
    file.seek(0)
    opening = file.read(len(_FILE_FORMAT_MARK))
    file.seek(0)
    return opening == _FILE_FORMAT_MARK
