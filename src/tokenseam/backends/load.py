"""Turn a name, a path or an object into a backend, and follow the user's edits of it.

`files.registry` brings in the reader of every format, so it is imported only for a name or a path.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokenseam._base.wording import distinct_names
from tokenseam.backends.base import Backend
from tokenseam.backends.chat.formats import TransformersChat
from tokenseam.backends.engine import Engine
from tokenseam.backends.libraries import adapt, find_adapter
from tokenseam.backends.libraries.plain import PlainEncoder
from tokenseam.backends.settings import model_limit

Encoder = Backend | PlainEncoder

# Where a SentenceTransformer has the limit that it truncates to.
_EMBEDDING_LIMIT = "max_seq_length"
Tokenizers = Iterable[object] | Mapping[str, object]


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


class NamedTokenizer:
    """A tokenizer in any form, with the name to show. It follows the user's later edits.

    Attributes:
        source: The name, path or object that the user gave. It may be replaced.
        name: What to call it, or `None` for its backend's own name.
    """

    def __init__(self, source: object, name: str | None = None) -> None:
        self.source, self.name = source, None if name is None else str(name)
        if isinstance(own := getattr(source, "_tokenizer", None), NamedTokenizer):  # A visualizer.
            self.source, self.name, source = own.source, self.name or own.name, own._current()
        # One attribute holds both, so that a thread never sees one without the other.
        self._loaded = (self.source, load_backend(source))

    def __reduce__(self) -> tuple[object, ...]:
        backend = self._current()
        if isinstance(self.source, str | os.PathLike):
            # The other process may have neither the file nor a way to the Hub.
            return _with_backend, (self.source, self.name, backend)
        if self.source is backend.engine.tokenizer:
            # The libraries' own pickles lose some of what decides the ids.
            return _of_engine, (backend.engine, self.name)
        return NamedTokenizer, (self.source, self.name)

    def backend(self) -> Backend:
        return self._current().named(self.name)

    def _current(self) -> Backend:
        """Return the backend, made anew if the tokenizer was edited or replaced since."""
        source, backend = self._loaded
        if source is not self.source or not backend.is_current():
            backend = load_backend(self.source)
            self._loaded = (self.source, backend)
        return backend


def _with_backend(source: object, name: str | None, backend: Backend) -> NamedTokenizer:
    tokenizer = NamedTokenizer(backend, name)
    tokenizer.source, tokenizer._loaded = source, (source, backend)
    return tokenizer


def _of_engine(engine: Engine, name: str | None) -> NamedTokenizer:
    return _with_backend(engine.tokenizer, name, Backend.of(engine))


def is_one_tokenizer(tokenizers: object) -> bool:
    is_collection = isinstance(tokenizers, Iterable) and not isinstance(tokenizers, str | bytes)
    return not is_collection or holds_tokenizer(tokenizers)


def resolve_tokenizers(
    tokenizers: Tokenizers, on_error: Callable[[str], object] | None = None
) -> dict[str, NamedTokenizer]:
    """Load a list or a mapping of tokenizers, and give each a name of its own.

    Args:
        tokenizers: The keys of a mapping are the names. A repeated name is numbered.
        on_error: Is told why a tokenizer cannot be loaded, which is then left out. Without it,
            the error is raised.
    """
    if is_one_tokenizer(tokenizers):
        raise TypeError(
            f"tokenizers must be a list or a mapping, not {type(tokenizers).__name__}. "
            "Put a single tokenizer in a list."
        )
    given: list[tuple[str | None, object]]
    if isinstance(tokenizers, Mapping):
        given = list(tokenizers.items())
    else:
        given = [(None, source) for source in tokenizers]
    if not given:
        raise ValueError(
            'There are no tokenizers. Give at least one, as in ["gpt2", "hebrew-bpe"].'
        )

    loaded = []
    for name, source in given:
        try:
            loaded.append(NamedTokenizer(source, name))
        except (ImportError, OSError, TypeError, ValueError) as error:
            if on_error is None:
                raise
            on_error(str(error) if name is None else f"{name}: {error}")
    names = distinct_names([one.backend().name for one in loaded])
    for name, one in zip(names, loaded, strict=True):
        one.name = name
    return dict(zip(names, loaded, strict=True))
