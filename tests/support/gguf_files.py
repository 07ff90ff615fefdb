"""Write GGUF files that hold a real vocabulary and no tensors."""

import json
import random
import struct
import zlib
from functools import cache
from itertools import pairwise

import zoo

from tokenseam.backends.tokens import piece_of

CHATML = (
    "{% for message in messages %}\n"
    "<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}\n"
    "{% if add_generation_prompt %}\n<|im_start|>assistant\n{% endif %}"
)
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, BYTE = 1, 2, 3, 4, 6
WORDS = (
    "the The THE camelCase HTTPServer x I 's 'S 'll 'LL 't 've 'd n't 1 23 456 7890123 "
    "naïve ÉCOLE Straße Привет мир ΑΒγ שָׁלוֹם مرحبا हिन्दी ไทย 日本語 かな カナ 한국어 "
    "½ ² ٣٤ Ⅷ 💩 👩\u200d🔬 ❤️ € © — … “ ” 。 ， 、 । ！ e\u0301 \u200b \ufeff \x04 \x7f "
    "1234 ㄅㄆ ｶﾅ ລາວ ខ្មែរ \u200c [\u200c İ ▁ <sentinel:12> IMGIMGABZ"
)
FRAGMENTS = [
    *WORDS.split(),
    *"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~",
    *["...", "://", "\n", "\n\n", "\r\n", "\r", "\t", "  ", "    ", "\xa0", "\u3000", "\u2028"],
    *[" "] * 25,
    " " * 21,
]


def gguf_bytes(metadata, byte_order="<", version=3):
    """Lay out a header. A key with no dot in it goes under `tokenizer.ggml`; `None` is left out."""

    def pack(layout, *values):
        return struct.pack(byte_order + layout, *values)

    def string(text):
        return pack("Q", len(text.encode())) + text.encode()

    def typed(value):
        if isinstance(value, str):
            return pack("I", 8) + string(value)
        if isinstance(value, bool):
            return pack("I?", 7, value)
        if isinstance(value, int):
            return pack("II", 4, value)
        if isinstance(value, bytes):
            return pack("IIQ", 9, 0, len(value)) + value
        if isinstance(value[0], str):
            return pack("IIQ", 9, 8, len(value)) + b"".join(map(string, value))
        item_type, code = (6, "f") if isinstance(value[0], float) else (5, "i")
        return pack(f"IIQ{len(value)}{code}", 9, item_type, len(value), *value)

    pairs = [
        string(key if "." in key else f"tokenizer.ggml.{key}") + typed(value)
        for key, value in metadata.items()
        if value is not None
    ]
    return b"GGUF" + pack("IQQ", version, 0, len(pairs)) + b"".join(pairs)


def write_gguf(path, metadata):
    path.write_bytes(gguf_bytes(metadata))
    return path


@cache
def bpe_metadata(family="gpt2", pre="gpt-2"):
    """A byte-level BPE of the zoo, as llama.cpp's converter writes it. Copy it to change it."""
    tokenizer = zoo.load(family)
    tokens = [tokenizer.id_to_token(i) for i in range(tokenizer.get_vocab_size())]
    added = tokenizer.get_added_tokens_decoder()
    end = tokenizer.token_to_id("<|endoftext|>")
    return {
        "general.architecture": "gpt2",
        "gpt2.context_length": 1024,
        "model": "gpt2",
        "pre": pre,
        "tokens": tokens,
        "token_type": [CONTROL if i in added else NORMAL for i in range(len(tokens))],
        "merges": [" ".join(pair) for pair in json.loads(tokenizer.to_str())["model"]["merges"]],
        "bos_token_id": end,
        "eos_token_id": end,
    }


