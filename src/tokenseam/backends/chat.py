"""Find and apply a tokenizer's chat template."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from tokenseam.backends.base import Backend
from tokenseam.backends.base import Messages as Messages
from tokenseam.backends.loading import reload_with_transformers

_Result = TypeVar("_Result")


class ChatTemplate:
    """Writes messages out as the model's own template does.

    Attributes:
        backend: The tokenizer that `apply_chat_template` would encode with. For a name it is the
            one that transformers loads, which can cut differently from `tokenizer.json`.
    """

    def __init__(self, backend: Backend, settings: Mapping[str, Any]) -> None:
        if backend.chat_format is None and backend.origin is not None:
            backend = reload_with_transformers(backend.origin, backend.name)
        if backend.chat_format is None:
            raise ValueError(
                f"{backend.name} has no chat template. Pass the model's Hub name or its "
                "transformers tokenizer, or pass the formatted prompt as one string."
            )
        if settings["chat_template"] is None and not backend.chat_format.has_template:
            raise ValueError(
                f"{backend.name} has no chat template. Pass a Jinja template as chat_template=, "
                "use an instruction-tuned model, or pass the formatted prompt as one string."
            )
        self.backend, self._format, self._settings = backend, backend.chat_format, settings

    def write(self, messages: Messages) -> str:
        return self._apply(self._format.write, messages)

    def sanitized_ids(self, messages: Messages) -> list[int] | None:
        """Return the ids of a tokenizer that reads typed control tokens as plain text."""
        return self._apply(self._format.ids, messages)

    def _apply(
        self, method: Callable[[Messages, Mapping[str, Any]], _Result], messages: Messages
    ) -> _Result:
        try:
            return method(messages, self._settings)
        except Exception as error:  # A template can raise anything.
            raise ValueError(
                f"The chat template of {self.backend.name} fails on these messages: {error}. "
                "Check their roles and order."
            ) from error
