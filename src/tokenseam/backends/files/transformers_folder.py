"""A model's files that only a transformers class can read, such as `vocab.json` or `source.spm`."""

from typing import Any

from tokenseam.backends.base import Backend
from tokenseam.backends.files.hub import Reference
from tokenseam.backends.files.model_settings import CONFIG, MODEL_CONFIG, ModelFiles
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


def may_load(settings: ModelFiles) -> bool:
    """Tell whether a model names a class, and may have the files that the class needs."""
    folder = settings.folder
    if folder.get(CONFIG):
        return True
    may_lack_files = folder.is_local and settings.family not in _NEED_NO_VOCABULARY
    return bool(folder.get(MODEL_CONFIG) and (not may_lack_files or folder.glob(*VOCABULARY_FILES)))


def load_by_class(settings: ModelFiles) -> Backend:
    folder = settings.folder
    tokenizer = load_auto_tokenizer(folder.origin)
    added = {*getattr(tokenizer, "added_tokens_encoder", ()), *tokenizer.all_special_tokens}
    needs_files = settings.family not in _NEED_NO_VOCABULARY
    if needs_files and len(tokenizer) <= len(added) + _MOST_PLACEHOLDER_PIECES:
        raise (FileNotFoundError if folder.is_local else ValueError)(
            f"{folder.origin} has no tokenizer: there are settings, but no vocabulary. Pass the "
            "model that it was trained from, or save the tokenizer there with save_pretrained."
        )
    backend = adapt(tokenizer)
    return backend.with_settings(limit=settings.limit or backend.settings.limit)
