"""Learn from a chat template how each role's turn opens and closes, and find turns among ids.

The template writes a few small chats, and what stands between two messages is split into the one's
closer and the other's opener. Whitespace is left out of everything, since tokenizers add and strip
it around special tokens.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints, edges_of, lengths_of
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import Messages
from tokenseam.backends.chat.formats import ChatOptions
from tokenseam.backends.chat.template import ChatTemplate

_SLOT = re.compile("Zq(?:system|user|assistant|tool|name|value)")
_TAG = r'<[^<>\s]+>|\[[^][\s"]+\]'
_GENERATION_TAG = re.compile(r"\{%[-+]?\s*(?:end)?generation\s*[-+]?%\}")
# No text has this byte, so text that only spells an added token is not taken for it.
_ADDED = b"\xff"

_Units = list[str]


class Turn(NamedTuple):
    """One message, by the indices of its tokens.

    Attributes:
        role: `system`, `user`, `assistant` or `tool`.
        start: Its opener's first token.
        content: The tokens that are the message's own.
        closer: The tokens that end it; empty if it has none.
    """

    role: str
    start: int
    content: range
    closer: range


class Turns:
    """The marks of a tokenizer's own template. With no template, it finds no turn.

    Attributes:
        closer: What ends an answer that a user's turn follows, or `""` if nothing does.
        trains_closer: Whether `{% generation %}` covers `closer`; `None` without that tag.
    """

    def __init__(self, backend: Backend, options: ChatOptions | None = None) -> None:
        self._backend, self._spell_id = backend, cache(self._spell_token)
        self.closer, self._closes_last = "", True
        self.trains_closer: bool | None = None
        self._openers: dict[bytes, str] = {}
        self._closers: dict[str, set[bytes]] = {"user": set(), "assistant": set()}
        pieces = sorted(backend.special_pieces, key=len, reverse=True)
        self._unit = re.compile("|".join([*map(re.escape, pieces), _TAG, r"\w+|\S"]))
        with suppress(ValueError):  # It has no template.
            self._learn(ChatTemplate(backend, options))
        known = set(self._openers).union(*self._closers.values()) - {b""}
        marks = sorted(known, key=len, reverse=True)
        self._marks = re.compile(b"|".join(map(re.escape, marks)) or b"(?!)")

    def find(self, ids: Ints) -> list[Turn]:
        """Return the turns of one document. Its first and last may be cut."""
        if not self._openers:
            return []
        spelled = list(map(self._spell_id, ids.tolist()))
        found = list(self._scan(b"".join(spelled)))
        places = np.array([one[1:] for one in found], np.int64).reshape(-1, 4)
        edges = edges_of(lengths_of(spelled))
        # A token that holds any of a mark belongs to the mark.
        holding, after = np.searchsorted(edges, places, "right") - 1, np.searchsorted(edges, places)
        return [
            Turn(role, start, range(first, last), range(last, stop if end > close else last))
            for (role, *_, close, end), (start, _, last, _), (_, first, _, stop) in zip(
                found, holding.tolist(), after.tolist(), strict=True
            )
        ]

    def _scan(self, text: bytes) -> Iterator[tuple[str, int, int, int, int]]:
        """Yield each turn's role, and the edges of its opener, its content and its closer."""
        role, start, content = "", 0, 0
        for mark in self._marks.finditer(text):
            opened = self._openers.get(mark[0])
            if role and mark[0] in self._closers.get(role, self._closers["user"]):
                yield role, start, content, *mark.span()
                role = ""
            # A message can hold an opener that is plain text, and an answer can have several parts.
            is_content = self._closers.get(role) and _ADDED not in mark[0]
            if opened and not is_content and not opened == role == "assistant":
                if role:
                    yield role, start, content, mark.start(), mark.start()
                role, (start, content) = opened, mark.span()
        if role:
            yield role, start, content, len(text), len(text)

    def _learn(self, template: ChatTemplate) -> None:
        # A multimodal template may print only a list of parts.
        for in_parts in (False, True):
            system, user, answer = (
                _message(role, in_parts) for role in ("system", "user", "assistant")
            )
            if len(seams := self._seams(template, [user, answer] * 2)) == 5:
                break
        else:
            return
        head, to_answer, to_user, to_last, ending = seams
        self._closes_last = bool(ending)

        # Some templates end every chat with the opener of an answer.
        shared = [unit for unit in _shared(to_user, ending) if unit not in to_answer[1:]]
        closers = self._tags(shared)[-1:] or self._tags(to_user[:1] + ending[:1])
        self._add_closers("assistant", closers)
        self.closer = next((unit for unit in closers if unit in to_user), "")
        user_opener = _after(to_user, closers)
        self._add_opener("user", user_opener)

        after_user = self._seams(template, [user])[-1:]
        user_closers = self._tags(_shared(to_answer, *after_user)[:1])
        self._add_closers("user", user_closers)
        # What only some answers start with, such as an empty thought, is optional.
        prompt = self._seams(template, [user], add_generation_prompt=True)[-1:]
        variants = [to_answer, to_last, *(prompt if prompt != after_user else [])]
        openers = [_after(seam, user_closers) for seam in variants]
        core = _shared(*openers)[: len(user_opener)]
        for opener in openers:
            for length in range(len(core), len(opener) + 1):
                self._add_opener("assistant", opener[:length])

        head = (self._seams(template, [system, user]) or [head])[0]
        before_name = len(_shared(user_opener, core))
        for place, unit in enumerate(head[before_name:]):
            if "system" in unit.lower():
                self._add_opener("system", head[place : place + before_name + 1])
                break
        self._learn_tools(template, in_parts, core)
        if self.closer and (parts := _generation_parts(template, [user, answer] * 2)):
            self.trains_closer = any(self.closer in part for part in parts)

    def _learn_tools(self, template: ChatTemplate, in_parts: bool, answer_opener: _Units) -> None:
        user, answer, reply = (_message(role, in_parts) for role in ("user", "assistant", "tool"))
        reply |= {"name": "Zqname", "tool_call_id": "abcdefghi"}
        for asking in (_call({"key": "Zqvalue"}), _call(json.dumps({"key": "Zqvalue"})), answer):
            text = template.try_write([user, asking, reply, answer]) or ""
            if found := re.search("Zq(?:value|assistant)(.*?)Zqtool(.*)Zqassistant", text, re.S):
                break
        else:
            return
        if text == template.try_write([user, asking, reply | {"role": "assistant"}, answer]):
            return  # It writes every role but the user's as an answer.
        to_reply, to_answer = map(self._unit.findall, (_SLOT.split(found[1])[0], found[2]))
        # A call can have a closer of its own.
        shared = len(_shared(to_reply, *self._seams(template, [user, asking])[-1:]))
        own = to_reply[:shared] if self._closes_last else to_reply[: shared + 1]
        known = [one for one in to_reply if self._spell_unit(one) in self._closers["assistant"]]
        closers = known or self._tags(own[-1:])
        self._add_closers("assistant", closers)
        opener = _after(to_reply, closers)
        # A quotation mark depends on whether the reply is a string.
        self._add_opener("tool", opener[:-1] if opener[-1:] == ['"'] else opener)
        if "".join(answer_opener) not in "".join(to_answer):
            self._add_opener("assistant", self._tags(to_answer[-1:]))

    def _seams(self, template: ChatTemplate, messages: Messages, **options: Any) -> list[_Units]:
        """Return what the template writes around the messages, in tags, words and signs."""
        text = template.try_write(messages, **options)
        return [] if text is None else list(map(self._unit.findall, _SLOT.split(text)))

    def _tags(self, units: _Units) -> _Units:
        """Keep what can close a turn. A word or a sign could be part of any message."""
        return [
            one for one in units if re.fullmatch(_TAG, one) or one in self._backend.special_pieces
        ]

    def _add_opener(self, role: str, units: _Units) -> None:
        self._openers.setdefault(b"".join(map(self._spell_unit, units)), role)

    def _add_closers(self, role: str, units: _Units) -> None:
        self._closers[role].update(map(self._spell_unit, units))

    def _spell_unit(self, unit: str) -> bytes:
        token_id = self._backend.engine.id_of(unit)
        spelled = b"" if token_id is None else self._spell_id(token_id)
        return spelled if spelled.startswith(_ADDED) else unit.encode()

    def _spell_token(self, token_id: int) -> bytes:
        entry = self._backend.entry(token_id)
        if entry.kind == "special" or (entry.is_added and re.fullmatch(_TAG, entry.piece)):
            return _ADDED + entry.piece.encode()
        return b"".join(entry.bytes.split())


