"""Turn chats into ids. A special token that a message spells can be that token, or plain text."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from tokenseam._base.wording import listing, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import Messages, as_plain_data, strings_in, unused_marks
from tokenseam.backends.chat.template import ChatTemplate
from tokenseam.backends.rules import any_of
from tokenseam.backends.tokens import Batch

# The options that hold the user's data, as the messages do.
_DATA_OPTIONS = ("tools", "documents")


class Prompt(NamedTuple):
    """A chat, written out.

    Attributes:
        text: What the template wrote.
        ids: Its ids, or `None` if they are what encoding the text gives.
        typed: The special tokens that the messages spell and that become real ones.
    """

    text: str
    ids: list[int] | None = None
    typed: Sequence[str] = ()


class Chat(NamedTuple):
    """A record of a corpus: its messages as `read_messages` gives them, and the tools."""

    messages: Messages
    tools: Sequence[Any] | None = None


def write_prompt(template: ChatTemplate, messages: Messages, split: bool | None) -> Prompt:
    """Write a chat. `split` is `split_special_tokens`, and never touches the template's own."""
    text, ids = template.write(messages)
    data = [messages, *map(as_plain_data, map(template.options.get, _DATA_OPTIONS))]
    specials = template.backend.derived(_special_pattern)
    spelled = specials.findall("\0".join(strings_in(data)))
    marked, unmark = _write_marked(template, messages, text, spelled) if spelled else (text, {})
    # A template may leave out what a message spells, or make it harmless.
    typed = [one for one in dict.fromkeys(spelled) if text.count(one) > marked.count(one)]
    if ids is not None and not (typed and split is False):
        return Prompt(text, ids)
    if typed and split:
        return Prompt(text, _with_plain_text(template.backend, text, typed, marked, unmark))
    # The tokenizer's own setting takes every special token apart, as `apply_chat_template` does.
    if split is None and template.backend.splits(None):
        return Prompt(text, _ids(template.backend, text, True))
    return Prompt(text, None, typed)


def write_chats(
    backend: Backend,
    chats: Sequence[Chat],
    where: Callable[[int], str],
    split_special_tokens: bool | None = None,
    *,
    refuses_typed: bool = False,
) -> list[Prompt]:
    """Return the prompt of each chat, or stop at one that the template spoils.

    Args:
        backend: The tokenizer.
        chats: The chats.
        where: Names the place of the chat at an index, for an error.
        split_special_tokens: Whether a special token that a message spells is plain text.
        refuses_typed: Stop at such a token, if that option is `None` and it would become real.
    """
    prompts = []
    for index, (messages, tools) in enumerate(chats):
        try:
            template = ChatTemplate(backend, {"tools": tools} if tools else {})
            prompt = write_prompt(template, messages, split_special_tokens)
            for fault in template.find_faults(messages, prompt.text):
                raise ValueError(fault.message)
            if refuses_typed and prompt.typed and split_special_tokens is None:
                raise ValueError(
                    f"A message spells the special token {quoted(prompt.typed[0])}. Set "
                    "split_special_tokens to True if that is plain text, or to False "
                    "(--no-split-special-tokens) if it is meant as the token."
                )
        except ValueError as error:
            raise ValueError(f"{where(index)}: {error}") from error
        prompts.append(prompt)
    return prompts


def encode_prompts(backend: Backend, prompts: Sequence[Prompt]) -> Batch:
    if all(prompt.ids is None for prompt in prompts):
        return backend.encode_ids([prompt.text for prompt in prompts], split_special_tokens=False)
    each = (_ids(backend, one.text, False) if one.ids is None else one.ids for one in prompts)
    return Batch.of(each)


def _special_pattern(backend: Backend) -> re.Pattern[str]:
    return any_of(backend.special_pieces)


def _ids(backend: Backend, text: str, split: bool) -> list[int]:
    ids: list[int] = backend.encode_ids([text], split_special_tokens=split).ids.tolist()
    return ids


def _plain_ids(backend: Backend, text: str) -> list[int]:
    ids: list[int] = backend.encode_plain([text]).ids.tolist()
    return ids


def _write_marked(
    template: ChatTemplate, messages: Messages, text: str, spelled: list[str]
) -> tuple[str, dict[int, str]]:
    """Write the chat with a mark for each token that it spells, and return the way back too."""
    added = map(template.backend.entry, template.backend.engine.added_ids())
    pieces = dict.fromkeys([*spelled, *(one.piece for one in added if one.kind == "unknown")])
    marks = dict(zip(pieces, unused_marks(text), strict=False))
    hide = partial(any_of(marks).sub, lambda found: marks[found[0]])
    data = {name: template.options[name] for name in _DATA_OPTIONS if name in template.options}
    hidden, options = _replaced((messages, data), hide)
    unmark = {ord(mark): piece for piece, mark in marks.items()}
    return template.try_write(hidden, **options) or "", unmark


def _with_plain_text(
    backend: Backend, text: str, typed: list[str], marked: str, unmark: dict[int, str]
) -> list[int]:
    """Encode a prompt in which only the template's own special tokens are special.

    The marked prompt has just those. Each stretch between them that has a mark is encoded on its
    own, as plain text.
    """
    failure = ValueError(
        f"{backend.name} cannot read {listing([quoted(one) for one in typed])} in a message as "
        "plain text. Take it out of the message, or set split_special_tokens to False."
    )
    stretches = backend.derived(_special_pattern).split(marked)[::2]
    ids, special_ids = _ids(backend, marked, False), list(backend.special_pieces.values())
    edges = [-1, *np.flatnonzero(np.isin(ids, special_ids)).tolist(), len(ids)]
    if marked.translate(unmark) != text or len(stretches) != len(edges) - 1:
        raise failure

    result: list[int] = []
    for stretch, before, after in zip(stretches, edges, edges[1:], strict=False):
        plain, as_marked = stretch.translate(unmark), ids[before + 1 : after]
        own = as_marked if plain == stretch else _in_place(backend, plain, stretch, as_marked)
        if own is None:
            raise failure
        result += [*own, *ids[after : after + 1]]
    return result


def _in_place(backend: Backend, text: str, like: str, its_ids: list[int]) -> list[int] | None:
    """Encode `text` in whichever way gives `its_ids` for the stretch `like`, if one does.

    In the middle of a prompt a stretch may lack the space that a text's start gets, and a special
    token beside it may take its whitespace.
    """
    trims: list[Callable[[str], str]] = [str, str.lstrip, str.rstrip, str.strip]
    for lead, trim in product(("", "\n"), trims):
        opening = _plain_ids(backend, lead)
        if _plain_ids(backend, lead + trim(like)) == opening + its_ids:
            ids = _plain_ids(backend, lead + trim(text))
            return ids[len(opening) :] if ids[: len(opening)] == opening else None
    return None


def _replaced(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return dict(_replaced(list(value.items()), change))
    if isinstance(value, list | tuple):
        return [_replaced(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
