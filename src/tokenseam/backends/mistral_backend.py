"""The adapters for Tekken vocabularies and for the objects of `mistral-common`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tokenseam._base.arrays import as_ints
from tokenseam._base.extras import import_extra
from tokenseam.backends.base import (
    Backend,
    Batch,
    ChatFormat,
    Encoded,
    Limit,
    ids_by_role,
)
from tokenseam.backends.mistral_chat import FileChat, ObjectChat, WrapperChat
from tokenseam.backends.sentencepiece_backend import SentencePieceBackend
from tokenseam.backends.tiktoken_backend import TiktokenBackend
from tokenseam.backends.transformers_settings import model_limit


class _MayHaveWrapper(Backend):
    """Takes the length limit of the transformers tokenizer that it came from, if there is one."""

    _wrapper: Any = None

    def follow(self, wrapper: Any) -> None:
        self._wrapper = wrapper
        self.limit = self._limit_of_wrapper()

    def is_current(self) -> bool:
        return self._wrapper is None or self.limit == self._limit_of_wrapper()

    def _limit_of_wrapper(self) -> Limit | None:
        return model_limit(self._wrapper.model_max_length, self._wrapper.truncation_side, {})


class TekkenBackend(_MayHaveWrapper, TiktokenBackend):
    """A tiktoken encoding whose special tokens come first. Typed, they are plain text.

    Args:
        pattern: What cuts a text into words.
        ranks: The bytes of each ordinary token, in the order of their ids.
        special_tokens: The pieces of the ids before those.
        adds_end: Whether a text gets the end token as well as the start token.
    """

    def __init__(
        self,
        pattern: str,
        ranks: Sequence[bytes],
        special_tokens: Sequence[str],
        adds_end: bool = False,
    ) -> None:
        tiktoken = import_extra("tiktoken", "tiktoken", "A Tekken tokenizer")
        ids = {piece: token_id for token_id, piece in enumerate(special_tokens)}
        # Adding one number to every rank keeps the order of the merges, and makes a rank its id.
        shifted = {spelled: token_id for token_id, spelled in enumerate(ranks, len(ids))}
        super().__init__(
            tiktoken.Encoding(
                "Tekken", pat_str=pattern, mergeable_ranks=shifted, special_tokens=ids
            )
        )
        self._arguments = (pattern, ranks, special_tokens, adds_end)
        self._special_token_ids = ids
        self.special_ids = ids_by_role(*map(ids.get, ("<s>", "</s>", "<pad>", "<unk>")))
        self._before, self._after = [ids["<s>"]], [ids["</s>"]] if adds_end else []

    def encode(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
    ) -> Encoded:
        own = super().encode(text, split_special_tokens=split_special_tokens)
        if not add_special_tokens:
            return own
        ids = np.concatenate([as_ints(self._before), own.ids, as_ints(self._after)])
        lengths = (len(self._before), len(own.ids), len(self._after))
        return Encoded(ids, np.repeat([True, False, True], lengths))

    def encode_ids(
        self,
        texts: list[str],
        *,
        add_special_tokens: bool = False,
        split_special_tokens: bool | None = None,
    ) -> Batch:
        batch = super().encode_ids(texts, split_special_tokens=split_special_tokens)
        return batch.with_template(self._before, self._after) if add_special_tokens else batch

    def template(self, texts: int) -> list[list[int]]:
        return [self._before, *[self._after + self._before] * (texts - 1), self._after]

    def splits_special_tokens(self) -> bool:
        return True

    def id_of(self, piece: str) -> int | None:
        return self._special_token_ids.get(piece)

    def definition(self) -> bytes:
        return super().definition() + str(self.template(1)).encode()

    def recipe(self) -> Callable[[], object]:
        return partial(TekkenBackend, *self._arguments)


class _MistralSentencePiece(_MayHaveWrapper, SentencePieceBackend):
    """The tokenizers of Mistral's models before Tekken."""


def adapt_raw_tokenizer(tokenizer: Any) -> Backend:
    """Adapt a `Tekkenizer` or a `SentencePieceTokenizer`. Only its file says how chats go."""
    path = tokenizer._file_path
    return _adapt(tokenizer, None if path is None else FileChat(Path(path)))


def adapt_mistral_tokenizer(tokenizer: Any) -> Backend:
    return _adapt(tokenizer.instruct_tokenizer.tokenizer, ObjectChat(tokenizer))


def adapt_mistral_wrapper(wrapper: Any) -> Backend:
    """Adapt transformers' `MistralCommonBackend`, whose mode and version decide on an end token."""
    adds_end = len(wrapper.encode("")) > 1
    raw = wrapper.tokenizer.instruct_tokenizer.tokenizer
    backend = _adapt(raw, WrapperChat(wrapper), adds_end)
    backend.follow(wrapper)
    return backend


def _adapt(raw: Any, chat: ChatFormat | None, adds_end: bool = False) -> _MayHaveWrapper:
    backend: _MayHaveWrapper
    model = raw._model
    if hasattr(model, "serialized_model_proto"):
        saved = model.serialized_model_proto()
        processor = type(model)(model_proto=saved, add_bos=True, add_eos=adds_end)
        backend = _MistralSentencePiece(processor)
    else:
        ranks = sorted(model._mergeable_ranks, key=model._mergeable_ranks.get)
        pieces = [raw.id_to_piece(token_id) for token_id in range(raw.num_special_tokens)]
        backend = TekkenBackend(model._pat_str, ranks, pieces, adds_end)
    if raw._file_path is not None:
        backend.name = Path(raw._file_path).name
    backend.chat_format = chat
    return backend
