"""Choose the adapter for a tokenizer object."""

import pkgutil

from tokenseam.backends.base import Backend
from tokenseam.backends.tokenizers_version import IS_VERSION_1

_COMPILED = "compiled_backend:CompiledBackend"

# By a class's package and name, so that no optional library is imported to check a type. An
# adapter is `module:function`, and is imported when it is first needed.
_ADAPTERS = {
    ("tokenizers", "Tokenizer"): (
        _COMPILED if IS_VERSION_1 else "tokenizers_backend:TokenizersBackend"
    ),
    ("tokenizers", "CompiledTokenizer"): _COMPILED,
    ("tokenizers", "BaseTokenizer"): "tokenizers_backend:adapt_wrapper",
    ("transformers", "PreTrainedTokenizerBase"): "transformers_backend:adapt_transformers",
    ("transformers", "MistralCommonBackend"): "mistral_backend:adapt_mistral_wrapper",
    ("transformers", "MistralCommonTokenizer"): "mistral_backend:adapt_mistral_wrapper",
    ("mistral_common", "MistralTokenizer"): "mistral_backend:adapt_mistral_tokenizer",
    ("mistral_common", "Tekkenizer"): "mistral_backend:adapt_raw_tokenizer",
    ("mistral_common", "SentencePieceTokenizer"): "mistral_backend:adapt_raw_tokenizer",
    ("tiktoken", "Encoding"): "tiktoken_backend:TiktokenBackend",
    ("sentencepiece", "SentencePieceProcessor"): "sentencepiece_backend:SentencePieceBackend",
    ("tokenseam", "SequenceBPE"): "sequence_backend:SequenceBackend",
}


def adapt(tokenizer: object) -> Backend:
    """Use the adapter of the object's own class, or else of the nearest that it inherits from."""
    if isinstance(tokenizer, Backend):
        return tokenizer
    for ancestor in type(tokenizer).__mro__:
        package = ancestor.__module__.partition(".")[0]
        if adapter := _ADAPTERS.get((package, ancestor.__name__)):
            backend: Backend = pkgutil.resolve_name(f"{__package__}.{adapter}")(tokenizer)
            return backend
    raise TypeError(
        f"Cannot get tokens with offsets from an object of type {type(tokenizer).__name__}. Pass a "
        "tokenizer from tokenizers, transformers, tiktoken or sentencepiece, a Hub name or a path."
    )
