"""Find the tokens of a vocabulary by what they spell, their script and their kind."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias, get_args

import regex

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Kind
from tokenseam.vocabulary.entries import Catalog
from tokenseam.vocabulary.scripts import script_named
from tokenseam.vocabulary.vocabulary import EntryTable

Pattern: TypeAlias = "str | bytes | re.Pattern[Any] | regex.Pattern[Any]"

_REGEX_SYNTAX = re.compile(r"^\^|\$$|\\[dwspb]|\.[*+]|\[.-.*\]|\w\|\w")


def search(
    backend: Backend,
    name: str,
    pattern: "Pattern | None" = None,
    *,
    script: str | None = None,
    kind: Kind | None = None,
) -> EntryTable:
    """Return the tokens that meet every condition. See `EncodingVisualizer.vocabulary`."""
    conditions = []
    if pattern is not None:
        conditions.append(_describe(pattern))
    if script is not None:
        script = script_named(script)
        conditions.append(f"in the script {script}")
    if kind is not None:
        if kind not in get_args(Kind):
            raise ValueError(f"kind is {kind!r}. Give one of {', '.join(get_args(Kind))}.")
        conditions.append(f"of the kind {kind}")

    catalog = backend.derived(Catalog)
    places: Iterable[int] = range(len(catalog.entries))
    if script is not None:
        places = catalog.scripts[script].tolist() if script in catalog.scripts else []
    if pattern is not None:
        places = _matching(catalog, pattern, places)
    candidates = map(catalog.entries.__getitem__, places)
    entries = tuple(entry for entry in candidates if kind in (None, entry.kind))

    summary = " · ".join([f"of {len(catalog.entries):,}", *conditions]) if conditions else ""
    findings = () if entries or not isinstance(pattern, str) else _hints(catalog, pattern)
    return EntryTable(entries, name, summary, tuple(findings))


def _describe(pattern: object) -> str:
    if isinstance(pattern, str):
        return f"containing {quoted(pattern)}"
    if isinstance(pattern, bytes):
        return f"containing the bytes {pattern.hex(' ').upper()}"
    if isinstance(pattern, re.Pattern | regex.Pattern):
        return f"matching {quoted(str(pattern.pattern), 60)}"
    remedy = " To see what an id spells, use render_ids." if isinstance(pattern, int) else ""
    raise TypeError(
        f"pattern must be a str, bytes or a compiled regular expression, not "
        f"{type(pattern).__name__}.{remedy}"
    )


def _matching(catalog: Catalog, pattern: Pattern, places: Iterable[int]) -> list[int]:
    source = pattern if isinstance(pattern, str | bytes) else pattern.pattern
    spellings: list[Any] = catalog.texts
    if isinstance(source, bytes):
        spellings = [entry.bytes for entry in catalog.entries]
    if isinstance(pattern, str | bytes):
        return [place for place in places if pattern in spellings[place]]
    return [place for place in places if pattern.search(spellings[place])]


def _hints(catalog: Catalog, substring: str) -> Iterator[Finding]:
    """Explain an empty result to one who gave a raw piece or a regular expression as a string."""
    if any(substring in text for text in catalog.texts):
        return
    if entries := [entry for entry in catalog.entries if substring in entry.piece]:
        spelled = entries[0].bytes.decode(errors="replace")
        message = (
            f"{quoted(substring)} is in {count(len(entries), 'raw piece')}, but the search is on "
            f"what tokens spell: the piece {quoted(entries[0].piece)} spells {quoted(spelled)}."
        )
        yield Finding("pattern-is-piece", "info", message)
    elif _REGEX_SYNTAX.search(substring):
        message = (
            "A string is found as it is. For a regular expression, pass re.compile(...), or add "
            "--regex in the shell."
        )
        yield Finding("pattern-is-literal", "info", message)
