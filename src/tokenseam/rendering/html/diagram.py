"""Write a diagram as HTML."""

from collections.abc import Iterator
from functools import cache

from markupsafe import Markup

from tokenseam.rendering.diagram import NAME_WIDTH, Diagram, Label, Panel, Pile, Style
from tokenseam.rendering.html.appearance import write_key
from tokenseam.rendering.html.styler import Styler, legible

# In pixels.
PILE_ROW, PILE_GAP, PANEL_GAP = 28, 12, 8
_BYTE = "display:inline-block;margin:0 2px;font-family:monospace;font-size:11px"
_IN_LINE = "display:inline-block;min-width:4px;padding:0 3px;margin:0 1px;line-height:1.45"
_FLOWING = "display:inline-block;vertical-align:top;white-space:nowrap"
_NAMES = "position:absolute;top:0;bottom:0;overflow:hidden;font-size:12px;opacity:0.75"


def write_diagram(diagram: Diagram, styler: Styler) -> Iterator[str]:
    side = "right" if diagram.direction == "rtl" else "left"
    lines = f"overflow-x:auto;line-height:0;text-align:{side}"

    def pile(one: Pile) -> Markup:
        row = f"height:{PILE_ROW}px;line-height:{PILE_ROW}px;text-align:{side}"
        cells = ([_write(label, styler) for label in cell] for cell in one.cells)
        rows = (styler.element("div", row, *cell, dir=one.direction) for cell in cells)
        style = f"{_FLOWING};padding:0 2px {PILE_GAP}px;font-size:15px"
        return styler.element("div.ts-pile", style, *rows)

    def panel(one: Panel) -> Markup:
        size = f"position:relative;width:{one.width}px;height:{one.height}px;text-align:center"
        inner = styler.element("div.ts-panel", size, *_boxes(one, styler), dir=one.direction)
        edge = f"border-{side}:1px dashed #888a" if one.has_edge else ""
        style = f"{_FLOWING};margin:{PANEL_GAP}px 0;padding:0 6px;{edge}"
        return styler.element("div", style, inner)

    if diagram.piles:
        # The piles wrap into lines of one height, so the names repeat and the unused are clipped.
        names = Markup("<br/>").join(diagram.row_names)
        line = styler.element("div", f"padding-bottom:{PILE_GAP}px;line-height:{PILE_ROW}px", names)
        margin = f"{_NAMES};{side}:0;width:{NAME_WIDTH}px"
        yield styler.element(
            "div.ts-piles",
            f"position:relative;margin-top:8px;padding-{side}:{NAME_WIDTH}px",
            styler.element("div", margin, line * len(diagram.piles), aria_hidden="true"),
            styler.element("div", lines, *map(pile, diagram.piles)),
            dir=diagram.direction,
        )
    if diagram.panels:
        rule = ";border-top:1px solid #8884" if diagram.piles else ""
        panels = map(panel, diagram.panels)
        yield styler.element("div.ts-panels", lines + rule, *panels, dir=diagram.direction)
    samples = [(Label(one.parts, one.style), meaning) for one, meaning in diagram.key]
    yield write_key(styler, [(_write(one, styler), meaning) for one, meaning in samples])


def _boxes(panel: Panel, styler: Styler) -> Iterator[Markup]:
    side = "right" if panel.direction == "rtl" else "left"
    for (x, y, width, height), label in panel.boxes:
        place = f"position:absolute;{side}:{x}px;top:{y}px;width:{width}px;height:{height}px"
        # Lines are measured without their borders, whatever the host's default is.
        place += f";line-height:{height}px" if label.parts else ";box-sizing:content-box"
        if label.parts and label.width > width + 8:
            place += ";overflow:clip visible;text-overflow:ellipsis"
        yield _write(label, styler, "div", place)


def _write(label: Label, styler: Styler, tag: str = "span", layout: str = _IN_LINE) -> Markup:
    name, style = f"{tag}.ts-{label.role}" if label.role else tag, _as_css(label.style)
    token = str(label.token) if label.token is not None and styler.is_scripted else ""
    parts = (
        styler.element("span", _BYTE, one.text) if one.style == "code" else one.text
        for one in label.parts
    )
    return styler.element(name, f"{layout};{style}", *parts, title=label.tooltip, data_token=token)


@cache
def _as_css(style: Style) -> str:
    line = f"1px {'dashed' if style.is_dashed else 'solid'} {style.line}"
    radius = f"{style.radius}px"
    is_outlined = style.line and style.sides is None
    rules = {
        "font-size": style.font_size and f"{style.font_size}px",
        "font-family": style.is_monospace and "monospace",
        "background-color": style.fill,
        "opacity": style.is_faded and "0.7",
        "text-decoration": style.is_struck and "line-through",
        "border-radius": style.radius and (f"0 0 {radius} {radius}" if style.sides else radius),
        # An outline takes no room, so boxes with and without one line up.
        "outline": is_outlined and line,
        "outline-offset": is_outlined and "-1px",
        **{f"border-{side}": line for side in style.sides or ()},
    }
    declarations = [f"{name}:{value}" for name, value in rules.items() if value]
    return ";".join([*declarations, legible(style.color)] if style.color else declarations)
