"""Write a document as an HTML fragment or page. The markup is also well-formed XML."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from markupsafe import Markup

from tokenseam._base.findings import Finding
from tokenseam.rendering import blocks
from tokenseam.rendering.colors import NOTE_COLORS, Palette
from tokenseam.rendering.html import tables
from tokenseam.rendering.html.appearance import write_legend
from tokenseam.rendering.html.lines import text_box, write_lines
from tokenseam.rendering.html.rows import write_rows
from tokenseam.rendering.html.styler import QUIET, Styler, escape, style_sheet

_HEADINGS = {
    1: "margin-bottom:4px;font-size:15px",
    2: "margin:16px 0 4px 0;font-size:14px",
    3: "margin-top:4px;font-size:12px",
}
# A message may quote a run of spaces, or a long name.
_PROSE = "white-space:pre-wrap;overflow-wrap:break-word"
_NOTE = f"{_PROSE};margin-top:4px;padding-left:8px;border-left:3px solid"
# Inline blocks wrap like words, and Jupyter keeps them in a notebook that it does not trust.
_BESIDE = "display:inline-block;vertical-align:top;box-sizing:border-box;max-width:100%"
CARD_WIDTH = 290
_CARD = (
    f"{_BESIDE};margin:4px 8px 4px 0;padding:2px 10px 6px;border:1px solid #8885;border-radius:6px"
)
_GROUPS = {
    "section": ("div.ts-section", "margin-top:10px"),
    "web": ("div.ts-web", "margin-top:10px"),
    "ruled": ("div.ts-ruled", "margin-top:8px;border-top:1px solid #8884"),
    "scrolled": (
        "div.ts-scrolled",
        "max-height:520px;overflow-y:auto;padding:0 3px;border:1px solid #8884;border-radius:5px",
    ),
    "indented": ("div.ts-indented", "margin-left:11px"),
    "column": ("div.ts-beside", f"{_BESIDE};margin-right:24px"),
    "card": ("div.ts-card", f"{_CARD};width:{CARD_WIDTH}px"),
    "wide card": ("div.ts-card", f"{_CARD};width:100%"),
}


def write_html(document: blocks.Document, *, page: bool, stylesheet: bool) -> str:
    """Put the blocks inside the root element, and that inside a page if one is asked for."""
    styler = Styler(is_inline=not page)
    opening = open_root(document.palette, styler)
    # Copying is most of the cost of a long view, so its strings are joined once, at the very end.
    parts = ["", *write_blocks(document.blocks, styler)]
    parts.append("</div></body></html>\n" if page else "</div>")
    if page:
        parts[0] = _open_page(document.title, style_sheet() + styler.rules()) + opening
    else:
        parts[0] = f"{opening}<style>{style_sheet()}</style>" if stylesheet else opening
    return "".join(parts)


def _open_page(title: str, sheet: str) -> str:
    """Return a whole page's markup up to the start of its body."""
    return (
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        '<meta name="color-scheme" content="light dark"><link rel="icon" href="data:,">'
        f"<title>{escape(title)}</title>"
        f"<style>.tokenseam{{margin:24px auto;padding:0 16px;max-width:1100px}}{sheet}</style>"
        "</head><body>"
    )


def open_root(palette: Palette, styler: Styler) -> str:
    # The root carries the colours, so that views with different ones can share a style sheet.
    return styler.opening(
        # MathJax 3 obeys the first of these classes, MathJax 2 the second.
        "div.tokenseam.mathjax_ignore.tex2jax_ignore",
        f"--ts-even:{palette.even};--ts-split:{palette.split};--ts-dropped:{palette.dropped};"
        "font-family:system-ui,sans-serif;font-size:13px;line-height:20px;text-align:start",
        dir="ltr",
    )


def write_blocks(content: Iterable[blocks.Block], styler: Styler) -> list[str]:
    """Return strings that join to the markup of some blocks."""
    strings: list[str] = []
    for block in content:
        strings += _write_block(block, styler)
    return strings


