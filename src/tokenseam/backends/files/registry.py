"""Find the tokenizer that a name, a folder or a file stands for, and choose its loader."""

import json
import os
import re
import time
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from math import inf
from pathlib import Path

from tokenseam._base.checks import import_extra
from tokenseam._base.files import is_stream
from tokenseam._base.wording import listing
from tokenseam.backends.base import Backend
from tokenseam.backends.files import Folder, gguf, reading, tekken_json, tokenizer_json, vocab_txt
from tokenseam.backends.files.hub import SCHEME, HubFolder, Reference
from tokenseam.backends.files.model_settings import CONFIG, SETTINGS_FILES, ModelFiles
from tokenseam.backends.files.tokenizer_json import FILENAME
from tokenseam.backends.files.transformers_folder import VOCABULARY_FILES, load_by_class, may_load
from tokenseam.backends.libraries import adapt
from tokenseam.backends.libraries.sequence import SEQUENCE_FORMAT

_BUNDLED = {"hebrew-bpe": Path(__file__).parents[1] / "bundled" / "hebrew-bpe" / FILENAME}
_FILE_SUFFIXES = (".json", ".model", ".gguf", ".txt")
_OTHER_FILES = ("chat_template.*", "*tekken*.json", "*.gguf")
_FOLDER_FILES = (FILENAME, *SETTINGS_FILES, *_OTHER_FILES, *VOCABULARY_FILES)
_SENTENCEPIECE_NAMES = ("tokenizer.model", "spiece.model", "sentencepiece.bpe.model")
_COARSEST_FILE_TIME = 2  # In seconds, as on FAT.
# The projector of a model that also takes images, and the later parts of a split model.
_GGUF_WITHOUT_TOKENIZER = re.compile(r"mmproj|-(?!00001)\d{5}-of-")


def _read_file(path: Path, folder: Folder | None = None) -> object:
    """Return a backend, or a library's tokenizer. `folder` has the files that go with it."""
    name = path.name.lower()
    if name.endswith(".gguf") or gguf.starts_as_gguf(path):
        return gguf.read(path)
    if fnmatchcase(name, "tekken*.json"):
        return tekken_json.read(path)
    if name == vocab_txt.FILENAME:
        return vocab_txt.read(path, ModelFiles(folder or Folder(path.parent)))
    if name.endswith(".model") or ".model.v" in name:  # As in Mistral's tokenizer.model.v1.
        return _read_sentencepiece(path)
    return tokenizer_json.read(path)


def _read_model(folder: Folder) -> object | None:
    """Read the first of the formats that a model has, or return `None` if it has none."""
    if path := folder.get(FILENAME):
        return tokenizer_json.read_in_model(path, ModelFiles(folder))
    if path := folder.get("tekken.json") or _only(folder.glob("*tekken*.json")):
        return tekken_json.read(path)
    settings = ModelFiles(folder)
    if (path := folder.get(vocab_txt.FILENAME)) and vocab_txt.is_of_bert(path, settings):
        return vocab_txt.read(path, settings)
    if may_load(settings):
        return load_by_class(settings)
    named = filter(None, map(folder.get, _SENTENCEPIECE_NAMES))
    if path := _only(folder.glob("*.model")) or next(named, None):
        return _read_sentencepiece(path)
    models = [one for one in folder.glob("*.gguf") if not _GGUF_WITHOUT_TOKENIZER.search(one.name)]
    return gguf.read(path) if (path := _only(models)) else None


def _only(files: list[Path]) -> Path | None:
    if len(files) > 1:
        raise FileNotFoundError(
            f"The folder {files[0].parent} has no tokenizer.json, and several files that may hold "
            f"a tokenizer: {listing([file.name for file in files])}. Pass one of them."
        )
    return files[0] if files else None


def load_name_or_path(tokenizer: str | os.PathLike[str]) -> Backend:
    name = os.fspath(tokenizer)
    if not name.strip():
        raise ValueError("The tokenizer's name is empty. Pass a Hub name such as gpt2, or a path.")
    if name.startswith(SCHEME):
        return _load_named(name)
    path = Path(name).expanduser()
    if path.exists():
        state, latest = _state_of(path), _latest_load(path.absolute())
        if not state or (backend := latest.get(state)) is None:
            latest.clear()
            backend = latest[state] = _load_path(path)
        return backend
    if not isinstance(tokenizer, str) or _looks_like_path(name):
        raise FileNotFoundError(
            f"There is no tokenizer file or folder at {name}. Check the path. A model on the "
            "Hugging Face Hub is named org/name or hf://org/name@revision/folder."
        )
    return _load_named(name)