@cache
def sentencepiece_metadata(family):
    """The zoo's `sp-mistral`, a BPE, or its `sp-t5`, a Unigram."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model = ModelProto.FromString(zoo.load(family).serialized_model_proto())
    return {
        "general.architecture": "t5" if family == "sp-t5" else "llama",
        "model": "t5" if family == "sp-t5" else "llama",
        "tokens": [piece.piece for piece in model.pieces],
        "scores": [piece.score for piece in model.pieces],
        "token_type": [int(piece.type) for piece in model.pieces],
        "add_space_prefix": model.normalizer_spec.add_dummy_prefix,
        "remove_extra_whitespaces": model.normalizer_spec.remove_extra_whitespaces,
        "precompiled_charsmap": model.normalizer_spec.precompiled_charsmap or None,
    }


@cache
def bert_metadata():
    tokenizer = zoo.load("bert")
    added = tokenizer.get_added_tokens_decoder()

    def marked(piece):
        if piece.startswith("[") and piece.endswith("]"):
            return piece
        return piece[2:] if piece.startswith("##") else f"▁{piece}"

    ids = range(tokenizer.get_vocab_size())
    return {
        "general.architecture": "bert",
        "model": "bert",
        "tokens": [marked(tokenizer.id_to_token(i)) for i in ids],
        "token_type": [CONTROL if i in added else NORMAL for i in ids],
    }


@cache
def gemma4_metadata():
    """Mistral's pieces in the form of Gemma 4: characters, byte fallback and listed merges."""
    metadata = sentencepiece_metadata("sp-mistral")
    pieces = set(metadata["tokens"])
    merges = [
        f"{piece[:cut]} {piece[cut:]}"
        for piece in metadata["tokens"]
        for cut in range(1, len(piece))
        if piece[:cut] in pieces and piece[cut:] in pieces
    ]
    return {
        "general.architecture": "llama",
        "model": "gemma4",
        "tokens": [*metadata["tokens"], "\n", "\n\n"],
        "token_type": [*metadata["token_type"], NORMAL, NORMAL],
        "merges": [*merges, "\n \n"],
        "bos_token_id": 1,
        "eos_token_id": 2,
    }


def random_texts(number, further=()):
    chance = random.Random(0)
    fragments = [*FRAGMENTS, *further]
    return ["".join(chance.choices(fragments, k=chance.randint(1, 12))) for _ in range(number)]


PROBES = [*random_texts(300), "the camelCase\nthe"]
OF_CHARACTERS = "gemma4 granite-embed-multi-311m sarvam-moe domyn-small mmbert soprano whitespace"


def revealing_bpe(pre):
    """A BPE in which most neighbours merge, so that a wrong cut changes the ids."""
    metadata = _merging_neighbours(is_byte_level=pre not in OF_CHARACTERS.split())
    if pre in ("soprano", "whitespace"):  # These have no byte tokens.
        metadata = metadata | {"tokens": [t.replace("<0x", "<no") for t in metadata["tokens"]]}
    return metadata | {"pre": pre, "model": "whitespace" if pre == "whitespace" else "gpt2"}


@cache
def _merging_neighbours(is_byte_level):
    def spell(text):
        return piece_of(text.encode()) if is_byte_level else text.replace(" ", "▁").replace("€", "")

    pairs = sorted({pair for text in random_texts(1500) for pair in pairwise(spell(text))})
    random.Random(0).shuffle(pairs)
    units = [*piece_of(bytes(range(256)))]
    if not is_byte_level:
        units = sorted({" ", *(unit for pair in pairs for unit in pair)})
        units += [f"<0x{byte:02X}>" for byte in range(256)]
    # No merge makes "camelCase" or "the", so only a model that ignores merges has them.
    tokens = ["<unk>", "<s>", "</s>", *units, *map("".join, pairs), "camelCase", "the"]
    return {
        "general.architecture": "llama",
        "tokens": tokens,
        "token_type": [UNKNOWN, CONTROL, CONTROL] + [NORMAL] * (len(tokens) - 3),
        "merges": list(map(" ".join, pairs)),
        "unknown_token_id": 0,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }


def fingerprint(ids_of_texts):
    return f"{zlib.crc32(json.dumps(ids_of_texts).encode()):08x}"
