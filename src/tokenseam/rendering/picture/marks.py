"""The table of marks: everything that a view can say about a run, in every medium.

To add a mark, add a row to `MARKS`, and have an input give its placement a region of that name.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from tokenseam._base.arrays import Flags, Ints
from tokenseam.alignment.losses import INSERTED_SPACE, find_rewritten
from tokenseam.alignment.placement import Placement
from tokenseam.alignment.runs import Runs
from tokenseam.rendering.colors import Palette, tint


class Fill(NamedTuple):
    """A background: a colour, and its opacity on even and on odd runs."""

    color: str
    even: float
    odd: float

    def shade(self, palette: Palette, is_odd: bool) -> str:
        return tint(palette.resolve(self.color), self.odd if is_odd else self.even)


class HtmlForm(NamedTuple):
    """A mark in HTML. In a colour or a style, `{split}` and its like are the palette's colours.

    Attributes:
        legend: What the legend calls it.
        public_class: A class that users may rely on. The legend's sample does not get it.
        own_class: A class for the style sheet.
        fill: The background of a run that is in a token.
        style: Declarations that a reader needs even where the style sheet is dropped. A chip
            whose token has the mark gets these and the fill too.
        fallback: Declarations that stand in for the style sheet there.
        rules: Its part of the style sheet.
        marker_color: The colour of its markers.
        marker_sample: What a marker says in the legend, if markers are its only form.
    """

    legend: str
    public_class: str = ""
    own_class: str = ""
    fill: Fill | None = None
    style: str = ""
    fallback: str = ""
    rules: str = ""
    marker_color: str = "#888888"
    marker_sample: str = ""


class TerminalForm(NamedTuple):
    """A mark in a terminal. Signs are written with colours too, so nothing rests on colour alone.

    Attributes:
        legend: Its whole entry in the legend.
        opening: The sign before the text.
        closing: The sign after it. `ⁿ` stands for the run's number of tokens.
        joins_runs: Whether neighbouring runs share one pair of signs.
        backgrounds: For even and for odd runs, from the 256-colour table, under black text.
        marker: The sign for its markers. `{text}` is what the marker says.
        is_in_token: Whether a marker is part of the token after it, and so follows the cut.
    """

    legend: str = ""
    opening: str = ""
    closing: str = ""
    joins_runs: bool = False
    backgrounds: tuple[int, int] | None = None
    marker: str = ""
    is_in_token: bool = False


class Stroke(NamedTuple):
    """A line on a run in a figure. Its thickness is in ems."""

    place: Literal["above", "below", "through", "around"]
    color: str
    dash: Literal["solid", "dashed", "dotted"] = "solid"
    thickness: float = 0.06


class FigureForm(NamedTuple):
    """A mark in a figure, where it also has its HTML form's fill. It must show in greyscale."""

    strokes: tuple[Stroke, ...] = ()
    is_italic: bool = False
    is_faded: bool = False


@dataclass(frozen=True, eq=False)
class Mark:
    """One row of the table.

    Attributes:
        name: Its name, which regions and markers refer to.
        html: Its form in HTML.
        terminal: Its form in a terminal.
        figure: Its form in a PDF, a PNG or a portable SVG.
        tooltip: A line for the tooltip of each run that has it.
        counted_as: What the header calls the tokens of its region, if it counts them.
        joins_chips: Whether a row of equal tokens with no text is one chip, with their count.
        find: Picks the runs that have it. Without this, the region of its name does.
    """

    name: str
    html: HtmlForm
    terminal: TerminalForm
    figure: FigureForm = field(default_factory=FigureForm)
    tooltip: str = ""
    counted_as: str = ""
    joins_chips: bool = False
    find: Callable[[Placement, Runs], Flags] | None = None

    def __reduce__(self) -> tuple[Callable[[str], "Mark"], tuple[str]]:
        # Marks are compared by identity, so a copy of a view must have the very same ones.
        return _mark_named, (self.name,)


def _mark_named(name: str) -> Mark:
    return MARK_NAMED[name]


def _find_split(placement: Placement, runs: Runs) -> Flags:
    return runs.is_in_several_tokens & ~_find_unaligned(placement, runs)


def _find_continued(placement: Placement, runs: Runs) -> Flags:
    return runs.is_shared & ~runs.is_in_several_tokens


def _find_special(placement: Placement, runs: Runs) -> Flags:
    return runs.with_tokens(placement.tokens.is_kind("special"))


def _find_unknown(placement: Placement, runs: Runs) -> Flags:
    return runs.with_tokens(placement.tokens.is_kind("unknown"))


def _find_dropped(placement: Placement, runs: Runs) -> Flags:
    return runs.with_characters(placement.is_dropped) & ~runs.is_in_token


def _find_partly_dropped(placement: Placement, runs: Runs) -> Flags:
    return runs.with_characters(placement.is_dropped) & runs.is_in_token


def _find_rewritten(placement: Placement, runs: Runs) -> Flags:
    return runs.with_characters(find_rewritten(placement))


