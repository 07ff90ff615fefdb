"""Draw an audit: each finding with its example, then what the vocabulary is spent on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tokenseam._base.wording import count, escape_controls
from tokenseam.auditing.checks import Result
from tokenseam.backends.named import NamedTokenizer
from tokenseam.rendering.blocks import (
    Block,
    Column,
    Document,
    Fold,
    Group,
    Heading,
    Legend,
    Notes,
    Paragraph,
    Table,
    Tokens,
)
from tokenseam.rendering.phrases import Bar, Text
from tokenseam.rendering.picture import Picture, make_picture
from tokenseam.vocabulary.vocabulary import entry_table

_MOST_BARS, _MOST_ROWS = 12, 5
_CHART = (Column(""), Column("", "figures"), Column("", "figures"), Column(""))


class Inspection(NamedTuple):
    """What an audit learned.

    Attributes:
        name: The tokenizer's name.
        library: The library that encoded the examples.
        size: How many tokens there are.
        results: What was found, the worst first.
        passed: The names of the checks that found nothing.
        scripts: How many tokens have a character of each script, the most first.
        lengths: How many ordinary tokens have each number of characters.
    """

    name: str
    library: str
    size: int
    results: Sequence[Result]
    passed: Sequence[str]
    scripts: dict[str, int]
    lengths: dict[int, int]


def document(inspection: Inspection, tokenizer: NamedTokenizer) -> Document:
    name, size, passed = escape_controls(inspection.name), inspection.size, inspection.passed
    findings = [result.finding for result in inspection.results]
    levels = Counter(finding.level for finding in findings)
    counts = [
        count(size, "token"),
        count(levels["error"], "error"),
        count(levels["warning"], "warning"),
        count(levels["info"], "note"),
    ]
    drawn = [result_blocks(result, tokenizer) for result in inspection.results]
    checked = f"Checked, with nothing found: {'; '.join(passed)}." if passed else ""
    legend = Legend([picture for _, pictures in drawn for picture in pictures])
    blocks = [
        Heading(name, counts, inspection.library),
        *(block for block, _ in drawn),
        Group([legend, Paragraph(checked, is_quiet=True)]),
        _chart("Tokens by script", _by_script(inspection.scripts), size),
        _chart("Tokens by length in characters", _by_length(inspection.lengths), size),
    ]
    return Document(f"Audit of {name}", blocks, findings)


def result_blocks(result: Result, tokenizer: NamedTokenizer) -> tuple[Block, list[Picture]]:
    """Return a finding with its example and its tokens, and the pictures for a legend."""
    pictures = _draw(result, tokenizer)
    tokens = Fold("Tokens", entry_table(result.entries, _MOST_ROWS), is_open=not pictures)
    details = Group([*map(Tokens, pictures), tokens], "indented")
    return Group([Notes([result.finding], shows_codes=True), details]), pictures


def _draw(result: Result, tokenizer: NamedTokenizer) -> list[Picture]:
    if result.example is None:
        return []
    options: dict[str, Any] = {}
    if isinstance(result.example, str):
        options = {"add_special_tokens": False, "max_length": None}
    try:
        return [make_picture(tokenizer, result.example, show_ids=result.shows_ids, **options)]
    except ValueError:  # The finding may be just that the tokenizer refuses this text.
        return []


def _by_script(scripts: Mapping[str, int]) -> dict[str, int]:
    rows = [(name.replace("_", " "), tokens) for name, tokens in scripts.items()]
    if len(rows) > _MOST_BARS:
        rest = rows[_MOST_BARS - 1 :]
        rows[_MOST_BARS - 1 :] = [(f"{len(rest)} others", sum(tokens for _, tokens in rest))]
    return dict(rows)


def _by_length(lengths: Mapping[int, int]) -> dict[str, int]:
    rows: Counter[str] = Counter()
    for length, tokens in lengths.items():
        rows[str(length) if length < _MOST_BARS else f"{_MOST_BARS} or more"] += tokens
    return rows


def _chart(title: str, counts: Mapping[str, int], size: int) -> Group:
    rows = []
    for label, tokens in counts.items():
        share = Text(f"{tokens / size:.1%}" if tokens * 1000 >= size else "<0.1%", "quiet")
        rows.append((label, f"{tokens:,}", share, Bar(tokens / max(counts.values()))))
    return Group([Heading(title, level=2), Table(_CHART, rows)] if rows else [], "column")
