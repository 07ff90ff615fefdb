"""What a transformers class does to a text beyond running the tokenizer inside it."""

import copy
import json
import sys
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tokenseam._base.arrays import as_ints
from tokenseam.backends.engine import Engine
from tokenseam.backends.libraries.tokenizers import engine_of_json
from tokenseam.backends.settings import (
    Encode,
    Override,
)
from tokenseam.backends.tokens import Encoded


class Infilling(Override):
    """CodeLlama's prompt to fill a gap: `<PRE>`, the text before, `<SUF>`, the rest, `<MID>`.

    Args:
        fill_token: What marks the gap in the text.
        around: The ids before the first part, between the two and after the second.
        template: The start and end ids, which are added along with the special tokens.
        definition: The content of the tokenizer.json.
        added_tokens: The arguments of each `AddedToken` that is added to it.
    """

    def __init__(
        self,
        fill_token: str,
        around: tuple[int, int, int],
        template: tuple[list[int], list[int]],
        definition: Mapping[str, Any],
        added_tokens: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        self._fill_token, self._around, self._template = fill_token, around, template
        # The class encodes the two parts with a normalizer that puts no space before them.
        normalizer = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
        self._json, self._added = json.dumps({**definition, "normalizer": normalizer}), added_tokens

    @cached_property
    def _engine(self) -> Engine:
        return engine_of_json(self._json, "The tokenizer for infilling", self._added)

    def applies_to(self, text: str) -> bool:
        return self._fill_token in text

    def encode(self, text: str, add_special_tokens: bool, split: bool, inner: Encode) -> Encoded:
        prefix, suffix, *more = text.split(self._fill_token)
        if more:
            raise ValueError(
                f"it has {self._fill_token} {len(more) + 1} times, and the tokenizer fills "
                "one gap. Remove the others."
            )
        if not suffix:
            return inner(prefix)
        first, second = (
            one.ids for one in self._engine.encode([" " + prefix, suffix], False, split)
        )
        start, end = self._template if add_special_tokens else ([], [])
        before, after = [*start, self._around[0]], [self._around[2], *end]
        ids = as_ints([*before, *first, self._around[1], *second, *after])
        from_template = np.ones(len(ids), bool)
        from_template[len(before) : -len(after)] = False
        # The token between the parts is what the model gets in place of the typed mark.
        return Encoded(ids, from_template, None, {len(before) + len(first): self._fill_token})


class ClassCall(Override):
    """Takes the ids from calling the class. A copy is called, since a call changes its settings."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = copy.deepcopy(tokenizer)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return ClassCall, (self._tokenizer,)

    def encode(self, text: str, add_special_tokens: bool, split: bool, inner: Encode) -> Encoded:
        with self._lock:
            result = call_class(
                self._tokenizer,
                text,
                add_special_tokens=add_special_tokens,
                split_special_tokens=split,
                return_special_tokens_mask=True,
            )
        ids, own = as_ints(result["input_ids"]), inner(text)
        if np.array_equal(ids, own.ids):
            return own
        from_template = np.zeros(len(ids), bool)
        from_template[as_ints(result.get("special_tokens_mask", [])).nonzero()] = True
        return Encoded(ids, from_template)


def call_class(tokenizer: Any, text: str, **options: bool) -> Any:
    try:
        # With no max_length, it compares the length with a model_max_length that may be None.
        return tokenizer(text, truncation=False, max_length=sys.maxsize, **options)
    except Exception as error:  # Each tokenizer class fails in its own way.
        raise ValueError(str(error)) from error
