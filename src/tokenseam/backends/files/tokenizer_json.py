"""The `tokenizer.json` of the `tokenizers` library. A file of no other format is taken for one."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenseam._base.files import refuse_lfs_pointer
from tokenseam._base.findings import Finding
from tokenseam._base.wording import listing, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.files import Folder, tekken_json
from tokenseam.backends.files.model_settings import CONFIG, ModelFiles, TokenFields, pipeline
from tokenseam.backends.libraries.sequence import SEQUENCE_FORMAT
from tokenseam.backends.libraries.tokenizers import engine_of_json, unreadable
from tokenseam.backends.libraries.transformers import Infilling

FILENAME = "tokenizer.json"


def read(path: Path) -> object:
    """Read the file alone. Settings beside it change no id, so it is said if they would."""
    text = _read_json_text(path)
    try:
        backend = build(text, str(path))
    except ValueError:
        if '"default_num_special_tokens"' in text and '"token_bytes"' in text:
            return tekken_json.read(path, text)  # A Tekken file under another name.
        raise
    if path.name != FILENAME or not path.with_name(CONFIG).is_file():
        return backend
    try:
        settings, definition = ModelFiles(Folder(path.parent)), json.loads(text)
        ignored = pipeline.edit_pipeline(definition, settings)
    except ValueError as error:
        return backend.with_settings(
            findings=(Finding("settings-not-read", "warning", str(error)),)
        )
    backend = pipeline.describe(backend, settings, backend.settings.limit or settings.limit)
    ignored += [quoted(one["content"]) for one in pipeline.tokens_to_add(definition, settings)]
    ignored += ["split_special_tokens"] if settings.values.get("split_special_tokens") else []
    if not ignored:
        return backend
    message = (
        f"The file is read alone, without these settings of the {CONFIG} beside it: "
        f"{listing(ignored)}. To apply them, pass the folder."
    )
    return backend.with_settings(findings=(Finding("setting-not-applied", "warning", message),))


def read_in_model(path: Path, settings: ModelFiles) -> Backend:
    return build_with_settings(_read_json_text(path), str(path), settings)


def build_with_settings(text: str, label: str, settings: ModelFiles) -> Backend:
    """Make the backend that gives the ids of `AutoTokenizer` for a tokenizer.json's text."""
    if not settings.values:  # Only the file is there, so its saved truncation is what applies.
        backend = build(text, label)
        return pipeline.describe(backend, settings, backend.settings.limit)
    try:
        definition = json.loads(text)
        added = pipeline.tokens_to_add(definition, settings)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise unreadable(text, label, error) from error
    if pipeline.edit_pipeline(definition, settings):
        text = json.dumps(definition)
    backend = pipeline.describe(build(text, label, added), settings, settings.limit)
    roles = ("prefix_token", "suffix_token", "middle_token")
    around: Any = tuple(backend.engine.id_of(settings.piece(role) or "") for role in roles)
    override = None
    if (fill_token := settings.piece("fill_token")) and None not in around:
        override = Infilling(fill_token, around, backend.template_ends(), backend.engine)
    return backend.with_settings(
        splits_special_tokens=bool(settings.values.get("split_special_tokens")),
        override=override,
        findings=tuple(pipeline.check(backend, settings)),
    )


def build(text: str, label: str, added_tokens: Sequence[TokenFields] = ()) -> Backend:
    """Make the backend of a tokenizer.json's text. `label` is what an error calls it."""
    return Backend.of(engine_of_json(text, label, added_tokens))


def _read_json_text(path: Path) -> str:
    refuse_lfs_pointer(path)
    try:
        with path.open(encoding="utf-8-sig") as file:
            # A file of weights fails on its first part, before all of it is in memory.
            opening = file.read(1 << 16)
            text = opening + file.read()
    except UnicodeDecodeError as error:
        raise unreadable("", str(path), error) from error
    if re.search(rf'"format"\s*:\s*"{SEQUENCE_FORMAT}"', opening):
        raise ValueError(
            f"{path} holds a SequenceBPE, which encodes integers and not text. In Python, "
            "pass SequenceBPE.load(path) in place of the path."
        )
    return text
