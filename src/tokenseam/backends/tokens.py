"""What a tokenizer gives: ids, and the pieces and bytes that they stand for."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from typing import Literal, NamedTuple

import numpy as np

from tokenseam._base.arrays import Flags, Ints, as_ints, edges_of

_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_SHIFTED = sorted(set(range(0x100)) - set(_PRINTABLE))
_LETTER_OF_BYTE = {byte: chr(byte) for byte in _PRINTABLE} | {
    byte: chr(0x100 + rank) for rank, byte in enumerate(_SHIFTED)
}
# A byte above 127 is written as a surrogate, so that any other letter is still encoded as UTF-8.
_BYTE_OF_LETTER = {
    ord(letter): bytes([byte]).decode(errors="surrogateescape")
    for byte, letter in _LETTER_OF_BYTE.items()
}


def piece_of(spelled: bytes) -> str:
    return spelled.decode("latin-1").translate(_LETTER_OF_BYTE)


def bytes_of(piece: str) -> bytes:
    return piece.translate(_BYTE_OF_LETTER).encode(errors="surrogateescape")


def fill_unknown(word: str, spellings: Sequence[str | None]) -> list[str] | None:
    """Return the text of each unknown token in a word, or `None` if it cannot be told.

    Args:
        word: The text that the model was given.
        spellings: What each of its tokens spells, with `None` for an unknown token.
    """
    runs = [list(run) for _, run in groupby(spellings, lambda spelled: spelled is None)]
    found: list[str] = []
    cursor = unknown = 0
    for number, run in enumerate([*runs, []]):
        if run and run[0] is None:
            unknown = len(run)
            continue
        known = "".join(filter(None, run))
        if not unknown:
            start = cursor
        elif number >= len(runs) - 1:
            start = len(word) - len(known)
        else:
            start = word.find(known, cursor + unknown)
        if start < cursor + unknown or not word.startswith(known, start):
            return None
        # Unknown tokens in a row can be told apart only if each stands for one character.
        lost = word[cursor:start]
        if unknown > 1 and len(lost) != unknown:
            return None
        found += [lost] if unknown == 1 else lost
        cursor, unknown = start + len(known), 0
    return found if cursor == len(word) else None


Kind = Literal["special", "unknown", "byte", "text"]
_FALLBACK_PIECE = re.compile(r"<0x([0-9A-F]{2})>")


class TokenInfo(NamedTuple):
    """What an id stands for."""

    piece: str
    bytes: bytes
    kind: Kind
    # Added tokens are found in the text as it was typed, before any normalizer.
    is_added: bool = False


@dataclass(frozen=True)
class Encoded:
    """The result of one call to a tokenizer.

    Attributes:
        ids: The ids, with no truncation or padding.
        from_template: Marks the tokens that were put around the text, such as `[CLS]`.
        offsets: Returns the library's `(start, end)` claim for each token, in code points.
            A function, because most alignments never need them.
        unknown_text: The normalized text that each unknown token replaced, by token index.
            One that is itself typed in the text has its own piece here.
    """

    ids: Ints
    from_template: Flags
    offsets: Callable[[], Ints] | None = None
    unknown_text: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def bare(cls, ids: list[int]) -> "Encoded":
        """Describe ids of which none was put around the text."""
        return cls(as_ints(ids), np.zeros(len(ids), bool))

    def with_template(self, before: Sequence[int], after: Sequence[int]) -> "Encoded":
        """Put ids before and after the text's own."""
        if not before and not after:
            return self
        claims, padding = self.offsets, (len(before), len(after))
        opening, closing = (np.ones(length, bool) for length in padding)
        return Encoded(
            np.concatenate([as_ints([*before]), self.ids, as_ints([*after])]),
            np.concatenate([opening, self.from_template, closing]),
            claims and (lambda: np.pad(claims(), (padding, (0, 0)))),
            {len(before) + index: text for index, text in self.unknown_text.items()},
        )

    @classmethod
    def join(cls, each: Sequence["Encoded"], text_starts: Ints) -> "Encoded":
        """Describe several encodings as one, of a text that holds their texts."""
        counts = [len(one.ids) for one in each]
        ids = np.concatenate([as_ints([]), *(one.ids for one in each)])
        from_template = np.concatenate([np.zeros(0, bool), *(one.from_template for one in each)])
        unknown_text = {
            first + index: text
            for first, one in zip(accumulate(counts, initial=0), each, strict=False)
            for index, text in one.unknown_text.items()
        }

        def offsets() -> Ints:
            claims = np.concatenate([one.offsets() for one in each if one.offsets])
            return claims + np.repeat(text_starts, counts)[:, np.newaxis]

        has_offsets = bool(each) and all(one.offsets for one in each)
        return cls(ids, from_template, offsets if has_offsets else None, unknown_text)


