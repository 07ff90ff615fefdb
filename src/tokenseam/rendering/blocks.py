"""The blocks that every view is made of.

A feature turns its result into one `Document`, and each medium has one writer for each block. All
strings are plain text, which the writers escape. Control characters must be escaped already.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeVar, Union

import numpy as np

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.phrases import Bar, Cell, Phrase, Text
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.descriptions import chip_widths

if TYPE_CHECKING:
    from tokenseam.rendering.diagram import Diagram

_Line = TypeVar("_Line")


@dataclass(frozen=True)
class Heading:
    """A bold lead, and quiet details after it.

    Attributes:
        lead: What matters most. A `Text` in it keeps its own style.
        details: Further facts, which are set apart by dots.
        library: The library that did the encoding, which a tooltip names.
        level: 1 for the view, 2 for a section of it, and 3 for a row or a card.
    """

    lead: Phrase
    details: Sequence[str] = ()
    library: str = ""
    level: Literal[1, 2, 3] = 1

    @property
    def after_lead(self) -> str:
        return " · ".join(["", *self.details])


@dataclass(frozen=True)
class Paragraph:
    """Text that wraps."""

    text: Phrase
    is_quiet: bool = False


@dataclass(frozen=True)
class Notes:
    """Findings, each marked with its level."""

    findings: Sequence[Finding]
    shows_codes: bool = False


@dataclass(frozen=True)
class Tokens:
    """A picture's text with its annotations, and a note on what `max_tokens` left out."""

    picture: Picture


@dataclass(frozen=True)
class TokenList:
    """A table of a picture's first drawn tokens, with their ids and bytes."""

    picture: Picture


@dataclass(frozen=True)
class Row:
    """A picture with a name.

    Attributes:
        name: What stands beside it.
        picture: Its tokens.
        count: A figure to write after the name.
        bar: A bar to draw after the figure.
        tooltip: More about the name and the count.
        pins: For each drawn cut that another row does not make, whether many others are near it.
    """

    name: str
    picture: Picture
    count: str = ""
    bar: Bar | None = None
    tooltip: str = ""
    pins: Mapping[int, bool] = field(default_factory=dict)

    @property
    def is_over(self) -> bool:
        return self.bar is not None and self.bar.is_over

    @property
    def shown_count(self) -> str:
        return f"✂ {self.count}" if self.is_over else self.count

    @property
    def stop_sign(self) -> str:
        """What to write where the row stops, if `max_tokens` stops it."""
        left_out = len(self.picture.placement.tokens) - self.picture.drawn_tokens
        return f"… {count(left_out, 'more token')}" if left_out else ""


@dataclass(frozen=True)
class Rows:
    """Pictures under each other. One that `max_tokens` stops ends with a count of what is left.

    Attributes:
        rows: At least one.
        find_stretches: For rows of one text: given a width in columns, returns the grapheme edges
            from 0 to the end of the longest row. Every row of a stretch is drawn before the next.
        width: The most columns in a stretch, or in a line of a terminal.
    """

    rows: Sequence[Row]
    find_stretches: Callable[[int], Sequence[int]] | None = None
    width: int = 64

    @cached_property
    def stretches(self) -> Sequence[int]:
        """The edges at `width`. Rows of different texts are one stretch."""
        if self.find_stretches is None:
            return [0, max(row.picture.end for row in self.rows)]
        return self.find_stretches(self.width)

    @cached_property
    def chip_room(self) -> Counter[int]:
        """Rows of one text leave room for the widest chips at a position, so that words line up."""
        room: Counter[int] = Counter()
        for row in self.rows if self.find_stretches else ():
            room |= chip_widths(row.picture)
        # No word follows the chips that end a text.
        breaks = self.rows[0].picture.placement.segment_breaks
        for position in (*filter(None, breaks), self.stretches[-1]):
            del room[position]
        # A gap inside a token would read as a cut.
        for row in self.rows if room else ():
            for position in np.setdiff1d(list(room), row.picture.runs.edges).tolist():
                del room[position]
        return room


def interleave(
    lines_of_rows: Iterable[Iterable[tuple[int, _Line]]], stretches: Sequence[int]
) -> Iterator[tuple[int, int, list[_Line], bool]]:
    """Yield the number of a stretch, that of a row, its lines there, and whether they are set off.

    Each line is given with its start. A gap sets off each stretch, and each row of several lines.
    """
    found: list[dict[int, list[_Line]]] = [{} for _ in stretches[1:]]
    for number, lines in enumerate(lines_of_rows):
        for start, line in lines:
            stretch = bisect_right(stretches, start, hi=len(found)) - 1
            found[stretch].setdefault(number, []).append(line)
    for stretch, lines_of_row in enumerate(found):
        for place, (number, own) in enumerate(lines_of_row.items()):
            yield stretch, number, own, len(own) > 1 if place else stretch > 0


