"""Turn a name, a path or an object into a backend."""

import os
from functools import lru_cache
from pathlib import Path

from tokenizers import Tokenizer

from tokenseam._base.extras import import_extra
from tokenseam.backends.adapting import adapt
from tokenseam.backends.base import Backend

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
        backend = adapt(_read_folder(path) if path.is_dir() else _read_file(path))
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
        backend = adapt(_read_file(_BUNDLED[name]))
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
    backend = adapt(_read_with_transformers(origin, "Applying a chat template"))
    backend.name = name
    return backend


def _read_file(path: Path) -> object:
    # Mistral's files are named like tokenizer.model.v1.
    if ".model" in [suffix.lower() for suffix in path.suffixes] and path.suffix.lower() != ".json":
        sentencepiece = import_extra("sentencepiece", "sentencepiece", f"Reading {path.name}")
        try:
            return sentencepiece.SentencePieceProcessor(model_file=str(path))
        except (OSError, RuntimeError, ValueError) as error:
            raise ValueError(
                f"{path} is not a sentencepiece model ({error}). Download or save it again."
            ) from error
    content = path.read_bytes()
    try:
        return Tokenizer.from_str(content.decode("utf-8-sig"))
    except Exception as error:  # The library raises a bare Exception.
        if b'"tokenseam-sequence-bpe"' in content:
            raise ValueError(
                f"{path} holds a SequenceBPE, which encodes integers and not text. In Python, "
                "pass SequenceBPE.load(path) in place of the path."
            ) from None
        raise ValueError(
            f"{path} is not a valid tokenizer.json ({error}). Download or save it again, or pass "
            "the model's folder."
        ) from error


def _read_folder(folder: Path) -> object:
    if (folder / "tokenizer.json").is_file():
        return _read_file(folder / "tokenizer.json")
    if (folder / _CONFIG).is_file() or (folder / "config.json").is_file():
        return _read_with_transformers(str(folder))
    if len(model_files := list(folder.glob("*.model"))) == 1:
        return _read_file(model_files[0])
    raise FileNotFoundError(
        f"The folder {folder} has no tokenizer.json, tokenizer_config.json or single .model file. "
        "Pass the tokenizer's own file or folder."
    )


def _read_hub(name: str) -> object:
    import huggingface_hub  # Slow to import, and only names need it.

    errors = []
    for filename in ("tokenizer.json", _CONFIG):
        try:
            path = Path(huggingface_hub.hf_hub_download(name, filename))
        except Exception as error:  # The types depend on the Hub client's HTTP library.
            errors.append(error)
        else:
            return _read_file(path) if not errors else _read_with_transformers(name)
    if isinstance(errors[0], huggingface_hub.errors.GatedRepoError):
        raise ValueError(
            f"{name} is gated. Accept its terms on the Hugging Face Hub, then run: hf auth login"
        ) from errors[0]
    raise ValueError(
        f"Cannot load the tokenizer {name!r}: it is not a local path, and the Hugging Face Hub did "
        f"not provide it ({type(errors[0]).__name__}). Check the name, your network and, for a "
        "private model, your login."
    ) from errors[0]


def _read_with_transformers(name: str, purpose: str = "A model with no tokenizer.json") -> object:
    transformers = import_extra("transformers", "transformers", purpose)
    try:
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # Each tokenizer class fails in its own way.
        reason = " ".join(str(error).split())
        raise ValueError(
            f"transformers cannot load {name}. Load it yourself and pass the object. "
            f"The reason given: {reason}"
        ) from error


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
