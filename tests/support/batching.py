"""What the tests of batches and generations share."""

import copy
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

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


def flagged(view):
    return [[row["piece"] for row in table if row.get("warning")] for table in tables_of(view)]


def trl_templates():
    """The path of each template that TRL installs, by name; none where it is absent."""
    spec = find_spec("trl")
    paths = Path(spec.origin).parent.glob("chat_templates/*.jinja") if spec else []
    return {path.stem: path for path in sorted(paths)}


@cache
def tokenizer_for_templates():
    """SmolLM2's, with the tags of TRL's templates that look like special tokens added."""
    sources = "".join(path.read_text(encoding="utf-8") for path in trl_templates().values())
    tags = re.findall(r"<[|｜]\w[^<>\s'\"{}]*>|<\w+\|>|<\w+_of_\w+>|\[/?[A-Z_]{4,}\]", sources)
    tokenizer = copy.deepcopy(auto("smollm2"))
    roles = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
    tokenizer.add_special_tokens(roles | {"additional_special_tokens": sorted(set(tags))})
    return tokenizer
