"""A model's files that only transformers can read, such as `vocab.txt` with its settings."""

from pathlib import Path

from tokenseam._base.extras import import_extra
from tokenseam.backends.files.loader import Loader


def read_with_transformers(name: str, purpose: str = "A model with no tokenizer.json") -> object:
    transformers = import_extra("transformers", "transformers", purpose)
    try:
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # Each tokenizer class fails in its own way.
        reason = " ".join(str(error).split())
        raise ValueError(
            f"transformers cannot load {name}. Load it yourself and pass the object. "
            f"The reason given: {reason}"
        ) from error


def read(path: Path) -> object:
    return read_with_transformers(str(path.parent))


LOADER = Loader(read, in_folder=("tokenizer_config.json", "config.json"))
