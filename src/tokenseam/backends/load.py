"""Turn a name, a path or an object into a backend.

`files.registry` brings in the reader of every format, so it is imported only for a name or a path.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokenseam.backends.base import Backend
from tokenseam.backends.chat.formats import TransformersChat
from tokenseam.backends.libraries import adapt, find_adapter
from tokenseam.backends.libraries.plain import PlainEncoder
from tokenseam.backends.settings import model_limit

Encoder = Backend | PlainEncoder

# Where a SentenceTransformer has the limit that it truncates to.
_EMBEDDING_LIMIT = "max_seq_length"


def load_backend(tokenizer: object) -> Backend:
    """Accept every form of tokenizer that the public API takes."""
    if not isinstance(tokenizer, str | os.PathLike):
        return _load_held(tokenizer) if holds_tokenizer(tokenizer) else adapt(tokenizer)
    from tokenseam.backends.files.registry import load_name_or_path

    return load_name_or_path(tokenizer)


def holds_tokenizer(given: object) -> bool:
    """Tell a pipeline, a processor or an embedding model from a tokenizer itself."""
    is_tokenizer = isinstance(given, Backend) or find_adapter(given)
    return not is_tokenizer and getattr(given, "tokenizer", None) is not None


def _load_held(holder: Any) -> Backend:
    def read() -> list[object]:
        names = ("tokenizer", _EMBEDDING_LIMIT, "chat_template")
        return [getattr(holder, name, None) for name in names]

    held, most_tokens, template = before = read()
    inner = load_backend(held)
    own = inner.settings.limit
    limit = model_limit(most_tokens, own and own.side, is_requested=True) or own
    settings = replace(inner.settings, limit=limit)
    if template and hasattr(holder, "apply_chat_template"):  # A processor writes its own chats.
        settings = replace(settings, chat_format=TransformersChat(holder))
    return Backend(inner.engine, settings, lambda: read() == before and inner.is_current())


def load_encoder(tokenizer: object) -> Encoder:
    """Accept every form of tokenizer, and any other object that can encode."""
    is_known = isinstance(tokenizer, str | os.PathLike | Backend) or find_adapter(tokenizer)
    # An object's own encode counts for more than a tokenizer that it holds, unless it embeds.
    can_encode = hasattr(tokenizer, "encode") and not hasattr(tokenizer, _EMBEDDING_LIMIT)
    if is_known or (holds_tokenizer(tokenizer) and not can_encode):
        return load_backend(tokenizer)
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
