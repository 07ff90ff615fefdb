"""Tell a tokenizer's JSON file when the tokenizer is not at hand, so that it is not overwritten."""

import json
from pathlib import Path

from tokenseam.backends.files.tekken_json import is_tekken
from tokenseam.backends.loading import files_of
from tokenseam.backends.sequence_backend import SEQUENCE_FORMAT


def is_tokenizer_json(path: Path) -> bool:
    """Tell by its content, or else by its name in a model's folder, whether a file is one."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    try:
        content = path.read_bytes()
        document = json.loads(content)
    except (OSError, ValueError, RecursionError):
        return False
    if not isinstance(document, dict):
        return False
    if isinstance(own_format := document.get("format"), str):
        return own_format == SEQUENCE_FORMAT
    model = document.get("model")
    if (isinstance(model, dict) and "vocab" in model) or is_tekken(content):
        return True
    folders = {path.parent, path.resolve().parent}
    return any(path.samefile(file) for folder in folders for file in files_of(folder))
