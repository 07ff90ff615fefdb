"""A model's files that only a transformers class can read, such as `vocab.json` or `source.spm`."""

from pathlib import Path
from typing import Any

from tokenseam.backends.base import Backend
from tokenseam.backends.files import Loader
from tokenseam.backends.files.hub import Reference
from tokenseam.backends.files.model_settings import CONFIG, MODEL_CONFIG, ModelFiles, local_files
from tokenseam.backends.libraries import adapt
from tokenseam.backends.libraries.transformers import import_transformers

VOCABULARY_FILES = (
    "*vocab*.txt",
    "*vocab*.json",
    "merges.txt",
    "*.model",
    "*.model.v*",
    "*.spm",
    "*.tokenizer",
)

_NEED_NO_VOCABULARY = ("byt5", "canine", "perceiver", "dia")
# Without its files, a class makes a vocabulary of its special tokens and at most this many others.
_MOST_PLACEHOLDER_PIECES = 2


def load_auto_tokenizer(origin: str) -> Any:
    repo, revision, folder = Reference.parse(origin)
    transformers = import_transformers("A model with no tokenizer.json")
    try:
        return transformers.AutoTokenizer.from_pretrained(
            repo, revision=revision, subfolder=folder, trust_remote_code=False
        )
    except Exception as error:  # Each tokenizer class fails in its own way.
        reason = " ".join(str(error).split())
        raise ValueError(
            f"transformers cannot load {origin}. Load it yourself and pass the object. "
            f"The reason given: {reason}"
        ) from error


def read(path: Path) -> object:
    return read_in_model(path, local_files(path.parent))


def read_in_model(path: Path, settings: ModelFiles) -> Backend | None:
    needs_files = settings.family not in _NEED_NO_VOCABULARY
    folder = Path(settings.origin)
    may_lack_files = needs_files and path.name == MODEL_CONFIG and folder.is_absolute()
    if may_lack_files and not any(any(folder.glob(pattern)) for pattern in VOCABULARY_FILES):
        return None
    tokenizer = load_auto_tokenizer(settings.origin)
    added = {*getattr(tokenizer, "added_tokens_encoder", ()), *tokenizer.all_special_tokens}
    if needs_files and len(tokenizer) <= len(added) + _MOST_PLACEHOLDER_PIECES:
        raise _no_tokenizer(settings)
    backend = adapt(tokenizer)
    return backend.with_settings(limit=settings.limit or backend.settings.limit)


def _no_tokenizer(settings: ModelFiles) -> Exception:
    message = (
        f"{settings.origin} has no tokenizer: there are settings, but no vocabulary. Pass the "
        "model that it was trained from, or save the tokenizer there with save_pretrained."
    )
    is_folder = Path(settings.origin).is_absolute()
    return FileNotFoundError(message) if is_folder else ValueError(message)


LOADER = Loader(
    read,
    in_folder=(CONFIG, MODEL_CONFIG),
    on_hub=(CONFIG, MODEL_CONFIG),
    read_in_model=read_in_model,
)
