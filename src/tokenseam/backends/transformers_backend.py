"""The adapters for `transformers`, which is never imported here: that takes seconds."""

import copy
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from tokenseam._base.arrays import as_ints
from tokenseam.backends.base import (
    Backend,
    ChatFormat,
    Encoded,
    Entry,
    Limit,
    Messages,
    Role,
    ids_by_role,
    model_limit,
    ordinary_entry,
    split_template,
)
from tokenseam.backends.tokenizers_backend import TokenizersBackend


class TransformersChat(ChatFormat):
    """Chats as a transformers tokenizer writes them."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    @property
    def has_template(self) -> bool:  # type: ignore[override]
        return bool(self._tokenizer.chat_template)

    @property
    def source(self) -> str | None:  # type: ignore[override]
        template = self._tokenizer.chat_template
        return template.get("default") if isinstance(template, Mapping) else template or None

    def write(self, messages: Messages, settings: Mapping[str, Any]) -> str:
        return str(self._tokenizer.apply_chat_template(list(messages), **settings, tokenize=False))

    def ids(self, messages: Messages, settings: Mapping[str, Any]) -> list[int] | None:
        # With this setting, a control token that is typed in a message is read as plain text.
        if not getattr(self._tokenizer, "sanitize_control_tokens", False):
            return None
        # Encoding rewrites a transformers tokenizer's settings, so a copy does it.
        tokenizer = copy.deepcopy(self._tokenizer)
        return list(tokenizer.apply_chat_template(list(messages), **settings, return_dict=False))


class FastTransformersBackend(TokenizersBackend):
    """Reads the Rust tokenizer inside, since calling the wrapper rewrites its settings."""

    library = "transformers"

    def __init__(self, tokenizer: Any) -> None:
        self._wrapper = tokenizer
        super().__init__(tokenizer.backend_tokenizer)
        self.name = _name_of(tokenizer)
        self.chat_format = TransformersChat(tokenizer)

    def splits_special_tokens(self) -> bool:
        return bool(self._wrapper.split_special_tokens)

    def _read_limit(self) -> Limit | None:
        # The Rust tokenizer's own truncation is only what the latest call left behind.
        return _limit_of(self._wrapper)

    def _read_special_ids(self) -> dict[Role, int]:
        return _special_ids_of(self._wrapper)


class ByteTransformersBackend(Backend):
    """A Python tokenizer with one token per byte, such as ByT5's."""

    library = "transformers"
    model_kind = "one-token-per-byte"
    is_byte_level = True

    def __init__(self, tokenizer: Any) -> None:
        super().__init__()
        self._tokenizer = tokenizer
        self._added = dict(tokenizer.added_tokens_decoder)
        self._special_ids = set(tokenizer.all_special_ids)
        self.name = _name_of(tokenizer)
        self.chat_format = TransformersChat(tokenizer)
        self.limit = _limit_of(tokenizer)
        self.special_ids = _special_ids_of(tokenizer)
        byte_ids = tokenizer.convert_tokens_to_ids([chr(byte) for byte in range(256)])
        self._byte_of_id = {token_id: bytes([byte]) for byte, token_id in enumerate(byte_ids)}
        self.vocab_size = max([*byte_ids, *self._added]) + 1

    def encode(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
        with_offsets: bool = False,
    ) -> Encoded:
        if split_special_tokens is None:
            split_special_tokens = self._tokenizer.split_special_tokens
        pieces = self._tokenizer.tokenize(text, split_special_tokens=split_special_tokens)
        ids = own_ids = self._tokenizer.convert_tokens_to_ids(pieces)
        start = 0
        if add_special_tokens:
            ids = self._tokenizer.build_inputs_with_special_tokens(own_ids)
            start = self._tokenizer.build_inputs_with_special_tokens([-1]).index(-1)
        from_template = np.ones(len(ids), bool)
        from_template[start : start + len(own_ids)] = False
        return Encoded(as_ints(ids), from_template)

    def template(self, texts: int) -> list[list[int]]:
        ids = self._tokenizer.build_inputs_with_special_tokens(*[[-1]] * texts)
        return split_template(ids, [token_id < 0 for token_id in ids])

    def all_ids(self) -> Sequence[int]:
        return sorted({*self._byte_of_id, *self._added})

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(ids), clean_up_tokenization_spaces=False))

    def definition(self) -> bytes:
        return json.dumps(self._tokenizer.get_vocab(), sort_keys=True).encode()

    def recipe(self) -> Callable[[], object]:
        return partial(copy.copy, self._tokenizer)

    def is_current(self) -> bool:
        return bool(self._added.keys() == self._tokenizer.added_tokens_decoder.keys())

    def _look_up(self, token_id: int) -> Entry:
        if added := self._added.get(token_id):
            is_special = added.special or token_id in self._special_ids
            piece = added.content
            return Entry(piece, piece.encode(), "special" if is_special else "text", is_added=True)
        if token_id not in self._byte_of_id:
            raise self._no_such_id(token_id)
        spelled = self._byte_of_id[token_id]
        return ordinary_entry(spelled.decode("latin-1"), spelled)


def adapt_transformers(tokenizer: Any) -> Backend:
    if getattr(tokenizer, "is_fast", False):
        return FastTransformersBackend(tokenizer)
    sample = "Aé 日💩"
    if tokenizer.tokenize(sample) == list(sample.encode().decode("latin-1")):
        return ByteTransformersBackend(tokenizer)
    remedy = "Use its fast version, or a tokenizer.json."
    if hasattr(tokenizer, "sp_model"):
        remedy = "Pass its .sp_model to see how sentencepiece cuts the text; the ids may differ."
    raise TypeError(
        f"{type(tokenizer).__name__} gives no offsets and is not a byte tokenizer, so its tokens "
        f"cannot be placed on the text. {remedy}"
    )


def _name_of(tokenizer: Any) -> str:
    # A shared page should not show where the model is kept on disk.
    path = PurePath(tokenizer.name_or_path)
    return (path.name if path.is_absolute() else tokenizer.name_or_path) or type(tokenizer).__name__


def _special_ids_of(tokenizer: Any) -> dict[Role, int]:
    return ids_by_role(
        tokenizer.bos_token_id,
        tokenizer.eos_token_id,
        tokenizer.pad_token_id,
        tokenizer.unk_token_id,
    )


def _limit_of(tokenizer: Any) -> Limit | None:
    # transformers keeps the truncation of a tokenizer.json among the arguments it was made with.
    return model_limit(tokenizer.model_max_length, tokenizer.truncation_side, tokenizer.init_kwargs)
