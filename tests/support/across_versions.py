"""What must come out alike under tokenizers 0.x and 1.0. As a script, it prints it all as JSON."""

import json
import random
import sys
from functools import cache

from awkward import PARTS

from tokenseam import EncodingVisualizer
from tokenseam.backends.files.tokenizer_json import build
from tokenseam.backends.load import load_backend

NAMES = [
    "roberta-base",
    "bert-base-uncased",
    "google-t5/t5-small",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]
_LETTERS = {piece: i for i, piece in enumerate(["?", *"▁abcehnot", "▁t", "he"])}
_BYTES = {f"<0x{byte:02X}>": len(_LETTERS) + byte for byte in range(256)}
_BPE = {"type": "BPE", "vocab": _LETTERS, "merges": [["▁", "t"], ["h", "e"]], "unk_token": "?"}
_TO_MARKER = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
PIPELINES = {
    "byte fallback": {
        "normalizer": {
            "type": "Sequence",
            "normalizers": [{"type": "Prepend", "prepend": "▁"}, _TO_MARKER],
        },
        "model": _BPE | {"vocab": _LETTERS | _BYTES, "byte_fallback": True},
    },
    "unknown letters": {"normalizer": {"type": "NFKC"}, "model": _BPE},
    "fused unknowns": {
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"},
        "model": _BPE | {"fuse_unk": True},
    },
    "dropped letters": {"model": _BPE | {"unk_token": None}},
    "whole words": {
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "the": 1, "a": 2}, "unk_token": "?"},
    },
}
SUBJECTS = [*NAMES, *PIPELINES]


def texts(count=150):
    chance = random.Random(0)
    return ["".join(chance.choices(PARTS, k=chance.randint(0, 10))) for _ in range(count)]


@cache
def backend_of(subject):
    if subject in NAMES:
        return load_backend(subject)
    return build(json.dumps({"version": "1.0", **PIPELINES[subject]}), subject)


def describe(subject, count=150):
    visualizer = EncodingVisualizer(backend_of(subject), name=subject)

    def tokens(text, **options):
        alignment = visualizer.align(text, **options)
        spans = [[one.id, one.kind, one.start, one.end] for one in alignment.tokens]
        return [text, spans, [finding.code for finding in alignment.findings]]

    return {
        "texts": [tokens(text) for text in texts(count)],
        "inputs": [
            tokens("the cat", pair="a 💩"),
            tokens(["the", "💩", "cat"]),
            tokens("<s> a [MASK]</s><|im_end|>", split_special_tokens=True),
        ],
        "views": [
            repr(visualizer.explain("the Café 💩 <s>unaffable")),
            repr(visualizer.render_ids(visualizer.align("the other, a cat").ids)),
        ],
    }


if __name__ == "__main__":
    json.dump(
        {subject: describe(subject, *map(int, sys.argv[1:])) for subject in SUBJECTS}, sys.stdout
    )
