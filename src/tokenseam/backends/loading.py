"""Turn a name, a path or an object into a backend."""

import os
from functools import lru_cache
from pathlib import Path

from tokenseam._base.extras import import_extra
from tokenseam.backends.adapting import adapt
from tokenseam.backends.base import Backend
from tokenseam.backends.files.registry import read_file, read_folder
from tokenseam.backends.files.transformers_folder import read_with_transformers

_BUNDLED = {"hebrew-bpe": Path(__file__).with_name("bundled") / "hebrew-bpe" / "tokenizer.json"}
_CONFIG = "tokenizer_config.json"
_FILE_SUFFIXES = (".json", ".model")
_FOLDER_FILES = (
    *("tokenizer.json", _CONFIG, "config.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.*", "merges.txt", "chat_template.*", "*.model", "*.model.v*"),
)


def load_backend(tokenizer: object) -> Backend:
    """Accept every form of tokenizer that the public API takes."""
    if not isinstance(tokenizer, str | os.PathLike):
        return adapt(tokenizer)
    name = os.fspath(tokenizer)
    if not name.strip():
        raise ValueError("The tokenizer's name is empty. Pass a Hub name such as gpt2, or a path.")
    path = Path(name).expanduser()
    if path.exists():
        backend = adapt(read_folder(path) if path.is_dir() else read_file(path))
        path = path.absolute()
        backend.name = path.parent.name if path.name == "tokenizer.json" else path.name
        folder = path if path.is_dir() else path.parent
        if path.name in (folder.name, "tokenizer.json") and (folder / _CONFIG).is_file():
            backend.origin = str(folder)
        return backend
    if not isinstance(tokenizer, str) or _looks_like_path(name):
        raise FileNotFoundError(f"There is no tokenizer file or folder at {name}. Check the path.")
    return _load_named(name)


def files_of(tokenizer: object) -> list[Path]:
    """List the local files that make up a tokenizer given as a path."""
    if not isinstance(tokenizer, str | os.PathLike):
        return []
    path = Path(tokenizer).expanduser()
    if path.is_file() and path.name != "tokenizer.json":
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
        backend = adapt(_read_hub(name))
        backend.origin = name
    backend.name = name
    return backend


@lru_cache(maxsize=4)
def reload_with_transformers(origin: str, name: str) -> Backend:
    """Load a model again through transformers, which also reads its chat template."""
    backend = adapt(read_with_transformers(origin, "Applying a chat template"))
    backend.name = name
    return backend


def _read_hub(name: str) -> object:
    import huggingface_hub  # Slow to import, and only names need it.

    errors = []
    for filename in ("tokenizer.json", _CONFIG):
        try:
            path = Path(huggingface_hub.hf_hub_download(name, filename))
        except Exception as error:  # The types depend on the Hub client's HTTP library.
            errors.append(error)
        else:
            return read_file(path) if not errors else read_with_transformers(name)
    if isinstance(errors[0], huggingface_hub.errors.GatedRepoError):
        raise ValueError(
            f"{name} is gated. Accept its terms on the Hugging Face Hub, then run: hf auth login"
        ) from errors[0]
    raise ValueError(
        f"Cannot load the tokenizer {name!r}: it is not a local path, and the Hugging Face Hub did "
        f"not provide it ({type(errors[0]).__name__}). Check the name, your network and, for a "
        "private model, your login."
    ) from errors[0]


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
