"""The tokens of a vocabulary as plain data, and how to write what one spells."""

from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import regex

from tokenseam._base.arrays import Ints
from tokenseam._base.wording import escape_invisibles, isolate_direction
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Kind
from tokenseam.rendering.phrases import Spelling, Text
from tokenseam.vocabulary.scripts import group_by_script

_STRAY_BYTES_OR_TEXT = regex.compile(r"([\udc80-\udcff]+)|([^\udc80-\udcff]+)")
_LONGEST_SHOWN = 48


class Entry(NamedTuple):
    """One token of a vocabulary.

    Attributes:
        id: Its id.
        piece: Its string in the vocabulary, such as `Ġcat` or `##s`.
        bytes: What it spells. An unknown token spells nothing.
        kind: `"text"`, `"byte"`, `"special"` or `"unknown"`, as for a `Token`.

    Example:
        >>> from tokenseam import EncodingVisualizer
        >>> EncodingVisualizer("gpt2").vocabulary(" cat")[0]
        Entry(id=3797, piece='Ġcat', bytes=b' cat', kind='text')
    """

    id: int
    piece: str
    bytes: bytes
    kind: Kind


class Catalog:
    """Every token of a tokenizer, in id order. Get it with `backend.derived(Catalog)`.

    Attributes:
        entries: The tokens.
        added_ids: Those that are found in the text as it was typed, before the model sees it.
    """

    def __init__(self, backend: Backend) -> None:
        self.entries: list[Entry] = []
        self.added_ids: set[int] = set()
        for token_id, (piece, spelled, kind, is_added) in backend.all_entries():
            self.entries.append(Entry(token_id, piece, spelled, kind))
            if is_added:
                self.added_ids.add(token_id)

    @cached_property
    def texts(self) -> list[str]:
        """What each entry spells."""
        return list(map(entry_text, self.entries))

    @cached_property
    def scripts(self) -> dict[str, Ints]:
        """The places in `entries` of each script's tokens. A special token has no script."""
        pairs = zip(self.entries, self.texts, strict=True)
        return group_by_script(["" if e.kind in ("special", "unknown") else t for e, t in pairs])


def entry_text(entry: Entry) -> str:
    """Return what a token spells, with a surrogate for each byte of an incomplete character.

    The unknown token and the tokens of a `SequenceBPE` have no bytes, so they go by their pieces.
    """
    return entry.bytes.decode(errors="surrogateescape") or entry.piece


def readable_parts(entry: Entry) -> list[Text]:
    """Cut what a token spells into plain text and codes, all of which is safe to print."""
    text = entry_text(entry)
    parts: list[Text] = []
    for stray, run in _STRAY_BYTES_OR_TEXT.findall(text[:_LONGEST_SHOWN]):
        if stray:
            parts.append(
                Text(f"⟨{stray.encode(errors='surrogateescape').hex(' ').upper()}⟩", "code")
            )
        for is_seen, chars in groupby(run, lambda char: escape_invisibles(char) == char):
            parts.append(Text(escape_invisibles("".join(chars)), "plain" if is_seen else "code"))
    if len(text) > _LONGEST_SHOWN:
        parts.append(Text(f"… {len(text) - _LONGEST_SHOWN:,} more", "code"))
    return parts


def readable(entry: Entry) -> str:
    return Spelling(readable_parts(entry)).quoted


def readable_piece(entry: Entry) -> str:
    ending = "…" if len(entry.piece) > _LONGEST_SHOWN else ""
    return isolate_direction(escape_invisibles(entry.piece[:_LONGEST_SHOWN])) + ending
