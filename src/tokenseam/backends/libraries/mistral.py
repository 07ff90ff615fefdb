"""Tekken vocabularies, and the objects of `mistral-common`, which encode chats straight to ids."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from tokenseam._base.checks import import_extra
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import Messages
from tokenseam.backends.chat.formats import ChatFormat, ChatOptions
from tokenseam.backends.engine import Engine
from tokenseam.backends.libraries.sentencepiece import SentencePieceEngine
from tokenseam.backends.libraries.tiktoken import TiktokenEngine
from tokenseam.backends.libraries.tiktoken import private_parts as tiktoken_parts
from tokenseam.backends.settings import Limit, ModelSettings, ids_by_role, model_limit


class MistralChat(ChatFormat):
    """The prompt's text is what its ids spell.

    Args:
        source: A `MistralTokenizer`, transformers' `MistralCommonBackend`, or the path of a file.
        engine: Its vocabulary.
    """

    takes_template = False

    def __init__(self, source: Any, engine: Engine) -> None:
        self._engine = engine
        self._source = source.absolute() if isinstance(source, Path) else source

    def _tokenizer(self, messages: Messages, options: ChatOptions) -> Any:
        if not isinstance(source := self._source, Path):
            return source
        # A file has no mode, so a chat that ends with an answer is read as training data.
        is_continued = options.get("continue_final_message") or messages[-1].get("prefix")
        is_training = messages[-1]["role"] == "assistant" and not is_continued
        return _load(source, source.stat().st_mtime_ns, "finetuning" if is_training else "test")

    def write(self, messages: Messages, options: ChatOptions) -> str:
        entries = map(self._engine.look_up, self.ids(messages, options))
        return b"".join(entry.bytes for entry in entries if entry).decode()

    def ids(self, messages: Messages, options: ChatOptions) -> list[int]:
        # mistral-common would download an image, and put tokens for it that spell nothing.
        for message in messages:
            content = message.get("content")
            for part in content if isinstance(content, list | tuple) else []:
                if part.get("type", "text").startswith(("image", "audio", "input_audio")):
                    raise ValueError(f"only text can be drawn, so leave out the {part['type']}")
        given = {name: value for name, value in options.items() if value is not None}
        # Its requests refuse ShareGPT's keys, which are kept beside the role for templates.
        plain = [{key: one[key] for key in one.keys() - {"from", "value"}} for one in messages]
        if hasattr(self._source, "apply_chat_template"):
            return list(self._source.apply_chat_template(plain, **given, return_dict=False))
        given.pop("add_generation_prompt", None)  # Nothing opens the assistant's turn.
        requests = import_module("mistral_common.protocol.instruct.request")
        request = requests.ChatCompletionRequest.from_openai(plain, **given)
        return list(self._tokenizer(messages, options).encode_chat_completion(request).tokens)


@lru_cache(maxsize=2)
def _load(path: Path, modified: int, mode: str) -> Any:
    import_extra("mistral_common", "mistral", "A chat under a Mistral tokenizer")
    mistral = import_module("mistral_common.tokens.tokenizers.mistral")
    if not mistral.is_tekken(path) and not mistral.is_sentencepiece(path):
        raise ValueError(f"mistral-common goes by a file's name, so rename {path} to tekken.json")
    return mistral.MistralTokenizer.from_file(path, mistral.ValidationMode(mode))


class TekkenEngine(TiktokenEngine):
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
        parts = {"pat_str": pattern, "mergeable_ranks": shifted, "special_tokens": ids}
        super().__init__(tiktoken.Encoding("Tekken", **parts))
        self._arguments = (pattern, ranks, special_tokens, adds_end)
        self.before, self.after = [ids["<s>"]], [ids["</s>"]] if adds_end else []

    def __reduce__(self) -> tuple[object, ...]:
        return TekkenEngine, self._arguments

    def read_settings(self) -> ModelSettings:
        roles = ids_by_role(*map(self.id_of, ("<s>", "</s>", "<pad>", "<unk>")))
        return ModelSettings("Tekken", roles, splits_special_tokens=True)

    def identity(self) -> bytes:
        return super().identity() + str([self.before, self.after]).encode()


def private_parts(raw: Any) -> tuple[Any, Path | None]:
    """Return the encoder inside a `Tekkenizer` or a `SentencePieceTokenizer`, and its file."""
    return raw._model, None if raw._file_path is None else Path(raw._file_path)


def adapt_raw(raw: Any, source: Any = None, adds_end: bool = False) -> Backend:
    """Adapt a `Tekkenizer` or a `SentencePieceTokenizer`. `source`, or its file, writes chats."""
    engine: Engine
    model, path = private_parts(raw)
    if hasattr(model, "serialized_model_proto"):  # As in Mistral's models before Tekken.
        saved = model.serialized_model_proto()
        engine = SentencePieceEngine(type(model)(model_proto=saved, add_bos=True, add_eos=adds_end))
    else:
        parts = tiktoken_parts(model)
        ranks = sorted(parts["mergeable_ranks"], key=parts["mergeable_ranks"].get)
        pieces = [raw.id_to_piece(token_id) for token_id in range(raw.num_special_tokens)]
        engine = TekkenEngine(parts["pat_str"], ranks, pieces, adds_end)
    own = engine.read_settings()
    chat = MistralChat(source or path, engine) if source or path else None
    return Backend(engine, replace(own, name=path.name if path else own.name, chat_format=chat))


def adapt_tokenizer(tokenizer: Any) -> Backend:
    return adapt_raw(tokenizer.instruct_tokenizer.tokenizer, tokenizer)


def adapt_wrapper(wrapper: Any) -> Backend:
    """Adapt transformers' `MistralCommonBackend`, whose mode and version decide on an end token."""
    adds_end = len(wrapper.encode("")) > 1
    inner = adapt_raw(wrapper.tokenizer.instruct_tokenizer.tokenizer, wrapper, adds_end)

    def read_limit() -> Limit | None:
        return model_limit(wrapper.model_max_length, wrapper.truncation_side)

    limit = read_limit()
    return Backend(
        inner.engine, replace(inner.settings, limit=limit), lambda: read_limit() == limit
    )
