"""What every form of a report says: its columns, its groups, its warnings and its captions."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tokenseam._base.wording import count, escape_controls, listing, quoted
from tokenseam.rendering.view import SingleDrawing, View
from tokenseam.report.examples import Example, picture_of
from tokenseam.report.rows import MOST_LOST_SHARE, Flag, Row, grouped, has_totals, total

_WARNINGS: dict[Flag, tuple[str, str]] = {
    "lost_text": (
        "†",
        f"Over {MOST_LOST_SHARE:.0%} of the characters are dropped or lost to unknown tokens, so "
        "the text looks cheaper than it is.",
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
}


class Column(NamedTuple):
    """A field of a row as a reader sees it, with the flags that cast doubt on it."""

    field: str
    heading: str
    pattern: str
    meaning: str
    doubts: tuple[Flag, ...] = ()

    def value(self, row: Row) -> float | None:
        found: float | None = getattr(row, self.field)
        return found

    def text(self, row: Row) -> str:
        value = self.value(row)
        if value is None:
            return "–"
        text = self.pattern.format(value)
        # Rounding must not turn some into none, or most into all.
        if text == "0.0%" and value > 0:
            return "<0.1%"
        return ">99.9%" if text == "100.0%" and value < 1 else text

    def marks(self, row: Row) -> str:
        flags = [flag for flag in self.doubts if flag in row.flags and self.value(row) is not None]
        return "".join(_WARNINGS[flag][0] for flag in flags)


_LOST: tuple[Flag, ...] = ("lost_text",)
TOKENS = Column("tokens", "tokens", "{:,}", "With no special tokens added", _LOST)
PREMIUM = Column(
    "premium",
    "premium",
    "{:.2f}×",
    "Tokens relative to the reference corpus",
    ("lost_text", "lost_reference", "unequal_documents"),
)
BYTE_SHARE = Column(
    "byte_share",
    "byte tokens",
    "{:.1%}",
    "The share of tokens that are not whole characters",
    _LOST,
)
_DROPPED = Column(
    "dropped_characters",
    "dropped chars",
    "{:,}",
    "Characters that are skipped with no unknown token",
)
_COLUMNS = (
    Column("documents", "docs", "{:,}", "Documents"),
    Column("characters", "chars", "{:,}", "Characters, as code points"),
    TOKENS,
    PREMIUM,
    BYTE_SHARE,
    Column("unknown_tokens", "unknown tokens", "{:,}", "Tokens that stand for lost text"),
    _DROPPED,
    Column("split_characters", "split chars", "{:,}", "Characters in more than one token"),
    Column("characters_per_token", "chars /token", "{:.2f}", "Characters per token", _LOST),
    Column("bytes_per_token", "bytes /token", "{:.2f}", "UTF-8 bytes per token", _LOST),
    Column("tokens_per_word", "tokens /word", "{:.2f}", "Words end at whitespace", ("few_spaces",)),
    Column("vocabulary_used", "vocab used", "{:,}", "Distinct ids"),
    Column("renyi_efficiency", "Rényi eff.", "{:.3f}", "How evenly the vocabulary is used, 0 to 1"),
)


class Group(NamedTuple):
    """Named rows under one heading."""

    heading: str
    rows: list[tuple[str, Row]]
    total: Row | None = None


def columns_of(rows: Sequence[Row]) -> list[Column]:
    is_wanted = {PREMIUM: has_premium(rows), _DROPPED: any(row.dropped_characters for row in rows)}
    return [column for column in _COLUMNS if is_wanted.get(column, True)]


def has_premium(rows: Sequence[Row]) -> bool:
    return any(row.premium is not None for row in rows)


def groups_of(rows: Sequence[Row]) -> list[Group]:
    """Group by tokenizer, or with one corpus, put the tokenizers side by side under its name."""
    by_tokenizer = grouped(rows, "tokenizer")
    if len(by_tokenizer) > 1 and len(grouped(rows, "corpus")) == 1:
        return [
            Group(
                escape_controls(rows[0].corpus),
                [(escape_controls(row.tokenizer), row) for row in rows],
            )
        ]
    return [
        Group(
            escape_controls(name),
            [(escape_controls(row.corpus), row) for row in own],
            total(own) if len(own) > 1 and has_totals(rows) else None,
        )
        for name, own in by_tokenizer.items()
    ]


def premium_title(rows: Sequence[Row]) -> str:
    """Name the references, which can differ between reports that were combined."""
    references = list(dict.fromkeys(row.reference for row in rows if row.reference is not None))
    names = escape_controls(listing(references))
    own = names if len(references) == 1 else f"each run's reference ({names})"
    return f"Premium: tokens relative to {own}"


def warnings_of(rows: Sequence[Row], columns: Iterable[Column]) -> list[str]:
    """Explain each mark that these columns show."""
    shown = "".join(column.marks(row) for column in columns for row in rows)
    return [f"{mark} {sentence}" for mark, sentence in _WARNINGS.values() if mark in shown]


EXPLANATION = (
    "In a sample of each corpus: the extra tokens that each cost in all, and how often it was seen."
)


class Shown(NamedTuple):
    """An example; `view` is `None` if its tokens were not stored."""

    text: str
    view: View | None
    caption: str


def examples_of(row: Row) -> Iterator[tuple[str, list[Shown]]]:
    for kind, examples in (("words", row.costly_words), ("characters", row.costly_characters)):
        if examples:
            yield kind, list(map(_shown, examples))


def _shown(example: Example) -> Shown:
    times = "once" if example.occurrences == 1 else count(example.occurrences, "time")
    picture = picture_of(example)
    view = View(SingleDrawing(picture)) if picture else None
    return Shown(quoted(example.text, 40), view, f"{example.extra_tokens:,} extra, seen {times}")
