"""The ways in which a model's messages become its prompt."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from tokenseam._base.checks import import_extra
from tokenseam._base.wording import quoted
from tokenseam.backends.chat import REASONING_FIELDS, Messages, as_plain_data

ChatOptions = Mapping[str, Any]

# Put after the last message to find where it ends. The space shows whether the template trims it.
_END_MARK = "TOKENSEAM_END_OF_MESSAGE "


class ChatFormat(ABC):
    """How a model's messages become its input. It can be pickled.

    The `options` of each method are those of transformers' `apply_chat_template`.

    Attributes:
        takes_template: False if the model's library writes chats by rules of its own.
    """

    takes_template: bool = True

    @property
    def sources(self) -> Mapping[str, str]:
        """The Jinja text of each of the model's templates, by name."""
        return {}

    @property
    def source(self) -> str | None:
        return self.sources.get("default")

    @property
    def has_template(self) -> bool:
        """Whether messages can be written without the option `chat_template`."""
        return bool(self.sources) or not self.takes_template

    def find(self, name: str) -> str | None:
        """Return the template of this name, or raise `ValueError` if that cannot be told."""
        return self.sources.get(name)

    def choose(self, options: ChatOptions) -> str | None:
        """Return the Jinja text that these options select, if the model has any."""
        given = options.get("chat_template")
        if not isinstance(given, str | None):
            raise TypeError(
                f"chat_template must be a template's name or text, not {type(given).__name__}. "
                "For a file, pass its read_text()."
            )
        if given is not None and "{" in given:
            return given
        if given is None and options.get("tools") is not None and (own := self.find("tool_use")):
            return own
        name = "default" if given is None else given
        if found := self.find(name):
            return found
        if given is None and not self.sources:
            return None
        choices = "".join(f"{quoted(name)} or " for name in self.sources)
        raise ValueError(
            f"There is no chat template named {quoted(name)}. As chat_template, pass "
            f"{choices}the text of a Jinja template."
        )

    @abstractmethod
    def write(self, messages: Messages, options: ChatOptions) -> str:
        """Return the whole prompt, with its special tokens written out."""

    def ids(self, messages: Messages, options: ChatOptions) -> list[int] | None:
        """Return the prompt's ids, or `None` if they are what encoding the written prompt gives."""
        return None


class JinjaChat(ChatFormat):
    """Writes the text of transformers' `apply_chat_template`, in Jinja's sandbox.

    Args:
        templates: The Jinja text by name. `default` is used, or `tool_use` when there are tools.
        variables: What every template can read, such as `bos_token`.
    """

    def __init__(self, templates: Mapping[str, str], variables: Mapping[str, Any]) -> None:
        self._templates, self._variables = dict(templates), dict(variables)

    @property
    def sources(self) -> Mapping[str, str]:
        return self._templates

    def write(self, messages: Messages, options: ChatOptions) -> str:
        # Jinja is slow to import, and a view of plain text does not need it.
        from tokenseam.backends.chat.sandbox import compile_template

        template = compile_template(self.choose(options))
        variables = {"documents": None, "tools": None, "add_generation_prompt": False}
        variables |= {**self._variables, **options}
        variables.pop("chat_template", None)
        if options.get("tools") is not None:
            variables["tools"] = list(map(_as_schema, options["tools"]))  # type: ignore[assignment]
        if continued := variables.pop("continue_final_message", False):
            if variables["add_generation_prompt"]:
                raise ValueError(
                    "continue_final_message and add_generation_prompt exclude each other"
                )
            field = continued if isinstance(continued, str) else "content"
            messages = [*messages[:-1], _with_end_mark(_for_template(messages[-1]), field)]
        text = template.render(as_plain_data(variables), messages=[*map(_for_template, messages)])
        if not continued:
            return text
        end = text.rfind(_END_MARK.strip())
        if end < 0:
            raise ValueError("it leaves out the message that is to be continued")
        return text[:end] if text.startswith(_END_MARK, end) else text[:end].rstrip()


class TransformersChat(ChatFormat):
    """Calls the user's transformers tokenizer or processor, which may have its own ways."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    @property
    def sources(self) -> Mapping[str, str]:
        template = self._tokenizer.chat_template or {}
        return template if isinstance(template, Mapping) else {"default": template}

    def write(self, messages: Messages, options: ChatOptions) -> str:
        return str(self._apply(self._tokenizer, messages, options, tokenize=False))

    def ids(self, messages: Messages, options: ChatOptions) -> list[int] | None:
        # With this setting, a control token that is typed in a message is read as plain text.
        if not getattr(self._tokenizer, "sanitize_control_tokens", False):
            return None
        # Encoding rewrites a transformers tokenizer's settings, so a copy does it.
        tokenizer = copy.deepcopy(self._tokenizer)
        return list(self._apply(tokenizer, messages, options, return_dict=False))

    def _apply(self, tokenizer: Any, messages: Messages, options: ChatOptions, **form: bool) -> Any:
        # A tokenizer with one template would take the name "default" for a template's text.
        chosen = {**options, "chat_template": self.choose(options)}
        return tokenizer.apply_chat_template(list(messages), **chosen, **form)


def _for_template(message: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out empty fields, and give the reasoning under both names that templates read."""
    kept = {key: value for key, value in message.items() if value is not None}
    if given := [kept[key] for key in REASONING_FIELDS if key in kept]:
        return {"thinking": given[0], **kept, "reasoning_content": given[0]}
    return kept


def _as_schema(tool: object) -> object:
    if not callable(tool):
        return tool
    transformers = import_extra("transformers", "transformers", "A tool given as a function")
    return transformers.utils.get_json_schema(tool)


def _with_end_mark(message: Mapping[str, Any], field: str) -> Mapping[str, Any]:
    content = message.get(field)
    if isinstance(content, str):
        names = REASONING_FIELDS if field in REASONING_FIELDS else [field]
        copies = [name for name in names if message.get(name) == content]
        return {**message, **dict.fromkeys(copies, content + _END_MARK)}
    blocks = list(content or [])
    for place in reversed(range(len(blocks))):
        if "text" in blocks[place]:
            blocks[place] = _with_end_mark(blocks[place], "text")
            return {**message, field: blocks}
    raise ValueError("the last message has no text to continue")
