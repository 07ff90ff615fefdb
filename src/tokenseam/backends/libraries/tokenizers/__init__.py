"""The `tokenizers` library. Nothing outside this folder tells its two generations apart."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tokenizers import AddedToken, Tokenizer

from tokenseam.backends.engine import Engine

# Version 1.0 encodes only through a compiled copy of a tokenizer. It has no offsets or trainers.
IS_VERSION_1 = hasattr(Tokenizer, "compile")

_GET_VERSION_0 = 'run pip install "tokenizers<1".'
_SAVED_BY_VERSION_1 = re.compile(r'\A\s*\{\s*"version"\s*:\s*"2\.|"piece_normalizer":')


def engine_of(tokenizer: Any) -> Engine:
    if not IS_VERSION_1:
        from tokenseam.backends.libraries.tokenizers.version_0 import TokenizersEngine

        return TokenizersEngine(tokenizer)
    from tokenseam.backends.libraries.tokenizers.version_1 import CompiledEngine

    try:
        return CompiledEngine(tokenizer)
    except ValueError as error:
        raise _cannot_run("this tokenizer", error) from error


def engine_of_wrapper(wrapper: Any) -> Engine:
    """Adapt a class such as `ByteLevelBPETokenizer`, whose tokenizer is private."""
    return engine_of(wrapper._tokenizer)


def engine_of_json(text: str, label: str, added_tokens: Sequence[Mapping[str, Any]] = ()) -> Engine:
    """Read a tokenizer.json's text.

    Args:
        text: The JSON.
        label: What an error calls it.
        added_tokens: The arguments of each `AddedToken` to add after those that it lists.
    """
    try:
        tokenizer: Any = Tokenizer.from_str(text)
        tokenizer.add_tokens([AddedToken(**fields) for fields in added_tokens])
        tokenizer = tokenizer.compile() if IS_VERSION_1 else tokenizer
    except Exception as error:  # The library raises a bare Exception.
        raise unreadable(text, label, error) from error
    return engine_of(tokenizer)


def require_version_0(reason: str) -> None:
    """Stop under version 1.0. `reason` says what it cannot do."""
    if IS_VERSION_1:
        raise ImportError(f"tokenizers 1.0 {reason}, so {_GET_VERSION_0}")


def unreadable(text: str, label: str, error: Exception) -> ValueError:
    """Explain why a tokenizer.json's text was refused."""
    try:
        is_whole = "vocab" in json.loads(text)["model"]
    except (KeyError, TypeError, ValueError):
        is_whole = False
    if is_whole and bool(_SAVED_BY_VERSION_1.search(text)) != IS_VERSION_1:
        if IS_VERSION_1:
            return _cannot_run(label, error)
        return ValueError(
            f"{label} was saved by tokenizers 1.0, in a format that the installed 0.x cannot "
            'read. Run pip install "tokenizers>=1", or pass the file that it was made from.'
        )
    return ValueError(
        f"{label} is not a valid tokenizer.json ({error}). Download or save it again, or pass "
        "the model's folder."
    )


def _cannot_run(label: str, error: Exception) -> ValueError:
    return ValueError(
        f"tokenizers 1.0 cannot run {label} ({error}). Version 0.x runs more kinds of pipeline: "
        f"{_GET_VERSION_0}"
    )
