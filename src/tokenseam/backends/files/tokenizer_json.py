"""The `tokenizer.json` of the `tokenizers` library. A file of no other format is taken for one."""

from pathlib import Path

from tokenizers import Tokenizer

from tokenseam.backends.files import tekken_json
from tokenseam.backends.files.loader import Loader


def read(path: Path) -> object:
    content = path.read_bytes()
    try:
        return Tokenizer.from_str(content.decode("utf-8-sig"))
    except Exception as error:  # The library raises a bare Exception.
        if tekken_json.is_tekken(content):
            return tekken_json.parse(content, path)
        if b'"tokenseam-sequence-bpe"' in content:
            raise ValueError(
                f"{path} holds a SequenceBPE, which encodes integers and not text. In Python, "
                "pass SequenceBPE.load(path) in place of the path."
            ) from None
        raise ValueError(
            f"{path} is not a valid tokenizer.json ({error}). Download or save it again, or pass "
            "the model's folder."
        ) from error


LOADER = Loader(read, in_folder=("tokenizer.json",))
