"""Find and apply a tokenizer's chat template. Only transformers knows them."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from tokenseam.backends.base import Backend
from tokenseam.backends.loading import reload_with_transformers

Messages = Sequence[Mapping[str, Any]]


class ChatTemplate:
    """Writes messages out as the model's own template does.

    Attributes:
        backend: The tokenizer that `apply_chat_template` would encode with. For a name it is the
            one that transformers loads, which can cut differently from `tokenizer.json`.
    """

    def __init__(self, backend: Backend, settings: Mapping[str, Any]) -> None:
        if backend.chat_tokenizer is None and backend.origin is not None:
            backend = reload_with_transformers(backend.origin, backend.name)
        if backend.chat_tokenizer is None:
            raise ValueError(
                f"{backend.name} has no chat template. Pass the model's Hub name or its "
                "transformers tokenizer, or pass the formatted prompt as one string."
            )
        if settings["chat_template"] is None and not backend.chat_tokenizer.chat_template:
            raise ValueError(
                f"{backend.name} has no chat template. Pass a Jinja template as chat_template=, "
                "use an instruction-tuned model, or pass the formatted prompt as one string."
            )
        self.backend, self._tokenizer = backend, backend.chat_tokenizer
        self._settings = settings

    def write(self, messages: Messages) -> str:
        return str(self._apply(self._tokenizer, messages, tokenize=False))

    def sanitized_ids(self, messages: Messages) -> list[int] | None:
        """Return the ids of a tokenizer that is set to read typed control tokens as plain text."""
        if not getattr(self._tokenizer, "sanitize_control_tokens", False):
            return None
        # Encoding rewrites a transformers tokenizer's settings, so a copy does it.
        return list(self._apply(copy.deepcopy(self._tokenizer), messages, return_dict=False))

    def _apply(self, tokenizer: Any, messages: Messages, **options: bool) -> Any:
        try:
            return tokenizer.apply_chat_template(list(messages), **self._settings, **options)
        except Exception as error:  # A template can raise anything.
            raise ValueError(
                f"The chat template of {self.backend.name} fails on these messages: {error}. "
                "Check their roles and order."
            ) from error
