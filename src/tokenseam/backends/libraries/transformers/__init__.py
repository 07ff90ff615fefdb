"""What every `transformers` tokenizer has, and what a class does beyond its inner tokenizer."""

import json
import logging
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from types import ModuleType
from typing import Any

import numpy as np

from tokenseam._base.arrays import as_ints
from tokenseam._base.checks import import_extra
from tokenseam.backends.chat.formats import TransformersChat
from tokenseam.backends.engine import Engine
from tokenseam.backends.libraries.tokenizers import engine_of_json, require_version_0
from tokenseam.backends.settings import Encode, ModelSettings, Override, ids_by_role, model_limit
from tokenseam.backends.tokens import Encoded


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


def options_of(tokenizer: Any) -> dict[str, object]:
    """Return the attributes that a user can set to change what a class's own code does."""
    return {
        name: value
        for name, value in vars(tokenizer).items()
        if isinstance(value, bool | int | float | str | None)
    }


@dataclass(frozen=True)
class Infilling(Override):
    """CodeLlama's prompt to fill a gap: `<PRE>`, the text before, `<SUF>`, the rest, `<MID>`.

    Attributes:
        fill_token: What marks the gap in the text.
        around: The ids before the first part, between the two and after the second.
        template: The start and end ids, which are added along with the special tokens.
        plain: The engine for a text with no gap.
    """

    fill_token: str
    around: tuple[int, int, int]
    template: tuple[list[int], list[int]]
    plain: Engine

    @cached_property
    def _engine(self) -> Engine:
        if (saved := self.plain.identity()) is None:
            raise ValueError("it cannot be serialized, as filling a gap needs. Remove the gap.")
        # The class encodes the two parts with a normalizer that puts no space before them.
        normalizer = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
        definition = json.loads(saved) | {"normalizer": normalizer}
        return engine_of_json(json.dumps(definition), "The tokenizer for infilling")

    def applies_to(self, text: str) -> bool:
        return self.fill_token in text

    def encode(self, text: str, add_special_tokens: bool, split: bool, inner: Encode) -> Encoded:
        prefix, suffix, *more = text.split(self.fill_token)
        if more:
            raise ValueError(
                f"it has {self.fill_token} {len(more) + 1} times, and the tokenizer fills "
                "one gap. Remove the others."
            )
        if not suffix:
            return inner(prefix)
        first, second = (
            one.ids for one in self._engine.encode([" " + prefix, suffix], False, split)
        )
        start, end = self.template if add_special_tokens else ([], [])
        before, after = [*start, self.around[0]], [self.around[2], *end]
        ids = as_ints([*before, *first, self.around[1], *second, *after])
        from_template = np.ones(len(ids), bool)
        from_template[len(before) : -len(after)] = False
        # The token between the parts is what the model gets in place of the typed mark.
        return Encoded(ids, from_template, None, {len(before) + len(first): self.fill_token})


def call_class(tokenizer: Any, text: str, **options: bool) -> Any:
    try:
        # With no max_length, it compares the length with a model_max_length that may be None.
        return tokenizer(text, truncation=False, max_length=sys.maxsize, **options)
    except Exception as error:  # Each tokenizer class fails in its own way.
        raise ValueError(str(error)) from error
