"""Tell the kinds of input apart, and align each in its own way."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokenseam._base.checks import check_length, check_text
from tokenseam.alignment.aligner import align_text
from tokenseam.alignment.findings import check_double_start
from tokenseam.alignment.inputs.chat import align_chat
from tokenseam.alignment.inputs.ids import align_ids, align_sequence
from tokenseam.alignment.inputs.parts import Text, align_parts
from tokenseam.alignment.inputs.results import refuse_result
from tokenseam.alignment.placement import Placement
from tokenseam.alignment.truncation import MaxLength, apply_limit, check_limit_options
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import Messages, is_chat, read_messages
from tokenseam.backends.chat.template import ChatTemplate
from tokenseam.backends.libraries.sequence import SequenceEngine, SymbolNames, Symbols

Input = Text | Messages | Symbols
_CHAT_OPTIONS = ("add_generation_prompt", "chat_template", "tools", "chat_options")
_USUAL_TEMPLATE_VARIABLES = (
    "continue_final_message",
    "enable_thinking",
    "reasoning_effort",
    "documents",
)
# What `apply_chat_template` takes to shape its result, and not the prompt.
_OUTPUT_SETTINGS = ("tokenize", "padding", "truncation", "max_length", "tokenizer_kwargs")


@dataclass(frozen=True)
class Ids:
    """Ids to draw as they are. Unwrapped, a list of integers is the input of a `SequenceBPE`."""

    values: Any


@dataclass(frozen=True)
class InputOptions:
    """How to read an input. See `EncodingVisualizer.align` for the meanings."""

    add_special_tokens: bool = True
    split_special_tokens: bool | None = None
    is_split_into_words: bool | None = None
    pair: Text | None = None
    add_generation_prompt: bool = False
    chat_template: str | None = None
    tools: Sequence[Any] | None = None
    chat_options: Mapping[str, Any] | None = None
    symbol_names: SymbolNames | None = None
    max_length: MaxLength = "auto"
    stride: int | None = None

    def __post_init__(self) -> None:
        check_limit_options(self.max_length, self.stride)


def align_input(backend: Backend, given: Any, options: InputOptions) -> Placement:
    refuse_result(given.values if isinstance(given, Ids) else given)
    if isinstance(given, Ids):
        _refuse(options, "ids", "pair", "split_special_tokens", "stride", *_CHAT_OPTIONS)
        return align_ids(backend, given.values, options.symbol_names)
    given = read_messages(given) if is_chat(given) else given
    check_length(_length(given) + _length(options.pair))
    if isinstance(backend.engine, SequenceEngine):
        _refuse(options, "a sequence of integers", "pair", *_CHAT_OPTIONS)
        placement = align_sequence(backend, backend.engine, given, options.symbol_names)
    elif is_chat(given):
        _refuse(options, "chat messages", "symbol_names", "pair")
        template = ChatTemplate(backend, _chat_settings(options))
        placement = align_chat(template, given, options.split_special_tokens)
    else:
        _refuse(options, "text", "symbol_names")
        _refuse(options, "text that is not a list of messages", *_CHAT_OPTIONS)
        placement = _align_plain(backend, given, options)
    placement = check_double_start(placement, backend).with_findings(*backend.settings.findings)
    return apply_limit(placement, backend.settings.limit, options.max_length, options.stride)


def are_texts(given: Any, is_split_into_words: bool | None) -> bool:
    """Tell a list of texts from a list of words, in which no item has whitespace inside it."""
    if not _is_list(given) or not all(isinstance(item, str) for item in given):
        return False
    if is_split_into_words is None:
        return any(len(item.split(maxsplit=1)) > 1 for item in given)
    return not is_split_into_words


def refuse_template_variables(given: object, unknown_options: Iterable[str]) -> None:
    """Point to `chat_options`. With a chat, any unknown option may be its template's variable."""
    for name in unknown_options:
        if name in _USUAL_TEMPLATE_VARIABLES or is_chat(given):
            raise TypeError(
                f"There is no option {name!r}. To pass it to a chat template, write "
                f"chat_options={{{name!r}: ...}}."
            )


def _chat_settings(options: InputOptions) -> dict[str, Any]:
    further = {} if options.chat_options is None else options.chat_options
    if not isinstance(further, Mapping):
        raise TypeError(
            f"chat_options must be a dict, not {type(further).__name__}. Write, for example, "
            "{'enable_thinking': False}."
        )
    for name in further:
        if name in _OUTPUT_SETTINGS or str(name).startswith("return_"):
            raise ValueError(
                f"chat_options cannot set {name!r}, which does not change the prompt. Leave it "
                "out; for a length limit, use the option max_length."
            )
    named = {name: getattr(options, name) for name in _CHAT_OPTIONS if name != "chat_options"}
    return {**named, **further}


def _align_plain(backend: Backend, given: Any, options: InputOptions) -> Placement:
    add, split = options.add_special_tokens, options.split_special_tokens
    if any(are_texts(one, options.is_split_into_words) for one in (given, options.pair)):
        raise ValueError(
            "This list holds several texts, and only one can be aligned at a time. If they are the "
            "words of one text, pass is_split_into_words=True. With False, render draws each text."
        )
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
