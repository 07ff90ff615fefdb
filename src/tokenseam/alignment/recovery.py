"""Place tokens on a text that they do not spell exactly.

This happens when a rule looks beyond one grapheme: a pattern is replaced or removed, or the library
emits tokens out of order. A position is used only if the text there is what the token spells.
"""

from collections.abc import Callable
from typing import NamedTuple

# Bounds on the search for a rewritten stretch; they keep the time linear.
_MOST_GROUPS_REWRITTEN = 8
_LONGEST_REWRITTEN = 512


class Mismatch(NamedTuple):
    """Groups of tokens that stand for a range of the text without spelling it."""

    groups: range
    traced: range
    is_explained: bool


class Recovery(NamedTuple):
    """Walks the groups of tokens along the text. Text that is stepped over was dropped."""

    traced: str
    groups: list[str]
    claimed_starts: list[int]
    claimed_ends: list[int]
    normalizes_to: Callable[[range, str], bool]

    def walk(self) -> tuple[list[int], list[Mismatch]]:
        """Return where each group starts, or -1 if it is in a mismatch, and the mismatches."""
        positions, mismatches = [-1] * len(self.groups), []
        index = cursor = 0
        before_jump: int | None = None
        while index < len(self.groups):
            position = self.claimed_starts[index] if self._claim_holds(index, cursor) else cursor
            if self.traced.startswith(self.groups[index], position):
                positions[index] = position
                before_jump = cursor if position > cursor else None
                index, cursor = index + 1, position + len(self.groups[index])
                continue
            difference = self._rewritten(index, cursor) or self._unaligned(index, cursor)
            if not difference.is_explained and before_jump is not None:
                # The text just stepped over may belong to these tokens, so it was not dropped.
                positions[index - 1] = -1
                groups = range(index - 1, difference.groups.stop)
                difference = Mismatch(groups, range(before_jump, difference.traced.stop), False)
            mismatches.append(difference)
            index, cursor, before_jump = difference.groups.stop, difference.traced.stop, None
        return positions, mismatches

    def _claim_holds(self, index: int, cursor: int) -> bool:
        claim = self.claimed_starts[index]
        return claim >= cursor and self.traced.startswith(self.groups[index], claim)

    def _rewritten(self, index: int, cursor: int) -> Mismatch | None:
        """Find the fewest groups whose claimed text, normalized as a whole, is what they spell."""
        for stop in range(index + 1, min(index + _MOST_GROUPS_REWRITTEN, len(self.groups)) + 1):
            spelled = "".join(self.groups[index:stop])
            for start in (cursor, self.claimed_starts[index]):
                traced = range(max(start, cursor), self.claimed_ends[stop - 1])
                if 0 < len(traced) <= _LONGEST_REWRITTEN and self.normalizes_to(traced, spelled):
                    return Mismatch(range(index, stop), traced, True)
        return None

    def _unaligned(self, index: int, cursor: int) -> Mismatch:
        """Give up on everything before the next group whose claim holds."""
        for stop in range(index + 1, len(self.groups)):
            if self._claim_holds(stop, cursor):
                traced = range(cursor, self.claimed_starts[stop])
                return Mismatch(range(index, stop), traced, False)
        return Mismatch(range(index, len(self.groups)), range(cursor, len(self.traced)), False)


def unique_positions(traced: str, groups: list[str]) -> list[int]:
    """Stand in for offsets: where each group must be if text was only dropped, or -1 if unsure."""
    earliest, cursor = [], 0
    for group in groups:
        position = traced.find(group, cursor)
        if position < 0:
            return [-1] * len(groups)
        earliest.append(position)
        cursor = position + len(group)
    cursor = len(traced)
    for index in reversed(range(len(groups))):
        cursor = traced.rfind(groups[index], 0, cursor)
        if cursor != earliest[index]:
            earliest[index] = -1
    return earliest
