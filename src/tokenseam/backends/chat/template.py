"""Find and apply a tokenizer's chat template."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from tokenseam.backends.base import Backend
from tokenseam.backends.base import Messages as Messages

_Result = TypeVar("_Result")


def is_chat(value: object) -> bool:
    """Tell a sequence of mappings from a text, a list of texts and a list of ids."""
    return (
        isinstance(value, Sequence)
        and len(value) > 0
        and all(isinstance(message, Mapping) for message in value)
    )


def is_message(message: Mapping[str, Any]) -> bool:
    """Tell whether a mapping has the keys that any template needs."""
    return "role" in message and ("content" in message or "tool_calls" in message)


class ChatTemplate:
    """Writes messages out as the model's own template does."""

    def __init__(self, backend: Backend, settings: Mapping[str, Any]) -> None:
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
        if settings["chat_template"] is not None and not backend.chat_format.takes_template:
            raise ValueError(
                f"{backend.name} encodes chats by its own rules and takes no template. Leave out "
                "chat_template, or pass the model's tokenizer.json."
            )
        self._backend, self.settings, self._format = backend, settings, backend.chat_format

    @cached_property
    def backend(self) -> Backend:
        """The tokenizer that `apply_chat_template` would encode with.

        For a name it is the one that transformers loads, which can cut differently from
        `tokenizer.json`.
        """
        encoder = self._format.encoder() or self._backend
        encoder.name = self._backend.name
        return encoder

    @property
    def source(self) -> str | None:
        """The Jinja text in use, if it is known."""
        given = self.settings["chat_template"]
        if given is not None:
            return str(given) if "{" in given else None  # Otherwise it is a template's name.
        return self._format.source

    def write(self, messages: Messages) -> str:
        return self._apply(self._format.write, messages)

    def try_write(self, messages: Messages, **changed_settings: Any) -> str | None:
        """Write a variation of the chat, or return `None` if the template refuses it."""
        try:
            return self._format.write(messages, {**self.settings, **changed_settings})
        except Exception:  # A template can raise anything.
            return None

    def sanitized_ids(self, messages: Messages) -> list[int] | None:
        """Return the ids of a tokenizer that reads typed control tokens as plain text."""
        return self._apply(self._format.ids, messages)

    def _apply(
        self, method: Callable[[Messages, Mapping[str, Any]], _Result], messages: Messages
    ) -> _Result:
        try:
            return method(messages, self.settings)
        except ImportError:
            raise
        except Exception as error:
            raise ValueError(self._explain_failure(messages, error)) from error

    def _explain_failure(self, messages: Messages, error: Exception) -> str:
        opening = f"The chat template of {self._backend.name}"
        others = [n for n, one in enumerate(messages) if not isinstance(one.get("content"), str)]

        def works_with_strings_from(first: int) -> bool:
            changed = [
                {**one, "content": "text"} if n >= first and n in others else one
                for n, one in enumerate(messages)
            ]
            return self.try_write(changed) is not None

        if others and works_with_strings_from(0):
            # A template may take no content with a call, and still fail on the parts after it.
            number = next((n for n in others if not works_with_strings_from(n + 1)), others[-1])
            content = messages[number].get("content")
            if content is None:
                given, remedy = "none", 'Give it "content": "".'
            elif isinstance(content, list | tuple):
                given, remedy = "content parts", "Join their text into one string."
            else:
                given, remedy = f"a {type(content).__name__}", "Write it out with json.dumps."
            return (
                f"{opening} needs each content to be a string, but message {number} has "
                f"{given}. {remedy}"
            )
        cause = str(error).strip().rstrip(".")
        return f"{opening} fails on these messages: {cause}. Check their roles, order and fields."
