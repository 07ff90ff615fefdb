"""Read a view's HTML back as a small tree, the way a user's program would."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

RUN_CLASSES = {"even-token", "odd-token", "non-token"}
_VOID = {"meta", "link", "br", "img", "input"}


@dataclass
class Element:
    tag: str
    attrs: dict
    children: list = field(default_factory=list)

    @property
    def classes(self):
        return set(self.attrs.get("class", "").split())

    @property
    def text(self):
        return "".join(c if isinstance(c, str) else c.text for c in self.children)

    @property
    def title(self):
        return next(e.attrs["title"] for e in self.walk() if "title" in e.attrs)

    @property
    def tokens(self):
        """The indices of the tokens that the tooltip lists."""
        return tuple(int(index) for index in re.findall(r"^#(\d+)\t", self.title, re.MULTILINE))

    @property
    def runs(self):
        return [e for text in self.find("tokenized-text") for e in text.find(*RUN_CLASSES)]

    def walk(self):
        yield self
        for child in self.children:
            if isinstance(child, Element):
                yield from child.walk()

    def find(self, *classes):
        return [element for element in self.walk() if not element.classes.isdisjoint(classes)]


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("root", {})]

    def handle_starttag(self, tag, attrs):
        element = Element(tag, dict(attrs))
        self.open[-1].children.append(element)
        if tag not in _VOID:
            self.open.append(element)

    def handle_endtag(self, tag):
        assert tag in _VOID or self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def parse(view_or_html):
    parser = _Parser()
    parser.feed(view_or_html if isinstance(view_or_html, str) else view_or_html.to_html())
    parser.close()
    [root] = parser.open
    return root


def with_stand_ins(text):
    """The text as the runs should hold it."""
    table = {code: 0x2400 + code for code in range(32) if chr(code) not in "\n\t"}
    return text.translate(table | {0x7F: "␡"} | dict.fromkeys(range(0x80, 0xA0), "▯"))
