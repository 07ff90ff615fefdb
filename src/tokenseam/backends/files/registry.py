"""Choose the loader for a file or a folder."""

from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path

from tokenseam._base.wording import listing
from tokenseam.backends.files import (
    gguf,
    sentencepiece_model,
    tekken_json,
    tokenizer_json,
    transformers_folder,
    vocab_txt,
)
from tokenseam.backends.files.loader import Loader
from tokenseam.backends.files.model_settings import Settings, local_settings

# Of the formats in one folder, the earliest here is read.
LOADERS = (
    tokenizer_json.LOADER,
    tekken_json.LOADER,
    vocab_txt.LOADER,
    transformers_folder.LOADER,
    sentencepiece_model.LOADER,
    gguf.LOADER,
)


def read_file(path: Path) -> object:
    return _loader_of(path).read(path)


def read_folder(folder: Path) -> object:
    candidates: set[str] = set()

    def find(loader: Loader) -> Iterator[Path]:
        for pattern in loader.in_folder:
            found = [file for file in folder.glob(pattern) if file.is_file()]
            found = [file for file in found if not any(map(file.match, loader.not_in_folder))]
            if len(found) == 1:
                yield found[0]
            else:
                candidates.update(file.name for file in found)

    tokenizer = read_model(find, partial(local_settings, folder))
    if tokenizer is None and candidates:
        raise FileNotFoundError(
            f"The folder {folder} has no tokenizer.json, and several files that may hold a "
            f"tokenizer: {listing(sorted(candidates))}. Pass one of them."
        )
    if tokenizer is None:
        raise FileNotFoundError(
            f"The folder {folder} has no tokenizer.json, and no file of another format that "
            "holds a tokenizer. Pass the tokenizer's own file or folder; for a checkpoint, pass "
            "the model that it was trained from."
        )
    return tokenizer


def read_model(
    find: Callable[[Loader], Iterable[Path | None]], read_settings: Callable[[], Settings]
) -> object | None:
    """Read the first format whose file `find` gives, or return `None` if there is none."""
    read_settings = cache(read_settings)
    for loader in LOADERS:
        if (path := next(filter(None, find(loader)), None)) is None:
            continue
        if loader.read_in_model is None:
            return loader.read(path)
        if (tokenizer := loader.read_in_model(path, read_settings())) is not None:
            return tokenizer
    return None


def _loader_of(path: Path) -> Loader:
    # A pipe can be read only once, so its first bytes are not looked at.
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(max(len(loader.first_bytes) for loader in LOADERS))
        for loader in LOADERS:
            if loader.first_bytes and start.startswith(loader.first_bytes):
                return loader
    for loader in LOADERS:
        if any(fnmatchcase(path.name.lower(), pattern) for pattern in loader.names):
            return loader
    return tokenizer_json.LOADER
