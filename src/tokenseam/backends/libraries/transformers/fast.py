"""The engine for `transformers`, which is never imported here: that takes seconds."""

import copy
import threading
from functools import cached_property
from typing import Any

import numpy as np

from tokenseam._base.arrays import as_ints
from tokenseam.backends.engine import Engine
from tokenseam.backends.libraries.tokenizers.version_0 import TokenizersEngine
from tokenseam.backends.libraries.transformers import Infilling, call_class, options_of, settings_of
from tokenseam.backends.libraries.transformers.python import python_engine_of
from tokenseam.backends.settings import Encode, ModelSettings, Override
from tokenseam.backends.tokens import Encoded

_ENCODING_METHODS = {"__call__", "_call_one", "encode_plus", "_encode_plus", "_batch_encode_plus"}
_BASE_CLASSES = ("PreTrainedTokenizerBase", "PreTrainedTokenizerFast", "TokenizersBackend")
# In transformers 4, these override a method only to check its arguments.
_ONLY_CHECK_ARGUMENTS = {
    f"{model}TokenizerFast"
    for model in (
        *("Bart", "Blenderbot", "Bloom", "CodeGen", "Cohere", "Deberta"),
        *("GPT2", "LED", "Longformer", "Mvp", "Roberta", "Whisper"),
    )
}


class _ClassCall(Override):
    """Takes the ids from calling the class. A copy is called, since a call changes its settings."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = copy.deepcopy(tokenizer)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return _ClassCall, (self._tokenizer,)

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


class FastEngine(TokenizersEngine):
    """Reads the Rust tokenizer inside, since calling the wrapper rewrites its settings."""

    library = "transformers"

    def __init__(self, tokenizer: Any) -> None:
        self._wrapper = tokenizer
        self._overriding = [
            ancestor.__name__
            for ancestor in type(tokenizer).__mro__
            if _ENCODING_METHODS & vars(ancestor).keys()
            and ancestor.__name__ not in (*_BASE_CLASSES, *_ONLY_CHECK_ARGUMENTS)
        ]
        super().__init__(tokenizer.backend_tokenizer)

    def read_settings(self) -> ModelSettings:
        return settings_of(self._wrapper, self._override)

    def read_state(self) -> object:
        attributes = options_of(self._wrapper) if self._overriding else None
        return super().read_state(), attributes, self._wrapper.backend_tokenizer is self.tokenizer

    @cached_property
    def _override(self) -> Override | None:
        if not self._overriding:
            return None
        if self._overriding[0].startswith("CodeLlamaTokenizer"):
            return self._infilling()
        call = _ClassCall(self._wrapper)
        try:
            call.encode("a", True, False, lambda text: self.encode([text], True, False)[0])
        except ValueError:  # It needs more than text, as LayoutLM needs the boxes of the words.
            return None
        return call

    def _infilling(self) -> Override | None:
        wrapper = self._wrapper
        around = (wrapper.prefix_id, wrapper.suffix_id, wrapper.middle_id)
        if wrapper.fill_token is None or None in around:
            return None
        start = [wrapper.bos_token_id] if wrapper.add_bos_token else []
        end = [wrapper.eos_token_id] if wrapper.add_eos_token else []
        return Infilling(str(wrapper.fill_token), around, (start, end), self)


def engine_of(tokenizer: Any) -> Engine:
    if getattr(tokenizer, "is_fast", False):
        return FastEngine(tokenizer)
    return python_engine_of(tokenizer)
