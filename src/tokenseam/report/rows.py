"""The figures of one tokenizer on one corpus, and the sums and ratios between them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from typing import Any, Literal

from tokenseam._base.files import printable_path
from tokenseam._base.wording import distinct_names, listing, quoted
from tokenseam.report.examples import Examples
from tokenseam.report.lengths import (
    LengthCounts,
    LongDocument,
    cut_by,
    percentile,
    sum_counts,
)

Flag = Literal[
    "lost_text", "lost_reference", "unequal_documents", "few_spaces", "lost_layout", "unaligned"
]
Identity = tuple[str, str | None, int]

MOST_LOST_SHARE = 0.10
_MOST_UNSPACED_SHARE = 0.10
# German and Tamil average under 11 characters with the space.
_LONGEST_MEAN_WORD = 25

_SUMMED = (
    "documents",
    "characters",
    "bytes",
    "words",
    "tokens",
    "byte_tokens",
    "unknown_tokens",
    "split_characters",
    "unknown_characters",
    "dropped_characters",
    "unspaced_characters",
    "unaligned_characters",
    "dropped_line_breaks",
    "dropped_indentation",
    "dropped_marks",
)
_NAMES = ("tokenizer", "corpus", "run", "reference")
# The figures that every measurement has, but not every stored report.
_LATER = ("length_counts", "dropped_marks")
# The figures that depend only on the text and its ids, and not on how the two are aligned.
_MEASUREMENT = attrgetter(
    "documents", "characters", "bytes", "tokens", "renyi_efficiency", "reference", "premium"
)


@dataclass(frozen=True, kw_only=True)
class Row:
    """One tokenizer on one corpus. A ratio is `None` where it would divide by zero.

    A figure is also `None` if the row was loaded from a file that does not hold it.

    Attributes:
        tokenizer: The tokenizer's name.
        corpus: The corpus's name.
        tokenizer_sha256: The hash of the tokenizer, or `None` if it cannot be serialized.
        run: The name that `Report.combine` was given for the row's report, if any.
        documents: The number of documents.
        characters: Their code points.
        bytes: Their bytes in UTF-8.
        words: Their stretches between whitespace.
        tokens: Their tokens, with no special tokens added.
        byte_tokens: The tokens that are `<0xNN>` pieces, or not valid UTF-8 alone.
        unknown_tokens: The unknown tokens.
        split_characters: The characters that are known to lie in more than one token.
        unknown_characters: The characters that are lost to unknown tokens.
        dropped_characters: The characters that are skipped with no unknown token, other than
            whitespace, and the marks and invisible characters that the normalizer removes.
        unspaced_characters: The characters of scripts that are written without spaces.
        vocabulary_size: One more than the tokenizer's highest id.
        vocabulary_used: The distinct ids that occur.
        renyi_efficiency: The ids' Rényi entropy (α = 2.5) over `log(vocabulary_size)`.
        reference: The corpus that `premium` is relative to.
        premium: `tokens` over the same tokenizer's tokens on the reference.
        byte_share: `byte_tokens / tokens`.
        non_byte_share: The rest of the tokens.
        characters_per_token: `characters / tokens`.
        bytes_per_token: `bytes / tokens`.
        tokens_per_word: `tokens / words`.
        flags: Reasons to distrust a figure: `"lost_text"`, `"lost_reference"`,
            `"unequal_documents"`, `"few_spaces"`, `"lost_layout"` or `"unaligned"`.
        costly_words: The words that take the most extra tokens in a sample.
        costly_characters: The characters that do.
        has_chats: Whether the documents are chats, counted as the template writes them.
        unaligned_characters: The characters whose tokens are known only as a group.
        dropped_line_breaks: The line feeds that are in no token, or became a space.
        dropped_indentation: The spaces and tabs of indentation that are in no token.
        keeps_layout: Whether the tokenizer keeps those two, whatever this corpus holds.
        dropped_marks: The letters that the normalizer takes marks off, and the separate marks
            that it removes.
        lost_share: The share of characters that are unknown, or dropped in any of these ways.
        lost_examples: The main causes of that.
        length_median: The median length of a document, in tokens with the special ones.
        length_p95: The 95th percentile. All three are by nearest rank, so a document has each.
        length_p99: The 99th percentile.
        length_max: The greatest length.
        max_length: The limit that was given to `measure`.
        documents_cut: The documents that are longer than `max_length`.
        tokens_cut: The tokens that truncating them removes.
        length_counts: Each length that occurs, in order, with its number of documents.
        longest_documents: The five longest, with their files and lines or rows.
    """

    tokenizer: str
    corpus: str
    tokenizer_sha256: str | None = field(default=None, repr=False)
    run: str | None = None
    documents: int
    characters: int
    bytes: int
    words: int
    tokens: int
    byte_tokens: int
    unknown_tokens: int
    split_characters: int
    unknown_characters: int
    dropped_characters: int
    unspaced_characters: int
    vocabulary_size: int
    vocabulary_used: int | None = None
    renyi_efficiency: float | None = None
    reference: str | None = None
    premium: float | None = None
    # These are fields and not properties, so that pandas.DataFrame(report.rows) has them.
    byte_share: float | None = field(init=False)
    non_byte_share: float | None = field(init=False)
    characters_per_token: float | None = field(init=False)
    bytes_per_token: float | None = field(init=False)
    tokens_per_word: float | None = field(init=False)
    flags: tuple[Flag, ...] = ()
    costly_words: Examples = field(default=(), repr=False)
    costly_characters: Examples = field(default=(), repr=False)
    has_chats: bool | None = field(default=None, repr=False)
    unaligned_characters: int | None = None
    dropped_line_breaks: int | None = None
    dropped_indentation: int | None = None
    keeps_layout: bool | None = field(default=None, repr=False)
    dropped_marks: int | None = None
    lost_share: float | None = field(init=False)
    lost_examples: Examples | None = field(default=None, repr=False)
    length_median: int | None = field(init=False)
    length_p95: int | None = field(init=False)
    length_p99: int | None = field(init=False)
    length_max: int | None = field(init=False)
    max_length: int | None = None
    documents_cut: int | None = field(init=False)
    tokens_cut: int | None = field(init=False)
    length_counts: LengthCounts | None = field(default=None, repr=False)
    # The same documents give equal rows, wherever they were read from.
    longest_documents: tuple[LongDocument, ...] | None = field(
        default=None, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        counts, limit = self.length_counts, self.max_length
        cut = (None, None) if counts is None or limit is None else cut_by(counts, limit)
        names = {name: getattr(self, name) for name in _NAMES}
        vars(self).update(
            {name: valid_name(given) for name, given in names.items() if given is not None},
            byte_share=_ratio(self.byte_tokens, self.tokens),
            non_byte_share=_ratio(self.tokens - self.byte_tokens, self.tokens),
            characters_per_token=_ratio(self.characters, self.tokens),
            bytes_per_token=_ratio(self.bytes, self.tokens),
            tokens_per_word=_ratio(self.tokens, self.words),
            lost_share=_ratio(lost_characters(self), self.characters),
            length_median=percentile(counts or (), 50),
            length_p95=percentile(counts or (), 95),
            length_p99=percentile(counts or (), 99),
            length_max=percentile(counts or (), 100),
            documents_cut=cut[0],
            tokens_cut=cut[1],
        )


def valid_name(name: object) -> str:
    """Return a name that any file can hold. One taken from a file's name may not be UTF-8."""
    try:
        return printable_path(str(name))
    except UnicodeEncodeError:  # A lone surrogate that stands for no byte.
        return str(name).encode(errors="backslashreplace").decode()


