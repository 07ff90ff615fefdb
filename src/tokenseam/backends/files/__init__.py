"""Tokenizers in files. Each format has a module that reads it, and `registry` chooses one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_GET_IT_AGAIN = "Mend it, or download or save the tokenizer again."


class Folder:
    """A model's files on this machine. `HubFolder` is the same for the Hub.

    Attributes:
        origin: The folder's absolute path, or its name on the Hub.
        unchecked: The files that are not in the cache, and about which the Hub could not be asked.
    """

    is_local = True
    unchecked: Sequence[str] = ()

    def __init__(self, path: Path) -> None:
        self.origin = str(path.absolute())

    def get(self, filename: str) -> Path | None:
        path = Path(self.origin, filename)
        return path if path.is_file() else None

    def glob(self, *patterns: str) -> list[Path]:
        """List the files that match. The Hub is asked only for exact names, so none does there."""
        found = (file for one in patterns if self.is_local for file in Path(self.origin).glob(one))
        return sorted(filter(Path.is_file, found))


@contextmanager
def reading(label: object, kind: str, remedy: str = _GET_IT_AGAIN) -> Iterator[None]:
    """Blame whatever goes wrong in making sense of a file on its not being `kind`."""
    try:
        yield
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{label} is not {kind} ({reason}). {remedy}") from error
