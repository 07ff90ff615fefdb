"""The `tokenizer.json` of the `tokenizers` library. A file of no other format is taken for one."""

import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Tokenizer

from tokenseam._base.findings import Finding
from tokenseam._base.wording import listing, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.files import tekken_json
from tokenseam.backends.files.loader import Loader
from tokenseam.backends.files.model_settings import CONFIG, Settings, TokenFields, local_settings
from tokenseam.backends.files.model_settings import pipeline as configuring
from tokenseam.backends.libraries.sequence import SEQUENCE_FORMAT
from tokenseam.backends.libraries.tokenizers import GET_VERSION_0, IS_VERSION_1
from tokenseam.backends.libraries.tokenizers.version_0 import TokenizersBackend
from tokenseam.backends.libraries.tokenizers.version_1 import CompiledBackend
from tokenseam.backends.libraries.transformers.overrides import Infilling

FILENAME = "tokenizer.json"

_SAVED_BY_VERSION_1 = re.compile(r'\s*\{\s*"version"\s*:\s*"2\.')


def read(path: Path) -> object:
    """Read the file alone. Settings beside it change no id, so it is said if they would."""
    text = _text_of(path)
    try:
        backend = build(text, str(path))
    except ValueError:
        if tekken_json.is_tekken(content := text.encode()):
            return tekken_json.parse(content, path)
        raise
    if path.name != FILENAME or not path.with_name(CONFIG).is_file():
        return backend
    try:
        settings, definition = local_settings(path.parent), json.loads(text)
        ignored = configuring.edit_pipeline(definition, settings)
    except ValueError as error:
        backend.findings = (Finding("settings-not-read", "warning", str(error)),)
        return backend
    configuring.describe(backend, settings)
    ignored += [quoted(one["content"]) for one in configuring.tokens_to_add(definition, settings)]
    ignored += ["split_special_tokens"] if settings.values.get("split_special_tokens") else []
    if ignored:
        message = (
            f"The file is read alone, without these settings of the {CONFIG} beside it: "
            f"{listing(ignored)}. To apply them, pass the folder."
        )
        backend.findings = (Finding("setting-not-applied", "warning", message),)
    return backend


def read_in_model(path: Path, settings: Settings) -> Backend:
    return build_with_settings(_text_of(path), str(path), settings)


def build_with_settings(text: str, label: str, settings: Settings) -> Backend:
    """Make the adapter that gives the ids of `AutoTokenizer` for a tokenizer.json's text."""
    if not settings.values:
        backend = build(text, label)
        configuring.describe(backend, settings)
        return backend
    try:
        definition = json.loads(text)
        added = configuring.tokens_to_add(definition, settings)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise _refusal(text, label, error) from error
    if configuring.edit_pipeline(definition, settings):
        text = json.dumps(definition)
    splits = bool(settings.values.get("split_special_tokens"))
    backend = build(text, label, added, split_special_tokens=splits)
    configuring.describe(backend, settings)
    backend.findings = tuple(configuring.check(backend, settings))
    if fill_token := settings.piece("fill_token"):
        roles = ("prefix_token", "suffix_token", "middle_token")
        before, between, after = (backend.id_of(settings.piece(role) or "") for role in roles)
        if before is not None and between is not None and after is not None:
            make_backend = partial(build, Infilling.without_prefix_space(definition), label, added)
            backend.override = Infilling(
                fill_token, (before, between, after), backend.template_ends(), make_backend
            )
    return backend


def build(
    text: str,
    label: str,
    added_tokens: Sequence[TokenFields] = (),
    *,
    split_special_tokens: bool = False,
) -> Backend:
    """Make the adapter for a tokenizer.json's text, under either version of the library.

    Args:
        text: The JSON.
        label: What an error calls it.
        added_tokens: Tokens to add after those that it lists.
        split_special_tokens: Whether a typed special token is plain text unless a call says so.
    """
    try:
        tokenizer: Any = Tokenizer.from_str(text)
        tokenizer.add_tokens([AddedToken(**fields) for fields in added_tokens])
        tokenizer = tokenizer.compile() if IS_VERSION_1 else tokenizer
    except Exception as error:  # The library raises a bare Exception.
        raise _refusal(text, label, error) from error
    if IS_VERSION_1:
        return CompiledBackend(tokenizer, split_special_tokens)
    tokenizer.encode_special_tokens = split_special_tokens
    return TokenizersBackend(tokenizer)


def _text_of(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            # A file of weights fails on its first part, before all of it is in memory.
            return file.read(1 << 16) + file.read()
    except UnicodeDecodeError as error:
        raise _refusal("", str(path), error) from error


def _refusal(text: str, label: str, error: Exception) -> ValueError:
    if f'"{SEQUENCE_FORMAT}"' in text:
        return ValueError(
            f"{label} holds a SequenceBPE, which encodes integers and not text. In Python, "
            "pass SequenceBPE.load(path) in place of the path."
        )
    if text.startswith("version https://git-lfs"):
        return ValueError(f"{label} is a Git LFS pointer, not the file itself. Run git lfs pull.")
    if _is_whole(text):
        is_new = bool(_SAVED_BY_VERSION_1.match(text)) or '"piece_normalizer":' in text
        if is_new and not IS_VERSION_1:
            return ValueError(
                f"{label} was saved by tokenizers 1.0, in a format that the installed 0.x cannot "
                'read. Run pip install "tokenizers>=1", or pass the file that it was made from.'
            )
        if IS_VERSION_1 and not is_new:
            return ValueError(
                f"tokenizers 1.0 cannot run {label} ({error}). Version 0.x runs more kinds of "
                f"pipeline: {GET_VERSION_0}"
            )
    return ValueError(
        f"{label} is not a valid tokenizer.json ({error}). Download or save it again, or pass "
        "the model's folder."
    )


def _is_whole(text: str) -> bool:
    try:
        return "vocab" in json.loads(text)["model"]
    except (KeyError, TypeError, ValueError):
        return False


LOADER = Loader(read, in_folder=(FILENAME,), on_hub=(FILENAME,), read_in_model=read_in_model)
