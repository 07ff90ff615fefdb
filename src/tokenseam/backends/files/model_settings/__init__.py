"""Read `tokenizer_config.json` and the files that go with it, as transformers does."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tokenseam.backends.chat.formats import JinjaChat
from tokenseam.backends.files import Folder, reading
from tokenseam.backends.settings import Limit, model_limit

# These classes run tokenizer.json as it is.
GENERIC = ("PreTrainedTokenizer", "TokenizersBackend")


class TokenizerClass(NamedTuple):
    """The settings that a class starts from, and which of them it builds into its pipeline.

    Attributes:
        defaults: What holds unless `tokenizer_config.json` says otherwise.
        prefix_space: The pre-tokenizer that `add_prefix_space` changes, if any.
        language_code: On which side of the text the class puts the token of `src_lang`.
    """

    defaults: Mapping[str, Any]
    prefix_space: Literal["ByteLevel", "Metaspace"] | None = None
    language_code: Literal["before", "after"] | None = None


def _tokens(**pieces: str) -> dict[str, Any]:
    return {f"{role}_token": piece for role, piece in pieces.items()}


_END = "<|endoftext|>"
_BERT = _tokens(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_GPT2 = _tokens(bos=_END, eos=_END, unk=_END)
_LLAMA = _tokens(bos="<s>", eos="</s>", unk="<unk>")
_ROBERTA = _LLAMA | _tokens(sep="</s>", pad="<pad>", cls="<s>", mask="<mask>")
_INFILLING = _tokens(prefix="▁<PRE>", middle="▁<MID>", suffix="▁<SUF>", eot="▁<EOT>")
_NO_SPACE = {"add_prefix_space": False}
_UNCASED = {"do_lower_case": True, "strip_accents": None, "tokenize_chinese_chars": True}
_ENGLISH = {"src_lang": "en_XX"}

# Those that are BERT's own tokenizer under another name.
BERT_FAMILY = ("bert", "convbert", "distilbert", "electra", "lxmert", "mobilebert", "squeezebert")

# By a class's name without "Tokenizer", or a model's type, in lower case and without punctuation.
_CLASSES = {
    **dict.fromkeys(BERT_FAMILY, TokenizerClass(_BERT | _UNCASED)),
    "mpnet": TokenizerClass(_ROBERTA | _tokens(unk="[UNK]") | _UNCASED),
    **dict.fromkeys(
        ("gpt2", "codegen", "gptj", "gptneo", "gptneox", "whisper"),
        TokenizerClass(_GPT2 | _NO_SPACE, "ByteLevel"),
    ),
    **dict.fromkeys(
        ("roberta", "bart", "led", "longformer", "mvp"),
        TokenizerClass(_ROBERTA | _NO_SPACE, "ByteLevel"),
    ),
    "blenderbot": TokenizerClass(_ROBERTA, "ByteLevel"),
    "deberta": TokenizerClass(_BERT | _tokens(bos="[CLS]", eos="[SEP]") | _NO_SPACE, "ByteLevel"),
    **dict.fromkeys(
        ("albert", "debertav2"), TokenizerClass(_tokens(bos="[CLS]", eos="[SEP]", sep="[SEP]"))
    ),
    **dict.fromkeys(("xlmroberta", "camembert"), TokenizerClass(_ROBERTA)),
    **dict.fromkeys(
        ("t5", "mt5"), TokenizerClass(_tokens(eos="</s>", unk="<unk>", pad="<pad>"), "Metaspace")
    ),
    "llama": TokenizerClass(_LLAMA, "Metaspace"),
    "codellama": TokenizerClass(_LLAMA | _INFILLING | _tokens(fill="<FILL_ME>")),
    "gemma": TokenizerClass(_tokens(bos="<bos>", eos="<eos>", unk="<unk>", pad="<pad>")),
    "qwen2": TokenizerClass(_tokens(eos=_END, unk=_END, pad=_END)),
    "mbart": TokenizerClass(_ROBERTA | _ENGLISH, language_code="after"),
    "mbart50": TokenizerClass(_ROBERTA | _ENGLISH, language_code="before"),
    "nllb": TokenizerClass(_ROBERTA | {"src_lang": "eng_Latn"}, language_code="before"),
}


def family_of(class_or_model_type: str) -> str:
    """Give `XLMRobertaTokenizerFast` and `xlm-roberta` one name."""
    bare = class_or_model_type.removesuffix("Fast").removesuffix("Tokenizer")
    return "".join(filter(str.isalnum, bare.lower()))


def class_of(family: str) -> TokenizerClass:
    return _CLASSES.get(family, TokenizerClass({}, "ByteLevel"))


CONFIG = "tokenizer_config.json"
MODEL_CONFIG = "config.json"
_SPECIAL_TOKENS, _ADDED_TOKENS = "special_tokens_map.json", "added_tokens.json"
_SENTENCE_CONFIG = "sentence_bert_config.json"
SETTINGS_FILES = (CONFIG, MODEL_CONFIG, _SPECIAL_TOKENS, _ADDED_TOKENS, _SENTENCE_CONFIG)

# The arguments of an `AddedToken`.
TokenFields = dict[str, Any]

# transformers gives new special tokens their ids in this order.
_NAMED_TOKENS = [f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")]
_TOKEN_LISTS = ("additional_special_tokens", "extra_special_tokens")
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


class ModelFiles:
    """What a model's folder says about its tokenizer, beyond the vocabulary.

    Attributes:
        folder: Where its files are.
        stated: The settings that the files hold.
        values: Those, and the defaults of the tokenizer's class.
        model_config: The model's `config.json`. It is read only if nothing else names the class.
        class_name: The transformers class that the files name, or else the model's type, or "".
        stated_pieces: The special tokens that the files name.
        numbered_tokens: The added tokens that the files give an id.
        overrides_tokens: Whether those replace the entries of `tokenizer.json`.
    """

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.stated = self._read(CONFIG)
        self.overrides_tokens = "added_tokens_decoder" in self.stated
        if not self.overrides_tokens:
            self.stated |= self._read(_SPECIAL_TOKENS)
        self.model_config = {} if self.stated.get("tokenizer_class") else self._read(MODEL_CONFIG)
        naming = self.stated | self.model_config
        self.class_name = str(naming.get("tokenizer_class") or naming.get("model_type") or "")
        self.family = family_of(self.class_name)
        self.tokenizer_class = class_of(self.family)
        self.values = {**self.tokenizer_class.defaults, **self.stated}
        added = {} if self.overrides_tokens else self._read(_ADDED_TOKENS)
        label = f"A token in the {CONFIG} of {folder.origin}, or in a file beside it,"
        with reading(label, "as transformers writes it"):
            self.stated_pieces = {one["content"] for one in self.special_tokens(stated_only=True)}
            self.numbered_tokens = dict(sorted(self._numbered_tokens(added).items()))

    @property
    def is_generic(self) -> bool:
        """Whether the class is one that builds no setting into the pipeline."""
        return self.class_name.removesuffix("Fast") in GENERIC

    @cached_property
    def sentence_config(self) -> dict[str, Any]:
        """What a model of sentence-transformers adds."""
        return self._read(_SENTENCE_CONFIG)

    @property
    def limit(self) -> Limit | None:
        """The limit of the call that loads this model. No such call applies a saved truncation."""
        side, values = self.values.get("truncation_side"), self.values
        own = values.get("model_max_length", values.get("max_len"))
        tokens = self.sentence_config.get("max_seq_length") or own
        return model_limit(tokens, side, is_requested=bool(self.sentence_config))

    def piece(self, key: str) -> str | None:
        """Return the text of a named token, such as `eos_token`."""
        return self.named_pieces().get(key)

    def named_pieces(self) -> dict[str, str]:
        """Return every named token's text. A chat template can use each as a variable."""
        return {key: token["content"] for key, token in _named_tokens(self.values).items()}

    def special_tokens(self, *, stated_only: bool = False) -> list[TokenFields]:
        values = self.stated if stated_only else self.values
        tokens = list(_named_tokens(values).values())
        for key in _TOKEN_LISTS:
            listed = values.get(key) or []
            if isinstance(listed, str):
                raise TypeError(f"{key} is not a list")
            tokens += [] if isinstance(listed, dict) else map(_special_token, listed)
        return tokens

    def _numbered_tokens(self, added: dict[str, Any]) -> dict[int, TokenFields]:
        if self.overrides_tokens:
            listed = self.stated["added_tokens_decoder"] or {}
            return {int(token_id): _token_fields(fields) for token_id, fields in listed.items()}
        return {
            int(token_id): _token_fields({"content": piece, "special": piece in self.stated_pieces})
            for piece, token_id in added.items()
        }

    def _read(self, filename: str) -> dict[str, Any]:
        if (path := self.folder.get(filename)) is None:
            return {}
        with reading(f"The {filename} of {self.folder.origin}", "a valid JSON object"):
            return {**json.loads(path.read_bytes())}


