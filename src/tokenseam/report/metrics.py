"""The tables in every form of a report: their columns, their groups of rows and their warnings."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tokenseam._base.wording import escape_controls
from tokenseam.report.measurement import Flag, Measurement
from tokenseam.report.rows import MOST_LOST_SHARE, grouped, has_totals, total

_WARNINGS: dict[Flag, tuple[str, str]] = {
    "lost_text": (
        "†",
        f"Over {MOST_LOST_SHARE:.0%} of the characters are dropped, stripped of marks or lost to "
        "unknown tokens, so the text looks cheaper than it is.",
    ),
    "lost_reference": (
        "§",
        f"The reference loses over {MOST_LOST_SHARE:.0%} of its characters, so this premium is "
        "too high.",
    ),
    "unequal_documents": (
        "‡",
        "The reference has another number of documents, so this premium compares different texts.",
    ),
    "few_spaces": (
        "*",
        "The text does not put spaces between its words, so tokens per word means little.",
    ),
    "lost_layout": (
        "¶",
        "Line breaks or indentation are dropped, so the model cannot see them or write them.",
    ),
    "unaligned": (
        "≈",
        "Some text could not be aligned, so more characters may be split than are counted.",
    ),
}


def percent(share: float) -> str:
    text = f"{share:.1%}"
    # Rounding must not turn some into none, or most into all.
    if text == "0.0%" and share > 0:
        return "<0.1%"
    return ">99.9%" if text == "100.0%" and share < 1 else text


class Metric(NamedTuple):
    """A field of a row as a reader sees it, with the flags that cast doubt on it."""

    field: str
    heading: str
    pattern: str
    meaning: str
    doubts: tuple[Flag, ...] = ()

    def value(self, row: Measurement) -> float | None:
        found: float | None = getattr(row, self.field)
        return found

    def text(self, row: Measurement) -> str:
        value = self.value(row)
        if value is None:
            return "–"
        return percent(value) if self.pattern == "%" else self.pattern.format(value)

    def marks(self, row: Measurement) -> str:
        flags = [flag for flag in self.doubts if flag in row.flags and self.value(row) is not None]
        return "".join(_WARNINGS[flag][0] for flag in flags)


_LOST: tuple[Flag, ...] = ("lost_text",)
TOKENS = Metric("tokens", "tokens", "{:,}", "With no special tokens added", (*_LOST, "lost_layout"))
PREMIUM = Metric(
    "premium",
    "premium",
    "{:.2f}×",
    "Tokens divided by the same tokenizer's tokens for the reference corpus",
    ("lost_text", "lost_reference", "unequal_documents"),
)
BYTE_SHARE = Metric(
    "byte_share",
    "byte tokens",
    "%",
    "The share of tokens that are not whole characters",
    _LOST,
)
_DROPPED = Metric(
    "dropped_characters",
    "dropped chars",
    "{:,}",
    "Characters that are skipped with no unknown token",
)
LOST_SHARE = Metric(
    "lost_share",
    "lost text",
    "%",
    "The share of characters that are unknown, dropped or stripped of marks",
)
PERCENTILES = (
    Metric("length_median", "median", "{:,}", "Half of the documents are no longer", _LOST),
    Metric("length_p95", "95%", "{:,}", "95% of the documents are no longer", _LOST),
    Metric("length_p99", "99%", "{:,}", "99% of the documents are no longer", _LOST),
    Metric("length_max", "max", "{:,}", "The longest document", _LOST),
)
_CUTS = (
    Metric("max_length", "limit", "{:,}", "The max_length that was given"),
    Metric("documents_cut", "docs cut", "{:,}", "Documents that are longer than the limit"),
    Metric("tokens_cut", "tokens cut", "{:,}", "Tokens beyond the limit"),
)
_COUNTS = (
    Metric("documents", "docs", "{:,}", "Documents"),
    Metric("characters", "chars", "{:,}", "Characters, as code points"),
    TOKENS,
    PREMIUM,
    BYTE_SHARE,
)
_CHARACTERS = (
    Metric("unknown_tokens", "unknown tokens", "{:,}", "Tokens that stand for lost text"),
    _DROPPED,
    LOST_SHARE,
    Metric(
        "split_characters",
        "split chars",
        "{:,}",
        "Characters in more than one token",
        ("unaligned",),
    ),
)
_RATIOS = (
    Metric("characters_per_token", "chars /token", "{:.2f}", "Characters per token", _LOST),
    Metric("bytes_per_token", "bytes /token", "{:.2f}", "UTF-8 bytes per token", _LOST),
    Metric("tokens_per_word", "tokens /word", "{:.2f}", "Words end at whitespace", ("few_spaces",)),
    Metric("vocabulary_used", "vocab used", "{:,}", "Distinct ids"),
    Metric("renyi_efficiency", "Rényi eff.", "{:.3f}", "How evenly the vocabulary is used, 0 to 1"),
)


class RowGroup(NamedTuple):
    """Named rows under one heading."""

    heading: str
    rows: list[tuple[str, Measurement]]
    total: Measurement | None = None


def columns_of(rows: Sequence[Measurement]) -> list[Metric]:
    """Return the columns of a table that has all but the lengths."""
    return _wanted(rows, [*_COUNTS, *_CHARACTERS, *_RATIOS])


def length_columns_of(rows: Sequence[Measurement]) -> list[Metric]:
    return _wanted(rows, [*PERCENTILES, *_CUTS]) if has_lengths(rows) else []


def tables_of(rows: Sequence[Measurement]) -> dict[str, list[Metric]]:
    """Share all the columns among tables that each fit a sheet of paper."""
    tables = {
        "Tokens": _wanted(rows, _COUNTS),
        "Lost and split text": _wanted(rows, _CHARACTERS),
        "Efficiency": _wanted(rows, _RATIOS),
        "Lengths": [column for column in length_columns_of(rows) if column.field != "max_length"],
    }
    return {heading: shown for heading, shown in tables.items() if shown}


def _wanted(rows: Sequence[Measurement], columns: Iterable[Metric]) -> list[Metric]:
    is_wanted = {
        PREMIUM: has_premium(rows),
        _DROPPED: any(row.dropped_characters for row in rows),
        LOST_SHARE: any(row.lost_share for row in rows),
        **dict.fromkeys(_CUTS, any(row.max_length for row in rows)),
    }
    return [column for column in columns if is_wanted.get(column, True)]


def has_lengths(rows: Sequence[Measurement]) -> bool:
    return any(row.length_counts for row in rows)


def has_premium(rows: Sequence[Measurement]) -> bool:
    return any(row.premium is not None for row in rows)


def groups_of(rows: Sequence[Measurement]) -> list[RowGroup]:
    """RowGroup by tokenizer, or with one corpus, put the tokenizers side by side under its name."""
    by_tokenizer = grouped(rows, "tokenizer")
    if len(by_tokenizer) > 1 and len(grouped(rows, "corpus")) == 1:
        return [
            RowGroup(
                escape_controls(rows[0].corpus),
                [(escape_controls(row.tokenizer), row) for row in rows],
            )
        ]
    return [
        RowGroup(
            escape_controls(name),
            [(escape_controls(row.corpus), row) for row in own],
            total(own) if len(own) > 1 and has_totals(rows) else None,
        )
        for name, own in by_tokenizer.items()
    ]


def warnings_of(rows: Sequence[Measurement], columns: Iterable[Metric]) -> list[str]:
    """Explain each mark that these columns show."""
    shown = "".join(column.marks(row) for column in columns for row in rows)
    return [f"{mark} {sentence}" for mark, sentence in _WARNINGS.values() if mark in shown]
