"""Compare the ids that tokenseam gives for GGUF files with those of llama.cpp itself.

    python scripts/check_gguf.py PATH/TO/libllama.so [FILE.gguf ...]

Without files, it checks every name in the table of pre-tokenizers, and the other kinds of
vocabulary. For each name it prints the fingerprint of llama.cpp's ids that the tests hold.
"""

import argparse
import ctypes
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

import gguf_files

from tokenseam.backends.files.gguf.pre_tokenizers import PRE_TOKENIZERS
from tokenseam.backends.load import load_backend


class ModelParameters(ctypes.Structure):
    """`llama_model_params` as `llama.h` lays it out. In older builds, `before` is 8 words."""

    _fields_ = (
        ("before", ctypes.c_uint64 * 9),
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


def made_files(folder: Path) -> Iterator[Path]:
    for name in PRE_TOKENIZERS:
        yield gguf_files.write_gguf(folder / f"pre={name}", gguf_files.revealing_bpe(name))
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
    entries = map(backend.entry, backend.engine.all_ids())
    typed = [entry.piece for entry in entries if entry.is_added]
    texts = gguf_files.random_texts(number, typed[:4] + typed[-4:])
    expected = llama.encode(path, texts)
    if expected is None:
        print(f"{path.name}: this llama.cpp does not load it")
        return False
    ids = [backend.encode(text).ids.tolist() for text in texts]
    wrong = [text for text, *both in zip(texts, ids, expected, strict=True) if both[0] != both[1]]
    shortest = f", such as {sorted(wrong, key=len)[:3]}" if wrong else ""
    fingerprint = gguf_files.fingerprint(llama.encode(path, gguf_files.PROBES))
    print(f"{path.name} {fingerprint}: {len(wrong)} of {len(texts):,} texts differ{shortest}")
    return not wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("library")
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--texts", type=int, default=2000)
    arguments = parser.parse_args()
    llama = LlamaCpp(arguments.library)
    with tempfile.TemporaryDirectory() as folder:
        files = arguments.files or made_files(Path(folder))
        results = [check(llama, path, arguments.texts) for path in files]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
