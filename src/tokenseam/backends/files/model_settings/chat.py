"""The chat templates that a model's folder or repository holds."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from tokenseam.backends.chat.formats import JinjaChat
from tokenseam.backends.files.model_settings import Settings

_DEFAULT = "chat_template.jinja"
_MORE_TEMPLATES = "additional_chat_templates"


class ModelChat(JinjaChat):
    """Looks for the templates' files when the first chat is written, since most uses have none."""

    def __init__(self, settings: Settings) -> None:
        super().__init__({}, settings.named_pieces())
        self._settings = settings

    def __reduce__(self) -> tuple[object, ...]:
        return JinjaChat, (self.sources, self._variables)

    @cached_property
    def sources(self) -> Mapping[str, str]:
        folder = Path(self._settings.origin)
        if folder.is_absolute():
            names = sorted(file.stem for file in (folder / _MORE_TEMPLATES).glob("*.jinja"))
        else:  # The Hub is asked for any other name when it is used.
            names = ["tool_use"] if self._in_file("default") else []
        found = {name: self._in_file(name) for name in ("default", *names)}
        return {name: text for name, text in found.items() if text} or self._in_settings

    def find(self, name: str) -> str | None:
        if name in self.sources:
            return self.sources[name]
        if self._in_settings and self.sources is self._in_settings:
            return None
        if name == "tool_use" and not self.sources:
            return None
        found = self._in_file(name) if Path(name).name == name else None
        if found is None and _filename(name) in self._settings.unchecked:
            remedy = 'chat_template="default"' if self.sources else "a Jinja text as chat_template"
            raise ValueError(
                f"A chat template of {self._settings.origin} could not be looked up: "
                f"{_filename(name)} is not in the cache, and the Hub cannot be reached. Use it "
                f"once while online, or pass {remedy}."
            )
        return found

    def _in_file(self, name: str) -> str | None:
        file = self._settings.get_file(_filename(name))
        return file.read_text("utf-8-sig") if file else None

    @cached_property
    def _in_settings(self) -> dict[str, str]:
        saved = self._settings.values.get("chat_template") or {}
        if isinstance(saved, list):
            return {one["name"]: one["template"] for one in saved}
        return {"default": saved} if isinstance(saved, str) else dict(saved)


def _filename(name: str) -> str:
    return _DEFAULT if name == "default" else f"{_MORE_TEMPLATES}/{name}.jinja"
