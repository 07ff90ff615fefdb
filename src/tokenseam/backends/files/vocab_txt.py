"""The `vocab.txt` of BERT and its relatives: one WordPiece on each line."""

import json
from pathlib import Path

from tokenseam._base.findings import Finding
from tokenseam.backends.base import Backend
from tokenseam.backends.files import reading, tokenizer_json, transformers_folder
from tokenseam.backends.files.model_settings import BERT_FAMILY, CONFIG, ModelFiles, class_of
from tokenseam.backends.files.model_settings.pipeline import Definition, template_processor

FILENAME = "vocab.txt"


def is_of_bert(path: Path, settings: ModelFiles) -> bool:
    return settings.family in BERT_FAMILY if settings.class_name else "[CLS]" in _read_ids(path)


def _read_ids(path: Path) -> dict[str, int]:
    with reading(path, "UTF-8 text"):
        lines = path.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
    return {piece: token_id for token_id, piece in enumerate(lines)}


def read(path: Path, settings: ModelFiles) -> Backend:
    if settings.class_name and settings.family not in BERT_FAMILY:
        return transformers_folder.load_by_class(settings)
    ids = _read_ids(path)
    assumed = dict(class_of("bert").defaults)
    if not settings.class_name:
        assumed["do_lower_case"] = not any(piece.istitle() and piece.isascii() for piece in ids)
    settings.values = assumed | settings.stated
    backend = tokenizer_json.build_with_settings(
        json.dumps(_bert_definition(ids, settings)), str(path), settings
    )
    findings = backend.settings.findings
    if not settings.class_name and "do_lower_case" not in settings.stated:
        case = "lower-cased" if assumed["do_lower_case"] else "not lower-cased"
        message = (
            f"Nothing says how to use this {FILENAME}, so it is read as BERT's. Going by its "
            f"pieces, the text is {case}. To be sure, put the model's {CONFIG} beside it."
        )
        findings += (Finding("settings-not-read", "warning", message),)
    return backend.with_settings(is_converted=True, findings=findings)


def _bert_definition(ids: dict[str, int], settings: ModelFiles) -> Definition:
    unknown, first, last = (str(settings.piece(f"{role}_token")) for role in ("unk", "cls", "sep"))
    if missing := [piece for piece in (unknown, first, last) if piece not in ids]:
        raise ValueError(
            f"The {FILENAME} of {settings.folder.origin} has no line {missing[0]}, so it is not a "
            f"BERT vocabulary. Put the model's {CONFIG} beside it, or pass the tokenizer object."
        )
    single, ends = [first, "$A", last], {first: ids[first], last: ids[last]}
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": template_processor(single, single, ends, ["$B", last]),
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {
            "type": "WordPiece",
            "unk_token": unknown,
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": ids,
        },
    }
