"""Parquet, which is split by row group."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from tokenseam.corpus.formats.columnar import Columnar
from tokenseam.corpus.places import FilePart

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
