"""Carry a tokenizer to worker processes."""

import pickle
import zlib
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Generic, TypeVar

from tokenseam.backends.base import Backend
from tokenseam.backends.libraries.plain import Encoder, load_encoder

_Content = TypeVar("_Content", bound=Encoder, covariant=True)
# What a loader may have given an adapter, beyond what its recipe makes.
_CARRIED = ["library", "special_ids", "limit", "findings", "override"]


class WorkerTokenizer(Generic[_Content]):
    """A picklable tokenizer. It is serialized once, and rebuilt once in each worker.

    Its chat template goes along only when asked for, since that can double the size.
    """

    def __init__(self, content: _Content, *, with_chat_template: bool = False) -> None:
        self.content = content
        self._carried = [*_CARRIED, "chat_format"] if with_chat_template else _CARRIED

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        if not isinstance(self.content, Backend):
            # Left to the executor's own pickler: Dask's can carry a class from a notebook.
            return _build, (self.content.recipe(), {"name": self.content.name})
        return _unpack, (self._packed, self.content.name)

    @cached_property
    def _packed(self) -> bytes:
        attributes = {name: getattr(self.content, name) for name in self._carried}
        try:
            return zlib.compress(pickle.dumps((self.content.recipe(), attributes)), 1)
        except TypeError as error:
            raise TypeError(
                f"{error}, so it cannot be sent to other processes. Use no executor, or one with "
                "threads."
            ) from error


def _build(recipe: Callable[[], object], attributes: dict[str, object]) -> WorkerTokenizer[Encoder]:
    encoder = load_encoder(recipe())
    for name, value in attributes.items():
        setattr(encoder, name, value)
    return WorkerTokenizer(encoder)


@lru_cache(maxsize=32)
def _unpack(packed: bytes, name: str) -> WorkerTokenizer[Encoder]:
    recipe, attributes = pickle.loads(zlib.decompress(packed))
    rebuilt = _build(recipe, {**attributes, "name": name})
    rebuilt._packed = packed
    return rebuilt
