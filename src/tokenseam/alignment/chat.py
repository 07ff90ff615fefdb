"""Align a chat as its template writes it, and tell the template's text from the messages'."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count, islice
from typing import Any

import numpy as np

from tokenseam.alignment.aligner import align_text, check_text, place
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Encoded, Flags, as_ints
from tokenseam.backends.chat import ChatTemplate, Messages

_PRIVATE_USE = 0xE000


def align_chat(template: ChatTemplate, messages: Messages) -> Placement:
    for number, message in enumerate(messages):
        if "role" not in message or not {"content", "tool_calls"} & message.keys():
            raise ValueError(
                f'Message {number} needs a "role" and a "content", but has {[*message]}.'
            )
    text = template.write(messages)
    if (ids := template.sanitized_ids(messages)) is None:
        # The template writes the special tokens itself.
        placement = align_text(template.backend, text, add_special_tokens=False)
    else:
        check_text(text)
        encoded = Encoded(as_ints(ids), np.zeros(len(ids), bool))
        placement = place(template.backend, text, lambda _: encoded)

    is_content = _find_content(template, messages, text)
    if is_content is None:
        remark = "The chat template rewrites the messages, so its own text is not marked."
        return replace(placement, origin="chat", remarks=(remark,))
    return replace(placement, origin="chat", is_template_text=~is_content)


def _find_content(template: ChatTemplate, messages: Messages, text: str) -> Flags | None:
    """Write the chat again with each content fenced; a search could hit the template too."""
    used = set(text)
    opening, closing = islice((chr(c) for c in count(_PRIVATE_USE) if chr(c) not in used), 2)

    def fence_all(content: str) -> str:
        return f"{opening}{content}{closing}"

    def fence_stripped(content: str) -> str:
        return content.replace(content.strip(), fence_all(content.strip()), 1)

    # The fences count only if they change nothing else; a template may strip the content.
    for fence in (fence_all, fence_stripped):
        fenced = template.write([_with_content(message, fence) for message in messages])
        parts = re.split(f"{opening}([^{opening}{closing}]*){closing}", fenced)
        if "".join(parts) == text:
            return np.repeat(np.arange(len(parts)) % 2 == 1, [len(part) for part in parts])
    return None


def _with_content(message: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """Change the text of a message, or of each of its parts."""
    changed = dict(message)
    for key in {"content", "text"} & changed.keys():
        if isinstance(changed[key], str) and changed[key].strip():
            changed[key] = change(changed[key])
        elif isinstance(changed[key], list):
            changed[key] = [
                _with_content(part, change) if isinstance(part, Mapping) else part
                for part in changed[key]
            ]
    return changed
