"""Import `transformers`, for what cannot be done without it."""

import logging
from types import ModuleType

from tokenseam._base.extras import import_extra
from tokenseam.backends.tokenizers_version import GET_VERSION_0, IS_VERSION_1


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
