"""Tell the kinds of input apart, and align each in its own way."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokenseam._base.checks import check_text
from tokenseam.alignment.aligner import align_text
from tokenseam.alignment.findings import check_double_start
from tokenseam.alignment.inputs.chat import align_chat
from tokenseam.alignment.inputs.ids import align_ids
from tokenseam.alignment.inputs.parts import Text, align_parts
from tokenseam.alignment.inputs.sequences import align_sequence
from tokenseam.alignment.limits import check_length
from tokenseam.alignment.placement import Placement
from tokenseam.alignment.truncation import apply_limit
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import ChatTemplate, Messages
from tokenseam.backends.sequence_backend import SequenceBackend, SymbolNames, Symbols

Input = Text | Messages | Symbols
_CHAT_OPTIONS = ("add_generation_prompt", "chat_template", "tools")


@dataclass(frozen=True)
class Ids:
    """Ids to draw as they are. Unwrapped, a list of integers is the input of a `SequenceBPE`."""

    values: Any


@dataclass(frozen=True)
class InputOptions:
    """How to read an input. See `EncodingVisualizer.align` for the meanings."""

    add_special_tokens: bool = True
    split_special_tokens: bool | None = None
    pair: Text | None = None
    add_generation_prompt: bool = False
    chat_template: str | None = None
    tools: Sequence[Any] | None = None
    symbol_names: SymbolNames | None = None


def align_input(backend: Backend, given: Any, options: InputOptions) -> tuple[Placement, Backend]:
    """Return the placement, and the backend whose tokens it holds."""
    if isinstance(given, Ids):
        _refuse(options, "ids", "pair", "split_special_tokens", *_CHAT_OPTIONS)
        return align_ids(backend, given.values, options.symbol_names), backend
    check_length(_length(given) + _length(options.pair))
    if isinstance(backend, SequenceBackend):
        _refuse(options, "a sequence of integers", "pair", *_CHAT_OPTIONS)
        return align_sequence(backend, given, options.symbol_names), backend
    _refuse(options, "text", "symbol_names")
    if _is_list(given) and len(given) and all(isinstance(item, Mapping) for item in given):
        _refuse(options, "chat messages", "pair", "split_special_tokens")
        template = ChatTemplate(backend, {name: getattr(options, name) for name in _CHAT_OPTIONS})
        placement, backend = align_chat(template, given), template.backend
    else:
        _refuse(options, "text that is not a list of messages", *_CHAT_OPTIONS)
        placement = _align_plain(backend, given, options)
    return apply_limit(check_double_start(placement, backend), backend.limit), backend


def _align_plain(backend: Backend, given: Any, options: InputOptions) -> Placement:
    add, split = options.add_special_tokens, options.split_special_tokens
    if options.pair is None and not _is_list(given):
        return align_text(backend, given, add_special_tokens=add, split_special_tokens=split)
    if options.pair is None:
        return align_parts(backend, [given], add, split)
    if _is_list(given) != _is_list(options.pair):
        raise TypeError("The text and pair must both be strings, or both be lists of words.")
    if not _is_list(given):
        check_text(options.pair, "pair")
    return align_parts(backend, [given, options.pair], add, split)


def _length(given: object) -> int:
    """Count the characters or symbols of an input without encoding it."""
    if isinstance(given, Mapping):
        return sum(map(_length, given.values()))
    if isinstance(given, list | tuple):
        if all(isinstance(item, str) for item in given):
            joining_spaces = max(len(given) - 1, 0)
            return sum(map(len, given)) + joining_spaces
        return sum(_length(item) or 1 for item in given)
    return operator.length_hint(given)


def _is_list(given: object) -> bool:
    return isinstance(given, Sequence) and not isinstance(given, str | bytes | bytearray)


def _refuse(options: InputOptions, what: str, *names: str) -> None:
    for name in names:
        if (value := getattr(options, name)) is not None and value is not False:
            raise ValueError(f"{name} does not apply to {what}. Leave it out.")
