"""What the tokenizer classes of transformers assume where a model's settings are silent."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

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
