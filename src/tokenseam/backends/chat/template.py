"""Write a chat with a tokenizer's template, and tell what the template makes of it."""

from collections.abc import Container, Iterator
from itertools import islice
from typing import Any

from tokenseam._base.findings import Finding
from tokenseam._base.wording import listing, listing_of, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import Messages, without_calls
from tokenseam.backends.chat.formats import Options

# Options that are checked in another way, or that act without the template reading them.
_NOT_VARIABLES = (
    *("tools", "chat_template", "add_generation_prompt", "continue_final_message"),
    "sanitize_control_tokens",
)
_PARTS = [{"type": "text", "text": "text"}]


class ChatTemplate:
    """Writes messages out as the model's own template does.

    Attributes:
        backend: The tokenizer.
        options: Those of transformers' `apply_chat_template`.
        source: The Jinja text in use, unless the model's library has rules of its own.
    """

    def __init__(self, backend: Backend, options: Options | None = None) -> None:
        self.backend, self.options = backend, options or {}
        if (chat_format := backend.settings.chat_format) is None:
            raise ValueError(
                f"{backend.name} has no chat template. Pass the model's Hub name or its "
                "transformers tokenizer, or pass the formatted prompt as one string."
            )
        if self.options.get("chat_template") is not None and not chat_format.takes_template:
            raise ValueError(
                f"{backend.name} encodes chats by its own rules and takes no template. Leave out "
                "chat_template, or pass the model's tokenizer.json."
            )
        if self.options.get("sanitize_control_tokens"):
            raise ValueError("In place of sanitize_control_tokens, pass split_special_tokens=True.")
        self._format, self.source = chat_format, chat_format.choose(self.options)
        if self.source is None and chat_format.takes_template:
            raise ValueError(
                f"{backend.name} has no chat template. Pass a Jinja template as chat_template=, "
                "use an instruction-tuned model, or pass the formatted prompt as one string."
            )

    def write(self, messages: Messages) -> tuple[str, list[int] | None]:
        """Return the prompt, and the ids of a library that reads typed special tokens as text."""
        try:
            text = self._format.write(messages, self.options)
            return text, self._format.ids(messages, self.options)
        except ImportError:
            raise
        except Exception as error:
            raise ValueError(self._explain_failure(messages, error)) from error

    def try_write(self, messages: Messages, **changed_options: Any) -> str | None:
        """Write a variation of the chat, or return `None` if the template refuses it."""
        try:
            return self._format.write(messages, {**self.options, **changed_options})
        except Exception:  # A template can raise anything.
            return None

    def find_faults(self, messages: Messages, text: str) -> Iterator[Finding]:
        """Say what the template left out or misprinted when it wrote `text`."""
        yield from self._ignored_tools(messages, text)
        yield from self._ignored_variables()
        yield from islice(self._lost_content(messages, text), 1)

    def _ignored_tools(self, messages: Messages, text: str) -> Iterator[Finding]:
        ignored = []
        if self.options.get("tools") and self.try_write(messages, tools=None) == text:
            ignored.append("the tools")
        if any(message.get("tool_calls") for message in messages):
            no_calls = [without_calls(one) if one.get("tool_calls") else one for one in messages]
            if self.try_write(no_calls) == text:
                ignored.append("the tool calls")
        if ignored:
            message = (
                f"The chat template never prints {' or '.join(ignored)}, so the model does not "
                "see them. Use a template that is made for tools, or write them into a message."
            )
            yield Finding("tools-ignored", "warning", message)

    def _ignored_variables(self) -> Iterator[Finding]:
        variables = [name for name in self.options if name not in _NOT_VARIABLES]
        if unread := [quoted(name) for name in variables if name not in (self.source or name)]:
            message = (
                f"The chat template never reads {listing(unread)}, so that changes nothing. Check "
                "the spelling, or leave it out of chat_options."
            )
            yield Finding("chat-option-ignored", "warning", message)

    def _lost_content(self, messages: Messages, text: str) -> Iterator[Finding]:
        """A template may take only strings, or only lists of parts, or skip a role."""
        for number, message in enumerate(messages):
            content = message.get("content")
            if not content or (isinstance(content, str) and content.strip() in text):
                continue
            if isinstance(content, list | tuple) and str(content) in text:
                yield _needs_strings(f"printed the parts of message {number} as a Python list")
            if self._write_with(messages, "", [number]) != text:
                continue
            if self._write_with(messages, "text", [number]) not in (text, None):
                if isinstance(content, list | tuple):
                    yield _needs_strings(f"left out the parts of message {number}")
            elif self._write_with(messages, _PARTS, [number]) not in (text, None):
                yield _ignored(number, 'Give each content as [{"type": "text", "text": ...}].')
            # What comes with a call is reasoning, which many templates leave out on purpose.
            elif not message.get("tool_calls"):
                yield _ignored(number, "Move it to another message, or use another template.")

    def _write_with(self, messages: Messages, content: Any, numbers: Container[int]) -> str | None:
        """Write the chat with another content in the messages of these numbers."""
        return self.try_write(
            [{**one, "content": content} if n in numbers else one for n, one in enumerate(messages)]
        )

    def _explain_failure(self, messages: Messages, error: Exception) -> str:
        opening = f"The chat template of {self.backend.name}"
        others = [n for n, one in enumerate(messages) if not isinstance(one.get("content"), str)]
        if others and self._write_with(messages, "text", set(others)) is not None:
            return (
                f"{opening} needs each content to be a string, unlike that of message "
                f"{listing_of(others, str)}. Join the text of parts, write an object with "
                'json.dumps, and give "" for none.'
            )
        cause = str(error).strip().rstrip(".")
        return f"{opening} fails on these messages: {cause}. Check their roles, order and fields."


def _needs_strings(effect: str) -> Finding:
    message = (
        f"The chat template needs each content to be a string, so it {effect}. Join their text "
        "into one string."
    )
    return Finding("content-not-string", "warning", message)


def _ignored(number: int, remedy: str) -> Finding:
    message = f"The chat template leaves out the text of message {number}. {remedy}"
    return Finding("message-ignored", "warning", message)