def _find_unaligned(placement: Placement, runs: Runs) -> Flags:
    return runs.with_characters(placement.is_unaligned)


_WINDOW_COLOR = "#0f97a6"
_DROPPED_DOTS = Stroke("above", "{dropped}", "dotted", 0.11)
# More ticks than this blur together under one character, so a solid bar is drawn.
MOST_TICKS = 8

# The ticks that count a split run's tokens depend on their number, so each medium adds them.
SPLIT = Mark(
    "split",
    HtmlForm("in several tokens", public_class="multi-token", fill=Fill("{split}", 0.18, 0.4)),
    TerminalForm("x² in 2 tokens", closing="ⁿ", backgrounds=(223, 215)),
    find=_find_split,
)

# Where two marks on a run set the same thing, such as the background, the later one wins.
MARKS = (
    SPLIT,
    Mark(
        "continued",
        HtmlForm(
            "token goes on into a split character",
            own_class="ts-on",
            fallback="border-bottom:1px solid {split}",
        ),
        TerminalForm(),  # The separator between the two runs shows it.
        FigureForm((Stroke("below", "{split}"),)),
        find=_find_continued,
    ),
    Mark(
        "rewritten",
        HtmlForm(
            "changed by the normalizer",
            own_class="ts-rewritten",
            style="border-top:1px dashed #888888",
        ),
        TerminalForm("x≈ changed by the normalizer", closing="≈"),
        FigureForm((Stroke("above", "#888888", "dashed"),)),
        find=_find_rewritten,
    ),
    Mark(
        "space-inserted",
        HtmlForm("inserted space", marker_sample=INSERTED_SPACE),
        TerminalForm(f"{INSERTED_SPACE} inserted space", marker="{text}", is_in_token=True),
    ),
    Mark(
        "template",
        HtmlForm(
            "chat template",
            own_class="ts-template",
            fill=Fill("#2aa889", 0.12, 0.3),
            style="font-style:italic",
        ),
        TerminalForm("«x» chat template", "«", "»", joins_runs=True, backgrounds=(194, 115)),
        FigureForm((Stroke("below", "#2aa889", "dotted"),), is_italic=True),
        tooltip="written by the chat template",
        counted_as="template token",
    ),
    Mark(
        "trained",
        HtmlForm("trained", own_class="ts-trained", fill=Fill("#12a36d", 0.18, 0.38)),
        TerminalForm("x trained", backgrounds=(157, 78)),
        FigureForm((Stroke("above", "#12a36d", thickness=0.11),)),
        tooltip="trained: it has a label",
        counted_as="trained token",
    ),
    Mark(
        "masked",
        HtmlForm(
            "masked: not trained on",
            public_class="masked-token",
            own_class="ts-masked",
            fill=Fill("#888888", 0.12, 0.32),
            style="font-style:italic;opacity:0.65",
        ),
        TerminalForm(
            "«x» masked: not trained on", "«", "»", joins_runs=True, backgrounds=(250, 247)
        ),
        FigureForm(is_italic=True, is_faded=True),
        tooltip="masked: it has no label, and does not count in the loss",
        counted_as="masked token",
    ),
    Mark(
        "prompt",
        HtmlForm(
            "prompt: not scored",
            own_class="ts-prompt",
            fill=Fill("#888888", 0.12, 0.32),
            style="font-style:italic;opacity:0.65",
        ),
        TerminalForm("«x» prompt: not scored", "«", "»", joins_runs=True, backgrounds=(250, 247)),
        FigureForm(is_italic=True, is_faded=True),
        tooltip="part of the prompt: it has no score",
    ),
    Mark(
        "window",
        HtmlForm(
            "in several windows",
            own_class="ts-overlap",
            fill=Fill(_WINDOW_COLOR, 0.14, 0.34),
            style=f"border-top:2px solid {_WINDOW_COLOR}",
            marker_color=_WINDOW_COLOR,
        ),
        TerminalForm("⟨1▸⟩x⟨◂1⟩ window 1", backgrounds=(195, 116), marker="⟨{text}⟩"),
        FigureForm((Stroke("above", _WINDOW_COLOR, thickness=0.11),)),
        tooltip="in more than one window",
    ),
    Mark(
        "special",
        HtmlForm(
            "special token in the text",
            public_class="special-token",
            fill=Fill("{special}", 0.2, 0.3),
            style="box-shadow:inset 0 0 0 1px {special}",
        ),
        TerminalForm("⟨x⟩ special token", "⟨", "⟩", backgrounds=(183, 183)),
        FigureForm((Stroke("around", "{special}"),)),
        tooltip="a special token",
        find=_find_special,
    ),
    Mark(
        "unknown",
        HtmlForm(
            "unknown token",
            public_class="unknown-token",
            fill=Fill("{unknown}", 0.2, 0.3),
            style="box-shadow:inset 0 0 0 2px {unknown}",
        ),
        TerminalForm("⟦x⟧ unknown token", "⟦", "⟧", backgrounds=(217, 210)),
        FigureForm((Stroke("around", "{unknown}", thickness=0.11),)),
        tooltip="unknown: the model does not see this text",
        find=_find_unknown,
    ),
    Mark(
        "dropped",
        HtmlForm(
            "dropped",
            own_class="ts-dropped",
            style="text-decoration:line-through;border-top:2px dotted {dropped}",
            rules="""
                .tokenseam :where(.ts-dropped) {
                  background-image: repeating-linear-gradient(135deg, #0000 0 3px, #8885 0 5px);
                  text-decoration-color: var(--ts-dropped) !important;
                  border-radius: 0;
                }""",
        ),
        TerminalForm("⌊x⌋ dropped", "⌊", "⌋"),
        FigureForm((_DROPPED_DOTS, Stroke("through", "{dropped}"))),
        find=_find_dropped,
    ),
    Mark(
        "partly-dropped",
        HtmlForm("partly dropped", style="border-top:2px dotted {dropped}"),
        TerminalForm("x° partly dropped", closing="°"),
        FigureForm((_DROPPED_DOTS,)),
        find=_find_partly_dropped,
    ),
    Mark(
        "unaligned",
        HtmlForm("not aligned", own_class="ts-unaligned", style="outline:2px dashed {unknown}"),
        TerminalForm("⟪x⟫ not aligned", "⟪", "⟫"),
        FigureForm((Stroke("around", "{unknown}", "dashed", 0.11),)),
        tooltip="not aligned: where these tokens cut this text is not known",
        find=_find_unaligned,
    ),
    Mark(
        "padding",
        HtmlForm(
            "padding",
            public_class="padding-token",
            fill=Fill("#888888", 0, 0),
            style="border:1px dashed #888888;opacity:0.75",
        ),
        TerminalForm("⟨x ×n⟩ n tokens of padding", backgrounds=(244, 244)),
        FigureForm((Stroke("around", "#888888", "dashed"),), is_faded=True),
        tooltip="padding: outside the attention mask",
        counted_as="padding token",
        joins_chips=True,
    ),
    Mark(
        "document",
        HtmlForm("start of a packed document", marker_color="#4c7fe0"),
        TerminalForm("§2 a packed document starts", marker="{text} "),
    ),
    Mark(
        "flagged",
        HtmlForm(
            "see the warning",
            own_class="ts-flagged",
            style="outline:2px solid {unknown};outline-offset:-1px;opacity:1",
        ),
        TerminalForm("⚠{x} see the warning", "⚠{", "}", joins_runs=True),
        FigureForm((Stroke("around", "{unknown}", thickness=0.16),)),
        tooltip="a warning is about this token",
    ),
    Mark(
        "truncated",
        HtmlForm(
            "past the length limit",
            own_class="ts-truncated",
            style="opacity:0.45",
            rules=".tokenseam :where(.ts-truncated:hover) { opacity: 1 !important; }",
            marker_color="{dropped}",
        ),
        TerminalForm("✂ length limit", backgrounds=(244, 247), marker="✂"),
        FigureForm(is_faded=True),
        tooltip="past the length limit: lost if the text is truncated",
    ),
)
MARK_NAMED = {mark.name: mark for mark in MARKS}
# Legends and tooltips say what the tokenizer did first, and then what the input sets apart.
LISTED_MARKS = tuple(sorted(MARKS, key=lambda mark: mark.find is None))

