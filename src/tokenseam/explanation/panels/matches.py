"""Lay out WordPiece's search: the piece that each step found, over the longer ones that failed."""

from collections.abc import Sequence

from tokenseam.explanation.matches import Search, Step
from tokenseam.explanation.panels.base import (
    CHARACTER_ROW,
    CHARACTER_STYLE,
    GREY_LINE,
    ID_ROW,
    REMARK_STYLE,
    TOKEN_GAP,
    TOKEN_ROW,
    UNDERLINED_STYLE,
    Panel,
    Setting,
    Style,
    text_of,
    width_of,
)
from tokenseam.explanation.sentences import (
    label_of,
    parts_of,
    readable,
    reason_for_unknown,
    shortened,
    some_failed,
)
from tokenseam.explanation.tracing import TracedToken

# In pixels.
_LEAST_WIDTH, _ROW, _PADDING = 40, 18, 10
FAILED_STYLE = Style(12, is_faded=True, is_struck=True)
_DISCARDED_STYLE = Style(13, line=GREY_LINE, radius=5, is_dashed=True)


def floor_of(search: Search) -> int:
    """Return how far down a word's tokens must lie, for its steps to fit above them."""
    failed = max((len(some_failed(search, step)) for step in search.steps), default=0)
    rows = max(failed + 2 if search.failure else failed, 2)
    return CHARACTER_ROW + rows * _ROW + 4


class SearchPanel(Panel):
    """A column for each step: its text, the pieces that were tried in order, and the token."""

    def __init__(
        self, tokens: Sequence[TracedToken], search: Search, setting: Setting, *, floor: int
    ) -> None:
        super().__init__(tokens, setting)
        self._search = search
        self._floor = floor
        self.height = self._floor + TOKEN_ROW + ID_ROW
        if search.failure:
            self._add_unknown(tokens[0])
            return
        for step, token in zip(search.steps, tokens, strict=True):
            width = self._add_step(step, self._floor - 4)
            self._add_built(token, self.width, self._floor, width)
            self.width += width + TOKEN_GAP
        self.width -= TOKEN_GAP

    def _add_unknown(self, token: TracedToken) -> None:
        search, remark_top = self._search, self._floor - _ROW - 2
        for step in search.steps:
            width = self._add_step(step, remark_top - _ROW)
            if step.found:
                parts = list(parts_of(search.piece(step.start, step.end)))
                where = (self.width, remark_top - _ROW, width, _ROW)
                title = "Found, but given up with the rest of the word"
                self._add("ts-discarded", where, _DISCARDED_STYLE, parts, title)
            self.width += width + TOKEN_GAP
        if search.failure == "too-long":
            remark = f"too long: {len(search.word):,} characters, over {search.longest_word:,}"
            word = list(parts_of(shortened(token.tree.symbol.bytes, 21)))
            self.width = width_of(word, 17)
            self._add("ts-character", (0, 0, self.width, CHARACTER_ROW - 2), CHARACTER_STYLE, word)
        else:
            remark = f"no piece for {readable(search.spell(search.word[search.steps[-1].start]))}"
            self.width -= TOKEN_GAP
        label = list(parts_of(label_of(token)))
        self.width = max(self.width, width_of(text_of(remark), 10), width_of(label, 16) + _PADDING)
        where = (0, remark_top, self.width, _ROW)
        style = Style(11, self._setting.palette.unknown)
        self._add("ts-origin", where, style, text_of(remark), reason_for_unknown(search))
        self._add_built(token, 0, self._floor, self.width)

    def _add_step(self, step: Step, bottom: int) -> int:
        """Draw a step's text and failed pieces down to `bottom`, and return the column's width."""
        search = self._search
        end = step.end if step.found else len(search.word)
        text = list(parts_of(shortened(search.spell(search.word[step.start : end]), 21)))
        failed = some_failed(search, step)
        tried = [
            text_of(f"{one} more") if isinstance(one, int) else list(parts_of(one))
            for one in failed
        ]
        piece = list(parts_of(shortened(search.piece(step.start, end), 21)))
        widths = [width_of(piece, 16) + _PADDING, *(width_of(parts, 12) for parts in tried)]
        width = max(_LEAST_WIDTH, *widths)
        where = (self.width, 0, width, CHARACTER_ROW - 2)
        self._add("ts-character", where, UNDERLINED_STYLE, text)
        for row, (one, parts) in enumerate(zip(failed, tried, strict=True), -len(failed)):
            where = (self.width, bottom + row * _ROW, width, _ROW)
            if isinstance(one, int):
                self._add("ts-origin", where, REMARK_STYLE, parts)
            else:
                self._add("ts-failed", where, FAILED_STYLE, parts, "Not in the vocabulary")
        return width
