"""The titles, explanations and captions in every form of a report."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokenseam._base.wording import count, escape_controls, isolate_direction, listing, quoted
from tokenseam.rendering.picture import Picture
from tokenseam.report.examples import Example, picture_of
from tokenseam.report.lengths import Bin, LongDocument
from tokenseam.report.measurement import Measurement
from tokenseam.report.metrics import LOST_SHARE, percent
from tokenseam.report.rows import grouped

LENGTHS_TITLE = "Lengths of documents"
LENGTHS_TITLE_WITH_UNIT = f"{LENGTHS_TITLE}, in tokens with the special ones"
BYTE_SHARE_TITLE = "Byte tokens: their share of all tokens"
EXPLANATION = (
    "Lost characters are counted in the whole corpus. The costliest words and characters are from "
    "a sample: the extra tokens that each cost in all, and how often it was seen."
)


def premium_title(rows: Sequence[Measurement]) -> str:
    return f"Premium: tokens relative to {_references(rows)}"


def premium_explanation(rows: Sequence[Measurement]) -> str:
    return (
        f"A premium is a tokenizer's tokens divided by its own for {_references(rows)}, so it "
        "compares corpora, and not tokenizers."
    )


def _references(rows: Sequence[Measurement]) -> str:
    """Name the references, which can differ between reports that were combined."""
    references = list(dict.fromkeys(row.reference for row in rows if row.reference is not None))
    names = isolate_direction(escape_controls(listing(references)))
    return names if len(references) == 1 else f"each run's reference ({names})"


def layout_remarks(rows: Sequence[Measurement]) -> list[str]:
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


def lengths_explanation(rows: Sequence[Measurement]) -> str:
    limit = " The limit is written above each chart." if any(r.max_length for r in rows) else ""
    return (
        "In tokens, with the special ones. A max_length of the 99% figure cuts at most 1% of the "
        f"documents.{limit}"
    )


def bin_text(one: Bin) -> str:
    lengths = f"{one.least:,} or more" if one.most is None else f"{one.least:,} to {one.most:,}"
    lengths = f"{one.least:,}" if one.least == one.most else lengths
    return f"{count(one.documents, 'document')} of length {lengths}"


def cut_text(row: Measurement) -> str:
    if not row.documents_cut:
        return "none is cut"
    documents = f"{count(row.documents_cut, 'doc')} ({percent(row.documents_cut / row.documents)})"
    return f"cuts {documents}, {count(row.tokens_cut or 0, 'token')}"


def place_text(document: LongDocument) -> str:
    return escape_controls(document.place)


def length_text(document: LongDocument) -> str:
    return count(document.tokens, "token")


def loss_text(row: Measurement) -> str:
    kinds = {
        "in unknown tokens": row.unknown_characters,
        "dropped": row.dropped_characters,
        "stripped of marks": row.dropped_marks,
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


def examples_of(row: Measurement) -> Iterator[tuple[str, list[Shown]]]:
    if row.lost_examples:
        yield "lost", [_shown(one, _lost_caption(one)) for one in row.lost_examples]
    for kind, examples in (("words", row.costly_words), ("characters", row.costly_characters)):
        if examples:
            yield kind, [_shown(one, _costly_caption(one)) for one in examples]


def _shown(example: Example, caption: str) -> Shown:
    text = quoted(example.text, 40) if example.extra_tokens else ""
    return Shown(text, picture_of(example), caption)


def _times(example: Example) -> str:
    return "once" if example.occurrences == 1 else count(example.occurrences, "time")


def _costly_caption(example: Example) -> str:
    return f"{example.extra_tokens:,} extra, seen {_times(example)}"


def _lost_caption(example: Example) -> str:
    names = {"\n": "line break", " ": "space", "\t": "tab"}
    subject = example.text and (names.get(example.text) or quoted(example.text))
    return f"{subject} {escape_controls(example.cause) or 'is lost'}, {_times(example)}".lstrip()
