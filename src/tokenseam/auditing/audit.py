"""Run every check on a tokenizer."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from tokenseam.auditing import special_checks, text_checks, token_checks
from tokenseam.auditing.checks import Result
from tokenseam.auditing.document import Inspection, document
from tokenseam.backends.base import Backend
from tokenseam.backends.named import NamedTokenizer
from tokenseam.rendering.view import View
from tokenseam.vocabulary.entries import Catalog, Entry
from tokenseam.vocabulary.vocabulary import EntryTable, Vocabulary

_LEVELS = ("error", "warning", "info")


class _Tokens(NamedTuple):
    """What the list of tokens lacks, and which of them are of no use alone."""

    missing_bytes: tuple[int, ...]
    partial: list[Entry]
    unreachable: list[Entry]


class Audit(View):
    """What `audit` found. Its `findings` are in order of level, the errors first.

    Attributes:
        missing_bytes: The byte values that no token spells alone.
        partial: The tokens of several bytes that are not valid UTF-8 alone.
        unreachable: The tokens of several bytes that are valid text, but that their text is not
            encoded to.
        scripts: How many tokens have a character of each Unicode script, the most first.
        lengths: How many ordinary tokens have each number of characters.

    Example:
        >>> from tokenseam import audit
        >>> result = audit("gpt2")
        >>> result.missing_bytes, len(result.partial), len(result.unreachable)
        ((), 216, 0)
    """

    def __init__(self, inspection: Inspection, tokenizer: NamedTokenizer, tokens: _Tokens) -> None:
        super().__init__(document(inspection, tokenizer))
        self._inspection, name = inspection, inspection.name
        self.missing_bytes, partial, unreachable = tokens
        self.partial = Vocabulary(EntryTable(tuple(partial), name, "with a partial character"))
        self.unreachable = Vocabulary(EntryTable(tuple(unreachable), name, "that no text reaches"))
        self.scripts, self.lengths = inspection.scripts, inspection.lengths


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
    named = NamedTokenizer(tokenizer, name)
    backend = named.backend()
    name = named.name_for(backend)
    backend.require_text("An audit")
    backend.refuse_randomness()
    catalog = backend.derived(Catalog)
    if not catalog.entries:
        raise ValueError(f"{name} has no tokens. Train it first.")

    tokens = _Tokens(
        token_checks.find_missing_bytes(catalog),
        token_checks.find_partial(catalog),
        token_checks.find_unreachable(backend, catalog.entries, catalog.texts),
    )
    checks = _run_checks(backend, catalog, tokens)
    results = [
        *map(Result, backend.settings.findings),
        *(one for found in checks.values() for one in found),
    ]
    results.sort(key=lambda result: _LEVELS.index(result.finding.level))
    inspection = Inspection(
        name,
        backend.engine.library,
        len(catalog.entries),
        results,
        passed=[check for check, found in checks.items() if not found],
        scripts={script: len(places) for script, places in catalog.scripts.items()},
        lengths=_count_lengths(catalog),
    )
    return Audit(inspection, named, tokens)


def _run_checks(backend: Backend, catalog: Catalog, tokens: _Tokens) -> dict[str, list[Result]]:
    """Return what each check finds, by the name under which it is listed if that is nothing."""
    missing_bytes, partial, unreachable = tokens
    added = special_checks.find_added(backend, catalog)
    checks: dict[str, Iterable[Result]] = {
        "missing bytes": token_checks.check_missing_bytes(backend, missing_bytes),
        "unreachable tokens": token_checks.check_unreachable(backend, unreachable),
        "partial characters": token_checks.check_partial(backend, partial),
        "duplicates": token_checks.check_duplicates(backend, catalog),
        "gaps in the ids": token_checks.check_gaps(catalog),
        "very long tokens": token_checks.check_long_tokens(catalog),
        "the round trip": text_checks.check_round_trip(backend),
        "decoding added tokens": special_checks.check_added_decoding(backend, added),
        "added tokens inside words": special_checks.check_added_in_words(
            backend, added, unreachable
        ),
        "spaces beside added tokens": special_checks.check_added_spaces(backend, added),
        "digits": text_checks.check_digits(backend),
        "whitespace": text_checks.check_whitespace(backend),
        "composed against decomposed text": text_checks.check_normal_forms(backend),
        "scripts": text_checks.check_scripts(backend),
        "typed control tokens": special_checks.check_typed_special(backend, catalog),
    }
    if backend.pad_id is not None:
        checks["the pad token"] = special_checks.check_padding(backend)
    if backend.settings.chat_format is not None and backend.settings.chat_format.source is not None:
        checks["the chat template's tokens"] = special_checks.check_chat_template(backend)
    return {name: list(results) for name, results in checks.items()}


def _count_lengths(catalog: Catalog) -> dict[int, int]:
    lengths = Counter(
        len(text)
        for entry, text in zip(catalog.entries, catalog.texts, strict=True)
        if entry.kind in ("text", "byte")
    )
    return dict(sorted(lengths.items()))


def as_data(result: Audit) -> dict[str, object]:
    """Describe an audit in the types that JSON has."""
    inspection = result._inspection
    return {
        "tokenizer": inspection.name,
        "tokens": inspection.size,
        "findings": [
            {
                "code": one.finding.code,
                "level": one.finding.level,
                "message": one.finding.message,
                "example": one.example if isinstance(one.example, str) else None,
                "ids": [entry.id for entry in one.entries],
            }
            for one in inspection.results
        ],
        "missing_bytes": result.missing_bytes,
        "partial": [entry.id for entry in result.partial],
        "unreachable": [entry.id for entry in result.unreachable],
        "scripts": result.scripts,
        "lengths": result.lengths,
    }