def _ratio(numerator: int, denominator: int) -> float | None:
    return numerator / denominator if denominator else None


def _compared(row: Row, reference: Row | None) -> Row:
    """Return the row with its premium over `reference`, and with its flags."""
    holds: dict[Flag, bool] = {
        "lost_text": _loses_text(row),
        "lost_reference": reference is not None and reference != row and _loses_text(reference),
        "unequal_documents": reference is not None and reference.documents != row.documents,
        "few_spaces": row.unspaced_characters > _MOST_UNSPACED_SHARE * row.characters
        or row.characters > _LONGEST_MEAN_WORD * row.words > 0,
        "lost_layout": _lost_layout(row) > 0,
        "unaligned": bool(row.unaligned_characters),
    }
    return replace(
        row,
        reference=reference.corpus if reference else None,
        premium=_ratio(row.tokens, reference.tokens) if reference and row.characters else None,
        flags=tuple(flag for flag, is_raised in holds.items() if is_raised),
    )


def with_reference(rows: Sequence[Row], reference: str | None) -> list[Row]:
    """Compare each row with its own tokenizer's row for the corpus `reference`."""
    reference = None if reference is None else valid_name(reference)
    references = {row.tokenizer: row for row in rows if row.corpus == reference}
    check_reference(reference, list(grouped(rows, "corpus")))
    for row in rows:
        if reference is not None and row.tokenizer not in references:
            raise ValueError(
                f"The tokenizer {quoted(row.tokenizer, 60)} was not measured on the reference "
                f"{quoted(reference, 60)}, and a premium needs one tokenizer on both corpora. "
                "Measure it on the reference too; tokenizers that only share a name are kept apart."
            )
    return [_compared(row, references.get(row.tokenizer)) for row in rows]


