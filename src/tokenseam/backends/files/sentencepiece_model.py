"""The `.model` file of sentencepiece."""

from pathlib import Path

from tokenseam._base.extras import import_extra
from tokenseam.backends.files.loader import Loader


def read(path: Path) -> object:
    sentencepiece = import_extra("sentencepiece", "sentencepiece", f"Reading {path.name}")
    try:
        return sentencepiece.SentencePieceProcessor(model_file=str(path))
    except (OSError, RuntimeError, ValueError) as error:
        raise ValueError(
            f"{path} is not a sentencepiece model ({error}). Download or save it again."
        ) from error


# Mistral's files are named like tokenizer.model.v1.
LOADER = Loader(
    read,
    names=("*.model", "*.model.v*"),
    in_folder=("*.model",),
    on_hub=("tokenizer.model", "spiece.model", "sentencepiece.bpe.model"),
)
