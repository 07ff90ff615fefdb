"""Align a chat as its template writes it, and tell the template's text from the messages'."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any

import numpy as np

from tokenseam._base.arrays import Flags, as_ints, common_prefix_length
from tokenseam._base.checks import check_text
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, listing, quoted
from tokenseam.alignment.aligner import align_text, place
from tokenseam.alignment.placement import Placement, Region
from tokenseam.backends.base import Encoded
from tokenseam.backends.chat import ChatTemplate, Messages

_PRIVATE_USE = 0xE000
_STRUCTURE = ("role", "type", "name", "id", "tool_call_id")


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
        placement = placement.with_findings(*_typed_control_tokens(placement, messages))
    else:
        check_text(text)
        encoded = Encoded(as_ints(ids), np.zeros(len(ids), bool))
        placement = place(template.backend, text, encoded)

    placement = replace(placement, origin="chat")
    is_content = _find_content(template, messages, text)
    if is_content is None:
        note = "The chat template rewrites the messages, so its own text is not marked."
        return placement.with_findings(Finding("template-not-marked", "info", note))
    placement = placement.with_region("template", Region("characters", ~is_content))
    cost = int(placement.tokens_within("template").sum())
    note = f"The chat template costs {cost:,} of the {count(len(placement.tokens), 'token')}."
    findings = (Finding("template-cost", "info", note), *placement.findings)
    return replace(placement, findings=findings)


def _typed_control_tokens(placement: Placement, messages: Messages) -> Iterator[Finding]:
    typed = "\0".join(_strings(messages))
    entries = placement.tokens.entries
    if found := [quoted(e.piece) for e in entries if e.kind == "special" and e.piece in typed]:
        message = (
            f"Typed inside a message and read as a control token: {listing(found)}. The model "
            "cannot tell it from the template's own."
        )
        yield Finding("control-token-in-message", "warning", message)


def _find_content(template: ChatTemplate, messages: Messages, text: str) -> Flags | None:
    """Write the chat again with each content fenced; a search could hit the template too."""
    used, private_use = set(text), map(chr, itertools.count(_PRIVATE_USE))
    opening, closing = islice((char for char in private_use if char not in used), 2)

    def fence_all(content: str) -> str:
        return f"{opening}{content}{closing}" if content else ""

    def fence_stripped(content: str) -> str:
        return content.replace(content.strip(), fence_all(content.strip()), 1)

    # The fences count only if they change nothing else; a template may strip the content.
    for fence in (fence_all, fence_stripped):
        parts = re.split(f"([{opening}{closing}])", template.write(_with_content(messages, fence)))
        if "".join(parts[::2]) != text:
            continue
        lengths = []
        fences = ["", *parts[1::2], ""]
        for part, (before, after) in zip(parts[::2], pairwise(fences), strict=True):
            own = len(part) if after == closing else 0
            if own and before != opening:
                # The template kept only the end of the content, as after a model's reasoning.
                own = max(_common_ending(part, content) for content in _strings(messages))
            elif before == opening and after != closing:
                return None
            lengths += [len(part) - own, own]
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    return None


def _common_ending(one: str, other: str) -> int:
    return common_prefix_length(one[::-1], other[::-1])


def _with_content(value: Any, change: Callable[[str], str]) -> Any:
    """Change every string of the messages, except those that templates branch on."""
    if isinstance(value, Mapping):
        return {k: v if k in _STRUCTURE else _with_content(v, change) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_with_content(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(item)