class Batch(NamedTuple):
    """The ids of several texts, end to end, and how many each text has."""

    ids: Ints
    lengths: Ints

    @classmethod
    def of(cls, id_lists: Iterable[Sequence[int]]) -> "Batch":
        """Join the lists. Pass an iterator: thousands alive at once set off garbage collection."""
        joined: list[int] = []
        lengths = []
        for ids in id_lists:
            joined.extend(ids)
            lengths.append(len(ids))
        return cls(as_ints(joined), as_ints(lengths))

    def lists(self, chosen: Ints | slice = slice(None)) -> list[list[int]]:
        """Return the ids of each text, or of the chosen ones."""
        edges = edges_of(self.lengths)
        spans = zip(edges[:-1][chosen].tolist(), edges[1:][chosen].tolist(), strict=True)
        return [self.ids[start:end].tolist() for start, end in spans]

    def with_template(self, before: Sequence[int], after: Sequence[int]) -> "Batch":
        """Put ids before and after each text."""
        ends = self.lengths.cumsum()
        edges = np.column_stack([ends - self.lengths, ends])
        places = np.repeat(edges, [len(before), len(after)], axis=1).ravel()
        ids = np.insert(self.ids, places, np.tile(as_ints([*before, *after]), len(ends)))
        return Batch(ids, self.lengths + len(before) + len(after))


class Notation(NamedTuple):
    """How a vocabulary writes text. A marker that it does not have is "".

    Attributes:
        is_byte_level: Whether pieces are written in GPT-2's letters for bytes.
        has_byte_fallback: Whether `<0xNN>` pieces stand for bytes.
        space: What stands for a space, such as `▁`.
        prefix: What a piece starts with when it goes on from another, as in `##ing`.
        joiner: What it ends with when another goes on from it, as in `token@@`.
        suffix: What it ends with when it ends a word, as in `ing</w>`.
    """

    is_byte_level: bool = False
    has_byte_fallback: bool = False
    space: str = " "
    prefix: str = ""
    joiner: str = ""
    suffix: str = ""

    def spell(self, letters: str) -> bytes:
        """Return the bytes that some letters of the vocabulary stand for."""
        if self.is_byte_level:
            return bytes_of(letters)
        return letters.replace(self.space, " ").encode("utf-8", "surrogatepass")

    def entry(self, piece: str) -> TokenInfo:
        """Describe a piece that is neither added nor unknown."""
        if self.has_byte_fallback and (found := _FALLBACK_PIECE.fullmatch(piece)):
            return TokenInfo(piece, bytes.fromhex(found[1]), "byte")
        bare = piece.removeprefix(self.prefix).removesuffix(self.joiner) or piece
        return ordinary_entry(piece, self.spell(bare.removesuffix(self.suffix)))

    def ends_word(self, before: str, after: str) -> bool:
        """Tell whether the markers of two pieces show that a word ends between them."""
        if self.suffix:
            return before.endswith(self.suffix)
        if self.joiner:
            return not before.endswith(self.joiner)
        return bool(self.prefix) and not after.startswith(self.prefix)


def ordinary_entry(piece: str, spelled: bytes) -> TokenInfo:
    """Describe a token that is neither special, unknown nor a `<0xNN>` piece."""
    return TokenInfo(piece, spelled, "text" if is_whole_text(spelled) else "byte")


def is_whole_text(spelled: bytes) -> bool:
    """Tell whether some bytes are valid UTF-8 alone."""
    try:
        spelled.decode()
    except UnicodeDecodeError:
        return False
    return True


def starts_inside_character(spelled: bytes) -> bool:
    return b"\x80" <= spelled[:1] < b"\xc0"
