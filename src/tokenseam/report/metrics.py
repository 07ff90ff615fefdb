"""The figures of a report in words: their tables, their charts and their warnings."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from tokenseam._base.wording import count, escape_controls, isolate_direction, listing
from tokenseam.report.measurement import Flag, LongDocument, Measurement
from tokenseam.report.rows import MOST_LOST_SHARE, totals_of

ChartName = Literal["grid", "lengths", "premium", "shares", "counts", "pie"]

_LENGTHS_TITLE = "Lengths of documents, in tokens with the special ones"
_ABOUT_BYTES = "A byte token holds only part of a character."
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


def place_text(document: LongDocument) -> str:
    return isolate_direction(escape_controls(document.place))


class Metric(NamedTuple):
    """A field of a row as a reader sees it, with the flags that cast doubt on it."""

    field: str
    heading: str
    meaning: str
    doubts: tuple[Flag, ...] = ()
    write: Callable[[Any], str] = "{:,}".format

    def value(self, row: Measurement) -> Any:
        """Return the field, or `None` if the row holds nothing there."""
        return None if (value := getattr(row, self.field)) == () else value

    def text(self, row: Measurement) -> str:
        return "–" if (value := self.value(row)) is None else self.write(value)

    def applies(self, row: Measurement) -> bool:
        # Beside dropped marks or line breaks, a column of no dropped characters would mislead.
        return bool(self.value(row)) if self is _DROPPED else self.value(row) is not None

    def marked(self, row: Measurement) -> str:
        return self.text(row) + self.marks(row)

    def largest(self, rows: Sequence[Measurement]) -> float:
        """Return the value of a full bar. All the rows share it, so that they can be compared."""
        return 1 if self.write is percent else max(self.value(row) or 0 for row in rows) or 1

    def marks(self, row: Measurement) -> str:
        flags = [flag for flag in self.doubts if flag in row.flags and self.value(row) is not None]
        return "".join(_WARNINGS[flag][0] for flag in flags)


_LOST: tuple[Flag, ...] = ("lost_text",)
_RATIO = "{:.2f}".format
TOKENS = Metric("tokens", "tokens", "With no special tokens added", (*_LOST, "lost_layout"))
PREMIUM = Metric(
    "premium",
    "premium",
    "Tokens divided by the same tokenizer's tokens for the reference corpus",
    (*_LOST, "lost_reference", "unequal_documents"),
    "{:.2f}×".format,
)
BYTE_SHARE = Metric("byte_share", "byte tokens", "Parts of characters", _LOST, percent)
_DROPPED = Metric("dropped_characters", "dropped chars", "Skipped with no unknown token")
LOST_SHARE = Metric("lost_share", "lost text", "Unknown, dropped or stripped of marks", (), percent)
PERCENTILES = (
    Metric("length_median", "median", "Half of the documents are no longer", _LOST),
    Metric("length_p95", "95%", "95% of the documents are no longer", _LOST),
    Metric("length_p99", "99%", "99% of the documents are no longer", _LOST),
    Metric("length_max", "max", "The longest document", _LOST),
)
_SIZES = (Metric("documents", "docs", "Documents"), Metric("characters", "chars", "Code points"))
_CHARACTERS = (
    Metric("unknown_tokens", "unknown tokens", "Tokens that stand for lost text"),
    _DROPPED,
    LOST_SHARE,
    Metric("split_characters", "split chars", "Characters in more than one token", ("unaligned",)),
)
_RATIOS = (
    Metric("characters_per_token", "chars /token", "Characters per token", _LOST, _RATIO),
    Metric("bytes_per_token", "bytes /token", "UTF-8 bytes per token", _LOST, _RATIO),
    Metric("tokens_per_word", "tokens /word", "Words end at whitespace", ("few_spaces",), _RATIO),
    Metric("vocabulary_used", "vocab used", "Distinct ids"),
    Metric("renyi_efficiency", "Rényi eff.", "Evenness of the ids, 0 to 1", (), "{:.3f}".format),
)
# Each fits a sheet of paper.
TABLES: dict[str, Sequence[Metric]] = {
    "Tokens": (*_SIZES, TOKENS, PREMIUM, BYTE_SHARE),
    "Lost and split text": _CHARACTERS,
    "Efficiency": _RATIOS,
    _LENGTHS_TITLE: (
        *PERCENTILES,
        Metric("max_length", "limit", "The max_length that was given"),
        Metric("documents_cut", "docs cut", "Documents that are longer than the limit"),
        Metric("tokens_cut", "tokens cut", "Tokens beyond the limit"),
        Metric("longest_documents", "longest", "Its place", (), lambda own: place_text(own[0])),
    ),
}


class Chart(NamedTuple):
    """What a page and a figure say of a chart. `lack` is why it cannot be drawn, if it cannot."""

    metric: Metric
    title: str
    remark: str = ""
    lack: str = ""


def charts_of(rows: Sequence[Measurement]) -> dict[ChartName, Chart]:
    # The references can differ between reports that were combined.
    references = list(dict.fromkeys(row.reference for row in rows if row.reference is not None))
    reference = isolate_direction(escape_controls(listing(references)))
    reference = f"each run's reference ({reference})" if references[1:] else reference
    has_gaps = any(row.reference is not None and row.premium is None for row in rows)
    is_compared = len({row.tokenizer for row in rows}) > 1
    has_lengths = any(row.length_counts is not None for row in rows)
    return {
        "grid": Chart(
            TOKENS,
            "Tokens for the same text: fewer is better" if is_compared else "Tokens",
            "Each corpus has its own scale in the grid." if is_compared else "",
        ),
        "lengths": Chart(
            PERCENTILES[0],
            _LENGTHS_TITLE,
            "A max_length of the 99% figure cuts at most 1% of the documents.",
            "" if has_lengths else "no row holds lengths of documents, so measure again",
        ),
        "premium": Chart(
            PREMIUM,
            f"Premium: tokens relative to {reference}",
            f"A premium is a tokenizer's tokens divided by its own for {reference}, so it compares "
            "corpora, and not tokenizers." + " There is none where either is empty." * has_gaps,
            "" if references else "a premium needs a reference (-r in a shell)",
        ),
        "shares": Chart(BYTE_SHARE, "Byte tokens: their share of all tokens", _ABOUT_BYTES),
        "counts": Chart(TOKENS, "Tokens", _ABOUT_BYTES),
        "pie": Chart(
            BYTE_SHARE,
            "All corpora, weighted by their tokens",
            _ABOUT_BYTES,
            "" if totals_of(rows) else "a pie needs one run, with all tokenizers on all corpora",
        ),
    }


def warnings_of(rows: Sequence[Measurement], metrics: Iterable[Metric]) -> list[str]:
    """Explain each mark that these metrics show."""
    shown = "".join(one.marks(row) for one in metrics if one.doubts for row in rows if row.flags)
    return [f"{mark} {sentence}" for mark, sentence in _WARNINGS.values() if mark in shown]


def cut_text(row: Measurement) -> str:
    if not row.documents_cut:
        return "none is cut" if row.max_length else ""
    documents = f"{count(row.documents_cut, 'doc')} ({percent(row.documents_cut / row.documents)})"
    return f"cuts {documents}, {count(row.tokens_cut or 0, 'token')}"
