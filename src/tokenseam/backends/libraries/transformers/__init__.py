"""Import `transformers`, and read what each of its tokenizers has: a name, a limit, chats."""

import copy
import logging
from collections.abc import Mapping
from numbers import Real
from pathlib import PurePath
from types import ModuleType
from typing import Any

from tokenseam._base.extras import import_extra
from tokenseam.backends.base import NO_LIMIT, ChatFormat, Limit, Messages, Role, ids_by_role
from tokenseam.backends.libraries.tokenizers import GET_VERSION_0, IS_VERSION_1


def import_transformers(purpose: str) -> ModuleType:
    if IS_VERSION_1:
        raise ImportError(
            f"{purpose} needs transformers, which does not work with tokenizers 1.0. Install "
            f"tokenseam[transformers], and {GET_VERSION_0}"
        )

    def is_not_about_models(record: logging.LogRecord) -> bool:
        return "Models won't be available" not in record.getMessage()

    # On import it warns that PyTorch is missing, which no tokenizer needs.
    logger = logging.getLogger("transformers")
    logger.addFilter(is_not_about_models)
    try:
        return import_extra("transformers", "transformers", purpose)
    finally:
        logger.removeFilter(is_not_about_models)


class TransformersChat(ChatFormat):
    """Chats as a transformers tokenizer writes them."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    @property
    def has_template(self) -> bool:  # type: ignore[override]
        return bool(self._tokenizer.chat_template)

    @property
    def sources(self) -> Mapping[str, str]:
        template = self._tokenizer.chat_template or {}
        return template if isinstance(template, Mapping) else {"default": template}

    def write(self, messages: Messages, settings: Mapping[str, Any]) -> str:
        return str(self._tokenizer.apply_chat_template(list(messages), **settings, tokenize=False))

    def ids(self, messages: Messages, settings: Mapping[str, Any]) -> list[int] | None:
        # With this setting, a control token that is typed in a message is read as plain text.
        if not getattr(self._tokenizer, "sanitize_control_tokens", False):
            return None
        # Encoding rewrites a transformers tokenizer's settings, so a copy does it.
        tokenizer = copy.deepcopy(self._tokenizer)
        return list(tokenizer.apply_chat_template(list(messages), **settings, return_dict=False))


def name_of(tokenizer: Any) -> str:
    # A shared page should not show where the model is kept on disk.
    path = PurePath(tokenizer.name_or_path)
    return (path.name if path.is_absolute() else tokenizer.name_or_path) or type(tokenizer).__name__


def special_ids_of(tokenizer: Any) -> dict[Role, int]:
    return ids_by_role(
        tokenizer.bos_token_id,
        tokenizer.eos_token_id,
        tokenizer.pad_token_id,
        tokenizer.unk_token_id,
    )


def limit_of(tokenizer: Any) -> Limit | None:
    # transformers keeps the truncation of a tokenizer.json among the arguments it was made with.
    return model_limit(tokenizer.model_max_length, tokenizer.truncation_side, tokenizer.init_kwargs)


def model_limit(most_tokens: object, side: object, saved: Mapping[str, Any]) -> Limit | None:
    """Read a limit as transformers keeps it.

    Args:
        most_tokens: `model_max_length`, which is `None` or a huge number if there is no limit.
        side: `truncation_side`.
        saved: The tokenizer's settings, which hold the `max_length` of a saved truncation.
    """
    tokens = saved.get("max_length") or most_tokens
    if not isinstance(tokens, Real) or not 0 < float(tokens) < NO_LIMIT:
        return None
    caveat = "transformers truncates to this limit only if you pass it as max_length."
    return Limit(
        int(float(tokens)),
        "left" if side == "left" else "right",
        caveat="" if tokens == most_tokens else caveat,
        is_requested=bool(saved.get("max_length")),
        stride=saved.get("stride") or None,
    )


def plain_settings_of(tokenizer: Any) -> dict[str, object]:
    """Return the attributes that a user can set to change what a class's own code does."""
    return {
        name: value
        for name, value in vars(tokenizer).items()
        if isinstance(value, bool | int | float | str | None)
    }
