"""Match the tokens of two tokenizers by spelling, and find the texts that they cut differently."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Flags, Ints, any_between, as_ints, edges_of
from tokenseam._base.wording import distinct_names, escape_controls
from tokenseam.auditing.checks import Prober
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import Batch
from tokenseam.vocabulary.entries import Catalog, Entry, entries_of, entry_text, has_affix

NO_ID = -1
# With more added tokens than this, searching the vocabulary for them saves no time.
_FEW_ADDED = 300


class Changed(NamedTuple):
    """A text that is cut differently, with its ids under each tokenizer."""

    text: str
    old_ids: list[int]
    new_ids: list[int]


class Pair:
    """Two tokenizers whose tokens are matched. Both get the same texts, without special tokens.

    Attributes:
        old: The first.
        new: The second.
        given_names: What the user calls them, if anything.
        names: What stands beside a row of each.
        shares_model: Whether the two can differ only where a text holds one of a few added tokens.
        added: The new tokens that match no old one, in id order.
        removed: The old tokens that match no new one.
        altered: Each old token and its match, if their ids, pieces or kinds differ.
        renumbered: Those whose ids do.
        new_ids: For each old id, the id of its match, or `NO_ID`.
        id_offset: What is added to the id of every ordinary token, if that is one number.
        inserts_space: Whether the space before a word would be a difference of its own.
        probers: What tries texts on each.
    """

    def __init__(self, old: Backend, new: Backend, given_names: Sequence[str] = ()) -> None:
        self.old, self.new, self.given_names = old, new, given_names
        self.names = given_names or ("old", "new")
        self.shares_model = _shares_model(old, new)
        typed = sorted(typed_ids(old) | typed_ids(new))
        old_entries, new_entries = (
            entries_of(one, typed) if self.shares_model else one.derived(Catalog).entries
            for one in (old, new)
        )
        self.altered, self.removed, self.added = _match(old_entries, new_entries)
        self.added_ids = {entry.id for entry in self.added}
        self.renumbered = [(one, match) for one, match in self.altered if one.id != match.id]

        self.new_ids = np.full(old.engine.vocab_size, NO_ID)
        old_ids = as_ints(list(old.engine.all_ids()))
        self.new_ids[old_ids] = old_ids
        self.new_ids[[one.id for one in self.removed]] = NO_ID
        self.new_ids[[one.id for one, _ in self.altered]] = [one.id for _, one in self.altered]
        self.id_offset = 0 if self.shares_model else _find_offset(old, new, self.new_ids)
        self.inserts_space = old.inserts_space or new.inserts_space
        self.probers = Prober(old), Prober(new)

    @property
    def titles(self) -> Sequence[str]:
        """What a heading calls them. A tokenizer with no name goes by its kind, such as BPE."""
        own = [one.name for one in (self.old, self.new) if one.name != one.engine.model_kind]
        return own if len(set(own)) == 2 and not self.given_names else self.names

    @property
    def refused(self) -> dict[str, str]:
        """By `"old"` or `"new"`, the shortest text so far that only that one cannot encode."""
        old, new = (one.refused for one in self.probers)
        sides = {"old": old - new, "new": new - old}
        return {side: min(texts, key=_plainest_first) for side, texts in sides.items() if texts}

    def changed_among(self, texts: Sequence[str]) -> list[Changed]:
        """Return those of the texts that both encode but cut differently, in their order."""
        old, new = (one.encode(texts) for one in self.probers)
        indices = np.flatnonzero(find_changed(old, new, self.new_ids))
        found = [texts[index] for index in indices]
        changed = map(Changed, found, old.lists(indices), new.lists(indices))
        refused = self.probers[0].refused | self.probers[1].refused
        return [one for one in changed if one.text not in refused]


def read_names(names: Sequence[str] | None) -> tuple[str, ...]:
    """Check what a user calls the two things that are compared, and make it safe to print."""
    if names is None:
        return ()
    if isinstance(names, str) or not isinstance(names, Sequence) or len(names) != 2:
        raise TypeError(f'names is {names!r:.60}. Give two names, as in ("before", "after").')
    return tuple(distinct_names([escape_controls(str(name)) for name in names]))


def _shares_model(old: Backend, new: Backend) -> bool:
    if old.settings.override or new.settings.override:
        return False
    model = old.engine.model_identity()
    is_close = len(typed_ids(old) ^ typed_ids(new)) <= _FEW_ADDED
    return is_close and model is not None and model == new.engine.model_identity()


def _find_offset(old: Backend, new: Backend, new_ids: Ints) -> int | None:
    # Conversions put special and added tokens where they like, and shift the rest alike.
    entries = old.derived(Catalog).entries
    ordinary = as_ints([entry.id for entry in entries if entry.kind in ("text", "byte")])
    ordinary = np.setdiff1d(ordinary, as_ints(list(old.engine.added_ids())))
    matches = new_ids[ordinary]
    is_ordinary = ~np.isin(matches, [NO_ID, *new.engine.added_ids()])
    offsets = np.unique((matches - ordinary)[is_ordinary]).tolist()
    return offsets[0] if len(offsets) == 1 else None


def typed_ids(backend: Backend) -> set[int]:
    """Return the ids of the added tokens, and of those that a template puts around a text."""
    slots = (*backend.engine.layout(1), *backend.engine.layout(2))
    return {*backend.engine.added_ids(), *(one for one, _ in slots if isinstance(one, int))}


def _as_written(entry: Entry) -> Hashable:
    return entry.piece, entry.bytes


def _as_spelled(entry: Entry) -> Hashable:
    return entry_text(entry), entry.piece if has_affix(entry) else None


def _match(
    old: list[Entry], new: list[Entry]
) -> tuple[list[tuple[Entry, Entry]], list[Entry], list[Entry]]:
    """Return the matches that are not equal, and then the old and the new entries left over."""
    unchanged = set(old).intersection(new)
    old, new = ([entry for entry in own if entry not in unchanged] for own in (old, new))
    pairs = []
    # Equal pieces are paired first, since "A" and "<0x41>" spell the same in one vocabulary.
    for key in (_as_written, _as_spelled):
        waiting: defaultdict[Hashable, list[Entry]] = defaultdict(list)
        for entry in reversed(new):
            waiting[key(entry)].append(entry)
        unpaired = []
        for entry in old:
            if matches := waiting.get(key(entry)):
                pairs.append((entry, matches.pop()))
            else:
                unpaired.append(entry)
        old, new = unpaired, sorted(chain.from_iterable(waiting.values()))
    return sorted(pairs), old, new


def find_changed(old: Batch, new: Batch, new_ids: Ints) -> Flags:
    """Mark the texts whose tokens differ. `new_ids` is as in `Pair`."""
    is_as_long = old.lengths == new.lengths
    old_part = old.ids[np.repeat(is_as_long, old.lengths)]
    new_part = new.ids[np.repeat(is_as_long, new.lengths)]
    edges = edges_of(old.lengths * is_as_long)
    is_changed = any_between(new_ids[old_part] != new_part, edges[:-1], edges[1:])
    is_changed[~is_as_long] = True
    return is_changed


def _plainest_first(text: str) -> tuple[int, bool, str]:
    return len(text), not text.isalnum(), text
