"""Know a response, a model's output or a batch by its shape, without importing its library."""

from collections.abc import Mapping
from typing import Any

_LOGPROB_FIELDS = (
    *("choices", "output", "logprobs", "logprob", "token_logprobs"),  # From APIs.
    *("completion_probabilities", "candidates", "logprobs_result", "logprobsResult"),
    *("sequences", "logits"),  # From transformers.
)


def field_of(source: Any, *names: str) -> Any:
    """Read the first of these keys of a mapping, or attributes of an object, that is not `None`."""
    is_mapping = isinstance(source, (dict, Mapping))  # The first is far quicker to tell.
    for name in names:
        if (value := source.get(name) if is_mapping else getattr(source, name, None)) is not None:
            return value
    return None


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
