"""What a heading, a paragraph or a cell of a table can hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from tokenseam._base.wording import isolate_direction

TextStyle: TypeAlias = Literal["plain", "strong", "quiet", "code"]


@dataclass(frozen=True)
class Text:
    """Some words with a style or a tooltip. A plain `str` does wherever they need neither."""

    text: str
    style: TextStyle = "plain"
    tooltip: str = ""


@dataclass(frozen=True)
class Spelling:
    """What a token spells, shaded or quoted. A part styled as code stands for what is unseen."""

    parts: Sequence[Text]

    @property
    def quoted(self) -> str:
        """A backslash of the token's own is doubled, unlike a code's."""
        texts = (p.text if p.style == "code" else p.text.replace("\\", "\\\\") for p in self.parts)
        return f"“{isolate_direction(''.join(texts))}”"


@dataclass(frozen=True)
class Bar:
    """A bar. Its length, and the place of a limit on it, are shares from 0 to 1 of the longest."""

    share: float
    color: str = "#4c8bf5"
    limit: float | None = None

    @property
    def is_over(self) -> bool:
        return self.limit is not None and self.share > self.limit


@dataclass(frozen=True)
class WebOnly:
    """Markup on one line, such as a histogram. Other media skip it."""

    markup: str


Inline: TypeAlias = str | Text | Spelling | Bar | WebOnly
# A list or a tuple is written end to end.
Phrase: TypeAlias = Inline | Sequence[Inline]


def parts_of(phrase: Phrase, style: TextStyle = "plain") -> list[Text | Spelling | Bar | WebOnly]:
    """Return the parts of a phrase, with each bare string as a `Text` of this style."""
    parts = [phrase] if isinstance(phrase, Inline) else phrase
    return [Text(part, style) if isinstance(part, str) else part for part in parts if part]


@dataclass(frozen=True)
class Tile:
    """A cell of several lines, which a terminal puts side by side.

    Attributes:
        lines: What it says.
        color: An opaque colour to tint it with.
        link: The anchor of the group that it leads to.
    """

    lines: Sequence[Phrase]
    color: str = ""
    link: str = ""


Cell: TypeAlias = Phrase | Tile


def count_and_bar(cell: Cell) -> tuple[list[Inline], Bar | None]:
    """Part the words of a cell from a bar that follows them. A tile gives its first line."""
    parts: list[Inline] = [*parts_of(cell.lines[0] if isinstance(cell, Tile) else cell)]
    return (parts[:-1], parts[-1]) if parts[1:] and isinstance(parts[-1], Bar) else (parts, None)
