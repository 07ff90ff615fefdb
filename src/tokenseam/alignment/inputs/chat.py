"""Align a chat as its template writes it, and tell the template's text from the messages'."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tokenseam._base.arrays import as_ints
from tokenseam._base.checks import check_text
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, listing, quoted
from tokenseam.alignment.aligner import align_text, place
from tokenseam.alignment.inputs.chat_content import find_content, strings_in, without_calls
from tokenseam.alignment.placement import Placement, Region
from tokenseam.backends.chat.template import ChatTemplate, Messages, is_message
from tokenseam.backends.tokens import Encoded

# Settings that are checked in another way, or that act without the template reading them.
_NOT_VARIABLES = (
    *("tools", "chat_template", "add_generation_prompt", "continue_final_message"),
    "sanitize_control_tokens",
)


def align_chat(template: ChatTemplate, messages: Messages) -> Placement:
    for number, message in enumerate(messages):
        if not is_message(message):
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

    placement = replace(placement, origin="chat").with_findings(
        *_ignored_tools(template, messages, text),
        *_ignored_variables(template),
        *_misread_parts(template, messages, text),
    )
    is_content = find_content(template, messages, placement)
    if is_content is None:
        note = "The chat template rewrites the messages, so its own text is not marked."
        return placement.with_findings(Finding("template-not-marked", "info", note))
    placement = placement.with_region("template", Region("characters", ~is_content))
    cost = int(placement.tokens_within("template").sum())
    note = f"The chat template costs {cost:,} of the {count(len(placement.tokens), 'token')}."
    findings = (Finding("template-cost", "info", note), *placement.findings)
    return replace(placement, findings=findings)


def _typed_control_tokens(placement: Placement, messages: Messages) -> Iterator[Finding]:
    typed = "\0".join(strings_in(messages))
    entries = placement.tokens.entries
    if found := [quoted(e.piece) for e in entries if e.kind == "special" and e.piece in typed]:
        message = (
            f"Typed inside a message and read as a control token: {listing(found)}. The model "
            "cannot tell it from the template's own."
        )
        yield Finding("control-token-in-message", "warning", message)


def _ignored_tools(template: ChatTemplate, messages: Messages, text: str) -> Iterator[Finding]:
    ignored = []
    if template.settings["tools"] and template.try_write(messages, tools=None) == text:
        ignored.append("the tools")
    if any(message.get("tool_calls") for message in messages):
        no_calls = [without_calls(one) if one.get("tool_calls") else one for one in messages]
        if template.try_write(no_calls) == text:
            ignored.append("the tool calls")
    if ignored:
        message = (
            f"The chat template never prints {' or '.join(ignored)}, so the model does not see "
            "them. Use a template that is made for tools, or write them into a message."
        )
        yield Finding("tools-ignored", "warning", message)


def _ignored_variables(template: ChatTemplate) -> Iterator[Finding]:
    if (source := template.source) is None:
        return
    variables = [name for name in template.settings if name not in _NOT_VARIABLES]
    if unread := [quoted(name) for name in variables if name not in source]:
        message = (
            f"The chat template never reads {listing(unread)}, so that changes nothing. Check the "
            "spelling, or leave it out of chat_options."
        )
        yield Finding("chat-option-ignored", "warning", message)


def _misread_parts(template: ChatTemplate, messages: Messages, text: str) -> Iterator[Finding]:
    """A template that expects a string prints a list of parts as Python does, or skips it."""
    for number, message in enumerate(messages):
        content = message.get("content")
        if not content or not isinstance(content, list | tuple):
            continue
        if str(content) in text:
            effect = f"printed the parts of message {number} as a Python list"
        elif _skips_parts(template, messages, number, text):
            effect = f"left out the parts of message {number}"
        else:
            continue
        note = (
            f"The chat template needs each content to be a string, so it {effect}. Join their "
            "text into one string."
        )
        yield Finding("content-not-string", "warning", note)
        return


def _skips_parts(template: ChatTemplate, messages: Messages, number: int, text: str) -> bool:
    def write_with(content: str) -> str | None:
        changed = {**messages[number], "content": content}
        return template.try_write([*messages[:number], changed, *messages[number + 1 :]])

    return write_with("") == text and write_with("text") not in (text, None)
