"""Choose the adapter for a tokenizer object."""

from tokenizers import Tokenizer
from tokenizers.implementations import BaseTokenizer

from tokenseam.backends.base import Backend
from tokenseam.backends.sentencepiece_backend import SentencePieceBackend
from tokenseam.backends.sequence_backend import SequenceBackend
from tokenseam.backends.tiktoken_backend import TiktokenBackend
from tokenseam.backends.tokenizers_backend import TokenizersBackend
from tokenseam.backends.transformers_backend import adapt_transformers


def adapt(tokenizer: object) -> Backend:
    if isinstance(tokenizer, Backend):
        return tokenizer
    if isinstance(tokenizer, Tokenizer):
        return TokenizersBackend(tokenizer)
    if isinstance(tokenizer, BaseTokenizer):
        return TokenizersBackend(tokenizer._tokenizer)
    # Classes are recognised by name, so that no optional library is imported to check a type.
    ancestry = {(cls.__module__.split(".")[0], cls.__name__) for cls in type(tokenizer).__mro__}
    if ("transformers", "PreTrainedTokenizerBase") in ancestry:
        return adapt_transformers(tokenizer)
    if ("tiktoken", "Encoding") in ancestry:
        return TiktokenBackend(tokenizer)
    if ("sentencepiece", "SentencePieceProcessor") in ancestry:
        return SentencePieceBackend(tokenizer)
    if ("tokenseam", "SequenceBPE") in ancestry:
        return SequenceBackend(tokenizer)
    raise TypeError(
        f"Cannot get tokens with offsets from an object of type {type(tokenizer).__name__}. Pass a "
        "tokenizer from tokenizers, transformers, tiktoken or sentencepiece, a Hub name or a path."
    )
