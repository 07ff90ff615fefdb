"""Read the key-value pairs at the start of a GGUF file, and none of the tensors after them."""

import os
import struct
from pathlib import Path
from typing import Any, BinaryIO

MAGIC = b"GGUF"

_STRING, _ARRAY = 8, 9
# The `struct` code of each other value type, by its number in the format.
_NUMBERS = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}

# A length can be absurd and still fit in a file of 60 GB, so there are limits besides the file's
# size. Gemma 4, among the largest, has 16 MB of metadata and 1.3 million items.
_MOST_BYTES = 256 << 20
_MOST_ITEMS = 8_000_000
_MOST_KEYS = 65_536


def read_metadata(path: Path) -> dict[str, Any]:
    """Return every key with its value: a number, a `bool`, a `str` or a list of one of those."""
    with path.open("rb") as file:
        return _Reader(file, path).metadata()


class _Reader:
    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file, self._path = file, path
        self._size = os.fstat(file.fileno()).st_size
        self._end = min(self._size, _MOST_BYTES)
        self._position = 0
        self._items = 0
        self._byte_order = "<"

    def metadata(self) -> dict[str, Any]:
        if not MAGIC.startswith(self._file.read(len(MAGIC))):
            raise ValueError(
                f"{self._path} does not start as a GGUF file does. It may be a Git LFS pointer, "
                "an error page or the older GGML format. Download the GGUF file itself."
            )
        self._position = len(MAGIC)
        self._read_version()
        _tensors, keys = self._numbers("Q", 2)
        if keys > _MOST_KEYS:
            raise self._damaged(f"it claims {keys:,} metadata keys")
        metadata = {}
        for _ in range(keys):
            [key] = self._strings(1)
            metadata[key] = self._value()
        return metadata

    def _read_version(self) -> None:
        written = self._read(4)
        version = int.from_bytes(written, "little")
        # Only the version tells a big-endian file: its low bytes come last.
        if written.startswith(b"\0\0"):
            version, self._byte_order = int.from_bytes(written, "big"), ">"
        if version not in (2, 3):
            raise ValueError(
                f"{self._path} says that it is GGUF version {version}, and only versions 2 and 3 "
                "can be read. Pass the model's Hub name or tokenizer.json."
            )

    def _value(self) -> Any:
        [value_type] = self._numbers("I", 1)
        if value_type != _ARRAY:
            return self._values(value_type, 1)[0]
        [item_type], [length] = self._numbers("I", 1), self._numbers("Q", 1)
        self._items += length
        if self._items > _MOST_ITEMS:
            raise self._damaged(f"it claims a list of {length:,} items")
        return self._values(item_type, length)

    def _values(self, value_type: int, length: int) -> list[Any]:
        if value_type == _STRING:
            return self._strings(length)
        if value_type == _ARRAY:
            raise ValueError(
                f"{self._path} has a list of lists in its metadata, which llama.cpp does not read "
                "either. Pass the model's Hub name or tokenizer.json."
            )
        if value_type not in _NUMBERS:
            raise self._damaged(f"it has a value of unknown type {value_type}")
        return self._numbers(_NUMBERS[value_type], length)

    def _numbers(self, code: str, length: int) -> list[Any]:
        layout = struct.Struct(f"{self._byte_order}{length}{code}")
        return list(layout.unpack(self._read(layout.size)))

    def _strings(self, length: int) -> list[str]:
        read, unpack_size = self._read, struct.Struct(f"{self._byte_order}Q").unpack
        return [
            read(*unpack_size(read(8))).decode(errors="backslashreplace") for _ in range(length)
        ]

    def _read(self, size: int) -> bytes:
        self._position += size
        if self._position <= self._end:
            return self._file.read(size)
        if self._position > _MOST_BYTES:
            raise self._damaged(f"it claims {self._position:,} bytes of metadata")
        raise ValueError(
            f"{self._path} is cut short: it ends after {self._size:,} bytes, inside its GGUF "
            "metadata. Download it again."
        )

    def _damaged(self, reason: str) -> ValueError:
        return ValueError(f"{self._path} is a damaged GGUF file: {reason}. Download it again.")
