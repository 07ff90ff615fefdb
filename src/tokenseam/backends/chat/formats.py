"""Apply a Jinja chat template as transformers does, without transformers."""

from collections.abc import Mapping
from typing import Any

from tokenseam.backends.base import ChatFormat, Messages
from tokenseam.backends.libraries.transformers import import_transformers

# Put after the last message to find where it ends. The space shows whether the template trims it.
_END_MARK = "TOKENSEAM_END_OF_MESSAGE "


class JinjaChat(ChatFormat):
    """Chats as a model's own template writes them. A template is run in Jinja's sandbox.

    Args:
        templates: The Jinja text by name. `default` is used, or `tool_use` when there are tools.
        variables: What every template can read, such as `bos_token`.
    """

    def __init__(self, templates: Mapping[str, str], variables: Mapping[str, Any]) -> None:
        self._templates, self._variables = dict(templates), dict(variables)
        self.has_template = bool(templates)

    @property
    def sources(self) -> Mapping[str, str]:
        return self._templates

    def write(self, messages: Messages, settings: Mapping[str, Any]) -> str:
        # Jinja is slow to import, and a view of plain text does not need it.
        from tokenseam.backends.chat.sandbox import compile_template

        variables = {"documents": None, "tools": None, **self._variables, **settings}
        chosen = self._choose(variables.pop("chat_template", None), variables["tools"] is not None)
        template = compile_template(chosen)
        if variables["tools"] is not None:
            variables["tools"] = list(map(_as_schema, variables["tools"]))
        if not (continued := variables.pop("continue_final_message", False)):
            return template.render(variables, messages=list(messages))

        if variables.get("add_generation_prompt"):
            raise ValueError("continue_final_message and add_generation_prompt exclude each other")
        last = _with_end_mark(messages[-1], continued if isinstance(continued, str) else "content")
        text = template.render(variables, messages=[*messages[:-1], last])
        end = text.rfind(_END_MARK.strip())
        if end < 0:
            raise ValueError("it leaves out the message that is to be continued")
        return text[:end] if text.startswith(_END_MARK, end) else text[:end].rstrip()

    def _choose(self, given: str | None, has_tools: bool) -> str:
        if given is not None:
            return self._templates.get(given, given)
        name = "tool_use" if has_tools and "tool_use" in self._templates else "default"
        if name not in self._templates:
            names = ", ".join(self._templates)
            raise ValueError(f"none is the default, so pass one of {names} as chat_template")
        return self._templates[name]


def _as_schema(tool: object) -> object:
    if not callable(tool):
        return tool
    return import_transformers("A tool given as a function").utils.get_json_schema(tool)


def _with_end_mark(message: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    content = message.get(key)
    if isinstance(content, str):
        return {**message, key: content + _END_MARK}
    blocks = list(content or [])
    for place in reversed(range(len(blocks))):
        if "text" in blocks[place]:
            blocks[place] = _with_end_mark(blocks[place], "text")
            return {**message, key: blocks}
    raise ValueError("the last message has no text to continue")
