"""The chat template that a model's folder or repository holds."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenseam.backends.base import Backend, ChatFormat, Messages
from tokenseam.backends.chat.formats import JinjaChat
from tokenseam.backends.files.model_settings import Settings
from tokenseam.backends.files.transformers_folder import read_with_transformers
from tokenseam.backends.libraries.transformers import TransformersChat
from tokenseam.backends.load import adapt

_MORE_TEMPLATES = "additional_chat_templates"


class ModelChat(ChatFormat):
    """Looks for the template's files when the first chat is written, since most uses have none."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._origin = settings.origin if settings.stated else None

    def __getstate__(self) -> dict[str, object]:
        return {"_format": self._format, "_origin": self._origin}

    @property
    def has_template(self) -> bool:  # type: ignore[override]
        return self._format.has_template

    @property
    def sources(self) -> Mapping[str, str]:
        return self._format.sources

    def write(self, messages: Messages, settings: Mapping[str, Any]) -> str:
        return self._format.write(messages, settings)

    def ids(self, messages: Messages, settings: Mapping[str, Any]) -> list[int] | None:
        return self._format.ids(messages, settings)

    def encoder(self) -> Backend | None:
        return self._through_transformers

    @cached_property
    def _through_transformers(self) -> Backend | None:
        """A chat gets the ids of `apply_chat_template`, wherever the user can call that."""
        try:
            return None if self._origin is None else adapt(read_with_transformers(self._origin))
        except (ImportError, ValueError):
            return None

    @cached_property
    def _format(self) -> ChatFormat:
        settings = self._settings
        if settings.values.get("sanitize_control_tokens"):
            purpose = "A chat with sanitize_control_tokens"
            return TransformersChat(read_with_transformers(settings.origin, purpose))
        return JinjaChat(self._in_files() or self._in_settings(), settings.named_pieces())

    def _in_files(self) -> dict[str, str]:
        get_file, folder = self._settings.get_file, Path(self._settings.origin)
        files = {"default": get_file("chat_template.jinja")}
        if folder.is_absolute():
            files |= {file.stem: file for file in (folder / _MORE_TEMPLATES).glob("*.jinja")}
        elif files["default"]:
            files["tool_use"] = get_file(f"{_MORE_TEMPLATES}/tool_use.jinja")
        return {name: file.read_text("utf-8-sig") for name, file in files.items() if file}

    def _in_settings(self) -> dict[str, str]:
        saved = self._settings.values.get("chat_template") or {}
        if isinstance(saved, list):
            return {one["name"]: one["template"] for one in saved}
        return {"default": saved} if isinstance(saved, str) else dict(saved)
