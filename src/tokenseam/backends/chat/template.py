"""Write a chat with a tokenizer's template, and tell what the template makes of it."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice, pairwise
from typing import Any

import numpy as np

from tokenseam._base.arrays import Flags
from tokenseam._base.characters import common_prefix_length
from tokenseam._base.findings import Finding
from tokenseam._base.wording import listing, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import REASONING_FIELDS, Messages, strings_in, unused_marks
from tokenseam.backends.chat.formats import ChatOptions

# Options that are checked in another way, or that act without the template reading them.
_NOT_VARIABLES = (
    *("tools", "chat_template", "add_generation_prompt", "continue_final_message"),
    "sanitize_control_tokens",
)
# A content to try in place of a message's own.
_PROBE = "Zq"
_PROBE_IN_PARTS = [{"type": "text", "text": _PROBE}]
# Templates branch on these, so they are left as they are. Tool calls are found in another way.
_UNFENCED_FIELDS = ("role", "type", "name", "id", "tool_call_id", "tool_calls", "from")
_TAG = re.compile(r"</?\w+>")


class ChatTemplate:
    """Writes messages out as the model's own template does.

    Attributes:
        backend: The tokenizer.
        options: Those of transformers' `apply_chat_template`.
        source: The Jinja text in use, unless the model's library has rules of its own.
    """

    def __init__(self, backend: Backend, options: ChatOptions | None = None) -> None:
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
            no_calls = [_without_calls(one) if one.get("tool_calls") else one for one in messages]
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
        for number in self._doubtful_messages(messages, text):
            content = messages[number]["content"]
            given, remedy = _as_string(content)
            whose = f"the {given} of message {number}"
            if isinstance(content, list | tuple) and str(content) in text:
                yield _needs_strings(f"printed {whose} as a Python list", remedy)
            # A template that reads only parts may fail on an empty string.
            is_string = isinstance(content, str)
            if self._write_with(messages, {number: _PROBE if is_string else ""}) != text:
                continue
            if self._write_with(messages, {number: _PROBE}) not in (text, None):
                yield _needs_strings(f"left out {whose}", remedy)
            elif self._write_with(messages, {number: _PROBE_IN_PARTS}) not in (text, None):
                yield _ignored(number, 'Give each content as [{"type": "text", "text": ...}].')
            # What comes with a call is reasoning, which many templates leave out on purpose.
            elif not messages[number].get("tool_calls"):
                yield _ignored(number, "Move it to another message, or use another template.")

    def _doubtful_messages(self, messages: Messages, text: str) -> list[int]:
        """Rule out the strings that are written. Trying each alone would slow a corpus of chats."""
        contents = {n: one["content"] for n, one in enumerate(messages) if one.get("content")}
        strings = {n: one.strip() for n, one in contents.items() if isinstance(one, str)}
        # They are counted, since one message may quote another.
        said = "\0".join(strings.values())
        missing = [n for n, one in strings.items() if text.count(one) < said.count(one)]
        # A template may only have escaped those, or taken out their reasoning.
        marks = {n: f"{_PROBE}{n}{_PROBE}" for n in missing}
        marked = (marks and self._write_with(messages, marks)) or ""
        return [n for n in contents if n not in strings or marks.get(n, "") not in marked]

    def _write_with(self, messages: Messages, contents: Mapping[int, Any]) -> str | None:
        """Write the chat with other contents in the messages of these numbers."""
        changed = list(messages)
        for number, content in contents.items():
            changed[number] = {**messages[number], "content": content}
        return self.try_write(changed)

    def _explain_failure(self, messages: Messages, error: Exception) -> str:
        opening = f"The chat template of {self.backend.name}"
        others = [n for n, one in enumerate(messages) if not isinstance(one.get("content"), str)]
        strings = dict.fromkeys(others, _PROBE)
        takes_strings = others and self._write_with(messages, strings) is not None
        # A template may take no content with a call, and still fail on the parts after it.
        for number in others if takes_strings else ():
            del strings[number]
            if self._write_with(messages, strings) is None:
                given, remedy = _as_string(messages[number].get("content"))
                in_parts = strings | {number: _PROBE_IN_PARTS}
                if given == "parts" and self._write_with(messages, in_parts):
                    break  # It takes parts, only not these.
                return (
                    f"{opening} needs each content to be a string, but message {number} has "
                    f"{given}. {remedy}"
                )
        cause = str(error).strip().rstrip(".")
        return f"{opening} fails on these messages: {cause}. Check their roles, order and fields."


def _as_string(content: object) -> tuple[str, str]:
    """Name a content that is no string, and say how to make it one."""
    if content is None:
        return "none", 'Give it "content": "".'
    if isinstance(content, list | tuple):
        return "parts", "Join their text into one string."
    return "data", "Write it out with json.dumps."


def _needs_strings(effect: str, remedy: str) -> Finding:
    message = f"The chat template needs each content to be a string, so it {effect}. {remedy}"
    return Finding("content-not-string", "warning", message)


def _ignored(number: int, remedy: str) -> Finding:
    message = f"The chat template leaves out the text of message {number}. {remedy}"
    return Finding("message-ignored", "warning", message)


def find_content(
    template: ChatTemplate, messages: Messages, text: str
) -> tuple[Flags, list[range]] | None:
    """Find what the messages gave to `text`, or return `None` if that cannot be told.

    Returns:
        A mark on each character of their texts, and the stretches where the template wrote out a
        call or an object.
    """
    is_text = _find_texts(template, messages, text)
    if is_text is None:
        return None
    stretches, searched = [], 0
    for message in messages:
        found = None
        if message.get("tool_calls"):
            found = _find(_write_calls(template, message, text), text, searched, is_text)
            if found is None:
                return None
        elif isinstance(data := message.get("content"), Mapping):
            # A tool's result can be an object, whose keys and numbers cannot be fenced.
            for written in (json.dumps(data, ensure_ascii=False, default=str), str(data)):
                found = found or _find(written, text, searched, is_text)
        if found:
            stretches.append(found)
            searched = found.stop
    return is_text, stretches


def _find_texts(template: ChatTemplate, messages: Messages, text: str) -> Flags | None:
    """Write the chat again with each text between two unused characters, its fences."""
    opening, closing = islice(unused_marks(text), 2)
    source = template.source
    tags = _TAG.pattern if source is None else "|".join(set(_TAG.findall(source)))

    def fence_all(content: str) -> str:
        return f"{opening}{content}{closing}" if content else ""

    def fence_stripped(content: str) -> str:
        return content.replace(content.strip(), fence_all(content.strip()), 1)

    def fence_between_tags(content: str) -> str:
        parts = re.split(f"({tags})", content) if tags else [content]
        parts[::2] = map(fence_stripped, parts[::2])
        return "".join(parts)

    # Fences count only if they change nothing else. A template may strip the content, or take it
    # apart at tags such as </think>.
    found, tried = [], []
    for fence in (fence_all, fence_stripped, fence_between_tags):
        if (changed := _change_strings(messages, fence)) in tried:
            continue
        tried.append(changed)
        fenced = template.try_write(changed) or ""
        parts = re.split(f"([{opening}{closing}])", fenced)
        if "".join(parts[::2]) == text:
            found.append(_read_fences(parts, opening, closing, messages))
    readable = [flags for flags in found if flags is not None]
    return max(readable, key=np.count_nonzero, default=None)


def _read_fences(parts: list[str], opening: str, closing: str, messages: Messages) -> Flags | None:
    """Mark what is between fences. `parts` has the stretches of text, with the fences between."""
    lengths = []
    fences = ["", *parts[1::2], ""]
    for part, (before, after) in zip(parts[::2], pairwise(fences), strict=True):
        own = len(part) if after == closing else 0
        if own and before != opening:
            # The template kept only the end of the content, as after a model's reasoning.
            own = max(_common_suffix_length(part, content) for content in strings_in(messages))
        elif before == opening and after != closing:
            return None
        lengths += [len(part) - own, own]
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def _write_calls(template: ChatTemplate, message: Mapping[str, Any], text: str) -> str | None:
    """Return what the template writes for a message's calls, in the place of an answer.

    That is tried in a chat of two turns. In the whole chat, a template may refuse a result that has
    lost its call. The reasoning is left out, since a template may write it only in a last turn.
    """
    mark = next(unused_marks(text))
    message = {name: value for name, value in message.items() if name not in REASONING_FIELDS}
    question = {"role": "user", "content": mark}
    calling, answering = (
        template.try_write(
            [question, reply], add_generation_prompt=False, continue_final_message=False
        )
        for reply in ({**message, "content": ""}, {**_without_calls(message), "content": mark})
    )
    if calling is None or answering is None:
        return None
    start = common_prefix_length(calling, answering)
    return calling[start : len(calling) - _common_suffix_length(calling[start:], answering[start:])]


def _find(written: str | None, text: str, start: int, is_text: Flags) -> range | None:
    """Find the next place where the template wrote something, and no message merely quotes it."""
    if not written:
        return None if written is None else range(0)
    while (start := text.find(written, start)) >= 0:
        if not is_text[start : start + len(written)].all():
            return range(start, start + len(written))
        start += 1
    return None


def _common_suffix_length(one: str, other: str) -> int:
    return common_prefix_length(one[::-1], other[::-1])


def _change_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {
            name: item if name in _UNFENCED_FIELDS else _change_strings(item, change)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_change_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _without_calls(message: Mapping[str, Any]) -> dict[str, Any]:
    others = {name: value for name, value in message.items() if name != "tool_calls"}
    return {**others, "content": message.get("content") or ""}
