"""Run every check on a tokenizer, and draw each finding with its example."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from tokenseam._base.wording import count, escape_controls
from tokenseam.auditing import template_checks, text_checks, token_checks
from tokenseam.auditing.checks import Marked, Result, Subject, count_faults, worst_first
from tokenseam.backends.base import Backend
from tokenseam.backends.load import NamedTokenizer
from tokenseam.comparison.parting import Parting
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
    pictures_in,
)
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.phrases import Bar, Text
from tokenseam.rendering.picture import make_picture
from tokenseam.rendering.view import View
from tokenseam.vocabulary.entries import Catalog
from tokenseam.vocabulary.vocabulary import EntryTable, Vocabulary, entry_table

_MOST_BARS, _MOST_ROWS, _MOST_DIFFERENCES = 12, 5, 3
_CHART = (Column(""), Column("", "figures"), Column("", "figures"), Column(""))
# By the name under which a check is listed if it finds nothing. Within a level, findings keep this
# order of harm: lost text, then spoiled training, then waste.
_CHECKS: dict[str, Callable[[Subject], Iterable[Result]]] = {
    "the round trip": text_checks.check_round_trip,
    "missing bytes": token_checks.check_missing_bytes,
    "decoding added tokens": token_checks.check_added_decoding,
    "scripts": text_checks.check_scripts,
    "added tokens inside words": token_checks.check_added_in_words,
    "spaces beside added tokens": token_checks.check_added_spaces,
    "the chat template": template_checks.check_template,
    "the pad token": token_checks.check_padding,
    "typed control tokens": token_checks.check_typed_special,
    "gaps in the ids": token_checks.check_gaps,
    "duplicates": token_checks.check_duplicates,
    "unreachable tokens": token_checks.check_unreachable,
    "composed against decomposed text": text_checks.check_normal_forms,
    "whitespace": text_checks.check_whitespace,
    "digits": text_checks.check_digits,
    "partial characters": token_checks.check_partial,
    "very long tokens": token_checks.check_long_tokens,
}


class Audit(View):
    """What `audit` found. Its `findings` are in order of harm, the errors first.

    Attributes:
        missing_bytes: The byte values that no token spells alone.
        partial: The tokens of several bytes that are not valid UTF-8 alone.
        unreachable: The tokens of several bytes that are valid text, but that no text reaches.
        scripts: How many tokens have a character of each Unicode script, the most first.
        lengths: How many ordinary tokens have each number of characters.

    Example:
        >>> from tokenseam import audit
        >>> result = audit("gpt2")
        >>> result.missing_bytes, len(result.partial), len(result.unreachable)
        ((), 216, 0)
    """

    def __init__(self, subject: Subject) -> None:
        backend, name = subject.backend, subject.backend.name
        self.missing_bytes = subject.missing_bytes
        self.partial = Vocabulary(EntryTable(subject.partial, name, "with a partial character"))
        self.unreachable = Vocabulary(EntryTable(subject.unreachable, name, "that no text reaches"))
        self.scripts = {
            one: len(places) for one, places in backend.derived(Catalog).scripts.items()
        }
        pairs = zip(subject.entries, subject.texts, strict=True)
        lengths = Counter(len(text) for entry, text in pairs if entry.kind in ("text", "byte"))
        self.lengths = dict(sorted(lengths.items()))
        self._name, self._library, self._size = name, backend.engine.library, len(subject.entries)
        results, self._passed = _run_checks(subject)
        self._sections = [(result, example_blocks(result, backend)) for result in results]
        super().__init__(document(self))


def audit(tokenizer: object, *, name: str | None = None) -> Audit:
    """Check a tokenizer for defects, and describe the choices that it makes.

    A finding's level tells them apart. An error is text that is silently lost or misread, a
    warning is a trap, and a choice such as lowercasing is information.

    Args:
        tokenizer: In any form that `EncodingVisualizer` takes, but a `SequenceBPE`.
        name: What the view calls the tokenizer.

    Raises:
        ValueError: If the tokenizer has dropout or sampling on, or has no tokens.

    Example:
        >>> found = audit("HuggingFaceTB/SmolLM2-135M-Instruct").findings
        >>> [finding.code for finding in found if finding.level == "error"]
        ['missing-bytes']
    """
    backend = NamedTokenizer(tokenizer, name).backend()
    backend.require_text("An audit")
    backend.refuse_randomness()
    if not (subject := Subject(backend)).entries:
        raise ValueError(f"{backend.name} has no tokens. Train it first.")
    return Audit(subject)


def _run_checks(subject: Subject) -> tuple[list[Result], list[str]]:
    """Return what is found, the worst first, and the names of the checks that found nothing."""
    settings = subject.backend.settings
    applies = {
        "the pad token": subject.backend.pad_id is not None,
        "the chat template": settings.chat_format and settings.chat_format.sources,
    }
    found = {name: list(run(subject)) for name, run in _CHECKS.items() if applies.get(name, True)}
    results = [Result(one.code, one.level, one.message) for one in settings.findings]
    results += [result for some in found.values() for result in some]
    return worst_first(results), [name for name, some in found.items() if not some]


def document(result: Audit) -> Document:
    name, passed = escape_controls(result._name), "; ".join(result._passed)
    checked = passed and f"Checked, with nothing found: {passed}."
    findings = [one.finding for one, _ in result._sections]
    faults = " and ".join(count_faults(findings))
    notes = sum(finding.level == "info" for finding in findings)
    facts = [count(notes, "note"), count(result._size, "token"), name]
    sections = [_section(one, drawn) for one, drawn in result._sections]
    scripts = [(script.replace("_", " "), tokens) for script, tokens in result.scripts.items()]
    if len(rest := scripts[_MOST_BARS - 1 :]) > 1:
        scripts[_MOST_BARS - 1 :] = [(f"{len(rest)} others", sum(tokens for _, tokens in rest))]
    lengths: Counter[str] = Counter()
    for length, tokens in result.lengths.items():
        lengths[str(length) if length < _MOST_BARS else f"{_MOST_BARS} or more"] += tokens
    blocks: list[Block] = [
        Heading(faults or "No error or warning", facts, result._library),
        *sections,
        Group([Legend(sections), Paragraph(checked, is_quiet=True)]),
        _chart("Tokens by script", dict(scripts), result._size),
        _chart("Tokens by length in characters", lengths, result._size),
    ]
    return Document(f"Audit of {name}", blocks, findings)


def _section(result: Result, drawn: list[Block]) -> Group:
    tokens = Fold("Tokens", entry_table(result.entries, _MOST_ROWS), is_open=not drawn)
    return Group([Notes([result.finding], shows_codes=True), Group([*drawn, tokens], "indented")])


def example_blocks(result: Result, backend: Backend) -> list[Block]:
    """Return the drawing of a finding's example."""
    example = result.example or []
    if isinstance(example, Parting):
        return example.blocks(_MOST_DIFFERENCES)
    drawn: list[Block] = []
    for given, marks in [Marked(example)] if isinstance(example, str) else example:
        colors = {label: Palette.dropped for _, _, label in marks}
        options: dict[str, Any] = {"show_ids": result.shows_ids, "label_colors": colors}
        if isinstance(given, str):
            options |= {"add_special_tokens": False, "max_length": None}
        with suppress(ValueError):  # The finding may be just that the tokenizer refuses this text.
            drawn.append(Tokens(make_picture(backend, given, marks, **options)))
    return drawn


def _chart(title: str, counts: Mapping[str, int], size: int) -> Group:
    rows = []
    for label, tokens in counts.items():
        share = Text(f"{tokens / size:.1%}" if tokens * 1000 >= size else "<0.1%", "quiet")
        rows.append((label, f"{tokens:,}", share, Bar(tokens / max(counts.values()))))
    return Group([Heading(title, level=2), Table(_CHART, rows)] if rows else [], "column")


def as_data(result: Audit) -> dict[str, object]:
    """Describe an audit in the types that JSON has."""
    return {
        "tokenizer": result._name,
        "tokens": result._size,
        "findings": [
            {
                "code": one.code,
                "level": one.level,
                "message": one.message,
                "example": "\n".join(shown.placement.text for shown in pictures_in(drawn)) or None,
                "ids": [entry.id for entry in one.entries],
            }
            for one, drawn in result._sections
        ],
        "missing_bytes": result.missing_bytes,
        "partial": [entry.id for entry in result.partial],
        "unreachable": [entry.id for entry in result.unreachable],
        "scripts": result.scripts,
        "lengths": result.lengths,
    }
