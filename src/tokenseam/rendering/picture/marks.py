"""The table of marks: everything that a view can say about a run, in every medium.

To add a mark, add a row to `MARKS`, and have an input give its placement a region of that name.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from tokenseam._base.arrays import Flags, Ints
from tokenseam.alignment.findings import INSERTED_SPACE, find_rewritten
from tokenseam.alignment.placement import Placement
from tokenseam.alignment.runs import Runs
from tokenseam.rendering.colors import DISPUTED_COLOR, GREY, Palette, tint


class Fill(NamedTuple):
    """A background: a colour, and its opacity on even and on odd runs."""

    color: str
    even: float
    odd: float


class TerminalForm(NamedTuple):
    """A mark in a terminal. Signs are written with colours too, so nothing rests on colour alone.

    Attributes:
        signs: The signs around the text `x`, in which `²` stands for the run's number of tokens.
        backgrounds: For even and for odd runs, from the 256-colour table, under black text.
        joins_runs: Whether neighbouring runs share one pair of signs.
        legend: Its entry in the legend, if that is not its signs and the mark's own words.
    """

    signs: str = ""
    backgrounds: tuple[int, int] | None = None
    joins_runs: bool = False
    legend: str = ""


@dataclass(frozen=True)
class Stroke:
    """A line on a run in a figure. Its thickness is in ems."""

    place: Literal["above", "below", "through", "around"]
    color: str
    dash: Literal["solid", "dashed", "dotted"] = "solid"
    thickness: float = 0.06


class Mark(NamedTuple):
    """One row of the table. In a colour or a style, `{split}` and its like are the palette's.

    Attributes:
        name: Its name, which regions refer to.
        legend: What the legend calls it. Without this, it has no entry.
        terminal: Its form in a terminal.
        fill: The background of a run that is in a token, and of a chip.
        css_class: Its class in HTML, if that is not its name after `ts-`.
        style: Declarations that a reader needs even where the style sheet is dropped. A figure
            follows its italics and its fading.
        fallback: Declarations that stand in for the style sheet there.
        strokes: Its lines in a figure, where it must show in greyscale.
        tooltip: A line for the tooltip of each run that has it.
        counted_as: What the header calls the tokens of its region, if it counts them.
    """

    name: str
    legend: str
    terminal: TerminalForm
    fill: Fill | None = None
    css_class: str = ""
    style: str = ""
    fallback: str = ""
    strokes: tuple[Stroke, ...] = ()
    tooltip: str = ""
    counted_as: str = ""


_WINDOW_COLOR, _TEMPLATE_COLOR = "#0f97a6", "#b8a800"
# Grey and faded is what does not count. Any fainter, and text would lose its contrast of 4.5.
_DIMMED, FADED = Fill(GREY, 0.12, 0.32), "opacity:0.75"
_DROPPED_DOTS = Stroke("above", "{dropped}", "dotted", 0.11)
# A terminal has one sign for a special token and for a chip of any kind.
ANY_CHIP = "⟨x⟩ special or inserted token"
# More ticks than this blur together under one character, so a solid bar is drawn.
MOST_TICKS = 8

# The ticks that count a split run's tokens depend on their number, so each medium adds them.
SPLIT = Mark(
    "split",
    "one character cut into several tokens",
    TerminalForm("x²", (223, 215), legend="x² a character cut into 2 tokens"),
    css_class="multi-token",
    fill=Fill("{split}", 0.18, 0.4),
)

# Only a picture knows the direction of its lines, so it finds this one itself.
SEAM = Mark(
    "seam",
    "",
    TerminalForm(),  # Separators are written, even with colours.
    style="box-shadow:inset 1.5px 0 #48f;box-decoration-break:clone",
    strokes=(Stroke("around", "#4488ff", thickness=0.04),),
)

# Where two marks on a run set the same thing, such as the background, the later one wins.
MARKS = (
    SPLIT,
    SEAM,
    Mark(
        "continued",
        "shares a token with its neighbour",
        TerminalForm(),  # The separator between the two runs shows it.
        css_class="ts-on",
        fallback="border-bottom:1px solid {split}",
        strokes=(Stroke("below", "{split}"),),
    ),
    Mark(
        "rewritten",
        "changed by the normalizer",
        TerminalForm("x≈"),
        style="border-top:1px dashed #888888",
        strokes=(Stroke("above", GREY, "dashed"),),
    ),
    Mark(
        "template",
        "written by the chat template",
        TerminalForm("⌈x⌉", (230, 186), joins_runs=True),
        fill=Fill(_TEMPLATE_COLOR, 0.14, 0.34),
        style="font-style:italic",
        strokes=(Stroke("below", _TEMPLATE_COLOR, "dotted"),),
        tooltip="written by the chat template",
        counted_as="template token",
    ),
    Mark(
        "trained",
        "trained on",
        TerminalForm("x", (157, 78)),
        fill=Fill("#12a36d", 0.18, 0.38),
        strokes=(Stroke("above", "#12a36d", thickness=0.11),),
        tooltip="trained: it has a label",
        counted_as="trained token",
    ),
    Mark(
        "masked",
        "masked: not trained on",
        TerminalForm("«x»", (250, 247), joins_runs=True),
        css_class="masked-token",
        fill=_DIMMED,
        style=FADED,
        tooltip="masked: it has no label, and does not count in the loss",
        counted_as="masked token",
    ),
    Mark(
        "prompt",
        "prompt: not scored",
        TerminalForm("«x»", (250, 247), joins_runs=True),
        fill=_DIMMED,
        style=FADED,
        tooltip="part of the prompt: it has no score",
    ),
    Mark(
        "window",
        "in more than one window",
        TerminalForm(backgrounds=(195, 116)),
        css_class="ts-overlap",
        fill=Fill(_WINDOW_COLOR, 0.14, 0.34),
        style=f"border-top:2px solid {_WINDOW_COLOR}",
        strokes=(Stroke("above", _WINDOW_COLOR, thickness=0.11),),
        tooltip="in more than one window",
    ),
    Mark(
        "special",
        "special token in the text",
        TerminalForm("⟨x⟩", (183, 183), legend=ANY_CHIP),
        css_class="special-token",
        fill=Fill("{special}", 0.2, 0.3),
        style="box-shadow:inset 0 0 0 1px {special}",
        strokes=(Stroke("around", "{special}"),),
        tooltip="a special token",
    ),
    Mark(
        "unknown",
        "unknown: the model does not see this text",
        TerminalForm("⟦x⟧", (217, 210)),
        css_class="unknown-token",
        fill=Fill("{unknown}", 0.2, 0.3),
        style="box-shadow:inset 0 0 0 2px {unknown}",
        strokes=(Stroke("around", "{unknown}", thickness=0.11),),
        tooltip="unknown: the model does not see this text",
    ),
    Mark(
        "dropped",
        "dropped: in no token",
        TerminalForm("⌊x⌋"),
        style="text-decoration:line-through;border-top:2px dotted {dropped}",
        strokes=(_DROPPED_DOTS, Stroke("through", "{dropped}")),
    ),
    Mark(
        "partly-dropped",
        "partly dropped",
        TerminalForm("x°"),
        style="border-top:2px dotted {dropped}",
        strokes=(_DROPPED_DOTS,),
    ),
    Mark(
        "unaligned",
        "where its tokens cut it is not known",
        TerminalForm("⟪x⟫"),
        style="outline:2px dashed {unknown}",
        strokes=(Stroke("around", "{unknown}", "dashed", 0.11),),
        tooltip="not aligned: where these tokens cut this text is not known",
    ),
    Mark(
        "padding",
        "padding",
        TerminalForm(backgrounds=(244, 244), legend="⟨x ×n⟩ n tokens of padding"),
        css_class="padding-token",
        fill=Fill(GREY, 0, 0),
        style=f"border:1px dashed #888888;{FADED}",
        strokes=(Stroke("around", GREY, "dashed"),),
        tooltip="padding: outside the attention mask",
        counted_as="padding token",
    ),
    Mark(
        "flagged",
        "see the warning",
        TerminalForm("⚠{x}", joins_runs=True),
        style="outline:2px solid {unknown};outline-offset:-1px;opacity:1",
        strokes=(Stroke("around", "{unknown}", thickness=0.16),),
        tooltip="a warning is about this token",
    ),
    Mark(
        "shared",
        "",
        TerminalForm(backgrounds=(195, 189)),
        fill=Fill("#4488ff", 0.08, 0.22),
        style=FADED,
        tooltip="the same in both",
    ),
    Mark(
        "differs",
        "where they differ",
        TerminalForm("❲x❳", (218, 212)),
        style=f"box-shadow:inset 0 0 0 2px {DISPUTED_COLOR};opacity:1",
        strokes=(Stroke("around", DISPUTED_COLOR, thickness=0.11),),
        tooltip="here the two differ",
    ),
    Mark(
        "truncated",
        "past the length limit",
        TerminalForm(backgrounds=(244, 247)),
        fill=_DIMMED,
        style=FADED,
        tooltip="past the length limit: lost if the text is truncated",
    ),
)
MARK_NAMED = {mark.name: mark for mark in MARKS}
# In a heat map it stays grey, under a band for its score: faded text is illegible on a strong one.
TRUNCATED = MARK_NAMED["truncated"]
# A row of equal tokens of padding is one chip, with their count.
PADDING = MARK_NAMED["padding"]


class MarkerKind(NamedTuple):
    """How the markers of one name are drawn.

    Attributes:
        color: The colour of their chips.
        signs: What a terminal writes, with `{}` for what a marker says.
        sample: What the legend's sample says.
        legend: What that means. Without this, they have no entry.
    """

    color: str
    signs: str
    sample: str = ""
    legend: str = ""


LIMIT = "the length limit"
MARKERS = {
    "space-inserted": MarkerKind(GREY, "{}", INSERTED_SPACE, "a space that the tokenizer inserts"),
    "window": MarkerKind(_WINDOW_COLOR, "⟨{}⟩", "1▸ ◂1", "where window 1 starts and ends"),
    "truncated": MarkerKind("{dropped}", "{}", "✂", LIMIT),
    "document": MarkerKind("#4c7fe0", "{} ", "§2", "a packed document starts"),
    "turn": MarkerKind(_TEMPLATE_COLOR, "{}▸", "user", "a turn of the chat starts"),
    "folded": MarkerKind(GREY, "⟨{}⟩"),
}

# A run's look is packed in one integer: bit 0 is set if it is in a token, bit 1 if its shade is
# odd, and bit 2 + i if it has `MARKS[i]`.
IN_TOKEN, ODD = 1, 2
BIT_OF = {mark: 1 << (2 + number) for number, mark in enumerate(MARKS)}


class Look(NamedTuple):
    """All that there is to show about a run."""

    is_token: bool = True
    is_odd: bool = False
    marks: tuple[Mark, ...] = ()

    def fill(self, palette: Palette) -> str | None:
        """Return the background that its marks give it, if any does."""
        fills = [mark.fill for mark in self.marks if mark.fill and self.is_token]
        if not fills:
            return None
        color, even, odd = fills[-1]
        return tint(palette.resolve(color), odd if self.is_odd else even)


def find_looks(placement: Placement, runs: Runs) -> Ints:
    """Return the packed look of each run."""
    has_dropped = runs.with_characters(placement.is_dropped)
    is_unaligned = runs.with_characters(placement.is_unaligned)
    is_in_token, is_in_several = runs.is_in_token, runs.stop - runs.first > 1
    found: dict[str, Flags] = {
        "split": is_in_several & ~is_unaligned,
        "continued": runs.is_shared & ~is_in_several,
        "rewritten": runs.with_characters(find_rewritten(placement)),
        "special": runs.with_tokens(placement.tokens.is_kind("special")),
        "unknown": runs.with_tokens(placement.tokens.is_kind("unknown")),
        "dropped": has_dropped & ~is_in_token,
        "partly-dropped": has_dropped & is_in_token,
        "unaligned": is_unaligned,
    }
    for name, (unit, flags) in placement.regions.items():
        # Runs end where a region of characters does, so their first character decides.
        found[name] = runs.with_tokens(flags) if unit == "tokens" else flags[runs.edges[:-1]]
    looks: Ints = is_in_token * IN_TOKEN + runs.is_odd * ODD
    for name, has_mark in found.items():
        if np.count_nonzero(has_mark):
            looks += has_mark * BIT_OF[MARK_NAMED[name]]
    return looks


@cache
def unpack_look(packed: int) -> Look:
    marks = tuple(mark for mark in MARKS if packed & BIT_OF[mark])
    return Look(bool(packed & IN_TOKEN), bool(packed & ODD), marks)
