"""Match the tokens of two tokenizers by spelling, and find the texts that they cut differently."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Flags, Ints, any_between, edges_of
from tokenseam._base.wording import distinct_names, escape_controls
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Batch, piece_of
from tokenseam.vocabulary.entries import Catalog, Entry, entry_text

NO_ID = -1


@dataclass(frozen=True)
class TokenChanges:
    """How one vocabulary became another.

    Attributes:
        added: The new tokens that match no old one, in id order.
        removed: The old tokens that match no new one.
        altered: Each old token and its match, if their ids, pieces or kinds differ.
        new_ids: For each old id, the id of its match, or `NO_ID`.
        id_offset: What is added to the id of every ordinary token, if that is one number.
    """

    added: tuple[Entry, ...]
    removed: tuple[Entry, ...]
    altered: tuple[tuple[Entry, Entry], ...]
    new_ids: Ints
    id_offset: int | None

    @cached_property
    def added_ids(self) -> frozenset[int]:
        return frozenset(entry.id for entry in self.added)

    @property
    def renumbered(self) -> list[tuple[Entry, Entry]]:
        return [(old, new) for old, new in self.altered if old.id != new.id]


def read_names(names: Sequence[str] | None) -> tuple[str, ...]:
    """Check what a user calls the two things that are compared, and make it safe to print."""
    if names is None:
        return ()
    if isinstance(names, str) or not isinstance(names, Sequence) or len(names) != 2:
        raise TypeError(f'names is {names!r:.60}. Give two names, as in ("before", "after").')
    return tuple(distinct_names([escape_controls(str(name)) for name in names]))


def match_tokens(old: Backend, new: Backend) -> TokenChanges:
    old_catalog, new_catalog = old.derived(Catalog), new.derived(Catalog)
    unchanged = set(old_catalog.entries).intersection(new_catalog.entries)
    removed = [entry for entry in old_catalog.entries if entry not in unchanged]
    added = [entry for entry in new_catalog.entries if entry not in unchanged]
    altered: list[tuple[Entry, Entry]] = []
    # Equal pieces are paired first, since "A" and "<0x41>" spell the same in one vocabulary.
    for key in (_as_written, _as_spelled):
        pairs, removed, added = _pair_by(key, removed, added)
        altered += pairs
    altered.sort()

    new_ids = np.full(old.engine.vocab_size, NO_ID)
    unchanged_ids = [entry.id for entry in unchanged]
    new_ids[unchanged_ids] = unchanged_ids
    new_ids[[entry.id for entry, _ in altered]] = [entry.id for _, entry in altered]
    # Conversions put special and added tokens where they like, and shift the rest alike.
    ordinary = [
        entry.id
        for entry in old_catalog.entries
        if entry.kind in ("text", "byte") and entry.id not in old_catalog.added_ids
    ]
    matches = new_ids[ordinary]
    is_ordinary = ~np.isin(matches, [NO_ID, *new_catalog.added_ids])
    offsets = np.unique((matches - ordinary)[is_ordinary]).tolist()
    id_offset = offsets[0] if len(offsets) == 1 else None
    return TokenChanges(tuple(added), tuple(removed), tuple(altered), new_ids, id_offset)


def has_affix(entry: Entry) -> bool:
    """Tell whether a piece also says where in a word it stands, as `##s` and `s</w>` do."""
    is_longer = entry.kind == "text" and len(entry.piece) > len(entry_text(entry))
    return is_longer and entry.piece != piece_of(entry.bytes)


def _as_written(entry: Entry) -> Hashable:
    return entry.piece, entry.bytes


def _as_spelled(entry: Entry) -> Hashable:
    return entry_text(entry), entry.piece if has_affix(entry) else None


def _pair_by(
    key: Callable[[Entry], Hashable], old: list[Entry], new: list[Entry]
) -> tuple[list[tuple[Entry, Entry]], list[Entry], list[Entry]]:
    """Return the pairs that have one key, and then the old and the new entries left over."""
    waiting: defaultdict[Hashable, list[Entry]] = defaultdict(list)
    for entry in reversed(new):
        waiting[key(entry)].append(entry)
    pairs, unpaired = [], []
    for entry in old:
        if matches := waiting.get(key(entry)):
            pairs.append((entry, matches.pop()))
        else:
            unpaired.append(entry)
    return pairs, unpaired, sorted(entry for matches in waiting.values() for entry in matches)


_TEXTS_PER_CALL = 8192


def find_changed(old: Batch, new: Batch, new_ids: Ints) -> Flags:
    """Mark the texts whose tokens differ. `new_ids` is as in `TokenChanges`."""
    is_as_long = old.lengths == new.lengths
    old_part = old.ids[np.repeat(is_as_long, old.lengths)]
    new_part = new.ids[np.repeat(is_as_long, new.lengths)]
    edges = edges_of(old.lengths * is_as_long)
    is_changed = any_between(new_ids[old_part] != new_part, edges[:-1], edges[1:])
    is_changed[~is_as_long] = True
    return is_changed


class Changed(NamedTuple):
    """A text that is cut differently, with its ids under each tokenizer."""

    text: str
    old_ids: list[int]
    new_ids: list[int]


@dataclass
class Pair:
    """Two tokenizers that are given the same texts, without special tokens.

    Attributes:
        old: The first.
        new: The second.
        tokens: How their vocabularies match.
        refused: By `"old"` or `"new"`, the shortest text so far that only that one cannot encode.
    """

    old: Backend
    new: Backend
    tokens: TokenChanges
    refused: dict[str, str] = field(default_factory=dict)

    def changed_among(self, texts: Sequence[str]) -> list[Changed]:
        """Return those of the texts that are cut differently, in their order."""
        is_few = 0 < len(texts) <= _TEXTS_PER_CALL
        old, new = (_try_encoding(one, texts) if is_few else None for one in (self.old, self.new))
        if old is None or new is None:
            if half := len(texts) // 2:
                return self.changed_among(texts[:half]) + self.changed_among(texts[half:])
            if old is not None or new is not None:
                side = "old" if old is None else "new"
                self.refused[side] = min(self.refused.get(side, texts[0]), texts[0], key=len)
            return []
        indices = np.flatnonzero(find_changed(old, new, self.tokens.new_ids))
        old_lists, new_lists = _id_lists(old, indices), _id_lists(new, indices)
        return list(map(Changed, [texts[index] for index in indices], old_lists, new_lists))


def _try_encoding(backend: Backend, texts: Sequence[str]) -> Batch | None:
    try:
        return backend.encode_ids(list(texts))
    except ValueError:  # Such as a vocabulary that lacks its own unknown token.
        return None


def _id_lists(batch: Batch, indices: Ints) -> list[list[int]]:
    edges = edges_of(batch.lengths)
    spans = zip(edges[indices].tolist(), edges[indices + 1].tolist(), strict=True)
    return [batch.ids[start:end].tolist() for start, end in spans]
