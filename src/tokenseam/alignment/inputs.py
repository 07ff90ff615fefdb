"""Tell the kinds of input apart, and align each in its own way."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokenseam.alignment.aligner import align_text, check_text
from tokenseam.alignment.chat import align_chat
from tokenseam.alignment.limits import check_length
from tokenseam.alignment.notes import note_doubled_start
from tokenseam.alignment.parts import Text, align_parts
from tokenseam.alignment.placement import Placement
from tokenseam.alignment.sequences import align_sequence
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import ChatTemplate, Messages
from tokenseam.backends.sequence_backend import SequenceBackend, SymbolNames, Symbols

Input = Text | Messages | Symbols
_CHAT_OPTIONS = ("add_generation_prompt", "chat_template", "tools")


@dataclass(frozen=True)
class Reading:
    """How to read an input. See `EncodingVisualizer.align` for the meanings."""

    add_special_tokens: bool = True
    split_special_tokens: bool | None = None
    pair: Text | None = None
    add_generation_prompt: bool = False
    chat_template: str | None = None
    tools: Sequence[Any] | None = None
    symbol_names: SymbolNames | None = None


def align_input(backend: Backend, given: Any, reading: Reading) -> tuple[Placement, Backend]:
    """Return the placement, and the backend whose tokens it holds."""
    check_length(_length(given) + _length(reading.pair))
    if isinstance(backend, SequenceBackend):
        _refuse(reading, "a sequence of integers", "pair", *_CHAT_OPTIONS)
        return align_sequence(backend, given, reading.symbol_names), backend
    _refuse(reading, "text", "symbol_names")
    if _is_list(given) and len(given) and all(isinstance(item, Mapping) for item in given):
        _refuse(reading, "chat messages", "pair", "split_special_tokens")
        template = ChatTemplate(backend, {name: getattr(reading, name) for name in _CHAT_OPTIONS})
        placement, backend = align_chat(template, given), template.backend
    else:
        _refuse(reading, "text that is not a list of messages", *_CHAT_OPTIONS)
        placement = _align_plain(backend, given, reading)
    return note_doubled_start(placement, backend), backend


def _align_plain(backend: Backend, given: Any, reading: Reading) -> Placement:
    add, split = reading.add_special_tokens, reading.split_special_tokens
    if reading.pair is None and not _is_list(given):
        return align_text(backend, given, add_special_tokens=add, split_special_tokens=split)
    if reading.pair is None:
        return align_parts(backend, [given], add, split)
    if _is_list(given) != _is_list(reading.pair):
        raise TypeError("The text and pair must both be strings, or both be lists of words.")
    if not _is_list(given):
        check_text(reading.pair, "pair")
    return align_parts(backend, [given, reading.pair], add, split)


def _length(given: object) -> int:
    """Count the characters or symbols of an input without encoding it."""
    if isinstance(given, Mapping):
        return sum(map(_length, given.values()))
    if isinstance(given, list | tuple):
        return sum(_length(item) or 1 for item in given)
    return operator.length_hint(given)


def _is_list(given: object) -> bool:
    return isinstance(given, Sequence) and not isinstance(given, str | bytes | bytearray)


def _refuse(reading: Reading, what: str, *options: str) -> None:
    for option in options:
        if (value := getattr(reading, option)) is not None and value is not False:
            raise ValueError(f"{option} does not apply to {what}. Leave it out.")