def _named_tokens(values: dict[str, Any]) -> dict[str, TokenFields]:
    """Find the tokens that have a role: the usual ones, then others such as `image_token`."""
    own = {
        key: value
        for key, value in values.items()
        if key.endswith("_token") and key not in _NAMED_TOKENS and isinstance(value, str | dict)
    }
    for key in _TOKEN_LISTS:
        own |= values[key] if isinstance(values.get(key), dict) else {}
    usual = {key: values.get(key) for key in _NAMED_TOKENS}
    named = usual | (own or values.get("model_specific_special_tokens") or {})
    return {key: _special_token(token) for key, token in named.items() if token}


def _special_token(saved: Any) -> TokenFields:
    return _token_fields(
        ({"content": saved} if isinstance(saved, str) else saved) | {"special": True}
    )


def _token_fields(saved: dict[str, Any]) -> TokenFields:
    if not isinstance(saved["content"], str):
        raise TypeError(f"{saved['content']!r} is not a string")
    fields = {"normalized": not saved.get("special"), **saved}
    return {"content": saved["content"], **{flag: bool(fields.get(flag)) for flag in _FLAGS}}


_DEFAULT = "chat_template.jinja"
_MORE_TEMPLATES = "additional_chat_templates"


class ModelChat(JinjaChat):
    """Asks the Hub for a template only when a chat needs it, since most uses have none."""

    def __init__(self, settings: ModelFiles) -> None:
        super().__init__({}, settings.named_pieces())
        self._folder, self._stated = settings.folder, settings.values.get("chat_template") or {}
        if self._folder.is_local:
            # The folder may change or go. A damaged template is reported when it is used.
            with suppress(KeyError, OSError, TypeError, ValueError):
                self.sources  # noqa: B018

    def __getstate__(self) -> dict[str, Any]:
        # The templates go along, since the other process may not reach the Hub.
        return {**vars(self), "sources": self.sources}

    @cached_property
    def sources(self) -> Mapping[str, str]:
        names = [file.stem for file in self._folder.glob(_filename("*"))]
        if not self._folder.is_local and self._in_file("default"):
            names = ["tool_use"]  # The Hub is asked for any other name when it is used.
        found = {name: self._in_file(name) for name in ("default", *names)}
        return {name: text for name, text in found.items() if text} or self._in_settings

    def find(self, name: str) -> str | None:
        if name in self.sources:
            return self.sources[name]
        if self._in_settings and self.sources is self._in_settings:
            return None
        if name == "tool_use" and not self.sources:
            return None
        found = self._in_file(name) if Path(name).name == name else None
        if found is None and _filename(name) in self._folder.unchecked:
            remedy = 'chat_template="default"' if self.sources else "a Jinja text as chat_template"
            raise ValueError(
                f"A chat template of {self._folder.origin} could not be looked up: "
                f"{_filename(name)} is not in the cache, and the Hub cannot be reached. Use it "
                f"once while online, or pass {remedy}."
            )
        return found

    def _in_file(self, name: str) -> str | None:
        file = self._folder.get(_filename(name))
        return file.read_text("utf-8-sig") if file else None

    @cached_property
    def _in_settings(self) -> dict[str, str]:
        if isinstance(saved := self._stated, list):
            return {one["name"]: one["template"] for one in saved}
        return {"default": saved} if isinstance(saved, str) else dict(saved)


def _filename(name: str) -> str:
    return _DEFAULT if name == "default" else f"{_MORE_TEMPLATES}/{name}.jinja"
