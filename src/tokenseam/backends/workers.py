"""Carry a tokenizer to worker processes."""

import pickle
import zlib
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Generic, TypeVar

from tokenseam.backends.base import Backend, ChatFormat
from tokenseam.backends.plain import Encoder, load_encoder

_Content = TypeVar("_Content", bound=Encoder, covariant=True)


class WorkerTokenizer(Generic[_Content]):
    """A picklable tokenizer. It is serialized once, and rebuilt once in each worker.

    Its chat template goes along only when asked for, since that can double the size.
    """

    def __init__(self, content: _Content, *, with_chat_template: bool = False) -> None:
        self.content = content
        self._chat_format = None
        if with_chat_template and isinstance(content, Backend):
            self._chat_format = content.chat_format

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        if not isinstance(self.content, Backend):
            # Left to the executor's own pickler: Dask's can carry a class from a notebook.
            return _build, (self.content.recipe(), self.content.name)
        return _unpack, (self._packed, self.content.name)

    @cached_property
    def _packed(self) -> bytes:
        try:
            return zlib.compress(pickle.dumps((self.content.recipe(), self._chat_format)), 1)
        except TypeError as error:
            raise TypeError(
                f"{error}, so it cannot be sent to other processes. Use no executor, or one with "
                "threads."
            ) from error


def _build(
    recipe: Callable[[], object], name: str, chat_format: ChatFormat | None = None
) -> WorkerTokenizer[Encoder]:
    encoder = load_encoder(recipe())
    encoder.name = name
    if chat_format is not None and isinstance(encoder, Backend):
        encoder.chat_format = chat_format
    return WorkerTokenizer(encoder)


@lru_cache(maxsize=32)
def _unpack(packed: bytes, name: str) -> WorkerTokenizer[Encoder]:
    recipe, chat_format = pickle.loads(zlib.decompress(packed))
    rebuilt = _build(recipe, name, chat_format)
    rebuilt._packed = packed
    return rebuilt
