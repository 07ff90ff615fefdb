"""The tokens of a vocabulary as plain data, and how to write what one spells."""

import random
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import regex

from tokenseam._base.arrays import Ints
from tokenseam._base.wording import escape_invisibles, isolate_direction
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Kind, is_whole_text, piece_of
from tokenseam.rendering.phrases import Spelling, Text
from tokenseam.vocabulary.scripts import group_by_script

_STRAY_BYTES_OR_TEXT = regex.compile(r"([\udc80-\udcff]+)|([^\udc80-\udcff]+)")
_LONGEST_SHOWN = 48
_CONTINUATIONS = range(0x80, 0xC0)
_COMPLETIONS_PER_TOKEN = 8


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


def entries_of(backend: Backend, ids: Iterable[int]) -> list[Entry]:
    """Describe those of some ids that the vocabulary has."""
    found = ((token_id, backend.engine.look_up(token_id)) for token_id in ids)
    return [Entry(token_id, one.piece, one.bytes, one.kind) for token_id, one in found if one]


class Catalog:
    """Every token of a tokenizer, in id order. Get it with `backend.derived(Catalog)`."""

    def __init__(self, backend: Backend) -> None:
        self.entries = entries_of(backend, backend.engine.all_ids())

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


def entry_as_data(entry: Entry) -> dict[str, object]:
    """JSON has no bytes, so they are written in hexadecimal, and as text where they are text."""
    text = entry.bytes.decode() if is_whole_text(entry.bytes) else None
    return entry._asdict() | {"bytes": entry.bytes.hex(), "text": text}


def has_affix(entry: Entry) -> bool:
    """Tell whether a piece also says where in a word it stands, as `##s` and `s</w>` do."""
    is_longer = entry.kind == "text" and len(entry.piece) > len(entry_text(entry))
    return is_longer and entry.piece != piece_of(entry.bytes)


def text_reaching(entry: Entry, text: str, backend: Backend, opening: str = "0") -> str:
    """Return a text that likely gives the token that spells `text`.

    A piece that only goes on from another follows `opening`, which few merges should cross.
    """
    if backend.inserts_space:
        return (text[1:] or text) if text.startswith(" ") else opening + text
    goes_on = not backend.keeps_spaces and has_affix(entry) and entry.piece.endswith(text)
    return opening + text if goes_on else text


def texts_holding(spelled: bytes) -> Iterator[str]:
    """Yield texts that hold these bytes, which may start and end inside a character.

    There are several, because a neighbouring byte may merge first and so hide the token.
    """
    loose = len(spelled) - len(spelled.lstrip(bytes(_CONTINUATIONS)))
    chance = random.Random(spelled)
    found = 0
    for _ in range(8 * _COMPLETIONS_PER_TOKEN):
        filler = bytes(chance.choices(_CONTINUATIONS, k=6))
        opening = b""
        if loose:
            size = chance.randint(min(loose + 1, 4), 4)
            lead = chance.choice({2: range(0xC2, 0xE0), 3: range(0xE0, 0xF0), 4: [0xF0]}[size])
            opening = bytes([lead]) + filler[: max(size - 1 - loose, 0)]
        text = (opening + spelled + filler[3:]).decode(errors="ignore")
        if spelled in text.encode():
            yield text
            found += 1
            if found == _COMPLETIONS_PER_TOKEN:
                return


def readable_parts(entry: Entry) -> list[Text]:
    """Cut what a token spells into plain text and codes, all of which is safe to print."""
    text = entry_text(entry)
    parts: list[Text] = []
    for stray, run in _STRAY_BYTES_OR_TEXT.findall(text[:_LONGEST_SHOWN]):
        if stray:
            numbers = stray.encode(errors="surrogateescape").hex(" ").upper()
            parts.append(Text(f"⟨{numbers}⟩", "code"))
        for is_seen, chars in groupby(run, lambda char: escape_invisibles(char) == char):
            parts.append(Text(escape_invisibles("".join(chars)), "plain" if is_seen else "code"))
    if len(text) > _LONGEST_SHOWN:
        parts.append(Text(f"… {len(text) - _LONGEST_SHOWN:,} more", "code"))
    return parts


def quoted_spelling(entry: Entry) -> str:
    return Spelling(readable_parts(entry)).quoted


def readable_piece(entry: Entry) -> str:
    ending = "…" if len(entry.piece) > _LONGEST_SHOWN else ""
    return isolate_direction(escape_invisibles(entry.piece[:_LONGEST_SHOWN])) + ending
