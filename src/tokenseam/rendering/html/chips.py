"""Write what stands between the runs or above them: chips and captions."""

from collections import Counter
from math import ceil

from tokenseam.rendering.chips import Chip
from tokenseam.rendering.descriptions import chip_text, drawn_chip_text
from tokenseam.rendering.html.appearance import Appearance, chip_appearance, chip_style
from tokenseam.rendering.html.blocks import FULL_LINE, SOFT_BREAK
from tokenseam.rendering.html.styler import Styler, escape
from tokenseam.rendering.html.tooltips import NEW_LINE, Tooltips
from tokenseam.rendering.marks import MARK_NAMED
from tokenseam.rendering.picture import Picture

# In pixels: a letter of the widest usual monospace font, and a chip's margins, border and padding.
_CHIP_LETTER, _CHIP_FRAME = 7.3, 18
# A caption goes above its token, because ticks and annotations are below.
_CAPTIONED = "display:inline-block;margin:6px 2px 0 2px;line-height:14px;text-align:center"
_UNDER_CAPTION = "line-height:28px"
CAPTION = "padding:0 1px;font-family:monospace;font-size:11px;line-height:13px;opacity:0.8"


def write_chip(picture: Picture, chip: Chip, tooltips: Tooltips, styler: Styler) -> str:
    palette, scores = picture.options.palette, picture.scores
    if chip.marker is not None:
        color = palette.resolve(MARK_NAMED[chip.marker.mark].html.marker_color)
        appearance, lines = Appearance("ts-chip", chip_style(color)), [escape(chip.marker.tooltip)]
    else:
        heat = scores.color(scores.levels[chip.token]) if scores else None
        kind = picture.placement.tokens.entry(chip.token).kind
        appearance = chip_appearance(kind, chip.marks, palette, heat)
        lines = [tooltips.of_token(chip.token), "it has no text of its own"]
        if chip.repeats > 1:
            lines[1] = f"and the same up to token {chip.token + chip.repeats - 1}"
        lines += [escape(mark.tooltip) for mark in chip.marks if mark.tooltip]
    text = escape(drawn_chip_text(picture, chip))
    title = f'title="{NEW_LINE.join(lines)}"'
    outer = f' data-token="{chip.token}"' if styler.is_scripted and chip.marker is None else ""
    inner = ""
    if _is_inside_word(picture, chip):
        # A search finds the word only if the chip's text is inert. An inert title is never shown,
        # so the chip has it too, for screen readers and for pages without the style sheet.
        outer, inner = f'{outer} role="img" {title}', ' inert=""'
    # With a direction of its own, a chip does not decide the direction of its line.
    markup = (
        f'<span {styler.attributes(*appearance)} dir="ltr"{outer}>'
        f"<span{inner} {title}>{text}</span></span>"
    )
    if chip.marker is None and chip.token in picture.captions:
        before, after = write_caption(picture.captions[chip.token], None, styler)
        return before + markup + after
    return markup


def _is_inside_word(picture: Picture, chip: Chip) -> bool:
    if chip.position in (0, picture.end) or chip.position in picture.placement.segment_breaks:
        return False
    around = picture.placement.text[chip.position - 1 : chip.position + 1]
    return not any(map(str.isspace, around))


def write_caption(caption: str, direction: str | None, styler: Styler) -> tuple[str, str]:
    """Return the markup before and after something that has a caption.

    The two are one box, which browsers order like a space. A `direction` has it ordered like a
    letter of that direction.
    """
    box = styler.attributes("ts-captioned", _CAPTIONED)
    rule = "box-sizing:border-box;border-bottom:1px solid #8886"
    own = styler.attributes("ts-caption", f"{FULL_LINE};{rule};{CAPTION}")
    label = f'<span {own} dir="ltr">{escape(caption)}</span>{SOFT_BREAK}'
    label += f"<span {styler.attributes('', _UNDER_CAPTION)}>"
    if direction is None:
        return f"<span {box}>{label}", "</span></span>"
    mark = f'<span class="ts-tie">{"&#8207;" if direction == "rtl" else "&#8206;"}</span>'
    return f'{mark}<span {box} dir="{direction}">{label}', f"</span></span>{mark}"


def chip_widths(picture: Picture) -> Counter[int]:
    """Return, by position, how many pixels the chips before the text there take at most."""
    widths: Counter[int] = Counter()
    for chip in picture.chips:
        if not chip.ends_segment:
            # A character that the font lacks comes from another, and can be twice as wide.
            letters = sum(1 if char.isascii() else 2 for char in chip_text(picture, chip))
            widths[chip.position] += ceil(letters * _CHIP_LETTER) + _CHIP_FRAME
    return widths
