"""Turn a name, a path or an object into a backend.

`files.registry` brings in the reader of every format, so it is imported only for a name or a path.
"""

import os
from pathlib import Path

from tokenseam.backends.base import Backend
from tokenseam.backends.libraries import adapt
from tokenseam.backends.libraries.plain import PlainEncoder

Encoder = Backend | PlainEncoder


def load_backend(tokenizer: object) -> Backend:
    """Accept every form of tokenizer that the public API takes."""
    if not isinstance(tokenizer, str | os.PathLike):
        return adapt(tokenizer)
    from tokenseam.backends.files.registry import load_name_or_path

    return load_name_or_path(tokenizer)


def load_encoder(tokenizer: object) -> Encoder:
    """Accept every form of tokenizer, and any other object that can encode."""
    if isinstance(tokenizer, str | os.PathLike):
        return load_backend(tokenizer)
    try:
        return load_backend(tokenizer)
    except TypeError:
        if callable(getattr(tokenizer, "encode", None)):
            return PlainEncoder(tokenizer)
    raise TypeError(
        f"An object of type {type(tokenizer).__name__} has no encode method. Pass a tokenizer, a "
        "Hub name or a path."
    )


def files_of(tokenizer: object) -> list[Path]:
    """List the local files that make up a tokenizer given as a path."""
    if not isinstance(tokenizer, str | os.PathLike):
        return []
    from tokenseam.backends.files.registry import files_at

    return files_at(Path(tokenizer).expanduser())
