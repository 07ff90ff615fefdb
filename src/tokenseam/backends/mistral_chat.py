"""Chats as `mistral-common` encodes them: straight to ids, with no template."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from tokenseam._base.extras import import_extra
from tokenseam.backends.base import ChatFormat, Messages, fallback_byte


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
