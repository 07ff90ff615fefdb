"""Know a response, a model's output or a batch by its shape, without importing its library."""

from collections.abc import Mapping
from typing import Any

_LOGPROB_FIELDS = (
    *("choices", "output", "logprobs", "logprob", "token_logprobs"),  # From an API.
    *("sequences", "logits"),  # From transformers.
)


def field_of(source: object, name: str) -> Any:
    """Read a key of a mapping or an attribute of an object. A missing one is `None`."""
    return source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)


def refuse_result(given: object) -> None:
    """Refuse what is neither text nor ids, and name the function that draws it."""
    first = given[0] if isinstance(given, list | tuple) and given else given
    if field_of(first, "role") is not None:  # A chat message may carry any further field.
        return
    if isinstance(content := field_of(first, "content"), list) and content:
        first = first if field_of(content[0], "logprob") is None else content[0]
    if any(field_of(first, name) is not None for name in _LOGPROB_FIELDS):
        raise TypeError(
            "This is a response or a model's output. Draw it with tokenseam.render_logprobs, or "
            "pass only its text or its ids."
        )
    if field_of(first, "input_ids") is not None:
        raise TypeError(
            'This is a batch. Draw it with render_batch, or pass one row of its "input_ids" to '
            "render_ids."
        )
