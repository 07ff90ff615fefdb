"""Read a file as text, write one whole or not at all, and name files safely."""

import errno
import io
import json
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TextIO

StrPath = str | os.PathLike[str]

_REMEDIES = {
    errno.ENOSPC: "Free some space, or write to another disk.",
    errno.EDQUOT: "Free some of your quota, or write to another disk.",
    errno.EFBIG: "Raise the limit on a file's size (ulimit -f), or write to another disk.",
    errno.ENAMETOOLONG: "Choose a shorter name.",
    errno.EIO: "Check the disk, or write to another.",
}
_USUAL_REMEDY = "Choose a folder that exists and is writable."
_LARGEST_LFS_POINTER = 1024
_ANY_WRITE_PERMISSION = 0o222


@contextmanager
def as_text(
    stream: BinaryIO, encoding: str, where: Callable[[str], str], *, newline: str | None = None
) -> Iterator[TextIO]:
    """Decode a stream. `where` names a place, given the unread text that comes before it."""
    try:
        text = io.TextIOWrapper(stream, encoding, newline=newline)
    except LookupError:
        raise ValueError(
            f"There is no encoding {encoding!r} for text. Use one such as utf-8, utf-16 or cp1252."
        ) from None
    try:
        with text:
            yield text
    except UnicodeError as error:
        before = ""
        if isinstance(error, UnicodeDecodeError):
            before = error.object[: error.start].decode(error.encoding, "ignore")
        raise ValueError(
            f"{where(before)}: the bytes are not {encoding} text. Name the file's encoding, such "
            "as cp1252 or utf-16, with the option encoding (--encoding), or leave it out if it is "
            "not text."
        ) from error


@contextmanager
def stored_file(
    path: StrPath, kind: str, name: str, newest: int, parse: Callable[[bytes], Any] = json.loads
) -> Iterator[dict[str, Any]]:
    """Read a file of our own, whose format has this `name`. A `ValueError` means it is damaged."""
    problem = f"is not a {kind}. Give a file that its method save wrote."
    try:
        content = parse(Path(path).expanduser().read_bytes())
        if isinstance(content, dict) and content.get("format") == name:
            if type(version := content.get("version")) is not int or version < 1:
                raise ValueError("it has no valid version")
            if version <= newest:
                yield content
                return
            problem = f"has format version {version}, which is too new. Upgrade tokenseam."
    except FileNotFoundError:
        raise FileNotFoundError(f"There is no {kind} at {path}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        problem = f"is damaged: {' '.join(str(error).split())}. Copy or save it again."
    raise ValueError(f"{path} {problem}")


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
        # Until it has the permissions of the file that it replaces, only its owner reads it.
        with _opened(draft, "xb", path, 0o600 if target.exists() else 0o666) as stream:
            yield stream
            stream.flush()
            with _explained(path):
                os.fsync(stream.fileno())
        with _explained(path):
            if target.exists():
                _copy_permissions(target, draft)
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


def check_replaceable(path: StrPath, kind: str, mark: str) -> None:
    """Also refuse to replace another kind of file, which is one whose opening lacks a pattern."""
    check_writable(path)
    if not is_stream(target := Path(path).expanduser()) and target.exists():
        with target.open("rb") as stream:
            opening = stream.read(1024)
        if opening and not re.search(mark.encode(), opening):
            raise FileExistsError(
                f"The output would replace {printable_path(path)}, which is not {kind}. Give the "
                "output another name, or move that file."
            )


def is_stream(path: Path) -> bool:
    """Tell whether `path` is a pipe or a device, or like /dev/stdin differs between processes."""
    is_special = path.exists() and not path.is_file()
    return is_special or path.absolute().parent in (Path("/dev"), Path("/dev/fd"))


def refuse_lfs_pointer(path: Path) -> None:
    is_small = path.stat().st_size < _LARGEST_LFS_POINTER and not is_stream(path)
    if is_small and path.read_bytes().startswith(b"version https://git-lfs"):
        raise ValueError(f"{path} is a Git LFS pointer, not the file itself. Run git lfs pull.")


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


def _copy_permissions(target: Path, draft: Path) -> None:
    earlier = target.stat()
    mode = stat.S_IMODE(earlier.st_mode)
    if earlier.st_gid != draft.stat().st_gid:
        try:
            os.chown(draft, -1, earlier.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # They were meant for another group.
    draft.chmod(mode)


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

    def __init__(self, file: Path, mode: str, output: StrPath, permissions: int) -> None:
        self._output = output
        with _explained(output):
            super().__init__(file, mode, opener=partial(os.open, mode=permissions))

    def write(self, content: Any, /) -> int:
        with _explained(self._output):
            return super().write(content)

    def close(self) -> None:
        with _explained(self._output):
            super().close()


def _opened(file: Path, mode: str, output: StrPath, permissions: int = 0o600) -> BinaryIO:
    return io.BufferedWriter(_OutputFile(file, mode, output, permissions))


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    """Name a hidden file, which is removed when the block ends."""
    draft = target.with_name(f".{os.urandom(16).hex()}.partial")
    try:
        yield draft
    finally:
        with suppress(OSError):  # It has been renamed, or could not be made.
            draft.unlink()
