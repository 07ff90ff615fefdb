"""Arrow's file format, also called Feather, and its stream format, which datasets saves."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from tokenseam.corpus.formats.columnar import Columnar
from tokenseam.corpus.places import FilePart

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
