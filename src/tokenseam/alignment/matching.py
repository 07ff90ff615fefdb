"""Match what the tokens spell against the traced text.

Tokenizers insert, collapse and drop whitespace freely, so everything else is matched first and
whitespace is handed out in the gaps. Nearly always the two sides are then equal. Where they are
not, `recovery` finds the differences.
"""

import unicodedata
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Codes, Flags, Ints, as_ints, edges_of, lengths_of, owners_of
from tokenseam._base.characters import CharacterTest, code_points, text_of
from tokenseam.alignment.normalization import Normalizer, Trace
from tokenseam.alignment.recovery import Recovery, unique_positions

_SPACE_MARKER = "▁"
_is_space = CharacterTest(lambda char: char.isspace() or char == _SPACE_MARKER)


class SpelledText(NamedTuple):
    """What the tokens spell: character `i` lies in the tokens `first[i]` to `stop[i] - 1`."""

    text: str
    first: Ints
    stop: Ints


def spell(joined: bytes, token_lengths: Ints) -> SpelledText:
    """Decode the tokens' joined bytes. A stray byte becomes a character of its own."""
    text = joined.decode(errors="surrogateescape")
    token_of_byte = owners_of(edges_of(token_lengths))
    if len(text) == len(joined):
        return SpelledText(text, token_of_byte, token_of_byte + 1)
    # With "?" for each stray byte, only a byte that goes on with a character starts with 0b10.
    whole = np.frombuffer(text.encode(errors="replace") + b"\0", np.uint8)
    edges = np.flatnonzero(whole >> 6 != 0b10)
    return SpelledText(text, token_of_byte[edges[:-1]], token_of_byte[edges[1:] - 1] + 1)


class Stretch(NamedTuple):
    """Characters and tokens that belong together, in a way that is not known more exactly."""

    characters: range
    tokens: range


class Coverage(NamedTuple):
    """Character `i` is in the tokens `first[i]` to `stop[i] - 1`; both are 0 if it is in none."""

    first: Ints
    stop: Ints
    unaligned: tuple[Stretch, ...] = ()


class Parts(NamedTuple):
    """Texts that were encoded one by one and then joined: given words, a pair, or documents.

    Attributes:
        starts: Where each starts.
        ends: Where each ends. At most one character, a separator, is between two.
        first_tokens: The index at which the tokens of each start.
        lengths: How many tokens each has.
    """

    starts: Ints
    ends: Ints
    first_tokens: Ints
    lengths: Ints

    @classmethod
    def of(cls, texts: Sequence[str], lengths: Ints, gap: int = 0) -> "Parts":
        edges = edges_of(lengths_of(texts) + gap)
        return cls(edges[:-1], edges[1:] - gap, edges_of(lengths)[:-1], lengths)

    def moved(self, characters: int, tokens: int) -> "Parts":
        starts, ends, first_tokens, lengths = self
        return Parts(starts + characters, ends + characters, first_tokens + tokens, lengths)

    @property
    def separators(self) -> Ints:
        ends = self.ends[:-1]
        return np.compress(ends < self.starts[1:], ends)


