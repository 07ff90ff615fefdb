"""Import `transformers`, and read the settings that each of its tokenizers has."""

import logging
from pathlib import PurePath
from types import ModuleType
from typing import Any

from tokenseam._base.extras import import_extra
from tokenseam.backends.chat.formats import TransformersChat
from tokenseam.backends.libraries.tokenizers import require_version_0
from tokenseam.backends.settings import ModelSettings, Override, ids_by_role, model_limit


def import_transformers(purpose: str) -> ModuleType:
    require_version_0(f"does not work with transformers. {purpose} needs tokenseam[transformers]")

    def is_not_about_models(record: logging.LogRecord) -> bool:
        return "Models won't be available" not in record.getMessage()

    # On import it warns that PyTorch is missing, which no tokenizer needs.
    logger = logging.getLogger("transformers")
    logger.addFilter(is_not_about_models)
    try:
        return import_extra("transformers", "transformers", purpose)
    finally:
        logger.removeFilter(is_not_about_models)


def settings_of(tokenizer: Any, override: Override | None = None) -> ModelSettings:
    # A shared page should not show where the model is kept on disk.
    path = PurePath(tokenizer.name_or_path)
    name = path.name if path.is_absolute() else tokenizer.name_or_path
    return ModelSettings(
        name or type(tokenizer).__name__,
        ids_by_role(
            tokenizer.bos_token_id,
            tokenizer.eos_token_id,
            tokenizer.pad_token_id,
            tokenizer.unk_token_id,
        ),
        # A call never applies the truncation that was saved, nor what the latest call left behind.
        model_limit(tokenizer.model_max_length, tokenizer.truncation_side),
        padding={"side": tokenizer.padding_side},
        input_names=tuple(tokenizer.model_input_names),
        splits_special_tokens=bool(tokenizer.split_special_tokens),
        chat_format=TransformersChat(tokenizer),
        override=override,
    )


def plain_attributes_of(tokenizer: Any) -> dict[str, object]:
    """Return the attributes that a user can set to change what a class's own code does."""
    return {
        name: value
        for name, value in vars(tokenizer).items()
        if isinstance(value, bool | int | float | str | None)
    }
