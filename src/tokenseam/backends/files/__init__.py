"""Tokenizers in files. Each format has a module with a `Loader`, and `registry` chooses one."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tokenseam.backends.files.model_settings import ModelFiles


@dataclass(frozen=True)
class Loader:
    """How to recognise one format of tokenizer file, and how to read it.

    Attributes:
        read: Takes the file's path. Returns an adapter, or an object that has one.
        first_bytes: What every such file starts with. This counts for more than any name.
        names: Patterns, in lower case, for the name of a file that the user passes.
        in_folder: Patterns for the name of the file to read when the user passes a folder.
        not_in_folder: Patterns for those of these files that never hold a tokenizer.
        on_hub: The exact names to ask the Hub for, when the user passes a repository.
        read_in_model: Takes the place of `read` in a folder or a repository, for a format to
            which the model's settings apply. Returns `None` to leave the model to later loaders.
    """

    read: Callable[[Path], object]
    first_bytes: bytes = b""
    names: tuple[str, ...] = ()
    in_folder: tuple[str, ...] = ()
    not_in_folder: tuple[str, ...] = ()
    on_hub: tuple[str, ...] = ()
    read_in_model: Callable[[Path, ModelFiles], object | None] | None = None
