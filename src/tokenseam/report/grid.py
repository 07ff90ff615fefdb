"""Arrange rows as a grid of corpora by tokenizers, with each corpus's best and its histograms."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Literal, NamedTuple

from tokenseam._base.wording import count, escape_controls
from tokenseam.report.measurement import Measurement, lost_characters
from tokenseam.report.metrics import LOST_SHARE
from tokenseam.report.rows import grouped, has_totals, text_key, total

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


class Contender(NamedTuple):
    """One tokenizer on one corpus, beside the others.

    Attributes:
        row: Its figures.
        loses_text: Whether it loses too much to be compared.
        standing: Whether it has the fewest tokens of those that can be compared, or the most.
        excess: How far it is above the best one, such as `+20%`, if both can be compared.
    """

    row: Measurement
    loses_text: bool
    standing: Literal["best", "worst"] | None = None
    excess: str = ""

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


class Histogram(NamedTuple):
    """Bins of one width. The limit falls between two, so each is either cut or not.

    Attributes:
        bins: In order.
        limit: The `max_length`, if one was given.
        bins_within_limit: How many bins lie before the limit; `None` if it is beyond them all.
    """

    bins: list[Bin]
    limit: int | None
    bins_within_limit: int | None


class Line(NamedTuple):
    """A corpus, with a cell for each tokenizer. Combined reports can leave gaps."""

    corpus: str
    cells: list[Contender | None]
    is_total: bool = False

    @property
    def rows(self) -> list[Measurement]:
        return [cell.row for cell in self.cells if cell]

    def histogram(self, row: Measurement) -> Histogram:
        """Return the lengths of one of this line's rows, on the axis that all of them share."""
        end, limit = max(1, *map(_axis_end, self.rows)), row.max_length
        width = -(-end // _MOST_BINS)
        mosts = list(range((limit or 0) % width or width, end + width, width))
        documents = [0] * (len(mosts) + 1)
        for length, number in row.length_counts or ():
            documents[bisect_left(mosts, length)] += number
        leasts = [0, *(most + 1 for most in mosts)]
        bins = [
            Bin(least, most, number, limit is not None and least > limit)
            for least, most, number in zip(leasts, [*mosts, None], documents, strict=True)
        ]
        return Histogram(bins, limit, mosts.index(limit) + 1 if limit in mosts else None)


def _axis_end(row: Measurement) -> int:
    """Choose the last length that has a bin of its own."""
    longest, limit = row.length_max or 0, row.max_length or 0
    # A few very long documents must not squeeze the rest.
    end = min(longest, (row.length_p99 or 0) * 3 // 2)
    return max(end, limit + limit // 8 + 1) if limit <= _FARTHEST_LIMIT * longest else end


class Grid(NamedTuple):
    """The names are safe to print. A last line has the totals, if they can be compared."""

    tokenizers: list[str]
    lines: list[Line]

    @classmethod
    def of(cls, rows: Sequence[Measurement]) -> "Grid":
        by_tokenizer = grouped(rows, "tokenizer")
        lines = []
        for corpus, own in grouped(rows, "corpus").items():
            cells = {cell.row.tokenizer: cell for cell in _ranked(own, list(map(_is_lossy, own)))}
            lines.append(Line(escape_controls(corpus), list(map(cells.get, by_tokenizer))))
        if len(lines) > 1 and has_totals(rows):
            totals = list(map(total, by_tokenizer.values()))
            # Losing one small language whole is hardly seen in the sum of many.
            loses_text = [
                _is_lossy(whole) or any("lost_text" in row.flags for row in own)
                for whole, own in zip(totals, by_tokenizer.values(), strict=True)
            ]
            lines.append(Line("total", list(_ranked(totals, loses_text, True)), is_total=True))
        return cls(list(map(escape_controls, by_tokenizer)), lines)

    @property
    def corpora(self) -> list[Line]:
        return [line for line in self.lines if not line.is_total]

    def share_of_bar(self, line: Line, cell: Contender) -> float:
        """Scale a bar by its line, or with one tokenizer, by all the corpora."""
        lines = [line] if self.tokenizers[1:] or line.is_total else self.corpora
        return cell.row.tokens / (max(row.tokens for one in lines for row in one.rows) or 1)

    @property
    def title(self) -> str:
        return "Tokens for the same text: fewer is better" if self.tokenizers[1:] else "Tokens"

    @property
    def rule(self) -> str:
        """Why some cell is kept from being best; empty if none is."""
        cells = (cell for line in self.lines for cell in line.cells if cell)
        if len(self.tokenizers) == 1 or not any(cell.loses_text for cell in cells):
            return ""
        in_total = " A † in any row rules it out of the total." if self.lines[-1].is_total else ""
        return (
            "Lost text costs few tokens, so a tokenizer is never best if it loses over "
            f"{_MOST_LOST_BY_BEST:.0%} of a row's characters, or more characters than it saves "
            f"tokens.{in_total}"
        )


def _is_lossy(row: Measurement) -> bool:
    return (row.lost_share or 0) > _MOST_LOST_BY_BEST


def _tokens_with_lost(cell: Contender) -> int:
    return cell.row.tokens + lost_characters(cell.row)


def _ranked(
    rows: Sequence[Measurement], loses_text: list[bool], is_one_text: bool = False
) -> list[Contender]:
    cells = list(map(Contender, rows, loses_text))
    is_one_text = is_one_text or len(set(map(text_key, rows))) == 1
    is_all_alike = len({(cell.row.tokens, cell.loses_text) for cell in cells}) == 1
    # Each lost character is charged as a token, so that even a small loss cannot win.
    best = min(
        (cell for cell in cells if not cell.loses_text),
        key=lambda cell: (_tokens_with_lost(cell), cell.row.tokens),
        default=None,
    )
    if not is_one_text or is_all_alike or best is None or not best.row.tokens:
        return cells
    most = max(row.tokens for row in rows)
    return [_beside_best(cell, best, most) for cell in cells]


def _beside_best(cell: Contender, best: Contender, most_tokens: int) -> Contender:
    tokens, fewest = cell.row.tokens, best.row.tokens
    leads_by_loss = tokens <= fewest and _tokens_with_lost(cell) > _tokens_with_lost(best)
    loses_text = cell.loses_text or leads_by_loss
    if tokens == fewest and not loses_text:
        return Contender(cell.row, loses_text, "best")
    more = tokens / fewest - 1
    excess = "" if loses_text else "+<1%" if more < 0.01 else f"+{more:,.0%}"
    return Contender(cell.row, loses_text, "worst" if tokens == most_tokens else None, excess)
