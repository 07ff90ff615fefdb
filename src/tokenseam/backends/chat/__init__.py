"""Chats: reading their messages here, then writing them as a model does and finding their parts."""

import dataclasses
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tokenseam._base.wording import listing, quoted

Messages = Sequence[Mapping[str, Any]]

# The names under which a message may hold its reasoning, the usual one first.
REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")

_SHAREGPT_ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    **{"human": "user", "gpt": "assistant", "observation": "tool", "function_call": "assistant"},
}
# Marks are taken from the Yi syllables: they have no case, and neither repr nor JSON escapes them.
_FIRST_MARK = 0xA000


def is_chat(value: object) -> bool:
    """Tell a sequence of messages from a text, a list of texts and a list of ids."""
    return (
        isinstance(value, Sequence)
        and len(value) > 0
        and all(isinstance(one, Mapping) or hasattr(one, "role") for one in value)
    )


def read_messages(chat: Sequence[object]) -> list[dict[str, Any]]:
    """Return plain messages with roles. Takes ShareGPT's too, and the OpenAI client's objects."""
    messages = []
    for number, message in enumerate(as_plain_data(chat)):
        if not isinstance(message, dict):
            raise ValueError(f"Message {number} is {message!s:.60}. Give each message as a dict.")
        if message.get("role") is None and {"from", "value"} <= message.keys():
            message = _from_sharegpt(message, number)
        said = message.keys() & {"content", "tool_calls", *REASONING_FIELDS}
        if message.get("role") is None or not said:
            raise ValueError(
                f'Message {number} needs a "role" and a "content", but has '
                f"{listing([quoted(str(key)) for key in message], 8) or 'no keys'}. Rename them."
            )
        messages.append(message)
    return messages


def _from_sharegpt(message: dict[str, Any], number: int) -> dict[str, Any]:
    speaker, value = message["from"], message["value"]
    if (role := _SHAREGPT_ROLES.get(str(speaker))) is None:
        raise ValueError(
            f"Message {number} is from {quoted(str(speaker))}, whose role is not known. Give it a "
            f'"role" and a "content", or use one of {", ".join(_SHAREGPT_ROLES)}.'
        )
    # The old keys stay, since some templates are written for them.
    converted = {**message, "role": role, "content": value}
    if speaker != "function_call":
        return converted
    try:
        given = json.loads(value)
        calls = [
            {"type": "function", "function": {"name": one["name"], "arguments": one["arguments"]}}
            for one in (given if isinstance(given, list) else [given])
        ]
    except (KeyError, TypeError, ValueError):
        raise ValueError(
            f'Message {number} is a function_call. Give its value as JSON with a "name" and '
            '"arguments".'
        ) from None
    return converted | {"content": "", "tool_calls": calls}


def as_plain_data(value: Any) -> Any:
    """Rebuild a value from JSON's types, so that a template can call no method of an image."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Mapping):
        return {as_plain_data(key): as_plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (tuple if isinstance(value, tuple) else list)(map(as_plain_data, value))
    if isinstance(value, str | int | float):  # Such as an enum.
        return json.loads(json.dumps(value))
    # pandas gives a list as an array of objects.
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.dtype == object):
        return as_plain_data(value.tolist())
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return {name: as_plain_data(getattr(value, name)) for name in names}
    if hasattr(value, "model_dump"):
        return as_plain_data(value.model_dump())
    return f"<{type(value).__name__}>"


def strings_in(value: Any) -> Iterator[str]:
    """Yield every string at any depth of plain data, keys too."""
    values = [value]
    for one in values:  # It grows. A recursive generator would slow a corpus of chats by a fifth.
        if isinstance(one, str):
            yield one
        elif isinstance(one, dict):
            values += [*one, *one.values()]
        elif isinstance(one, list | tuple):
            values += one


def unused_marks(text: str) -> Iterator[str]:
    """Yield characters that the text lacks, to follow a message through a template."""
    used = set(text)
    return (char for char in map(chr, itertools.count(_FIRST_MARK)) if char not in used)
