"""Write a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_writer(path: StrPath) -> Iterator[BinaryIO]:
    """Open a draft that replaces `path` only when the block ends without an error."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder. Name a file.")
    if target.exists() and not target.is_file():
        # A pipe or a device must be written to, never replaced.
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        stream = draft.open("xb")
    except OSError as error:
        raise type(error)(
            f"Cannot write {path}: {error.strerror}. Choose a folder that exists and is writable."
        ) from error
    try:
        with stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    """Write `text` as UTF-8, atomically."""
    with atomic_writer(path) as stream:
        stream.write(text.encode())
