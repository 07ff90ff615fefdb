"""The figures of one tokenizer on one corpus, and the sums and ratios between them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tokenseam._base.wording import distinct_names, listing, quoted
from tokenseam.report.examples import Examples

Flag = Literal["lost_text", "lost_reference", "unequal_documents", "few_spaces"]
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
)


@dataclass(frozen=True, kw_only=True)
class Row:
    """One tokenizer on one corpus. A ratio is `None` where it would divide by zero.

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
        split_characters: The characters that lie in more than one token.
        unknown_characters: The characters that are lost to unknown tokens.
        dropped_characters: The characters that are skipped with no unknown token, other than
            whitespace and what the normalizer removes.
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
            `"unequal_documents"` or `"few_spaces"`.
        costly_words: The words that take the most extra tokens in a sample.
        costly_characters: The characters that do.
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

    def __post_init__(self) -> None:
        vars(self).update(
            byte_share=_ratio(self.byte_tokens, self.tokens),
            non_byte_share=_ratio(self.tokens - self.byte_tokens, self.tokens),
            characters_per_token=_ratio(self.characters, self.tokens),
            bytes_per_token=_ratio(self.bytes, self.tokens),
            tokens_per_word=_ratio(self.tokens, self.words),
        )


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
    }
    return replace(
        row,
        reference=reference.corpus if reference else None,
        premium=_ratio(row.tokens, reference.tokens) if reference and row.characters else None,
        flags=tuple(flag for flag, is_raised in holds.items() if is_raised),
    )


def with_reference(rows: Sequence[Row], reference: str | None) -> list[Row]:
    """Compare each row with its own tokenizer's row for the corpus `reference`."""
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


def has_totals(rows: Sequence[Row]) -> bool:
    """Tell whether sums can be compared: runs may repeat a text, and tokenizers may lack one."""
    texts = {
        frozenset((row.corpus, row.characters) for row in own)
        for own in grouped(rows, "tokenizer").values()
    }
    return len(texts) == len({row.run for row in rows}) == 1


def total(rows: Sequence[Row]) -> Row:
    """Add up one tokenizer's rows, so that each corpus weighs as much as it holds."""
    sums: dict[str, Any] = {name: sum(getattr(row, name) for row in rows) for name in _SUMMED}
    shared = ("tokenizer", "tokenizer_sha256", "run", "vocabulary_size")
    sums |= {name: getattr(rows[0], name) for name in shared}
    whole = Row(corpus="total", **sums)
    flags: list[Flag] = ["lost_text"] if _loses_text(whole) else []
    # Even a small corpus without spaces adds many tokens and next to no words.
    if any("few_spaces" in row.flags for row in rows):
        flags.append("few_spaces")
    return replace(whole, flags=tuple(flags))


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


def _loses_text(row: Row) -> bool:
    return row.unknown_characters + row.dropped_characters > MOST_LOST_SHARE * row.characters
