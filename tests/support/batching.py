"""What the tests of batches and generations share."""

from functools import cache

import zoo
from dom import parse

from tokenseam import EncodingVisualizer

TEXTS = ["Otters sleep holding hands, so that they don't drift apart.", "Tel Aviv is warm."]
CHATS = [
    [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello there, friend."}],
    [{"role": "user", "content": "2+2?"}, {"role": "assistant", "content": "4"}],
]


@cache
def auto(family, **settings):
    """A transformers tokenizer of the tests' own, since collators change its settings."""
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(zoo.HUB[family], **settings)


@cache
def visualizer_of(tokenizer):
    return EncodingVisualizer(tokenizer)


def draw(tokenizer, batch, **options):
    return visualizer_of(tokenizer).render_batch(batch, **options)


def warnings_of(view):
    return {one.code: one.message for one in view.findings if one.level != "info"}


def codes_of(view):
    return [finding.code for finding in view.findings]


def tables_of(view):
    """Each token table, as a list of dicts from heading to cell."""
    tables = []
    for table in parse(view).find("ts-tokens"):
        head, *rows = ([cell.text for cell in e.children] for e in table.walk() if e.tag == "tr")
        tables.append([dict(zip(head, row, strict=True)) for row in rows])
    return tables
