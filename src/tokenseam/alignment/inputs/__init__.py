"""Tell the kinds of input apart, and align each in its own way."""

import operator
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from tokenseam._base.checks import check_length, check_options, check_text, field_of
from tokenseam.alignment.aligner import align_text
from tokenseam.alignment.findings import check_double_start
from tokenseam.alignment.inputs.chat import align_chat
from tokenseam.alignment.inputs.ids import align_ids, align_sequence
from tokenseam.alignment.inputs.parts import Segment, align_parts
from tokenseam.alignment.placement import Placement
from tokenseam.alignment.truncation import MaxLength, apply_limit, check_limit_options
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import Messages, is_chat, read_messages
from tokenseam.backends.chat.template import ChatTemplate
from tokenseam.backends.libraries.sequence import SequenceEngine, SymbolNames, Symbols

Input = Segment | Messages | Symbols
_CHAT_OPTIONS = ("add_generation_prompt", "chat_template", "tools", "chat_options")
# What `apply_chat_template` takes to shape its result, and not the prompt.
_OUTPUT_SETTINGS = ("tokenize", "padding", "truncation", "max_length", "tokenizer_kwargs")
_LOGPROB_FIELDS = (
    *("choices", "output", "logprobs", "logprob", "token_logprobs"),  # From APIs.
    *("completion_probabilities", "candidates", "logprobs_result", "logprobsResult"),
    *("sequences", "logits"),  # From transformers.
)


@dataclass(frozen=True)
class Ids:
    """Ids to draw as they are. Unwrapped, a list of integers is the input of a `SequenceBPE`."""

    values: Any


class InputOptions(TypedDict, total=False):
    """How to read an input. See `EncodingVisualizer.align` for the meanings."""

    add_special_tokens: bool
    split_special_tokens: bool | None
    is_split_into_words: bool | None
    pair: Iterable[Any] | None  # A `Segment`, or one for each of several texts.
    add_generation_prompt: bool
    chat_template: str | None
    tools: Sequence[Any] | None
    chat_options: Mapping[str, Any] | None
    symbol_names: SymbolNames | None
    max_length: MaxLength
    stride: int | None


# That of any other option is `None`.
DEFAULTS = InputOptions(add_special_tokens=True, add_generation_prompt=False, max_length="auto")


def align_input(backend: Backend, given: Any, /, **options: Unpack[InputOptions]) -> Placement:
    refuse_result(given.values if isinstance(given, Ids) else given)
    if isinstance(given, Ids):
        return align_ids(backend, given.values, options.get("symbol_names"))
    options = DEFAULTS | options
    max_length, stride = options["max_length"], options.get("stride")
    check_limit_options(max_length, stride)
    check_length(operator.length_hint(given))
    if isinstance(backend.engine, SequenceEngine):
        _refuse(options, "a sequence of integers", "pair", *_CHAT_OPTIONS)
        placement = align_sequence(backend, backend.engine, given, options.get("symbol_names"))
    elif is_chat(given):
        _refuse(options, "chat messages", "symbol_names", "pair")
        template = ChatTemplate(backend, _chat_settings(options))
        placement = align_chat(template, read_messages(given), options.get("split_special_tokens"))
    else:
        _refuse(options, "text", "symbol_names")
        _refuse(options, "text that is not a list of messages", *_CHAT_OPTIONS)
        placement = _align_plain(backend, given, options)
    placement = check_double_start(placement, backend).with_findings(*backend.settings.findings)
    return apply_limit(placement, backend.settings.limit, max_length, stride)


def are_texts(given: Any, is_split_into_words: bool | None) -> bool:
    """Tell a list of texts from a list of words, in which no item has whitespace inside it."""
    if not _is_list(given) or not all(isinstance(item, str) for item in given):
        return False
    if is_split_into_words is None:
        return any(len(item.split(maxsplit=1)) > 1 for item in given)
    return not is_split_into_words


def check_input_options(
    given: object, options: Iterable[str], known: Container[str], function: str
) -> None:
    """Refuse an unknown option. With a chat, it may be a variable of the template."""
    for_chat = "To pass it to a chat template, write chat_options={{{!r}: ...}}."
    check_options(options, known, for_chat if is_chat(given) else f"See help({function}).")


def _chat_settings(options: InputOptions) -> dict[str, Any]:
    further = options.get("chat_options") or {}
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
    named = {name: options.get(name) for name in _CHAT_OPTIONS if name != "chat_options"}
    return {**named, **further}


def _align_plain(backend: Backend, given: Any, options: InputOptions) -> Placement:
    add, split = options["add_special_tokens"], options.get("split_special_tokens")
    pair: Any = options.get("pair")
    texts = [given] if pair is None else [given, pair]
    if any(are_texts(one, options.get("is_split_into_words")) for one in texts):
        raise ValueError(
            "This list holds several texts, and only one can be aligned at a time. If they are the "
            "words of one text, pass is_split_into_words=True. With False, render draws each text."
        )
    if pair is None and not _is_list(given):
        return align_text(backend, given, add_special_tokens=add, split_special_tokens=split)
    if _is_list(given) != _is_list(texts[-1]):
        raise TypeError("The text and pair must both be strings, or both be lists of words.")
    if not _is_list(given):
        check_text(given)
        check_text(pair, "pair")
    return align_parts(backend, texts, add, split)


def _is_list(given: object) -> bool:
    return isinstance(given, Sequence) and not isinstance(given, str | bytes | bytearray)


def _refuse(options: InputOptions, what: str, *names: str) -> None:
    for name in names:
        if (value := options.get(name)) is not None and value is not False:
            raise ValueError(f"{name} does not apply to {what}. Leave it out.")


def refuse_result(given: object) -> None:
    """Refuse what is neither text nor ids, and name the function that draws it."""
    refuse_response(given)
    first = _first_of(given)
    if field_of(first, "input_ids") is not None and field_of(first, "role") is None:
        raise TypeError(
            'This is a batch. Draw it with render_batch, or pass one row of its "input_ids" to '
            "render_ids."
        )


def refuse_response(given: object) -> None:
    """Refuse what `render_logprobs` draws."""
    first = _first_of(given)
    # In the Responses API, reasoning and tool calls come before the message.
    last = given[-1] if isinstance(given, list | tuple) and given else given
    holders = [first]
    if field_of(first, "role") is not None:
        # A chat message may carry any further field, and a reply's first part has its scores.
        parts = field_of(first, "content")
        if not (isinstance(parts, list) and parts and field_of(parts[0], "logprobs")):
            return
    for name in ("content", "refusal"):
        if isinstance(parts := field_of(last, name), list):
            holders += parts[:1]
    if any(field_of(one, *_LOGPROB_FIELDS) is not None for one in holders):
        raise TypeError(
            "This is a response or a model's output. Draw it with tokenseam.render_logprobs, or "
            "pass only its text or its ids."
        )


def _first_of(given: object) -> object:
    return given[0] if isinstance(given, list | tuple) and given else given
