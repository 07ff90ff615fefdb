"""Find the tokenizer that a name, a folder or a file stands for, and choose its loader."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache, lru_cache, partial
from pathlib import Path, PurePosixPath

from tokenseam._base.checks import import_extra
from tokenseam._base.wording import listing
from tokenseam.backends.base import Backend
from tokenseam.backends.files import (
    Loader,
    gguf,
    hub,
    tekken_json,
    tokenizer_json,
    transformers_folder,
    vocab_txt,
)
from tokenseam.backends.files.model_settings import (
    CONFIG,
    MODEL_CONFIG,
    SENTENCE_CONFIG,
    ModelFiles,
    local_files,
)
from tokenseam.backends.files.tekken_json import is_tekken
from tokenseam.backends.files.tokenizer_json import FILENAME
from tokenseam.backends.files.transformers_folder import VOCABULARY_FILES
from tokenseam.backends.libraries import adapt
from tokenseam.backends.libraries.sequence import SEQUENCE_FORMAT


def _read_sentencepiece(path: Path) -> object:
    sentencepiece = import_extra("sentencepiece", "sentencepiece", f"Reading {path.name}")
    try:
        return sentencepiece.SentencePieceProcessor(model_file=str(path))
    except (OSError, RuntimeError, ValueError) as error:
        raise ValueError(
            f"{path} is not a sentencepiece model ({error}). Download or save it again."
        ) from error


# Mistral's files are named like tokenizer.model.v1.
_SENTENCEPIECE = Loader(
    _read_sentencepiece,
    names=("*.model", "*.model.v*"),
    in_folder=("*.model",),
    on_hub=("tokenizer.model", "spiece.model", "sentencepiece.bpe.model"),
)


# Of the formats in one folder, the earliest here is read.
LOADERS = (
    tokenizer_json.LOADER,
    tekken_json.LOADER,
    vocab_txt.LOADER,
    transformers_folder.LOADER,
    _SENTENCEPIECE,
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

    tokenizer = read_model(find, partial(local_files, folder))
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
    find: Callable[[Loader], Iterable[Path | None]], read_settings: Callable[[], ModelFiles]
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


_BUNDLED = {"hebrew-bpe": Path(__file__).parents[1] / "bundled" / "hebrew-bpe" / FILENAME}
_FILE_SUFFIXES = (".json", ".model", ".gguf", ".txt")
_FOLDER_FILES = (
    *(FILENAME, CONFIG, MODEL_CONFIG, "special_tokens_map.json", "added_tokens.json"),
    SENTENCE_CONFIG,
    *("chat_template.*", "*tekken*.json", "*.gguf", *VOCABULARY_FILES),
)


def load_name_or_path(tokenizer: str | os.PathLike[str]) -> Backend:
    name = os.fspath(tokenizer)
    if not name.strip():
        raise ValueError("The tokenizer's name is empty. Pass a Hub name such as gpt2, or a path.")
    if name.startswith(hub.SCHEME):
        return _load_named(name)
    path = Path(name).expanduser()
    if path.exists():
        backend = adapt(read_folder(path) if path.is_dir() else read_file(path))
        path = Path(os.path.normpath(path.absolute()))
        named = path.parent if path.name in (FILENAME, "vocab.txt") else path
        return backend.with_settings(name=named.name)
    if "://" in name:
        raise FileNotFoundError(
            f"{name} is an address, and only the Hugging Face Hub is downloaded from. Pass "
            "org/name or hf://org/name@revision/folder, or download the file and pass its path."
        )
    if not isinstance(tokenizer, str) or _looks_like_path(name):
        raise FileNotFoundError(f"There is no tokenizer file or folder at {name}. Check the path.")
    return _load_named(name)


def files_at(path: Path) -> list[Path]:
    if path.is_file() and path.name != FILENAME:
        return [path]
    folder = path.parent if path.is_file() else path
    return [file for pattern in _FOLDER_FILES for file in folder.glob(pattern) if file.is_file()]


def _looks_like_path(name: str) -> bool:
    return (
        name.lower().endswith(_FILE_SUFFIXES)
        or name.startswith((".", "/", "~"))
        or name.count("/") > 1
        or "\\" in name
    )


@lru_cache(maxsize=8)
def _load_named(name: str) -> Backend:
    if name in _BUNDLED:
        backend = adapt(read_file(_BUNDLED[name]))
    elif name.startswith("tiktoken:"):
        backend = adapt(_read_tiktoken(name.removeprefix("tiktoken:")))
    else:
        backend = _load_from_hub(name)
    return backend.with_settings(name=name.removeprefix(hub.SCHEME))


def _load_from_hub(name: str) -> Backend:
    reference = hub.Reference.parse(name)
    if reference.inside.lower().endswith(_FILE_SUFFIXES):
        file = PurePosixPath(reference.inside)
        folder = hub.HubFolder(name, reference._replace(inside=str(file.parent)))
        if (path := folder.get(file.name)) is None:
            raise folder.nothing_found("such file")
        return adapt(read_file(path))

    folder = hub.HubFolder(name, reference)
    tokenizer = read_model(
        lambda loader: map(folder.get, loader.on_hub),
        partial(ModelFiles, name, folder.get, folder.unchecked),
    )
    if tokenizer is None:
        raise folder.nothing_found("tokenizer")
    if unchecked := [file for file in folder.unchecked if file in (FILENAME, CONFIG)]:
        raise ValueError(
            f"The ids of {name} may depend on its {unchecked[0]}, which is not in the cache, and "
            "the Hub cannot be reached. Load it once while online, or name the cached file, as in "
            f"{reference.name_of(folder.found[0])}."
        )
    return adapt(tokenizer)


def _read_tiktoken(name: str) -> object:
    tiktoken = import_extra("tiktoken", "tiktoken", f"tiktoken:{name}")
    encodings = tiktoken.list_encoding_names()
    try:
        encoding = name if name in encodings else tiktoken.encoding_name_for_model(name)
    except KeyError:
        raise ValueError(
            f"tiktoken has no encoding or model named {name!r}. Use a model's name, or one of "
            f"{', '.join(encodings)}."
        ) from None
    try:
        return tiktoken.get_encoding(encoding)
    except OSError as error:
        raise ValueError(
            f"tiktoken could not download {encoding} ({type(error).__name__}). Check your network, "
            "or point TIKTOKEN_CACHE_DIR at a copy."
        ) from error


def is_tokenizer_json(path: Path) -> bool:
    """Tell by its content, or else by its name in a model's folder, whether a file is one."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    try:
        content = path.read_bytes()
        document = json.loads(content)
    except (OSError, ValueError, RecursionError):
        return False
    if not isinstance(document, dict):
        return False
    if isinstance(own_format := document.get("format"), str):
        return own_format == SEQUENCE_FORMAT
    model = document.get("model")
    if (isinstance(model, dict) and "vocab" in model) or is_tekken(content):
        return True
    folders = {path.parent, path.resolve().parent}
    return any(path.samefile(file) for folder in folders for file in files_at(folder))
