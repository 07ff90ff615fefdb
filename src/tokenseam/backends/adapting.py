"""Choose the adapter for a tokenizer object."""

from collections.abc import Callable
from typing import Any

from tokenseam.backends.base import Backend
from tokenseam.backends.compiled_backend import CompiledBackend
from tokenseam.backends.mistral_backend import (
    adapt_mistral_tokenizer,
    adapt_mistral_wrapper,
    adapt_raw_tokenizer,
)
from tokenseam.backends.sentencepiece_backend import SentencePieceBackend
from tokenseam.backends.sequence_backend import SequenceBackend
from tokenseam.backends.tiktoken_backend import TiktokenBackend
from tokenseam.backends.tokenizers_backend import TokenizersBackend
from tokenseam.backends.tokenizers_version import IS_VERSION_1
from tokenseam.backends.transformers_backend import adapt_transformers

# By a class's package and name, so that no optional library is imported to check a type.
_ADAPTERS: dict[tuple[str, str], Callable[[Any], Backend]] = {
    ("tokenizers", "Tokenizer"): CompiledBackend if IS_VERSION_1 else TokenizersBackend,
    ("tokenizers", "CompiledTokenizer"): CompiledBackend,
    ("tokenizers", "BaseTokenizer"): lambda wrapper: TokenizersBackend(wrapper._tokenizer),
    ("transformers", "PreTrainedTokenizerBase"): adapt_transformers,
    ("transformers", "MistralCommonBackend"): adapt_mistral_wrapper,
    ("transformers", "MistralCommonTokenizer"): adapt_mistral_wrapper,
    ("mistral_common", "MistralTokenizer"): adapt_mistral_tokenizer,
    ("mistral_common", "Tekkenizer"): adapt_raw_tokenizer,
    ("mistral_common", "SentencePieceTokenizer"): adapt_raw_tokenizer,
    ("tiktoken", "Encoding"): TiktokenBackend,
    ("sentencepiece", "SentencePieceProcessor"): SentencePieceBackend,
    ("tokenseam", "SequenceBPE"): SequenceBackend,
}


def adapt(tokenizer: object) -> Backend:
    """Use the adapter of the object's own class, or else of the nearest that it inherits from."""
    if isinstance(tokenizer, Backend):
        return tokenizer
    for ancestor in type(tokenizer).__mro__:
        package = ancestor.__module__.partition(".")[0]
        if adapter := _ADAPTERS.get((package, ancestor.__name__)):
            return adapter(tokenizer)
    raise TypeError(
        f"Cannot get tokens with offsets from an object of type {type(tokenizer).__name__}. Pass a "
        "tokenizer from tokenizers, transformers, tiktoken or sentencepiece, a Hub name or a path."
    )