def _write_block(block: blocks.Block, styler: Styler) -> Iterable[str]:
    match block:
        case blocks.Heading():
            return [_write_heading(block, styler)]
        case blocks.Paragraph():
            style = f"{_PROSE};margin-top:4px" + (f";font-size:12px;{QUIET}" * block.is_quiet)
            words = tables.write_phrase(block.text, styler)
            return [styler.element("div.ts-paragraph", style, words)] if words else []
        case blocks.Notes():
            return [_write_note(one, styler, block.shows_codes) for one in block.findings]
        case blocks.Tokens():
            return _write_tokens(block, styler)
        case blocks.TokenList():
            return tables.write_token_list(block.picture, styler)
        case blocks.Rows():
            return write_rows(block, styler)
        case blocks.Legend():
            return [write_legend(block, styler)]
        case blocks.Table() if tables.is_in_lines(block):
            return _write_unfolding_table(block, styler)
        case blocks.Table():
            return [tables.write_table(block, styler)]
        case blocks.Fold():
            return _write_fold(block, styler)
        case blocks.Group():
            return _write_group(block, styler)
        case _:
            from tokenseam.rendering.html.diagram import write_diagram  # Few views have one.

            return write_diagram(block, styler)


def _write_heading(heading: blocks.Heading, styler: Styler) -> Markup:
    quiet = f"white-space:normal;{QUIET}" + ";font-size:13px" * (heading.level < 3)
    role = {"role": "heading", "aria_level": 2} if heading.level == 2 else {}
    return styler.unindexed(
        "div.ts-header" if heading.level == 1 else "div.ts-heading",
        f"{_PROSE};{_HEADINGS[heading.level]}",
        tables.write_phrase(heading.lead, styler, "strong"),
        styler.element("span", quiet, heading.after_lead) if heading.details else "",
        title=heading.library and f"encoded with {heading.library}",
        **role,
    )


def _write_note(finding: Finding, styler: Styler, shows_code: bool = False) -> Markup:
    color, words = NOTE_COLORS[finding.level], [finding.message]
    name, style = "div.ts-note", f"{_NOTE} {color}"
    if finding.level != "info":
        name, style = f"{name}.ts-{finding.level}", f"{style};background-color:{color}24"
        words[:0] = [styler.element("b", "", f"{finding.level.capitalize()}:"), " "]
    if shows_code:
        code = f"font-family:monospace;font-size:11px;white-space:nowrap;{QUIET}"
        words += [" ", styler.element("span.ts-code", code, finding.code)]
    return styler.unindexed(name, style, *words)


def _write_tokens(block: blocks.Tokens, styler: Styler) -> list[str]:
    strings = [text_box(block.picture, styler)]
    for _, markup in write_lines(block.picture, styler):
        strings += markup
    strings.append("</div>")
    if left_out := block.picture.left_out:
        strings.append(_write_note(left_out, styler))
    return strings


def _write_fold(fold: blocks.Fold, styler: Styler) -> Iterator[str]:
    if fold.blocks:
        yield styler.opening("details.ts-fold", "margin-top:4px", open=fold.is_open)
        yield styler.unindexed("summary", "", fold.title)
        yield from write_blocks(fold.blocks, styler)
        yield "</details>"


def _write_unfolding_table(table: blocks.Table, styler: Styler) -> Iterator[str]:
    yield tables.write_line("div", [column.title for column in table.columns], table, styler)
    for row, fold in zip_longest(table.rows, table.folds):
        if fold is None or not fold.blocks:
            yield tables.write_line("div", row, table, styler)
            continue
        yield styler.opening("details.ts-fold", open=fold.is_open)
        yield tables.write_line("summary", row, table, styler)
        yield styler.opening("div", "margin:4px 0 12px 16px")
        yield from write_blocks(fold.blocks, styler)
        yield "</div></details>"


def _write_group(group: blocks.Group, styler: Styler) -> list[str]:
    strings = write_blocks(group.blocks, styler)
    focus = "0" if group.layout == "scrolled" else ""
    opening = styler.opening(*_GROUPS[group.layout], id=group.anchor, tabindex=focus)
    return [opening, *strings, "</div>"] if any(strings) else []