def turns_of(backend: Backend) -> Turns:
    """Learn the template once. Setting another makes a new backend."""
    return backend.derived(Turns)


def _generation_parts(template: ChatTemplate, messages: Messages) -> list[str] | None:
    """Return the texts inside `{% generation %}`, or `None` if the template has no such tag."""
    mark = "\U000f0000"
    # The tag stays, since it decides what is stripped around it.
    source = _GENERATION_TAG.sub(lambda tag: f"{tag[0]}{{{{ '{mark}' }}}}", template.source or "")
    text = template.try_write(messages, chat_template=source) if mark in source else None
    return None if text is None else text.split(mark)[1::2]


def _message(role: str, in_parts: bool) -> dict[str, Any]:
    text = f"Zq{role}"
    return {"role": role, "content": [{"type": "text", "text": text}] if in_parts else text}


def _call(arguments: object) -> dict[str, Any]:
    function = {"name": "Zqname", "arguments": arguments}
    call = {"id": "abcdefghi", "type": "function", "function": function}
    return {"role": "assistant", "content": "", "tool_calls": [call]}


def _shared(*seams: _Units) -> _Units:
    """Return the units that all of these start with."""
    columns = takewhile(lambda units: len(set(units)) == 1, zip(*seams, strict=False))
    return [units[0] for units in columns]


def _after(seam: _Units, closers: Sequence[str]) -> _Units:
    """Return what follows a closer. One that nothing follows also opens the next turn."""
    place = next((place for place, unit in enumerate(seam) if unit in closers), -1)
    return seam[place + 1 :] or seam[-1:]