# A run's look is packed in one integer: bit 0 is set if it is in a token, bit 1 if its shade is
# odd, and bit 2 + i if it has `MARKS[i]`.
IN_TOKEN, ODD = 1, 2
BIT_OF = {mark: 1 << (2 + number) for number, mark in enumerate(MARKS)}


class Look(NamedTuple):
    """All that there is to show about a run."""

    is_token: bool = True
    is_odd: bool = False
    marks: tuple[Mark, ...] = ()

    @property
    def listed_marks(self) -> list[Mark]:
        return [mark for mark in LISTED_MARKS if mark in self.marks]


def find_looks(placement: Placement, runs: Runs) -> Ints:
    """Return the packed look of each run."""
    looks = np.zeros(len(runs), np.int64)
    looks[runs.is_in_token] = IN_TOKEN
    looks += runs.is_odd * ODD
    for mark in MARKS:
        if mark.find is not None and (has_mark := mark.find(placement, runs)).any():
            looks += has_mark * BIT_OF[mark]
    for name, (unit, flags) in placement.regions.items():
        # Runs end where a region of characters does, so their first character decides.
        is_inside = runs.with_tokens(flags) if unit == "tokens" else flags[runs.edges[:-1]]
        looks[is_inside] |= BIT_OF[MARK_NAMED[name]]
    return looks


@cache
def unpack_look(packed: int) -> Look:
    marks = tuple(mark for mark in MARKS if packed & BIT_OF[mark])
    return Look(bool(packed & IN_TOKEN), bool(packed & ODD), marks)