def check_reference(reference: str | None, corpora: Sequence[str]) -> None:
    if reference is not None and reference not in corpora:
        raise ValueError(
            f"The reference {quoted(reference, 60)} is not among the corpora measured. Choose one "
            f"of {listing([quoted(name, 60) for name in corpora], 8)}."
        )


def text_of(row: Row) -> tuple[str, int]:
    """Tell apart texts that share a name. Each template writes a chat with other characters."""
    return row.corpus, row.documents if row.has_chats else row.characters


def has_totals(rows: Sequence[Row]) -> bool:
    """Tell whether sums can be compared: runs may repeat a text, and tokenizers may lack one."""
    texts = {frozenset(map(text_of, own)) for own in grouped(rows, "tokenizer").values()}
    return len(texts) == len({row.run for row in rows}) == 1


def total(rows: Sequence[Row]) -> Row:
    """Add up one tokenizer's rows, so that each corpus weighs as much as it holds."""
    values = {one.name: [getattr(row, one.name) for row in rows] for one in fields(Row)}
    known = {name: each for name, each in values.items() if None not in each}
    sums: dict[str, Any] = {name: sum(known[name]) for name in _SUMMED if name in known}
    shared = ("tokenizer", "tokenizer_sha256", "run", "vocabulary_size", "keeps_layout")
    sums |= {name: getattr(rows[0], name) for name in shared}
    if len(set(values["max_length"])) == 1:
        sums["max_length"] = rows[0].max_length
    if "length_counts" in known:
        sums["length_counts"] = sum_counts(known["length_counts"])
    whole = Row(corpus="total", **sums)
    flags: list[Flag] = ["lost_text"] if _loses_text(whole) else []
    # Even a small corpus without spaces adds many tokens and next to no words.
    inherited: list[Flag] = ["few_spaces", "lost_layout", "unaligned"]
    flags += [flag for flag in inherited if any(flag in row.flags for row in rows)]
    return replace(whole, flags=tuple(flags))


def is_superseded(stored: Row, row: Row) -> bool:
    """Tell whether `stored` is the same measurement as `row`, from a file with fewer figures."""
    lacks = any(getattr(stored, one) is None and getattr(row, one) is not None for one in _LATER)
    return lacks and _MEASUREMENT(stored) == _MEASUREMENT(row)


def grouped(rows: Iterable[Row], by: Literal["tokenizer", "corpus"]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(getattr(row, by), []).append(row)
    return groups


def with_distinct_names(rows: Sequence[Row]) -> list[Row]:
    """Number the names that different tokenizers share."""
    identities = list(dict.fromkeys(map(identity, rows)))
    names = dict(zip(identities, distinct_names([one[0] for one in identities]), strict=True))
    return [replace(row, tokenizer=names[identity(row)]) for row in rows]


def identity(row: Row) -> Identity:
    # The size is all that tells apart two tokenizers that have no hash.
    return row.tokenizer, row.tokenizer_sha256, row.vocabulary_size


def lost_characters(row: Row) -> int:
    return _lost_in_words(row) + _lost_layout(row)


def _lost_in_words(row: Row) -> int:
    return row.unknown_characters + row.dropped_characters + (row.dropped_marks or 0)


def _lost_layout(row: Row) -> int:
    return (row.dropped_line_breaks or 0) + (row.dropped_indentation or 0)


def _loses_text(row: Row) -> bool:
    return _lost_in_words(row) > MOST_LOST_SHARE * row.characters
