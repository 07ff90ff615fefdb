"""The adapter for `transformers`, which is never imported here: that takes seconds."""

import json
from functools import partial
from typing import Any

from tokenseam.backends.base import Backend, Limit, Override, Role
from tokenseam.backends.libraries.tokenizers.version_0 import TokenizersBackend, adapt_definition
from tokenseam.backends.libraries.transformers import (
    TransformersChat,
    limit_of,
    name_of,
    plain_settings_of,
    special_ids_of,
)
from tokenseam.backends.libraries.transformers.overrides import ClassCall, Infilling
from tokenseam.backends.libraries.transformers.python import adapt_python_tokenizer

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


class FastTransformersBackend(TokenizersBackend):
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
        self.name = name_of(tokenizer)
        self.chat_format = TransformersChat(tokenizer)
        if self._overriding:
            is_code_llama = self._overriding[0].startswith("CodeLlamaTokenizer")
            self.override = self._infilling() if is_code_llama else self._class_call()

    def splits_special_tokens(self) -> bool:
        return bool(self._wrapper.split_special_tokens)

    def is_current(self) -> bool:
        return self._wrapper.backend_tokenizer is self._source and super().is_current()

    def _read_state(self) -> tuple[object, ...]:
        settings = plain_settings_of(self._wrapper) if self._overriding else None
        # Users often set the pad token after they have made a visualizer.
        return (*super()._read_state(), settings, self._read_special_ids())

    def _read_limit(self) -> Limit | None:
        # The Rust tokenizer's own truncation is only what the latest call left behind.
        return limit_of(self._wrapper)

    def _read_special_ids(self) -> dict[Role, int]:
        return special_ids_of(self._wrapper)

    def _infilling(self) -> Override | None:
        wrapper = self._wrapper
        around = (wrapper.prefix_id, wrapper.suffix_id, wrapper.middle_id)
        if wrapper.fill_token is None or None in around:
            return None
        start = [wrapper.bos_token_id] if wrapper.add_bos_token else []
        end = [wrapper.eos_token_id] if wrapper.add_eos_token else []
        definition = Infilling.without_prefix_space(json.loads(self.definition()))
        make_backend = partial(adapt_definition, definition.encode())
        return Infilling(str(wrapper.fill_token), around, (start, end), make_backend)

    def _class_call(self) -> Override | None:
        call = ClassCall(self._wrapper)
        try:
            call.encode("a", True, False, self.encode)
        except ValueError:  # It needs more than text, as LayoutLM needs the boxes of the words.
            return None
        return call


def adapt_transformers(tokenizer: Any) -> Backend:
    if getattr(tokenizer, "is_fast", False):
        return FastTransformersBackend(tokenizer)
    return adapt_python_tokenizer(tokenizer)
