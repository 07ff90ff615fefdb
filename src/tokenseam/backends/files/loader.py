"""What a loader tells about its format."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Loader:
    """How to recognise one format of tokenizer file, and how to read it.

    Attributes:
        read: Takes the file's path. Returns an adapter, or an object that has one.
        first_bytes: What every such file starts with. This counts for more than any name.
        names: Patterns, in lower case, for the name of a file that the user passes.
        in_folder: Patterns for the name of the file to read when the user passes a folder.
    """

    read: Callable[[Path], object]
    first_bytes: bytes = b""
    names: tuple[str, ...] = ()
    in_folder: tuple[str, ...] = ()
