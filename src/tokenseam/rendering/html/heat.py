"""Paint scores: the fill of runs, and the colour bar."""

from collections.abc import Sequence

from markupsafe import Markup

from tokenseam.rendering.html.appearance import Appearance
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.scores import STEPS, Scores

# With the shades gone, a hairline shows where each run ends.
_OUTLINE = "box-shadow:inset 0 0 0 1px #8885"


def with_heat(plain: Appearance, colors: Sequence[str], is_right_to_left: bool) -> Appearance:
    """Replace a run's shade by its tokens' colours, side by side in reading order."""
    # Fading would make a score look lower, so the text alone turns grey.
    rules = [
        "color:#888" if rule.startswith("opacity") else rule for rule in plain.style.split(";")
    ]
    kept = [rule for rule in rules if rule and not rule.startswith("background-color")]
    fill = colors[0] if len(colors) == 1 else "#0000"
    style = ";".join([f"background-color:{fill}", _OUTLINE, *kept])
    if len(colors) == 1:
        return plain._replace(style=style)
    stops = ",".join(
        f"{color} {round(100 * edge / len(colors))}%"
        for i, color in enumerate(colors)
        for edge in (i, i + 1)
    )
    stripes = f"linear-gradient(to {'left' if is_right_to_left else 'right'},{stops})"
    # The style sheet lays the ticks over the stripes; without it, the stripes are drawn alone.
    fallback = ";".join(filter(None, (plain.fallback, f"background-image:{stripes}")))
    return Appearance(f"{plain.classes} ts-heat", f"{style};--ts-heat:{stripes}", fallback)


def color_bar(scores: Scores, styler: Styler) -> Markup:
    def swatch(level: int) -> str:
        style = f"padding:0 2px;background-color:{scores.color(level)}"
        return f"<span {styler.attributes('', style)}></span>"

    low, high = scores.limit_texts
    bar = "".join(map(swatch, range(STEPS + 1)))
    return Markup(f'<span class="ts-color-bar">{low}&#160;{bar}&#160;{high}</span>')
