"""Tell the kinds of input apart, and align each in its own way."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokenseam.alignment.aligner import align_text, check_text
from tokenseam.alignment.chat import align_chat
from tokenseam.alignment.limits import check_length
from tokenseam.alignment.parts import Text, align_parts
from tokenseam.alignment.placement import Placement
from tokenseam.alignment.sequences import align_sequence
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import ChatTemplate, Messages
from tokenseam.backends.sequence_backend import SequenceBackend, SymbolNames, Symbols

Input = Text | Messages | Symbols


@dataclass(frozen=True)
class Reading:
    """How to read an input. See `EncodingVisualizer.align` for the meanings."""

    add_special_tokens: bool = True
    split_special_tokens: bool | None = None
    pair: Text | None = None
    add_generation_prompt: bool = False
    chat_template: str | None = None
    symbol_names: SymbolNames | None = None


def align_input(backend: Backend, given: Any, reading: Reading) -> tuple[Placement, Backend]:
    """Return the placement, and the backend whose tokens it holds."""
    check_length(_length(given) + _length(reading.pair))
    if isinstance(backend, SequenceBackend):
        _refuse(reading, "a sequence of integers", "pair", "add_generation_prompt", "chat_template")
        return align_sequence(backend, given, reading.symbol_names), backend
    _refuse(reading, "text", "symbol_names")
    if _is_list(given) and len(given) and all(isinstance(item, Mapping) for item in given):
        _refuse(reading, "chat messages", "pair", "split_special_tokens")
        template = ChatTemplate(backend, reading.chat_template, reading.add_generation_prompt)
        return align_chat(template, given), template.backend
    _refuse(
        reading, "text that is not a list of messages", "add_generation_prompt", "chat_template"
    )
    add, split = reading.add_special_tokens, reading.split_special_tokens
    if reading.pair is None and not _is_list(given):
        return align_text(
            backend, given, add_special_tokens=add, split_special_tokens=split
        ), backend
    texts = {"The text": given} | ({} if reading.pair is None else {"pair": reading.pair})
    for what, text in texts.items():
        if not _is_list(text):
            check_text(text, what)
    return align_parts(backend, list(texts.values()), add, split), backend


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
