"""One engine for each tokenizer library, and the choice among them."""

import pkgutil

from tokenseam.backends.base import Backend
from tokenseam.backends.engine import Engine

# By a class's package and name, so that no optional library is imported to check a type. An
# adapter is `module:function`, returns an engine or a backend, and is imported when it is needed.
_ADAPTERS = {
    ("tokenizers", "Tokenizer"): "tokenizers:engine_of",
    ("tokenizers", "CompiledTokenizer"): "tokenizers:engine_of",
    ("tokenizers", "BaseTokenizer"): "tokenizers:engine_of_wrapper",
    ("transformers", "PreTrainedTokenizerBase"): "transformers.fast:engine_of",
    ("transformers", "MistralCommonBackend"): "mistral:adapt_wrapper",
    ("transformers", "MistralCommonTokenizer"): "mistral:adapt_wrapper",
    ("mistral_common", "MistralTokenizer"): "mistral:adapt_tokenizer",
    ("mistral_common", "Tekkenizer"): "mistral:adapt_raw",
    ("mistral_common", "SentencePieceTokenizer"): "mistral:adapt_raw",
    ("tiktoken", "Encoding"): "tiktoken:TiktokenEngine",
    ("sentencepiece", "SentencePieceProcessor"): "sentencepiece:SentencePieceEngine",
    ("tokenseam", "SequenceBPE"): "sequence:SequenceEngine",
}


def find_adapter(tokenizer: object) -> str | None:
    """Name the adapter of the object's own class, or else of the nearest that it inherits from."""
    classes = ((one.__module__.partition(".")[0], one.__name__) for one in type(tokenizer).__mro__)
    return next(filter(None, map(_ADAPTERS.get, classes)), None)


def adapt(tokenizer: object) -> Backend:
    if isinstance(tokenizer, Backend):
        return tokenizer
    if isinstance(tokenizer, Engine):
        return Backend.of(tokenizer)
    if adapter := find_adapter(tokenizer):
        return adapt(pkgutil.resolve_name(f"{__name__}.{adapter}")(tokenizer))
    raise TypeError(
        f"Cannot get tokens with offsets from an object of type {type(tokenizer).__name__}. Pass a "
        "tokenizer from tokenizers, transformers, tiktoken or sentencepiece, a Hub name or a path."
    )
