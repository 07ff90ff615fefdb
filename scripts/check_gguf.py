"""Compare the ids that tokenseam gives for GGUF files with those of llama.cpp itself.

    python scripts/check_gguf.py PATH/TO/libllama.so [FILE.gguf ...]

Without files, it checks every name in the table of pre-tokenizers, and the other kinds of
vocabulary. The library is in every build of llama.cpp, such as conda-forge's.
"""

import argparse
import ctypes
import random
import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

import gguf_files

from tokenseam.backends.files.gguf.pre_tokenizers import PRE_TOKENIZERS
from tokenseam.backends.load import load_backend
from tokenseam.backends.tokens import piece_of

WORDS = (
    "the The THE camelCase HTTPServer x I 's 'S 'll 'LL 't 've 'd n't 1 23 456 7890123 "
    "naïve ÉCOLE Straße Привет мир ΑΒγ שָׁלוֹם مرحبا हिन्दी ไทย 日本語 かな カナ 한국어 "
    "½ ² ٣٤ Ⅷ 💩 👩\u200d🔬 ❤️ € © — … “ ” 。 ， 、 । ！ e\u0301 \u200b \ufeff \x04 \x7f"
)
FRAGMENTS = [
    *WORDS.split(),
    *"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~",
    *["...", "://", "\n", "\n\n", "\r\n", "\r", "\t", "  ", "    ", "\xa0", "\u3000", "\u2028"],
    *[" "] * 25,
]


class ModelParameters(ctypes.Structure):
    """The start of `llama_model_params`, with room for the fields after `vocab_only`."""

    _fields_ = (
        ("before", ctypes.c_uint64 * 8),
        ("vocab_only", ctypes.c_bool),
        ("after", ctypes.c_uint8 * 7),
    )


class LlamaCpp:
    """The few functions of `llama.h` that tokenizing takes."""

    def __init__(self, library: str) -> None:
        self._library = ctypes.CDLL(library)
        self._library.llama_model_default_params.restype = ModelParameters
        self._library.llama_model_load_from_file.restype = ctypes.c_void_p
        self._library.llama_model_get_vocab.restype = ctypes.c_void_p
        self._silence = ctypes.CFUNCTYPE(None)(lambda: None)
        self._library.llama_log_set(self._silence, None)

    def encode(self, path: Path, texts: list[str]) -> list[list[int]] | None:
        """Return each text's ids with start and end tokens, or `None` if the file is refused."""
        parameters = self._library.llama_model_default_params()
        parameters.vocab_only = True
        model = ctypes.c_void_p(self._library.llama_model_load_from_file(bytes(path), parameters))
        if not model:
            return None
        vocabulary = ctypes.c_void_p(self._library.llama_model_get_vocab(model))
        results = []
        for text in map(str.encode, texts):
            ids = (ctypes.c_int32 * (4 * len(text) + 8))()
            count = self._library.llama_tokenize(
                vocabulary, text, len(text), ids, len(ids), True, True
            )
            results.append(ids[:count])
        self._library.llama_model_free(model)
        return results


def random_texts(number: int, further: list[str]) -> list[str]:
    chance = random.Random(0)
    fragments = FRAGMENTS + further
    return ["".join(chance.choices(fragments, k=chance.randint(1, 12))) for _ in range(number)]


def revealing_bpe(texts: list[str]) -> dict[str, object]:
    """Make a BPE in which any two neighbouring bytes merge, so that a wrong cut changes the ids."""
    pairs = sorted({pair for text in texts for pair in pairwise(piece_of(text.encode()))})
    random.Random(0).shuffle(pairs)
    # No merge makes "camelCase" or "the", so only a model that ignores merges has them.
    tokens = [*piece_of(bytes(range(256))), *map("".join, pairs), "camelCase", "the", "<s>", "</s>"]
    return {
        "general.architecture": "llama",
        "model": "gpt2",
        "tokens": tokens,
        "token_type": [gguf_files.NORMAL] * (len(tokens) - 2) + [gguf_files.CONTROL] * 2,
        "merges": list(map(" ".join, pairs)),
        "bos_token_id": len(tokens) - 2,
        "eos_token_id": len(tokens) - 1,
    }


def made_files(folder: Path, texts: list[str]) -> Iterator[Path]:
    bpe = revealing_bpe(texts)
    for name, row in PRE_TOKENIZERS.items():
        if row.is_byte_level:
            yield gguf_files.write_gguf(folder / f"pre={name}", bpe | {"pre": name})
    mistral = gguf_files.sentencepiece_metadata("sp-mistral")
    others = {
        "llama": mistral,
        "llama,no-space-prefix": mistral | {"add_space_prefix": False},
        "gemma4": gguf_files.gemma4_metadata(),
        "t5": gguf_files.sentencepiece_metadata("sp-t5"),
        "bert": gguf_files.bert_metadata(),
    }
    for name, metadata in others.items():
        yield gguf_files.write_gguf(folder / f"model={name}", metadata)


def check(llama: LlamaCpp, path: Path, number: int) -> bool:
    backend = load_backend(path)
    typed = [entry.piece for _, entry in backend.all_entries() if entry.is_added]
    texts = random_texts(number, typed[:4] + typed[-4:])
    expected = llama.encode(path, texts)
    if expected is None:
        print(f"{path.name}: this llama.cpp does not load it")
        return False
    ids = [backend.encode(text).ids.tolist() for text in texts]
    wrong = [text for text, *both in zip(texts, ids, expected, strict=True) if both[0] != both[1]]
    shortest = f", such as {sorted(wrong, key=len)[:3]}" if wrong else ""
    print(f"{path.name}: {len(wrong)} of {len(texts):,} texts differ{shortest}", flush=True)
    return not wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("library")
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--texts", type=int, default=2000)
    arguments = parser.parse_args()
    llama = LlamaCpp(arguments.library)
    with tempfile.TemporaryDirectory() as folder:
        files = arguments.files or made_files(Path(folder), random_texts(arguments.texts, []))
        results = [check(llama, path, arguments.texts) for path in files]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