@dataclass(frozen=True)
class Legend:
    """Explains the marks that some blocks use, and no others."""

    drawn: Sequence["Block"]


@dataclass(frozen=True)
class Column:
    """A column of a table.

    Attributes:
        heading: A table in which all are empty has no line of headings.
        kind: Figures are flush right. Code is monospace. A terminal puts quoted text last, since
            no two terminals agree on the width of every script.
        tooltip: What the heading means.
    """

    heading: str
    kind: Literal["words", "figures", "code", "quoted"] = "words"
    tooltip: str = ""

    @property
    def title(self) -> Text:
        return Text(self.heading, "quiet", self.tooltip)


@dataclass(frozen=True)
class Table:
    """Rows of cells. Among several columns, a row of one cell heads the rows below it.

    Attributes:
        columns: Their headings and kinds.
        rows: With none, nothing is written.
        is_matrix: The first cell names its row and the others share the width. On a narrow page,
            each row becomes a block of cells that name their column.
        folds: One for each of the first rows, which a page unfolds to it. Other media write them
            after the table, as they would any fold.
    """

    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    is_matrix: bool = False
    folds: Sequence["Fold"] = ()

    def is_subheading(self, row: Sequence[Cell]) -> bool:
        return len(row) == 1 < len(self.columns)


Need: TypeAlias = Literal["essential", "useful", "optional"]


@dataclass(frozen=True)
class Fold:
    """Blocks that a page folds away under a title.

    Attributes:
        title: What they are.
        blocks: The content.
        need: Where nothing can be folded, an `essential` one is written under its title. A
            terminal also writes a `useful` one, bare. An `optional` one is only on a page.
        is_open: Whether a page shows it unfolded at first.
    """

    title: str
    blocks: Sequence["Block"]
    need: Need = "essential"
    is_open: bool = False


Layout: TypeAlias = Literal[
    "section", "web", "ruled", "scrolled", "indented", "column", "card", "wide card"
]


@dataclass(frozen=True)
class Group:
    """Blocks that belong together, set off from what is around them.

    Attributes:
        blocks: The content.
        layout: A `section` has room around it, and a `ruled` one a line above. An `indented` group
            belongs to the block before it. Neighbouring `column`s stand side by side where they
            fit, and so do `card`s, which have a frame. A `wide card` has the line to itself. On a
            page, a `scrolled` group takes no more room than a screen. A `web` group is a section
            that only a page shows.
        anchor: A name that tiles can link to. It must be unique on any page that shows it.
    """

    blocks: Sequence["Block"]
    layout: Layout = "section"
    anchor: str = ""


Block: TypeAlias = Union[
    Heading, Paragraph, Notes, Tokens, TokenList, Rows, Legend, Table, Fold, Group, "Diagram"
]


def unfolded(content: Sequence[Block], needs: Collection[Need] = ()) -> Iterator[Block]:
    """Leave out what only a page shows. The folds that have one of these needs become groups."""
    for block in content:
        if isinstance(block, Fold):
            if block.need in needs and block.blocks:
                title = [Heading(block.title, level=2)] if block.need == "essential" else []
                yield Group([*title, *unfolded(block.blocks, needs)])
        elif isinstance(block, Table):
            yield from (replace(block, folds=()), *unfolded(block.folds, needs))
        elif not isinstance(block, Group):
            yield block
        elif block.layout != "web":
            yield replace(block, blocks=list(unfolded(block.blocks, needs)))


def rows_in(content: Iterable[Block]) -> Iterator[Row]:
    """Yield the rows that some blocks draw. A picture alone is a row with no name."""
    for block in content:
        if isinstance(block, Tokens):
            yield Row("", block.picture)
        elif isinstance(block, Rows):
            yield from block.rows
        elif isinstance(block, Group | Fold):
            yield from rows_in(block.blocks)


def pictures_in(content: Iterable[Block]) -> list[Picture]:
    return [row.picture for row in rows_in(content)]


@dataclass(frozen=True)
class Document:
    """All that a view shows.

    Attributes:
        title: The title of a saved file.
        blocks: From top to bottom.
        findings: What `View.findings` gives, whether or not a block shows it.
        palette: The colours of its pictures.
    """

    title: str
    blocks: Sequence[Block]
    findings: Sequence[Finding] = ()
    palette: Palette = field(default_factory=Palette)