class Matcher:
    """Pairs each spelled character with a character of the traced text, or with -1."""

    def __init__(
        self,
        text: str,
        trace: Trace,
        spelling: SpelledText,
        normalizer: Normalizer,
        parts: Parts | None,
    ) -> None:
        self.text, self.trace, self.spelling, self.normalizer = text, trace, spelling, normalizer
        self.parts = parts
        self.traced = code_points(trace.normalized)
        self.spelled = code_points(spelling.text)
        self.is_traced_space = _is_space(self.traced)
        self.is_spelled_space = _is_space(self.spelled)
        self.traced_content = np.flatnonzero(~self.is_traced_space)
        self.spelled_content = np.flatnonzero(~self.is_spelled_space)
        self.source = owners_of(trace.edges)
        self.partner = np.full(len(self.spelled), -1)
        self.rewritten: list[Stretch] = []
        self.unaligned: list[Stretch] = []

    def run(self, offsets: Callable[[], Ints] | None, is_special: Flags) -> tuple[Trace, Coverage]:
        """Return the trace, corrected by what the tokens show, and the tokens of each character."""
        traced = self.traced[self.traced_content]
        spelled = self.spelled[self.spelled_content]
        if np.array_equal(traced, spelled):
            self.partner[self.spelled_content] = self.traced_content
        else:
            self._recover(text_of(traced), text_of(spelled), offsets)
        self._pair_whitespace()
        first_tokens = self.parts.first_tokens if self.parts else as_ints([0])
        self._unpair_opening_markers(first_tokens)
        if self.normalizer.strips_start:
            # The text after a special token is normalized as a text of its own.
            self._unpair_stripped(np.append(first_tokens, np.flatnonzero(is_special) + 1))
        coverage = self._coverage()
        return self.trace._replace(is_rewritten=self._rewritten_in_tokens(coverage)), coverage

    def _recover(self, traced: str, spelled: str, offsets: Callable[[], Ints] | None) -> None:
        first = self.spelling.first[self.spelled_content]
        stop = self.spelling.stop[self.spelled_content]
        # A group is a token, or several that share a character.
        starts = np.flatnonzero(first >= np.append(0, stop[:-1]))
        ends = np.append(starts, len(spelled))[1:]
        groups = [spelled[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
        if offsets is None:
            claimed_starts = unique_positions(traced, groups)
            claimed_ends = [-1] * len(groups)
        else:
            claims = offsets().clip(0, len(self.text))
            content_before = edges_of(~self.is_traced_space)[self.trace.edges]
            claimed_starts = content_before[claims[first[starts], 0]].tolist()
            claimed_ends = content_before[claims[stop[ends - 1] - 1, 1]].tolist()

        recovery = Recovery(traced, groups, claimed_starts, claimed_ends, self._normalizes_to)
        walked, mismatches = recovery.walk()
        positions = as_ints(walked)
        is_placed = np.repeat(positions >= 0, ends - starts)
        partners = np.repeat(positions - starts, ends - starts) + np.arange(len(spelled))
        self.partner[self.spelled_content[is_placed]] = self.traced_content[partners[is_placed]]

        for found in mismatches:
            head, tail = starts[found.groups.start], ends[found.groups.stop - 1] - 1
            if found.is_explained:
                within = traced[found.traced.start : found.traced.stop]
                kept = unique_positions(within, list(spelled[head : tail + 1]))
                if -1 not in kept and self._only_removes(found.traced, kept):
                    kept_content = self.traced_content[found.traced.start :][kept]
                    self.partner[self.spelled_content[head : tail + 1]] = kept_content
                    continue
            if found.traced:
                # Pairing the ends keeps the whitespace around the stretch on its own side.
                self.partner[self.spelled_content[tail]] = self.traced_content[found.traced[-1]]
                if head < tail:
                    self.partner[self.spelled_content[head]] = self.traced_content[found.traced[0]]
            stretch = Stretch(self._characters(found.traced), range(first[head], stop[tail]))
            (self.rewritten if found.is_explained else self.unaligned).append(stretch)

    def _characters(self, content: range) -> range:
        """Return the characters that produced a range of the traced content."""
        if not content:
            at_end = content.start == len(self.traced_content)
            start = len(self.text) if at_end else self.source[self.traced_content[content.start]]
            return range(start, start)
        start, last = self.source[self.traced_content[[content[0], content[-1]]]].tolist()
        end = last + 1
        while end < len(self.text) and self.trace.owner[end] == last:
            end += 1
        return range(start, end)

    def _normalizes_to(self, content: range, spelled: str) -> bool:
        characters = self._characters(content)
        sample = self.text[characters.start : characters.stop]
        return any(
            "".join(normalize(sample).replace(_SPACE_MARKER, " ").split()) == spelled
            for normalize in (self.normalizer.inside_text, self.normalizer.as_whole_text)
        )

    def _only_removes(self, content: range, kept: list[int]) -> bool:
        """Tell whether all of `content` but the places in `kept` is normalized to nothing."""
        gaps = [content[a + 1 : b] for a, b in pairwise([-1, *kept, len(content)])]
        return all(self._normalizes_to(gap, "") for gap in gaps if gap)

    def _pair_whitespace(self) -> None:
        """Pair the whitespace of each gap from its end: markers belong to the word that follows."""
        spelled_spaces = np.flatnonzero(self.is_spelled_space)
        traced_spaces = np.flatnonzero(self.is_traced_space)
        if not len(spelled_spaces) or not len(traced_spaces):
            return
        is_anchor = self.partner >= 0
        gap = edges_of(is_anchor)[spelled_spaces]
        spaces_before = edges_of(self.is_traced_space)[self.partner.compress(is_anchor)]
        low = np.append(0, spaces_before)[gap]
        high = np.append(spaces_before, len(traced_spaces))[gap]
        if parts := self.parts:
            # A gap ends with its part, and a separator belongs to neither.
            tokens = self.spelling.first[spelled_spaces]
            part = np.searchsorted(parts.first_tokens, tokens, "right") - 1
            bounds = self.trace.edges[np.array([parts.starts, parts.ends])]
            floor, ceiling = np.searchsorted(traced_spaces, bounds)
            low, high = np.maximum(low, floor[part]), np.minimum(high, ceiling[part])
            gap += part
        chosen = high - (np.bincount(gap).cumsum()[gap] - np.arange(len(gap)))
        has_partner = chosen >= low
        self.partner[spelled_spaces[has_partner]] = traced_spaces[chosen[has_partner]]

        # In a gap of mixed whitespace, prefer the very characters that the tokens spell.
        differs = has_partner & (
            self.traced[traced_spaces[chosen.clip(0)]] != self.spelled[spelled_spaces]
        )
        for number in np.unique(gap[differs]).tolist():
            start, end = np.searchsorted(gap, [number, number + 1])
            wanted, available = spelled_spaces[start:end], traced_spaces[low[start] : high[start]]
            if (
                exact := _last_subsequence(self.spelled[wanted], self.traced[available])
            ) is not None:
                self.partner[wanted] = available[exact]

    def _unpair_opening_markers(self, first_tokens: Ints) -> None:
        """A marker before the first word is there with or without a leading newline or BOM."""
        for marker in self._paired_spaces_opening(first_tokens).tolist():
            char = self.text[self.source[self.partner[marker]]]
            is_space = char == _SPACE_MARKER or unicodedata.category(char) == "Zs"
            if not is_space and self.normalizer.backend.inserts_space:
                self.partner[marker] = -1

    def _unpair_stripped(self, first_tokens: Ints) -> None:
        """Where the normalizer strips whitespace, a marker in its place was inserted afterwards."""
        markers = self._paired_spaces_opening(first_tokens)
        is_typed = self.traced[self.partner[markers]] == ord(_SPACE_MARKER)
        self.partner[markers[~is_typed]] = -1

    def _paired_spaces_opening(self, tokens: Ints) -> Ints:
        """Return the spelled spaces with which `tokens` start, if they have a partner."""
        openings = np.searchsorted(self.spelling.first, tokens)
        openings = openings[openings < len(self.spelled)]
        is_paired_space = (self.spelled[openings] == ord(" ")) & (self.partner[openings] >= 0)
        return openings.compress(is_paired_space)

    def _rewritten_in_tokens(self, coverage: Coverage) -> Flags:
        """Add what a pattern replaced, and leave out what got into no token."""
        is_rewritten = self.trace.is_rewritten.copy()
        for stretch in self.rewritten:
            is_rewritten[stretch.characters.start : stretch.characters.stop] = True
        unread = np.flatnonzero(is_rewritten & (coverage.stop == 0))
        if len(unread):
            # An accent that was removed is in no token itself, so its letter decides.
            is_accent = np.zeros(len(self.text), bool)
            is_accent[unread] = np.diff(self.trace.edges)[self.trace.owner[unread]] == 0
            letters = np.maximum.accumulate(np.where(is_accent, 0, np.arange(len(self.text))))
            is_rewritten[unread] = coverage.stop[letters[unread]] > 0
        return is_rewritten

    def _coverage(self) -> Coverage:
        paired = np.flatnonzero(self.partner >= 0)
        characters = self.source[self.partner[paired]]
        first = np.full(len(self.text), np.iinfo(np.int64).max)
        stop = np.zeros(len(self.text), np.int64)
        np.minimum.at(first, characters, self.spelling.first[paired])
        np.maximum.at(stop, characters, self.spelling.stop[paired])
        first, stop = first[self.trace.owner], stop[self.trace.owner]
        for stretch in self.rewritten + self.unaligned:
            span = slice(stretch.characters.start, stretch.characters.stop)
            # The characters at its ends may also have expanded into a neighbouring token.
            first[span] = np.minimum(first[span], stretch.tokens.start)
            stop[span] = np.maximum(stop[span], stretch.tokens.stop)
        first[stop == 0] = 0
        return Coverage(first, stop, tuple(self.unaligned))


def _last_subsequence(wanted: Codes, available: Codes) -> list[int] | None:
    """Return the latest places at which `available` holds `wanted` in order, if it does."""
    haystack, places = text_of(available), [len(available)]
    for char in reversed(text_of(wanted)):
        places.append(haystack.rfind(char, 0, places[-1]))
        if places[-1] < 0:
            return None
    return places[:0:-1]
