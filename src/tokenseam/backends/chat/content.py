"""Tell a chat's own content from its template's text, by writing variations of the chat.

Searching the prompt for each message would not do: a match could be in the template's text.
"""

import json
import re
from collections.abc import Callable, Mapping
from itertools import islice, pairwise
from typing import Any

import numpy as np

from tokenseam._base.arrays import Flags
from tokenseam._base.characters import common_prefix_length
from tokenseam.backends.chat import (
    REASONING_FIELDS,
    Messages,
    strings_in,
    unused_marks,
    without_calls,
)
from tokenseam.backends.chat.template import ChatTemplate

# Templates branch on these, so they are left as they are. Tool calls are found in another way.
_UNFENCED_FIELDS = ("role", "type", "name", "id", "tool_call_id", "tool_calls", "from")
_TAG = re.compile(r"</?\w+>")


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
        for reply in ({**message, "content": ""}, {**without_calls(message), "content": mark})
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
