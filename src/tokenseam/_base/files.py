"""Write a file whole or not at all, and name files safely."""

import errno
import io
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any, BinaryIO

StrPath = str | os.PathLike[str]

_REMEDIES = {
    errno.ENOSPC: "Free some space, or write to another disk.",
    errno.EDQUOT: "Free some of your quota, or write to another disk.",
    errno.EFBIG: "Raise the limit on a file's size (ulimit -f), or write to another disk.",
    errno.ENAMETOOLONG: "Choose a shorter name.",
    errno.EIO: "Check the disk, or write to another.",
}
_USUAL_REMEDY = "Choose a folder that exists and is writable."
_ANY_WRITE_PERMISSION = 0o222

# Each draft that is being written, with the id of its process: a forked worker inherits this.
_drafts: dict[Path, int] = {}


@contextmanager
def atomic_writer(path: StrPath) -> Iterator[BinaryIO]:
    """Open a draft that replaces `path` only when the block ends without an error.

    A failure to write names `path` and a remedy. Any other error of the block passes unchanged.
    """
    target = _checked_target(path)
    if target.exists() and not target.is_file():
        # A pipe or a device must be written to, never replaced.
        with _opened(target, "wb", path) as stream:
            yield stream
        return
    target = _through_links(target)
    with _draft_beside(target) as draft:
        with _opened(draft, "xb", path) as stream:
            yield stream
            stream.flush()
            with _explained(path):
                os.fsync(stream.fileno())
        with _explained(path):
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)


def write_text(path: StrPath, text: str) -> None:
    """Write `text` as UTF-8, atomically."""
    with atomic_writer(path) as stream:
        stream.write(text.encode())


def check_writable(path: StrPath) -> None:
    """Raise now what `atomic_writer` would raise on opening `path` after some long work."""
    target = _checked_target(path)
    if target.is_file() or not target.exists():
        with _draft_beside(_through_links(target)) as draft, _opened(draft, "xb", path):
            pass


def is_stream(path: Path) -> bool:
    """Tell whether `path` is a pipe or a device, or like /dev/stdin differs between processes."""
    is_special = path.exists() and not path.is_file()
    return is_special or path.absolute().parent in (Path("/dev"), Path("/dev/fd"))


def printable_path(path: StrPath) -> str:
    r"""Return a file's name as valid text, with a byte that is not UTF-8 written as `\xNN`."""
    return os.fspath(path).encode(errors="surrogateescape").decode(errors="backslashreplace")


def _checked_target(path: StrPath) -> Path:
    target = Path(path).expanduser()
    with _explained(path):
        is_folder, is_file = target.is_dir(), target.is_file()
    if is_folder:
        raise IsADirectoryError(
            f"Cannot write {printable_path(path)}: it is a folder. Name a file."
        )
    # Renaming a draft would ignore the file's permissions, and root has access to any file.
    if is_file and not (
        os.access(target, os.W_OK) and target.stat().st_mode & _ANY_WRITE_PERMISSION
    ):
        raise PermissionError(
            f"Cannot write {printable_path(path)}: it is write-protected. Choose another name, or "
            "allow writing with chmod u+w."
        )
    return target


def _through_links(target: Path) -> Path:
    return Path(os.path.realpath(target))  # Path.resolve raises RuntimeError for a loop of links.


@contextmanager
def _explained(path: StrPath) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader of a pipe has gone, which a command takes as the sign to end.
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, _USUAL_REMEDY)
        cause = error.strerror or error
        explained = type(error)(f"Cannot write {printable_path(path)}: {cause}. {remedy}")
        explained.errno = error.errno
        raise explained from error


class _OutputFile(io.FileIO):
    """A file whose errors name the output, so that they are told from those of reading an input."""

    def __init__(self, file: Path, mode: str, output: StrPath) -> None:
        self._output = output
        with _explained(output):
            super().__init__(file, mode)

    def write(self, content: Any, /) -> int:
        with _explained(self._output):
            return super().write(content)

    def close(self) -> None:
        with _explained(self._output):
            super().close()


def _opened(file: Path, mode: str, output: StrPath) -> BinaryIO:
    return io.BufferedWriter(_OutputFile(file, mode, output))


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    """Name a hidden file, which is removed when the block ends or the process is terminated."""
    draft = target.with_name(f".{os.urandom(16).hex()}.partial")
    # Only the main thread may set a handler, and one that the program has set is left alone.
    takes_signal = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    )
    _drafts[draft] = os.getpid()
    if takes_signal:
        signal.signal(signal.SIGTERM, _remove_drafts_and_terminate)
    try:
        yield draft
    finally:
        _remove(draft)
        del _drafts[draft]
        if takes_signal and signal.getsignal(signal.SIGTERM) is _remove_drafts_and_terminate:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _remove_drafts_and_terminate(number: int, frame: FrameType | None) -> None:
    for draft, process in list(_drafts.items()):
        if process == os.getpid():
            _remove(draft)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # The first process of a container is not ended by the default action.


def _remove(draft: Path) -> None:
    with suppress(OSError):  # It has been renamed, or could not be made.
        draft.unlink()
