"""The GGUF files of llama.cpp, Ollama and LM Studio, which hold the tokenizer with the weights."""

from pathlib import Path

from tokenseam._base.findings import Finding
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import Messages
from tokenseam.backends.chat.formats import ChatOptions, JinjaChat
from tokenseam.backends.files.gguf.conversion import convert
from tokenseam.backends.files.gguf.vocabulary import MAGIC, GGUFVocabulary
from tokenseam.backends.files.tokenizer_json import build
from tokenseam.backends.settings import ids_by_role, model_limit

_TEMPLATE_KEY = "tokenizer.chat_template"
_NO_PRE_TOKENIZER = Finding(
    "default-pre-tokenizer",
    "warning",
    "This GGUF file names no pre-tokenizer, so it gets llama.cpp's default one. These are the ids "
    "that llama.cpp gives, but the model was probably trained on other cuts. Convert it again.",
)


def starts_as_gguf(path: Path) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def read(path: Path) -> Backend:
    vocabulary = GGUFVocabulary(path)
    backend = build(convert(vocabulary), str(path))
    has_default_cuts = vocabulary.model == "gpt2" and not vocabulary.setting("pre", "")
    architecture = vocabulary.metadata.get("general.architecture")
    return backend.with_settings(
        special_ids=ids_by_role(*map(vocabulary.special_ids.get, ("bos", "eos", "pad", "unk"))),
        limit=model_limit(vocabulary.metadata.get(f"{architecture}.context_length"), "right"),
        chat_format=_GGUFChat(vocabulary, *backend.template_ends()),
        findings=(_NO_PRE_TOKENIZER,) if has_default_cuts else (),
        is_converted=True,
    )


class _GGUFChat(JinjaChat):
    """A prompt has the start and end tokens that the file asks for, once, as in llama.cpp."""

    def __init__(self, vocabulary: GGUFVocabulary, before: list[int], after: list[int]) -> None:
        pieces = vocabulary.pieces
        templates = {
            key.removeprefix(_TEMPLATE_KEY).removeprefix(".") or "default": value
            for key, value in vocabulary.metadata.items()
            if key.startswith(_TEMPLATE_KEY) and value and isinstance(value, str)
        }
        variables = {f"{role}_token": pieces[i] for role, i in vocabulary.special_ids.items()}
        super().__init__(templates, variables)
        self._start = "".join(pieces[token_id] for token_id in before)
        self._end = "".join(pieces[token_id] for token_id in after)

    def write(self, messages: Messages, options: ChatOptions) -> str:
        text = super().write(messages, options)
        return self._start + text.removeprefix(self._start).removesuffix(self._end) + self._end
