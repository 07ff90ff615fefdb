"""Read a view's HTML as an XML tree of what a picture can show."""

import re
from html.parser import HTMLParser
from xml.etree.ElementTree import Element, TreeBuilder, tostring

_VOID = {"br", "hr", "wbr"}
# XML has no way to write these, not even as references.
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.builder = TreeBuilder()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.builder.start(tag, {name: value or "" for name, value in attrs if name != "title"})
        if tag in _VOID:
            self.builder.end(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag not in _VOID:
            self.builder.end(tag)

    def handle_data(self, data: str) -> None:
        self.builder.data(data)


def read_fragment(fragment: str) -> Element:
    """Parse a fragment, less its tooltips and folded parts, which nobody can open in a picture."""
    reader = _Reader()
    reader.feed(fragment)
    reader.close()
    root = reader.builder.close()
    for parent in root.findall(".//details/.."):
        parent[:] = [child for child in parent if child.tag != "details"]
    return root


def write_xml(element: Element) -> str:
    return tostring(element, encoding="unicode")


def fit_for_xml(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)
