"""The figures of one tokenizer on one corpus."""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal

from tokenseam._base.files import printable_path
from tokenseam.report.examples import LOSSES, Examples

Flag = Literal[
    "lost_text", "lost_reference", "unequal_documents", "few_spaces", "lost_layout", "unaligned"
]
# Each length that occurs, in order, with its number of documents. A corpus of n tokens has fewer
# than √(2n) + 1 of them, so exact percentiles need no list of all the documents.
LengthCounts = tuple[tuple[int, int], ...]
# The fields that add up over documents and over corpora.
COUNTS = (
    *("documents", "characters", "bytes", "words", "tokens", "byte_tokens", "unknown_tokens"),
    *("split_characters", "unspaced_characters", "unaligned_characters", *LOSSES),
)
_PERCENTILES = {"length_median": 50, "length_p95": 95, "length_p99": 99, "length_max": 100}
_NAMES = ("tokenizer", "corpus", "run", "reference")


@dataclass(frozen=True)
class LongDocument:
    """One of the longest documents of a corpus.

    Attributes:
        tokens: Its length, with special tokens.
        place: Where it is, in words, such as `data/a.txt, line 12`.
        file: The file that holds it, or `None` if the corpus was in memory. An absolute path is
            given from the folder that holds the whole corpus.
        number: Its line, row or item, from 1; or in memory its index, from 0.
    """

    tokens: int
    place: str
    file: str | None
    number: int


@dataclass(frozen=True, kw_only=True)
class Measurement:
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
    tokenizer_sha256: str | None = None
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
    has_chats: bool | None = None
    unaligned_characters: int | None = None
    dropped_line_breaks: int | None = None
    dropped_indentation: int | None = None
    keeps_layout: bool | None = None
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
        cut = (None, None) if counts is None or limit is None else _cut_by(counts, limit)
        names = {name: getattr(self, name) for name in _NAMES}
        vars(self).update(
            {name: valid_name(given) for name, given in names.items() if given is not None},
            byte_share=ratio(self.byte_tokens, self.tokens),
            non_byte_share=ratio(self.tokens - self.byte_tokens, self.tokens),
            characters_per_token=ratio(self.characters, self.tokens),
            bytes_per_token=ratio(self.bytes, self.tokens),
            tokens_per_word=ratio(self.tokens, self.words),
            lost_share=ratio(count_lost(self), self.characters),
            **_percentiles(counts or ()),
            documents_cut=cut[0],
            tokens_cut=cut[1],
        )


def valid_name(name: object) -> str:
    """Return a name that any file can hold. One taken from a file's name may not be UTF-8."""
    try:
        return printable_path(str(name))
    except UnicodeEncodeError:  # A lone surrogate that stands for no byte.
        return str(name).encode(errors="backslashreplace").decode()


def _percentiles(counts: LengthCounts) -> dict[str, int | None]:
    """Find the least length that each share of the documents do not exceed: the nearest rank."""
    so_far = list(accumulate(documents for _, documents in counts))
    return {
        name: counts[bisect_left(so_far, -(-percent * so_far[-1] // 100))][0] if counts else None
        for name, percent in _PERCENTILES.items()
    }


def _cut_by(counts: LengthCounts, limit: int) -> tuple[int, int]:
    """Return how many documents are longer than `limit`, and how many tokens lie beyond it."""
    over = [(length, documents) for length, documents in counts if length > limit]
    return sum(n for _, n in over), sum((length - limit) * n for length, n in over)


def ratio(numerator: int, denominator: int) -> float | None:
    return numerator / denominator if denominator else None


def count_lost(row: Measurement) -> int:
    return sum(getattr(row, name) or 0 for name in LOSSES)
