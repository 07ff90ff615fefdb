"""Choose the loader for a file or a folder."""

from fnmatch import fnmatchcase
from pathlib import Path

from tokenseam.backends.files import (
    gguf,
    sentencepiece_model,
    tekken_json,
    tokenizer_json,
    transformers_folder,
)
from tokenseam.backends.files.loader import Loader

# Of the formats in one folder, the earliest here is read.
LOADERS = (
    tokenizer_json.LOADER,
    tekken_json.LOADER,
    transformers_folder.LOADER,
    sentencepiece_model.LOADER,
    gguf.LOADER,
)


def read_file(path: Path) -> object:
    return _loader_of(path).read(path)


def read_folder(folder: Path) -> object:
    for loader in LOADERS:
        for pattern in loader.in_folder:
            found = [file for file in folder.glob(pattern) if file.is_file()]
            if len(found) == 1:
                return loader.read(found[0])
    raise FileNotFoundError(
        f"The folder {folder} has no tokenizer.json, tokenizer_config.json or single .model file. "
        "Pass the tokenizer's own file or folder."
    )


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
