"""What every form of a report says: its columns, its groups, its warnings and its captions."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tokenseam._base.wording import count, escape_controls, isolate_direction, listing, quoted
from tokenseam.rendering.picture import Picture
from tokenseam.report.examples import Example, picture_of
from tokenseam.report.lengths import Bin, LongDocument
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
        return percent(value) if self.pattern == "%" else self.pattern.format(value)

    def marks(self, row: Row) -> str:
        flags = [flag for flag in self.doubts if flag in row.flags and self.value(row) is not None]
        return "".join(_WARNINGS[flag][0] for flag in flags)


_LOST: tuple[Flag, ...] = ("lost_text",)
TOKENS = Column("tokens", "tokens", "{:,}", "With no special tokens added", (*_LOST, "lost_layout"))
PREMIUM = Column(
    "premium",
    "premium",
    "{:.2f}×",
    "Tokens divided by the same tokenizer's tokens for the reference corpus",
    ("lost_text", "lost_reference", "unequal_documents"),
)
BYTE_SHARE = Column(
    "byte_share",
    "byte tokens",
    "%",
    "The share of tokens that are not whole characters",
    _LOST,
)
_DROPPED = Column(
    "dropped_characters",
    "dropped chars",
    "{:,}",
    "Characters that are skipped with no unknown token",
)
LOST_SHARE = Column(
    "lost_share", "lost text", "%", "The share of characters that are unknown or dropped"
)
PERCENTILES = (
    Column("length_median", "median", "{:,}", "Half of the documents are no longer", _LOST),
    Column("length_p95", "95%", "{:,}", "95% of the documents are no longer", _LOST),
    Column("length_p99", "99%", "{:,}", "99% of the documents are no longer", _LOST),
    Column("length_max", "max", "{:,}", "The longest document", _LOST),
)
_CUTS = (
    Column("max_length", "limit", "{:,}", "The max_length that was given"),
    Column("documents_cut", "docs cut", "{:,}", "Documents that are longer than the limit"),
    Column("tokens_cut", "tokens cut", "{:,}", "Tokens beyond the limit"),
)
_COUNTS = (
    Column("documents", "docs", "{:,}", "Documents"),
    Column("characters", "chars", "{:,}", "Characters, as code points"),
    TOKENS,
    PREMIUM,
    BYTE_SHARE,
)
_CHARACTERS = (
    Column("unknown_tokens", "unknown tokens", "{:,}", "Tokens that stand for lost text"),
    _DROPPED,
    LOST_SHARE,
    Column(
        "split_characters",
        "split chars",
        "{:,}",
        "Characters in more than one token",
        ("unaligned",),
    ),
)
_RATIOS = (
    Column("characters_per_token", "chars /token", "{:.2f}", "Characters per token", _LOST),
    Column("bytes_per_token", "bytes /token", "{:.2f}", "UTF-8 bytes per token", _LOST),
    Column("tokens_per_word", "tokens /word", "{:.2f}", "Words end at whitespace", ("few_spaces",)),
    Column("vocabulary_used", "vocab used", "{:,}", "Distinct ids"),
    Column("renyi_efficiency", "Rényi eff.", "{:.3f}", "How evenly the vocabulary is used, 0 to 1"),
)

LENGTHS_TITLE = "Lengths of documents"
EXPLANATION = (
    "Lost characters are counted in the whole corpus. The costliest words and characters are from "
    "a sample: the extra tokens that each cost in all, and how often it was seen."
)


class Group(NamedTuple):
    """Named rows under one heading."""

    heading: str
    rows: list[tuple[str, Row]]
    total: Row | None = None


def columns_of(rows: Sequence[Row]) -> list[Column]:
    """Return the columns of a table that has all but the lengths."""
    return _wanted(rows, [*_COUNTS, *_CHARACTERS, *_RATIOS])


def length_columns_of(rows: Sequence[Row]) -> list[Column]:
    return _wanted(rows, [*PERCENTILES, *_CUTS]) if has_lengths(rows) else []


def tables_of(rows: Sequence[Row]) -> dict[str, list[Column]]:
    """Share all the columns among tables that each fit a sheet of paper."""
    tables = {
        "Tokens": _wanted(rows, _COUNTS),
        "Lost and split text": _wanted(rows, _CHARACTERS),
        "Efficiency": _wanted(rows, _RATIOS),
        "Lengths": [column for column in length_columns_of(rows) if column.field != "max_length"],
    }
    return {heading: shown for heading, shown in tables.items() if shown}


def _wanted(rows: Sequence[Row], columns: Iterable[Column]) -> list[Column]:
    is_wanted = {
        PREMIUM: has_premium(rows),
        _DROPPED: any(row.dropped_characters for row in rows),
        LOST_SHARE: any(row.lost_share for row in rows),
        **dict.fromkeys(_CUTS, any(row.max_length for row in rows)),
    }
    return [column for column in columns if is_wanted.get(column, True)]


def has_lengths(rows: Sequence[Row]) -> bool:
    return any(row.length_counts for row in rows)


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
    return f"Premium: tokens relative to {_references(rows)}"


def premium_explanation(rows: Sequence[Row]) -> str:
    return (
        f"A premium is a tokenizer's tokens divided by its own for {_references(rows)}, so it "
        "compares corpora, and not tokenizers."
    )


def _references(rows: Sequence[Row]) -> str:
    """Name the references, which can differ between reports that were combined."""
    references = list(dict.fromkeys(row.reference for row in rows if row.reference is not None))
    names = isolate_direction(escape_controls(listing(references)))
    return names if len(references) == 1 else f"each run's reference ({names})"


def warnings_of(rows: Sequence[Row], columns: Iterable[Column]) -> list[str]:
    """Explain each mark that these columns show."""
    shown = "".join(column.marks(row) for column in columns for row in rows)
    return [f"{mark} {sentence}" for mark, sentence in _WARNINGS.values() if mark in shown]


def layout_remarks(rows: Sequence[Row]) -> list[str]:
    """Name the tokenizers that drop line breaks or indentation where no corpus shows it."""
    names = [
        escape_controls(name)
        for name, own in grouped(rows, "tokenizer").items()
        if any(row.keeps_layout is False for row in own)
        and not any("lost_layout" in row.flags for row in own)
    ]
    if not names:
        return []
    return [
        f"Line breaks or indentation would be dropped by {listing(names, 8)}, but these documents "
        "have none. A text file keeps them only with keep_whitespace or whole_files."
    ]


def lengths_explanation(rows: Sequence[Row]) -> str:
    limit = " The limit is written above each chart." if any(r.max_length for r in rows) else ""
    return (
        "In tokens, with the special ones. A max_length of the 99% figure cuts at most 1% of the "
        f"documents.{limit}"
    )


def bin_text(one: Bin) -> str:
    lengths = f"{one.least:,} or more" if one.most is None else f"{one.least:,} to {one.most:,}"
    lengths = f"{one.least:,}" if one.least == one.most else lengths
    return f"{count(one.documents, 'document')} of length {lengths}"


def cut_text(row: Row) -> str:
    if not row.documents_cut:
        return "none is cut"
    documents = f"{count(row.documents_cut, 'doc')} ({percent(row.documents_cut / row.documents)})"
    return f"cuts {documents}, {count(row.tokens_cut or 0, 'token')}"


def place_text(document: LongDocument) -> str:
    return escape_controls(document.place)


def length_text(document: LongDocument) -> str:
    return count(document.tokens, "token")


def loss_text(row: Row) -> str:
    kinds = {
        "in unknown tokens": row.unknown_characters,
        "dropped": row.dropped_characters,
        "in line breaks": row.dropped_line_breaks,
        "in indentation": row.dropped_indentation,
    }
    parts = ", ".join(f"{number:,} {kind}" for kind, number in kinds.items() if number)
    return f"Loses {LOST_SHARE.text(row)} of the characters: {parts}."


class Shown(NamedTuple):
    """An example; `picture` is `None` if its tokens were not stored."""

    text: str
    picture: Picture | None
    caption: str


def examples_of(row: Row) -> Iterator[tuple[str, list[Shown]]]:
    if row.lost_examples:
        yield "lost", [_shown(one, _lost_caption(one)) for one in row.lost_examples]
    for kind, examples in (("words", row.costly_words), ("characters", row.costly_characters)):
        if examples:
            yield kind, [_shown(one, _costly_caption(one)) for one in examples]


def _shown(example: Example, caption: str) -> Shown:
    return Shown(quoted(example.text, 40), picture_of(example), caption)


def _times(example: Example) -> str:
    return "once" if example.occurrences == 1 else count(example.occurrences, "time")


def _costly_caption(example: Example) -> str:
    return f"{example.extra_tokens:,} extra, seen {_times(example)}"


def _lost_caption(example: Example) -> str:
    names = {"\n": "line break", " ": "space", "\t": "tab"}
    return f"{names.get(example.text) or quoted(example.text)} lost {_times(example)}"