@lru_cache(maxsize=8)
def _latest_load(path: Path) -> dict[tuple[object, ...], Backend]:
    """Hold one backend, under the state of the files that it was read from."""
    return {}


def _state_of(path: Path) -> tuple[object, ...]:
    """Return what changes when a model's files do, or nothing if a change could go unseen."""
    model = _model_of(path.absolute())
    with suppress(OSError):  # A file may be on its way out.
        files = [*os.scandir(model), *model.glob("*templates/*")] if model.is_dir() else [model]
        stats = {file: os.stat(file) for file in map(os.fspath, files)}  # noqa: PTH116
        latest = max((max(one.st_mtime, one.st_ctime) for one in stats.values()), default=inf)
        if latest < time.time() - _COARSEST_FILE_TIME and (path.is_dir() or not is_stream(path)):
            return tuple((file, s.st_ino, s.st_mtime, s.st_ctime) for file, s in stats.items())
    return ()


def _model_of(path: Path) -> Path:
    """A file of one of these names goes with the rest of its folder."""
    return path.parent if path.name.lower() in (FILENAME, vocab_txt.FILENAME) else path


def _load_path(path: Path) -> Backend:
    tokenizer = _read_model(Folder(path)) if path.is_dir() else _read_file(path)
    if tokenizer is None:
        raise FileNotFoundError(
            f"The folder {path} has no tokenizer.json, and no file of another format that "
            "holds a tokenizer. Pass the tokenizer's own file or folder; for a checkpoint, pass "
            "the model that it was trained from."
        )
    model = _model_of(Path(os.path.normpath(path.absolute())))
    return adapt(tokenizer).with_settings(name=model.name)


def files_at(path: Path) -> list[Path]:
    if path.is_file() and path.name != FILENAME:
        return [path]
    return Folder(path.parent if path.is_file() else path).glob(*_FOLDER_FILES)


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
        tokenizer = _read_file(_BUNDLED[name])
    elif name.startswith("tiktoken:"):
        tokenizer = _read_tiktoken(name.removeprefix("tiktoken:"))
    else:
        tokenizer = _read_from_hub(name)
    return adapt(tokenizer).with_settings(name=name.removeprefix(SCHEME))


def _read_from_hub(name: str) -> object:
    reference = Reference.parse(name)
    if reference.inside.lower().endswith(_FILE_SUFFIXES):
        inside, _, filename = reference.inside.rpartition("/")
        parent = reference._replace(inside=inside)
        folder = HubFolder(name, parent)
        if (path := folder.get(filename)) is None:
            raise folder.nothing_found("such file")
        folder.origin = parent.name_of("")  # transformers may be asked to load the folder.
        return _read_file(path, folder)

    folder = HubFolder(name, reference)
    if (tokenizer := _read_model(folder)) is None:
        raise folder.nothing_found("tokenizer")
    if unchecked := [file for file in folder.unchecked if file in (FILENAME, CONFIG)]:
        raise ValueError(
            f"The ids of {name} may depend on its {unchecked[0]}, which is not in the cache, and "
            "the Hub cannot be reached. Load it once while online, or name the cached file, as in "
            f"{reference.name_of(folder.found[0])}."
        )
    return tokenizer


def _read_sentencepiece(path: Path) -> object:
    sentencepiece = import_extra("sentencepiece", "sentencepiece", f"Reading {path.name}")
    with reading(path, "a sentencepiece model"):
        return sentencepiece.SentencePieceProcessor(model_file=str(path))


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
        document = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return False
    if not isinstance(document, dict):
        return False
    if isinstance(own_format := document.get("format"), str):
        return own_format == SEQUENCE_FORMAT
    model = document.get("model")
    if (isinstance(model, dict) and "vocab" in model) or document.keys() >= {"config", "vocab"}:
        return True
    folders = {path.parent, path.resolve().parent}
    return any(path.samefile(file) for folder in folders for file in files_at(folder))
