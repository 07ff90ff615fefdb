"""Write a diagram as HTML, and estimate its size."""

from collections.abc import Iterator
from functools import cache

from markupsafe import Markup

from tokenseam.rendering.diagram import NAME_WIDTH, Diagram, Label, Panel, Pile, Style
from tokenseam.rendering.html.appearance import write_key
from tokenseam.rendering.html.styler import Styler, element, escape, legible

# In pixels.
_ROW, _PILE_GAP, _PANEL_GAP, _KEY_ROW = 28, 12, 8, 24
_BYTE = "display:inline-block;margin:0 2px;font-family:monospace;font-size:11px"
_IN_LINE = "display:inline-block;min-width:4px;padding:0 3px;margin:0 1px;line-height:1.45"
_FLOWING = "display:inline-block;vertical-align:top;white-space:nowrap"


def write_diagram(diagram: Diagram, styler: Styler) -> Iterator[str]:
    side = "right" if diagram.direction == "rtl" else "left"
    lines = f"overflow-x:auto;line-height:0;text-align:{side}"

    def div(name: str, style: str, *children: object, more: str = "") -> Markup:
        return element("div", styler.attributes(name, style) + more, *children)

    def pile(one: Pile) -> Markup:
        row = f"height:{_ROW}px;line-height:{_ROW}px;text-align:{side}"
        rows = (
            div("", row, *(_write(what, styler) for what in cell), more=f' dir="{one.direction}"')
            for cell in one.cells
        )
        return div("ts-pile", f"{_FLOWING};padding:0 2px {_PILE_GAP}px;font-size:15px", *rows)

    def panel(one: Panel) -> Markup:
        size = f"position:relative;width:{one.width}px;height:{one.height}px;text-align:center"
        inner = div("ts-panel", size, *_boxes(one, styler), more=f' dir="{one.direction}"')
        edge = f";border-{side}:1px dashed #888a" if one.has_edge else ""
        return div("", f"{_FLOWING};margin:{_PANEL_GAP}px 0;padding:0 6px{edge}", inner)

    direction = f' dir="{diagram.direction}"'
    if diagram.piles:
        # The piles wrap into lines of one height, so the names repeat and the unused are clipped.
        names = Markup("<br/>").join(diagram.row_names)
        line = div("", f"padding-bottom:{_PILE_GAP}px;line-height:{_ROW}px", names)
        margin = f"position:absolute;top:0;bottom:0;{side}:0;width:{NAME_WIDTH}px;overflow:hidden"
        repeated = [line] * len(diagram.piles)
        yield div(
            "ts-piles",
            f"position:relative;margin-top:8px;padding-{side}:{NAME_WIDTH}px",
            div("", f"{margin};font-size:12px;opacity:0.75", *repeated, more=' aria-hidden="true"'),
            div("", lines, *map(pile, diagram.piles)),
            more=direction,
        )
    if diagram.panels:
        rule = ";border-top:1px solid #8884" if diagram.piles else ""
        yield div("ts-panels", lines + rule, *map(panel, diagram.panels), more=direction)
    samples = [(Label(one.parts, one.style), meaning) for one, meaning in diagram.key]
    yield write_key(styler, [(_write(one, styler), meaning) for one, meaning in samples])


def _boxes(panel: Panel, styler: Styler) -> Iterator[Markup]:
    side = "right" if panel.direction == "rtl" else "left"
    for (x, y, width, height), label in panel.boxes:
        place = f"position:absolute;{side}:{x}px;top:{y}px;width:{width}px;height:{height}px"
        # Lines are measured without their borders, whatever the host's default is.
        place += f";line-height:{height}px" if label.parts else ";box-sizing:content-box"
        if label.width > width + 8:
            place += ";overflow:clip visible;text-overflow:ellipsis"
        yield _write(label, styler, "div", place)


def _write(label: Label, styler: Styler, tag: str = "span", layout: str = _IN_LINE) -> Markup:
    name = label.role and f"ts-{label.role}"
    attributes = styler.attributes(name, f"{layout};{_as_css(label.style)}")
    if label.tooltip:
        attributes += f' title="{escape(label.tooltip)}"'
    if label.token is not None and styler.is_scripted:
        attributes += f' data-token="{label.token}"'
    parts = (
        element("span", styler.attributes("", _BYTE), one.text) if one.style == "code" else one.text
        for one in label.parts
    )
    return element(tag, attributes, *parts)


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


def boxes_of(diagram: Diagram, room: float) -> list[list[tuple[float, int]]]:
    """Return the widths and heights in pixels of its piles, its panels and its key's entries."""
    tall = len(diagram.row_names) * _ROW + _PILE_GAP
    rows = ([sum(one.width + 8 for one in cell) for cell in pile.cells] for pile in diagram.piles)
    return [
        [(max(widths) + 4, tall) for widths in rows],
        [(min(one.width + 13, room), one.height + 2 * _PANEL_GAP) for one in diagram.panels],
        [(one.width + 30 + 7 * len(text), _KEY_ROW) for one, text in diagram.key],
    ]
