"""Fetch a tokenizer's files from the Hugging Face Hub, and say why when that fails."""

import posixpath
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote

from tokenseam.backends.files import Folder

SCHEME = "hf://"

# A revision has no slash unless it is quoted, or is one of the Hub's own references.
_REFERENCE = re.compile(
    r"(?P<repo>[^/@]+(?:/[^/@]+)?)"
    r"(?:@(?P<revision>refs/(?:pr|convert)/[^/]+|[^/]+))?"
    r"(?:/(?P<inside>.+))?"
)


class Reference(NamedTuple):
    """A model's repository on the Hub, with a revision and a folder or file in it."""

    repo: str
    revision: str | None = None
    inside: str = ""

    @classmethod
    def parse(cls, name: str) -> "Reference":
        """Read `hf://org/name@revision/folder`. Any other name is a repository's."""
        if not name.startswith(SCHEME):
            return cls(name)
        rest = name.removeprefix(SCHEME).removeprefix("models/").rstrip("/")
        found = _REFERENCE.fullmatch(rest)
        if found is None or rest.startswith(("datasets/", "spaces/")):
            raise ValueError(
                f"{name} does not name a model on the Hugging Face Hub. Write "
                "hf://org/name@revision/folder; the revision and the folder may be left out."
            )
        revision = found["revision"] and unquote(found["revision"])
        return cls(found["repo"], revision, found["inside"] or "")

    def name_of(self, filename: str) -> str:
        """Name a file here. With no revision, `gpt2/vocab.txt` would be read as a repository."""
        revision = quote(self.revision or "main", safe="")
        return f"{SCHEME}{self.repo}@{revision}/{posixpath.join(self.inside, filename)}"


class HubFolder(Folder):
    """The files at one reference, each downloaded when it is first asked for."""

    is_local = False

    def __init__(self, name: str, reference: Reference) -> None:
        self.origin, self._reference = name, reference
        self._files: dict[str, Path | None] = {}
        self._commit: str | None = None
        self._network_error: str | None = None  # Its class's name, so that this can be pickled.
        self.unchecked: list[str] = []

    def get(self, filename: str) -> Path | None:
        """Return the file, or `None` if the Hub says that there is none or cannot be reached."""
        if filename not in self._files:
            self._files[filename] = self._fetch(filename)
        return self._files[filename]

    @property
    def found(self) -> list[str]:
        """The files that were asked for and are there."""
        return [filename for filename, path in self._files.items() if path]

    def nothing_found(self, what: str) -> ValueError:
        """Explain why `get` gave no file."""
        if not self.unchecked:
            return self._error(
                f"it is not a local path, and the Hugging Face Hub has no {what} there. Check "
                "the name."
            )
        return self._error(
            "it is not a local path or in the cache, and the Hugging Face Hub cannot be reached "
            f"({self._network_error}). Check your network and unset HF_HUB_OFFLINE, or pass the "
            "model's folder."
        )

    def _fetch(self, filename: str) -> Path | None:
        import huggingface_hub as hub  # Slow to import, and only names need it.

        repo, revision, folder = self._reference
        inside = PurePosixPath(folder, filename)
        try:
            # The files of a commit never change, so one request is enough for all that are cached.
            if self._commit or self._network_error:
                cached = hub.try_to_load_from_cache(
                    repo, str(inside), revision=self._commit or revision
                )
                if cached is not None:
                    return Path(cached) if isinstance(cached, str) else None
            if self._network_error is None:
                path = Path(hub.hf_hub_download(repo, str(inside), revision=revision))
                self._commit = path.parents[len(inside.parts) - 1].name
                return path
        except Exception as error:  # The types depend on the Hub client's HTTP library.
            # With no copy in the cache, the client wraps what really happened.
            is_wrapped = isinstance(error, hub.errors.LocalEntryNotFoundError)
            cause = error.__cause__ if is_wrapped and error.__cause__ else error
            status = getattr(getattr(cause, "response", None), "status_code", None)
            if is_wrapped and status is None:
                self._network_error = type(cause).__name__
                return self._fetch(filename)
            # A mirror may answer 404 without the header that tells what is missing.
            if status == 404 and (is_wrapped or isinstance(error, hub.errors.EntryNotFoundError)):
                return None
            raise self._refusal(cause, status, filename) from error
        self.unchecked.append(filename)
        return None

    def _refusal(self, error: BaseException, status: int | None, filename: str) -> ValueError:
        from huggingface_hub import errors

        repo, revision, _ = self._reference
        if isinstance(error, errors.GatedRepoError):
            return self._error(
                f"{repo} is gated. Accept its terms on the Hub, then run: hf auth login"
            )
        if isinstance(error, errors.RevisionNotFoundError):
            return self._error(f"{repo} has no revision {revision!r}. Check the branch or tag.")
        if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
            return self._error(
                "it is not a local path, and the Hugging Face Hub has no such model. Check the "
                "name; for a private model, run: hf auth login"
            )
        reason = f"HTTP {status}" if status else type(error).__name__
        return self._error(
            f"the download of {filename} failed ({reason}). Check that your network, your proxy "
            "and your login allow it, and that the disk has room."
        )

    def _error(self, reason: str) -> ValueError:
        return ValueError(f"Cannot load the tokenizer {self.origin!r}: {reason}")
