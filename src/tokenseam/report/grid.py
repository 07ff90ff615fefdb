"""Arrange rows as a grid of corpora by tokenizers, with each corpus's best and its histograms."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tokenseam._base.wording import count, escape_controls
from tokenseam.report.measurement import Measurement, count_lost
from tokenseam.report.metrics import LOST_SHARE, charts_of
from tokenseam.report.rows import grouped, text_key, totals_of

BYTE_COLOR = "#e07b00"
NON_BYTE_COLOR = "#9db9f2"
BAR_COLOR = "#4f7fe0"
DOUBTFUL_COLOR = "#a5a8b0"
BEST_COLOR = "#12996b"
WORST_COLOR = "#c56a00"
LOST_COLOR = "#e5486d"

# A stray symbol in a large corpus does not change which tokenizer is cheapest.
_MOST_LOST_BY_BEST = 0.01
_MOST_BINS = 32
# A limit that is this many times the longest document would squeeze all of them into a few bars.
_FARTHEST_LIMIT = 3


class Bin(NamedTuple):
    """The documents of `least` to `most` tokens. The last bin may have no upper end."""

    least: int
    most: int | None
    documents: int
    is_cut: bool

    @property
    def description(self) -> str:
        upper = " or more" if self.most is None else f" to {self.most:,}" * (self.most > self.least)
        return f"{count(self.documents, 'document')} of length {self.least:,}{upper}"


@dataclass
class Contender:
    """One tokenizer on one corpus, beside the others.

    Attributes:
        row: Its figures.
        loses_text: Whether it loses too much to be compared.
        is_total: Whether the row is the sum of all corpora.
        share: The length of its bar, from 0 to 1.
        axis_end: The last length that has a bin of its own, for any tokenizer on this corpus.
        standing: Whether it has the fewest tokens of those that can be compared, or the most.
        excess: How far it is above the best one, such as `+20%`, if both can be compared.
        anchor: Where a page has its examples.
    """

    row: Measurement
    loses_text: bool
    is_total: bool = False
    share: float = 0
    axis_end: int = 1
    standing: Literal["best", "worst"] | None = None
    excess: str = ""
    anchor: str = ""

    @property
    def verdict(self) -> str:
        return ", ".join(filter(None, [self.standing, self.excess]))

    @property
    def loss(self) -> str:
        return f"loses {LOST_SHARE.text(self.row)}" if self.row.lost_share else ""

    @property
    def summary(self) -> str:
        """The verdict, and the loss if it is what keeps the cell from being compared."""
        return ", ".join(filter(None, [self.verdict, self.loss if self.loses_text else ""]))

    @property
    def color(self) -> str:
        if self.loses_text:
            return LOST_COLOR
        return {"best": BEST_COLOR, "worst": WORST_COLOR, None: BAR_COLOR}[self.standing]

    def histogram(self) -> list[Bin]:
        """Return bins of one width. The limit falls between two, so each is either cut or not."""
        end, limit = self.axis_end, self.row.max_length
        width = -(-end // _MOST_BINS)
        mosts = list(range((limit or 0) % width or width, end + width, width))
        documents = [0] * (len(mosts) + 1)
        for length, number in self.row.length_counts or ():
            documents[bisect_left(mosts, length)] += number
        leasts = [0, *(most + 1 for most in mosts)]
        return [
            Bin(least, most, number, limit is not None and least > limit)
            for least, most, number in zip(leasts, [*mosts, None], documents, strict=True)
        ]


class Line(NamedTuple):
    """A corpus, with a cell for each tokenizer. Combined reports can leave gaps."""

    corpus: str
    cells: list[Contender | None]
    is_total: bool


def _axis_end(row: Measurement) -> int:
    """Choose the last length that has a bin of its own."""
    longest, limit = row.length_max or 0, row.max_length or 0
    # A few very long documents must not squeeze the rest.
    end = min(longest, (row.length_p99 or 0) * 3 // 2)
    return max(end, limit + limit // 8 + 1) if limit <= _FARTHEST_LIMIT * longest else end


class Grid:
    """The rows of a report, each beside the other tokenizers' rows. The names are safe to print.

    Attributes:
        rows: In the order given.
        charts: What there is to draw of them.
        tokenizers: Their names.
        corpora: A line for each.
        lines: Those, and a last one with the totals if they can be compared.
        cells: Those of all the lines.
        rule: Why some cell is kept from being best; empty if none is.
    """

    def __init__(self, rows: Sequence[Measurement]) -> None:
        def line_of(cells: list[Contender]) -> Line:
            own, is_total = [cell.row for cell in cells], cells[0].is_total
            # With one tokenizer, the corpora are what is compared.
            _rank(cells, max(row.tokens for row in (own if len(names) > 1 or is_total else rows)))
            named = {cell.row.tokenizer: cell for cell in cells}
            return Line(escape_controls(own[0].corpus), list(map(named.get, names)), is_total)

        names, corpora = grouped(rows, "tokenizer"), grouped(rows, "corpus").values()
        # Losing one small language whole is hardly seen in the sum of many.
        lossy = {row.tokenizer for row in rows if "lost_text" in row.flags}
        totals = [
            Contender(row, _is_lossy(row) or row.tokenizer in lossy, is_total=True)
            for row in (totals_of(rows) if len(corpora) > 1 else ())
        ]
        self.rows, self.charts = rows, charts_of(rows)
        self.tokenizers = list(map(escape_controls, names))
        self.corpora = [line_of([Contender(row, _is_lossy(row)) for row in own]) for own in corpora]
        self.lines = [*self.corpora, line_of(totals)] if totals else self.corpora
        self.cells = [cell for line in self.lines for cell in line.cells if cell]
        self.rule = (len(names) > 1 and any(cell.loses_text for cell in self.cells)) * (
            "Lost text costs few tokens, so a tokenizer is never best if it loses over "
            f"{_MOST_LOST_BY_BEST:.0%} of a corpus, or more characters than it saves "
            f"tokens.{' A † on any corpus rules it out of the total.' if totals else ''}"
        )

    def groups(self, lines: list[Line]) -> list[tuple[str, list[tuple[str, Contender | None]]]]:
        """Label cells under each tokenizer, or with one corpus, all side by side under its name."""
        if len(lines) == 1 < len(self.tokenizers):
            return [(lines[0].corpus, list(zip(self.tokenizers, lines[0].cells, strict=True)))]
        return [
            (name, [(line.corpus, line.cells[number]) for line in lines])
            for number, name in enumerate(self.tokenizers)
        ]


def _is_lossy(row: Measurement) -> bool:
    return (row.lost_share or 0) > _MOST_LOST_BY_BEST


def _charge(cell: Contender) -> tuple[int, int]:
    """Each lost character is charged as a token, so that even a small loss cannot win."""
    return cell.row.tokens + count_lost(cell.row), cell.row.tokens


def _rank(cells: list[Contender], most: int) -> None:
    """Scale the bars of a line to the `most` tokens, and set each cell beside the best."""
    axis_end = max(1, *(_axis_end(cell.row) for cell in cells))
    for cell in cells:
        cell.share, cell.axis_end = cell.row.tokens / (most or 1), axis_end
    is_one_text = cells[0].is_total or len({text_key(cell.row) for cell in cells}) == 1
    is_all_alike = len({(cell.row.tokens, cell.loses_text) for cell in cells}) == 1
    charged, fewest = min((_charge(cell) for cell in cells if not cell.loses_text), default=(0, 0))
    for cell in cells if is_one_text and fewest and not is_all_alike else ():
        tokens, more = cell.row.tokens, cell.row.tokens / fewest - 1
        cell.loses_text |= tokens <= fewest and _charge(cell)[0] > charged
        if tokens == fewest and not cell.loses_text:
            cell.standing = "best"
        else:
            cell.standing = "worst" if tokens == most else None
            cell.excess = "" if cell.loses_text else "+<1%" if more < 0.01 else f"+{more:,.0%}"
