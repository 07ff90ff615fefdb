"""What a view holds: something that can be written in each medium."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from tokenseam.rendering import terminal
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.html import document
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.picture import Picture


class Drawing(Protocol):
    """The content of a view."""

    @property
    def title(self) -> str: ...
    @property
    def palette(self) -> Palette: ...
    def html_body(self, styler: Styler) -> Iterable[str]: ...
    def terminal_text(self, color: bool) -> str: ...


@dataclass(frozen=True)
class SingleDrawing:
    """One text under one tokenizer."""

    picture: Picture

    @property
    def title(self) -> str:
        return f"Tokens of {self.picture.name}"

    @property
    def palette(self) -> Palette:
        return self.picture.options.palette

    def html_body(self, styler: Styler) -> Iterable[str]:
        return document.write_picture(self.picture, styler)

    def terminal_text(self, color: bool) -> str:
        return terminal.write_picture(self.picture, color)
