"""Take ids from any object with an `encode` method, where ids are all that is needed."""

import inspect
from functools import partial
from numbers import Integral
from typing import Any

from tokenseam.backends.tokens import Batch

_TEXTS_ENCODED_TWICE = 32


class PlainEncoder:
    """Not a `Backend`: it knows nothing of its vocabulary, and may not be safe in threads."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._is_checked = False
        self.name = type(tokenizer).__name__
        try:
            self._parameters = set(inspect.signature(tokenizer.encode).parameters)
        except ValueError:  # Methods written in C may have no signature.
            self._parameters = set()

    def encode_ids(
        self,
        texts: list[str],
        *,
        add_special_tokens: bool = False,
        split_special_tokens: bool | None = None,
    ) -> Batch:
        options: dict[str, Any] = {}
        if add_special_tokens or "add_special_tokens" in self._parameters:
            options["add_special_tokens"] = add_special_tokens
        if split_special_tokens is not None:
            options["split_special_tokens"] = split_special_tokens
        encode = partial(self._encode, **options)
        id_lists = list(map(encode, texts))
        if not self._is_checked:
            # There are no settings to read, so sampling can only be watched for.
            again = list(map(encode, texts[:_TEXTS_ENCODED_TWICE]))
            if again != id_lists[:_TEXTS_ENCODED_TWICE]:
                raise ValueError(
                    f"{self.name} gave different ids for the same text. Turn off its dropout or "
                    "sampling."
                )
            self._is_checked = True
        try:
            return Batch.of(id_lists)
        except OverflowError:
            raise ValueError(f"{self.name} gave an id beyond 64 bits. Check it.") from None

    def _encode(self, text: str, **options: bool) -> list[int]:
        result = self._tokenizer.encode(text, **options)
        ids = getattr(result, "ids", result)
        came_back = type(result).__name__
        if isinstance(ids, list):
            kinds = set(map(type, ids))
            strays = [kind for kind in kinds if kind is bool or not issubclass(kind, Integral)]
            if not strays:
                return list(ids)
            came_back += f" holding {min(kind.__name__ for kind in strays)}"
        raise TypeError(
            f"{self.name}.encode returned {came_back}. It must return a list of integer ids, or "
            "an object with such a list as .ids."
        )
