"""What the rows of a report say together: premiums, flags and totals."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any, Literal

from tokenseam._base.wording import distinct_names, listing, quoted
from tokenseam.report.measurement import COUNTS, Flag, Measurement, count_lost, ratio, valid_name

_Identity = tuple[str, str | None, int]

MOST_LOST_SHARE = 0.10
_MOST_UNSPACED_SHARE = 0.10
# German and Tamil average under 11 characters with the space.
_LONGEST_MEAN_WORD = 25

# The figures that every measurement has, but not every stored report.
_LATER = ("length_counts", "dropped_marks")
# The figures that depend only on the text and its ids, and not on how the two are aligned.
_MEASUREMENT = attrgetter(
    "documents", "characters", "bytes", "tokens", "renyi_efficiency", "reference", "premium"
)


def _compared(row: Measurement, reference: Measurement | None) -> Measurement:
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
        premium=ratio(row.tokens, reference.tokens) if reference and row.characters else None,
        flags=tuple(flag for flag, is_raised in holds.items() if is_raised),
    )


def with_reference(rows: Sequence[Measurement], reference: str | None) -> list[Measurement]:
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


def text_key(row: Measurement) -> tuple[str, int]:
    """Tell apart texts that share a name. Each template writes a chat with other characters."""
    return row.corpus, row.documents if row.has_chats else row.characters


def totals_of(rows: Sequence[Measurement]) -> list[Measurement]:
    """Give none where sums cannot be compared: runs may repeat a text, and tokenizers lack one."""
    each = grouped(rows, "tokenizer").values()
    texts = {frozenset(map(text_key, own)) for own in each}
    return list(map(_total, each)) if len(texts) == len({row.run for row in rows}) == 1 else []


def _total(rows: Sequence[Measurement]) -> Measurement:
    """Add up one tokenizer's rows, so that each corpus weighs as much as it holds."""
    values = {one.name: [getattr(row, one.name) for row in rows] for one in fields(Measurement)}
    known = {name: each for name, each in values.items() if None not in each}
    sums: dict[str, Any] = {name: sum(known[name]) for name in COUNTS if name in known}
    shared = ("tokenizer", "tokenizer_sha256", "run", "vocabulary_size", "keeps_layout")
    sums |= {name: getattr(rows[0], name) for name in shared}
    if len(set(values["max_length"])) == 1:
        sums["max_length"] = rows[0].max_length
    if "length_counts" in known:
        lengths = Counter[int]()
        for counts in known["length_counts"]:
            lengths.update(dict(counts))
        sums["length_counts"] = tuple(sorted(lengths.items()))
    whole = Measurement(corpus="total", **sums)
    flags: list[Flag] = ["lost_text"] if _loses_text(whole) else []
    # Even a small corpus without spaces adds many tokens and next to no words.
    inherited: list[Flag] = ["few_spaces", "lost_layout", "unaligned"]
    flags += [flag for flag in inherited if any(flag in row.flags for row in rows)]
    return replace(whole, flags=tuple(flags))


def without_repeats(rows: Iterable[Measurement]) -> tuple[Measurement, ...]:
    """Keep one row for each tokenizer and corpus, in the order of the tokenizers."""
    by_name: dict[tuple[str, str], Measurement] = {}
    identities: dict[str, _Identity] = {}
    for row in rows:
        if identities.setdefault(row.tokenizer, _identity(row)) != _identity(row):
            raise ValueError(
                f"Two different tokenizers are named {quoted(row.tokenizer, 60)}. Use "
                "Report.combine, which keeps them apart."
            )
        earlier = by_name.setdefault((row.tokenizer, row.corpus), row)
        if _is_superseded(earlier, row):
            by_name[row.tokenizer, row.corpus] = row
        elif earlier != row and not _is_superseded(row, earlier):
            raise ValueError(
                f"There are two different rows for {quoted(row.tokenizer, 60)} on "
                f"{quoted(row.corpus, 60)}. Give each run a name: in Python, combine a dict of "
                "reports; in a shell, use --load NAME=FILE."
            )
    if not by_name:
        raise ValueError("A report needs at least one row. Measure a tokenizer on a corpus.")
    return tuple(row for own in grouped(by_name.values(), "tokenizer").values() for row in own)


def _is_superseded(stored: Measurement, row: Measurement) -> bool:
    """Tell whether `stored` is the same measurement as `row`, from a file with fewer figures."""
    lacks = any(getattr(stored, one) is None and getattr(row, one) is not None for one in _LATER)
    return lacks and _MEASUREMENT(stored) == _MEASUREMENT(row)


def grouped(
    rows: Iterable[Measurement], by: Literal["tokenizer", "corpus"]
) -> dict[str, list[Measurement]]:
    groups: dict[str, list[Measurement]] = {}
    for row in rows:
        groups.setdefault(getattr(row, by), []).append(row)
    return groups


def with_distinct_names(rows: Sequence[Measurement]) -> list[Measurement]:
    """Number the names that different tokenizers share."""
    identities = list(dict.fromkeys(map(_identity, rows)))
    names = dict(zip(identities, distinct_names([one[0] for one in identities]), strict=True))
    return [replace(row, tokenizer=names[_identity(row)]) for row in rows]


def _identity(row: Measurement) -> _Identity:
    # The size is all that tells apart two tokenizers that have no hash.
    return row.tokenizer, row.tokenizer_sha256, row.vocabulary_size


def _lost_layout(row: Measurement) -> int:
    return (row.dropped_line_breaks or 0) + (row.dropped_indentation or 0)


def _loses_text(row: Measurement) -> bool:
    return count_lost(row) - _lost_layout(row) > MOST_LOST_SHARE * row.characters
