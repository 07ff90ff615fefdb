"""Write a document as text for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from textwrap import indent

from tokenseam.rendering.blocks import (
    Block,
    Document,
    Fold,
    Group,
    Heading,
    Legend,
    Notes,
    Paragraph,
    Rows,
    Table,
    TokenList,
    Tokens,
)
from tokenseam.rendering.legend import DISPUTED
from tokenseam.rendering.terminal.rows import DISPUTED_CUT, FILLER, write_rows
from tokenseam.rendering.terminal.tables import write_phrase, write_table, write_token_list
from tokenseam.rendering.terminal.text import (
    legend_items,
    write_annotations,
    write_finding,
    write_text,
)

# A blank line. Several in a row are one, and there is none at either end.
_GAP = None


def write_terminal(document: Document, color: bool) -> str:
    return _joined(_Writer(color).write(document.blocks))


def _joined(lines: Iterable[str | None]) -> str:
    groups = groupby(lines, lambda line: line is _GAP)
    return "\n\n".join("\n".join(map(str, group)) for is_gap, group in groups if not is_gap)


class _Writer:
    """Remembers whether any row was filled out, since the legend must then say so."""

    def __init__(self, color: bool) -> None:
        self._color, self._has_filler = color, False

    def write(self, blocks: Sequence[Block]) -> Iterator[str | None]:
        for block in blocks:
            yield from self._write_block(block)

    def _write_block(self, block: Block) -> Iterable[str | None]:
        color = self._color
        match block:
            case Heading():
                line = write_phrase(block.lead, color, "strong") + block.after_lead
                return [_GAP, line] if block.level == 2 else [line]
            case Paragraph():
                return filter(None, [write_phrase(block.text, color)])
            case Notes():
                return (
                    write_finding(one, color) + (f" [{one.code}]" if block.shows_codes else "")
                    for one in block.findings
                )
            case Tokens(picture):
                left_out = [picture.left_out.message] if picture.left_out else []
                tokens = write_text(picture, color).removesuffix("\n")
                return [tokens, *left_out, *write_annotations(picture)]
            case TokenList(picture):
                return write_token_list(picture, color)
            case Rows():
                lines = list(write_rows(block, color))
                self._has_filler |= any(FILLER in line for line in lines)
                return [line or _GAP for line in lines]
            case Legend():
                return filter(None, ["   ".join(self._legend_entries(block))])
            case Table():
                return write_table(block, color)
            case Fold():
                return self._write_fold(block)
            case Group(_, "web"):
                return []
            case Group(blocks, "indented"):
                return filter(None, [indent(_joined(self.write(blocks)), "    ")])
            case Group(blocks):
                lines_inside = list(self.write(blocks))
                return [_GAP, *lines_inside, _GAP] if lines_inside else []
            case _:
                from tokenseam.rendering.terminal.diagram import write_diagram  # Few have one.

                return [line or _GAP for line in write_diagram(block, color)]

    def _legend_entries(self, legend: Legend) -> Iterator[str]:
        yield from legend_items(legend.pictures, self._color)
        if any(len(row.disputed_cuts) for row in legend.rows):
            yield f"{DISPUTED_CUT} {DISPUTED}"
        if self._has_filler:
            yield f"{FILLER} filler"

    def _write_fold(self, fold: Fold) -> list[str | None]:
        if fold.need == "optional" or not fold.blocks:
            return []
        title = [f"{fold.title}:"] if fold.need == "essential" else []
        return [_GAP, *title, *self.write(fold.blocks), _GAP]
