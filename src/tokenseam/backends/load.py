"""Turn a name, a path or an object into a backend."""

import os
import pkgutil
from pathlib import Path

from tokenseam.backends.base import Backend
from tokenseam.backends.libraries.tokenizers import IS_VERSION_1

_COMPILED = "tokenizers.version_1:CompiledBackend"

# By a class's package and name, so that no optional library is imported to check a type. An
# adapter is `module:function`, and is imported when it is first needed.
_ADAPTERS = {
    ("tokenizers", "Tokenizer"): (
        _COMPILED if IS_VERSION_1 else "tokenizers.version_0:TokenizersBackend"
    ),
    ("tokenizers", "CompiledTokenizer"): _COMPILED,
    ("tokenizers", "BaseTokenizer"): "tokenizers.version_0:adapt_wrapper",
    ("transformers", "PreTrainedTokenizerBase"): "transformers.fast:adapt_transformers",
    ("transformers", "MistralCommonBackend"): "mistral:adapt_mistral_wrapper",
    ("transformers", "MistralCommonTokenizer"): "mistral:adapt_mistral_wrapper",
    ("mistral_common", "MistralTokenizer"): "mistral:adapt_mistral_tokenizer",
    ("mistral_common", "Tekkenizer"): "mistral:adapt_raw_tokenizer",
    ("mistral_common", "SentencePieceTokenizer"): "mistral:adapt_raw_tokenizer",
    ("tiktoken", "Encoding"): "tiktoken:TiktokenBackend",
    ("sentencepiece", "SentencePieceProcessor"): "sentencepiece:SentencePieceBackend",
    ("tokenseam", "SequenceBPE"): "sequence:SequenceBackend",
}


def adapt(tokenizer: object) -> Backend:
    """Use the adapter of the object's own class, or else of the nearest that it inherits from."""
    if isinstance(tokenizer, Backend):
        return tokenizer
    for ancestor in type(tokenizer).__mro__:
        package = ancestor.__module__.partition(".")[0]
        if adapter := _ADAPTERS.get((package, ancestor.__name__)):
            backend: Backend = pkgutil.resolve_name(f"{__package__}.libraries.{adapter}")(tokenizer)
            return backend
    raise TypeError(
        f"Cannot get tokens with offsets from an object of type {type(tokenizer).__name__}. Pass a "
        "tokenizer from tokenizers, transformers, tiktoken or sentencepiece, a Hub name or a path."
    )


def load_backend(tokenizer: object) -> Backend:
    """Accept every form of tokenizer that the public API takes."""
    if not isinstance(tokenizer, str | os.PathLike):
        return adapt(tokenizer)
    from tokenseam.backends.files.names import load_name_or_path

    return load_name_or_path(tokenizer)


def files_of(tokenizer: object) -> list[Path]:
    """List the local files that make up a tokenizer given as a path."""
    if not isinstance(tokenizer, str | os.PathLike):
        return []
    from tokenseam.backends.files.names import files_at

    return files_at(Path(tokenizer).expanduser())
