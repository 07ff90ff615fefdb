"""Write the parts that all views share: the header, the text's box, the legend, notes and tables.

Templates call these as `parts`. They are not templates themselves, so that a single view does
without Jinja, which would be a sixth of the wait for the first one.
"""

from collections.abc import Sequence

from markupsafe import Markup

from tokenseam._base.findings import Finding
from tokenseam.rendering.colors import NOTE_COLORS
from tokenseam.rendering.descriptions import TableRow, header_details
from tokenseam.rendering.html.bars import LINE_HEIGHT
from tokenseam.rendering.html.styler import Styler, element, escape

# Stands for the blocks of a text, which are too long to copy into what surrounds them.
SLOT = Markup("<slot>")
_TEXT = f"font-size:18px;line-height:{LINE_HEIGHT}px;white-space:pre-wrap;overflow-wrap:break-word"
_NOTE = "margin-top:4px;padding-left:8px;border-left:3px solid"


class Parts:
    """The shared parts, with the attributes of one document."""

    def __init__(self, styler: Styler) -> None:
        self._attributes = styler.attributes

    def header(self, name: str, library: str, counts: Sequence[str]) -> Markup:
        box = self._attributes("ts-header", "margin-bottom:4px")
        faint = self._attributes("", "opacity:0.75")
        facts = element("span", faint, " ", header_details(library, counts))
        return element("div", box, element("b", 'dir="auto"', name), facts)

    def text(self, blocks: Markup, style: str = "") -> Markup:
        box = self._attributes("tokenized-text", f"{_TEXT};{style}" if style else _TEXT)
        return element("div", box, blocks)

    def key(self, legend: Sequence[tuple[Markup, str]]) -> Markup:
        if not legend:
            return Markup()
        box = self._attributes("ts-legend", "margin-top:6px;font-size:12px;line-height:24px")
        item = self._attributes("", "display:inline-block;margin-right:16px")
        label = self._attributes("", "opacity:0.75;margin-left:5px")
        items = (
            element("span", item, sample, element("span", label, meaning))
            for sample, meaning in legend
        )
        return element("div", box, *items)

    def note(self, finding: Finding) -> Markup:
        color = NOTE_COLORS[finding.level]
        if finding.level == "info":
            return element("div", self._attributes("ts-note", f"{_NOTE} {color}"), finding.message)
        style = f"{_NOTE} {color};background-color:{color}24"
        box = self._attributes(f"ts-note ts-{finding.level}", style)
        level = element("b", "", f"{finding.level.capitalize()}:")
        return element("div", box, level, " ", finding.message)

    def table(self, rows: Sequence[TableRow], tokens: int, name: str = "") -> Markup:
        if not rows:
            return Markup()
        owner = [" of ", element("bdi", "", name)] if name else []
        summary = element("summary", "", "Token table", *owner, self.extent(rows, tokens))
        box = self._attributes("ts-table", "margin-top:4px")
        return element("details", box, summary, self.scrolling_table(rows))

    @staticmethod
    def extent(rows: Sequence[TableRow], tokens: int) -> str:
        return f": the first {len(rows)} of {tokens:,}" if len(rows) < tokens else ""

    @staticmethod
    def scrolling_table(rows: Sequence[TableRow]) -> Markup:
        headings = (element("th", 'scope="col"', heading) for heading in rows[0].cells)
        # No cell holds a control character, so the whole table can be escaped in one call.
        cells = escape("\r".join("\t".join(row.values) for row in rows))
        cells = cells.replace("\t", "</td><td>").replace("\r", "</td></tr><tr><td>")
        table = element(
            "table",
            'class="ts-tokens ts-plain" data-quarto-disable-processing="true"',
            element("thead", "", element("tr", "", *headings)),
            element("tbody", "", Markup(f"<tr><td>{cells}</td></tr>")),
        )
        return element("div", 'tabindex="0"', table)
