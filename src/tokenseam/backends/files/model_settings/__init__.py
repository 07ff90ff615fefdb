"""Read `tokenizer_config.json` and the older files that go with it, as transformers does."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tokenseam.backends.files.model_settings.classes import GENERIC, class_of, family_of

CONFIG = "tokenizer_config.json"
MODEL_CONFIG = "config.json"

GetFile = Callable[[str], Path | None]
# The arguments of an `AddedToken`.
TokenFields = dict[str, Any]

# transformers gives new special tokens their ids in this order.
_NAMED_TOKENS = [f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")]
_TOKEN_LISTS = ("additional_special_tokens", "extra_special_tokens")
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


class Settings:
    """What a model's folder says about its tokenizer, beyond the vocabulary.

    Attributes:
        origin: The folder or the Hub name.
        get_file: Finds another file in the same place.
        stated: The settings that the files hold.
        values: Those, and the defaults of the tokenizer's class.
        model_config: The model's `config.json`. It is read only if nothing else names the class.
        class_name: The transformers class that the files name, or else the model's type, or "".
        stated_pieces: The special tokens that the files name.
        numbered_tokens: The added tokens that the files give an id.
        overrides_tokens: Whether those replace the entries of `tokenizer.json`.
    """

    def __init__(self, origin: str, get_file: GetFile) -> None:
        self.origin, self.get_file = origin, get_file
        self.stated = self._read(CONFIG)
        self.overrides_tokens = "added_tokens_decoder" in self.stated
        if not self.overrides_tokens:
            self.stated |= self._read("special_tokens_map.json")
        self.model_config = {} if self.stated.get("tokenizer_class") else self._read(MODEL_CONFIG)
        naming = self.stated | self.model_config
        self.class_name = str(naming.get("tokenizer_class") or naming.get("model_type") or "")
        self.family = family_of(self.class_name)
        self.tokenizer_class = class_of(self.family)
        self.values = {**self.tokenizer_class.defaults, **self.stated}
        try:
            self.stated_pieces = {one["content"] for one in self.special_tokens(stated_only=True)}
            self.numbered_tokens = dict(sorted(self._numbered_tokens().items()))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"The settings of {origin} list tokens in a form that transformers does not "
                f"write ({error!r}). Mend {CONFIG}, or download or save the tokenizer again."
            ) from error

    @property
    def is_generic(self) -> bool:
        """Whether the class is one that builds no setting into the pipeline."""
        return self.class_name.removesuffix("Fast") in GENERIC

    def piece(self, key: str) -> str | None:
        """Return the text of a named token, such as `eos_token`."""
        token = self.values.get(key)
        piece = token.get("content") if isinstance(token, dict) else token
        return piece if isinstance(piece, str) and piece else None

    def named_pieces(self) -> dict[str, str]:
        """Return every named token's text. A chat template can use each as a variable."""
        extra = self.values.get("extra_special_tokens")
        named = {key: self.piece(key) for key in (*_NAMED_TOKENS, *self.values)}
        named |= extra if isinstance(extra, dict) else {}
        return {key: piece for key, piece in named.items() if key.endswith("_token") and piece}

    def special_tokens(self, *, stated_only: bool = False) -> list[TokenFields]:
        values = self.stated if stated_only else self.values
        tokens = [values[key] for key in _NAMED_TOKENS if values.get(key)]
        for key in _TOKEN_LISTS:
            listed = values.get(key) or []
            if isinstance(listed, str):
                raise TypeError(f"{key} is not a list")
            tokens += listed.values() if isinstance(listed, dict) else listed
        saved = [{"content": token} if isinstance(token, str) else token for token in tokens]
        return [_token_fields(fields | {"special": True}) for fields in saved]

    def _numbered_tokens(self) -> dict[int, TokenFields]:
        if self.overrides_tokens:
            listed = self.stated["added_tokens_decoder"] or {}
            return {int(token_id): _token_fields(fields) for token_id, fields in listed.items()}
        return {
            int(token_id): _token_fields({"content": piece, "special": piece in self.stated_pieces})
            for piece, token_id in self._read("added_tokens.json").items()
        }

    def _read(self, filename: str) -> dict[str, Any]:
        path = self.get_file(filename)
        if path is None:
            return {}
        try:
            content = json.loads(path.read_bytes())
        except ValueError as error:
            reason = str(error)
        else:
            if isinstance(content, dict):
                return content
            reason = "it is not an object"
        raise ValueError(
            f"The {filename} of {self.origin} is not valid JSON ({reason}). Mend it, or download "
            "or save the tokenizer again."
        )


def local_settings(folder: Path) -> Settings:
    def get_file(filename: str) -> Path | None:
        return folder / filename if (folder / filename).is_file() else None

    folder = folder.absolute()
    return Settings(str(folder), get_file)


def _token_fields(saved: dict[str, Any]) -> TokenFields:
    if not isinstance(saved["content"], str):
        raise TypeError(f"{saved['content']!r} is not a string")
    fields = {"normalized": not saved.get("special"), **saved}
    return {"content": saved["content"], **{flag: bool(fields.get(flag)) for flag in _FLAGS}}
