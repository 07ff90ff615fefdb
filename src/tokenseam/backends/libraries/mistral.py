"""Tekken vocabularies, and the objects of `mistral-common`, which encode chats straight to ids."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from tokenseam._base.arrays import as_ints
from tokenseam._base.extras import import_extra
from tokenseam.backends.base import Backend, ChatFormat, Limit, Messages, ids_by_role
from tokenseam.backends.libraries.sentencepiece import SentencePieceBackend
from tokenseam.backends.libraries.tiktoken import TiktokenBackend
from tokenseam.backends.libraries.transformers import model_limit
from tokenseam.backends.tokens import Batch, Encoded, fallback_byte


class _MistralChat(ChatFormat):
    """The prompt's text is what its ids spell."""

    takes_template = False

    @abstractmethod
    def _tokenizer(self, is_training: bool) -> Any:
        """Return the `MistralTokenizer`. `is_training` tells that the chat ends with an answer."""

    def write(self, messages: Messages, settings: Mapping[str, Any]) -> str:
        raw = self._tokenizer(_is_training(messages, settings)).instruct_tokenizer.tokenizer
        ids = self.ids(messages, settings)
        return b"".join(_spell(raw, token_id) for token_id in ids).decode()

    def ids(self, messages: Messages, settings: Mapping[str, Any]) -> list[int]:
        # mistral-common would download an image, and put tokens for it that spell nothing.
        for message in messages:
            content = message.get("content")
            for part in content if isinstance(content, list | tuple) else []:
                if part.get("type", "text").startswith(("image", "audio", "input_audio")):
                    raise ValueError(f"only text can be drawn, so leave out the {part['type']}")
        given = {name: value for name, value in settings.items() if value is not None}
        return self._encode(messages, given)

    def _encode(self, messages: Messages, settings: dict[str, Any]) -> list[int]:
        tokenizer = self._tokenizer(_is_training(messages, settings))
        # Mistral's prompts have nothing that opens the assistant's turn.
        settings.pop("add_generation_prompt", None)
        requests = import_module("mistral_common.protocol.instruct.request")
        request = requests.ChatCompletionRequest.from_openai(list(map(dict, messages)), **settings)
        return list(tokenizer.encode_chat_completion(request).tokens)


class ObjectChat(_MistralChat):
    """By the user's `MistralTokenizer`, whose mode says which chats are valid."""

    def __init__(self, tokenizer: Any) -> None:
        self._source = tokenizer

    def _tokenizer(self, is_training: bool) -> Any:
        return self._source


class WrapperChat(ObjectChat):
    """By the user's `MistralCommonBackend`."""

    def _tokenizer(self, is_training: bool) -> Any:
        return self._source.tokenizer

    def _encode(self, messages: Messages, settings: dict[str, Any]) -> list[int]:
        return list(self._source.apply_chat_template(list(messages), **settings, return_dict=False))


class FileChat(_MistralChat):
    """By a file, which has no mode: a chat that ends with an answer is read as training data."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()

    def _tokenizer(self, is_training: bool) -> Any:
        mode = "finetuning" if is_training else "test"
        return _load(self._path, self._path.stat().st_mtime_ns, mode)


def _is_training(messages: Messages, settings: Mapping[str, Any]) -> bool:
    is_continued = settings.get("continue_final_message") or messages[-1].get("prefix")
    return messages[-1]["role"] == "assistant" and not is_continued


@lru_cache(maxsize=2)
def _load(path: Path, modified: int, mode: str) -> Any:
    import_extra("mistral_common", "mistral", "A chat under a Mistral tokenizer")
    mistral = import_module("mistral_common.tokens.tokenizers.mistral")
    if not mistral.is_tekken(path) and not mistral.is_sentencepiece(path):
        raise ValueError(f"mistral-common reads a file by its name, so call {path} tekken.json")
    return mistral.MistralTokenizer.from_file(path, mistral.ValidationMode(mode))


def _spell(raw: Any, token_id: int) -> bytes:
    if hasattr(raw, "id_to_byte_piece") and token_id >= raw.num_special_tokens:
        return bytes(raw._model.decode_single_token_bytes(token_id - raw.num_special_tokens))
    piece: str = raw.id_to_piece(token_id)
    return fallback_byte(piece) or piece.replace("▁", " ").encode()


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
