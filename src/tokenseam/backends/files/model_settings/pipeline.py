"""Apply a model's settings to its `tokenizer.json`, where transformers 4.57 and 5 both do.

Where the two differ, `tokenizer.json` wins. A stated setting that does not hold is a finding.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from tokenseam._base.findings import Finding, Level
from tokenseam._base.wording import listing, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.files.model_settings import CONFIG, ModelChat, ModelFiles, TokenFields
from tokenseam.backends.settings import Limit, ids_by_role

# The content of a tokenizer.json.
Definition = dict[str, Any]

_BERT_NORMALIZER_FIELDS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
_TIDY_SPACES = (
    {"type": "Strip", "strip_left": False, "strip_right": True},
    {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "},
)


def edit_pipeline(definition: Definition, settings: ModelFiles) -> list[str]:
    """Write the settings into `definition`, and return the names of those that changed it."""
    of_class = (_edit_bert_normalizer, _edit_prefix_space, _edit_language_code)
    edits = [*(() if settings.is_generic else of_class), _edit_sentence_case]
    return [name for edit in edits for name in edit(definition, settings)]


def tokens_to_add(definition: Definition, settings: ModelFiles) -> list[TokenFields]:
    """List the added tokens that `definition` lacks or has otherwise, in the order of their ids."""
    saved = {token["content"]: token for token in definition.get("added_tokens") or []}
    taken_ids = {token["id"] for token in saved.values()}
    tokens = {}
    for token_id, token in settings.numbered_tokens.items():
        known = saved.get(token["content"])
        if settings.overrides_tokens:
            is_wanted = known is None or known | token != known
        else:
            is_wanted = known is None and token_id not in taken_ids
        if is_wanted:
            tokens[token["content"]] = token
    for token in settings.special_tokens():
        piece = token["content"]
        # The versions of transformers do not always choose one class, so what is only a class's
        # default gets no new id.
        if piece not in saved and (piece in settings.stated_pieces or _has(definition, piece)):
            tokens.setdefault(piece, token)
    return list(tokens.values())


def _has(definition: Definition, piece: str) -> bool:
    vocabulary = definition["model"]["vocab"]
    return piece in (vocabulary if isinstance(vocabulary, dict) else dict(vocabulary))


def describe(backend: Backend, settings: ModelFiles, limit: Limit | None) -> Backend:
    """Give the backend what changes no id: the roles of its tokens, its limit and its chats."""
    roles = {}
    for role in ("bos", "eos", "pad"):
        piece = settings.piece(f"{role}_token")
        token_id = backend.engine.id_of(piece) if piece else None
        if not settings.tokenizer_class.defaults and f"{role}_token" not in settings.stated:
            token_id = settings.model_config.get(f"{role}_token_id")
        if isinstance(token_id, int):
            roles[role] = token_id
    side, names = settings.stated.get("padding_side"), settings.stated.get("model_input_names")
    return backend.with_settings(
        special_ids={**backend.settings.special_ids, **ids_by_role(**roles)},
        limit=limit,
        padding=({"side": side} if side else {}) if settings.values else backend.settings.padding,
        input_names=tuple(names) if names else None,
        chat_format=ModelChat(settings),
        has_model_settings=bool(settings.values),
    )


def check(backend: Backend, settings: ModelFiles) -> Iterator[Finding]:
    """Compare what the settings state with what the tokenizer does."""
    # No version of transformers acts on most of these for a generic class.
    level: Level = "info" if settings.is_generic else "warning"
    for name, holds in _behaviour(backend, settings).items():
        stated = settings.stated.get(name)
        if isinstance(stated, bool) and holds is not None and stated != holds:
            yield _not_applied(
                f"{CONFIG} sets {name} to {json.dumps(stated)}, and tokenizer.json does "
                "otherwise. The ids are those of tokenizer.json.",
                level,
            )
    if moved := [
        f"{quoted(token['content'])} ({token_id})"
        for token_id, token in settings.numbered_tokens.items()
        if backend.engine.id_of(token["content"]) != token_id
    ]:
        yield _not_applied(
            f"The settings give added tokens ids that they do not get here: {listing(moved)}. "
            "A new token gets the next free id, as it does in transformers."
        )
    if _names_own_code(settings):
        yield _not_applied(
            f"{CONFIG} names a tokenizer class in the model's own code, which is never run. The "
            "ids are those of tokenizer.json."
        )


def _not_applied(reason: str, level: Level = "warning") -> Finding:
    remedy = "To see what your version of transformers does, pass its tokenizer object."
    return Finding("setting-not-applied", level, f"{reason} {remedy}")


def _behaviour(backend: Backend, settings: ModelFiles) -> dict[str, bool | None]:
    """Find the value that each setting has in effect, or `None` where it has no meaning."""
    before, after = backend.template_ends()
    roles = backend.settings.special_ids
    start, end = roles.get("bos"), roles.get("eos")
    found: dict[str, bool | None] = {
        "add_bos_token": None if start is None else before[:1] == [start],
        "add_eos_token": None if end is None else after[-1:] == [end],
        "do_lower_case": "a" in backend.engine.normalize("A"),
        "fix_mistral_regex": False if settings.stated.get("fix_mistral_regex") else None,
    }
    if settings.sentence_config.get("do_lower_case"):
        found["do_lower_case"] = None
    if "add_prefix_space" in settings.stated and backend.keeps_spaces:
        found["add_prefix_space"] = backend.inserts_space
    return found


def _names_own_code(settings: ModelFiles) -> bool:
    classes = settings.stated.get("auto_map")
    return bool(classes.get("AutoTokenizer") if isinstance(classes, dict) else classes)


def _edit_bert_normalizer(definition: Definition, settings: ModelFiles) -> Iterator[str]:
    normalizer = definition.get("normalizer") or {}
    if normalizer.get("type") != "BertNormalizer":
        return
    for name, field in _BERT_NORMALIZER_FIELDS.items():
        wanted = settings.values.get(name, normalizer.get(field))
        wanted = None if wanted is None and name == "strip_accents" else bool(wanted)
        if wanted != normalizer.get(field):
            normalizer[field] = wanted
            yield name


def _edit_sentence_case(definition: Definition, settings: ModelFiles) -> Iterator[str]:
    """Lower-case a text first, where sentence-transformers does."""
    steps = _steps(definition.get("normalizer"), "normalizers")
    lowers = any(step.get("type") == "Lowercase" or step.get("lowercase") for step in steps)
    if settings.sentence_config.get("do_lower_case") and not lowers:
        steps.insert(0, {"type": "Lowercase"})
        definition["normalizer"] = {"type": "Sequence", "normalizers": steps}
        yield "do_lower_case"


def _edit_prefix_space(definition: Definition, settings: ModelFiles) -> Iterator[str]:
    wanted = settings.values.get("add_prefix_space")
    if not isinstance(wanted, bool):
        return
    before = json.dumps([definition.get("normalizer"), definition.get("pre_tokenizer")])
    pre_tokenizer = definition.get("pre_tokenizer") or {}
    if settings.tokenizer_class.prefix_space == "Metaspace":
        if not wanted:
            _prepend_with_metaspace(definition, "never")
        elif settings.family == "llama" and settings.values.get("legacy") is False:
            _prepend_with_metaspace(definition, "first")
    elif pre_tokenizer.get("type") == settings.tokenizer_class.prefix_space == "ByteLevel":
        pre_tokenizer["add_prefix_space"] = wanted
    if before != json.dumps([definition.get("normalizer"), definition.get("pre_tokenizer")]):
        yield "add_prefix_space"


def _prepend_with_metaspace(definition: Definition, scheme: str) -> None:
    pre_tokenizer = definition.get("pre_tokenizer")
    if pre_tokenizer is None and _remove_prepend(definition):
        pre_tokenizer = {"type": "Metaspace", "replacement": "▁", "split": False}
        definition["pre_tokenizer"] = pre_tokenizer
    steps = _steps(pre_tokenizer, "pretokenizers")
    if [step.get("type") for step in steps] == ["WhitespaceSplit", "Metaspace"]:
        # Here the prefix is all that marks a space, so the normalizer must now tidy the spaces.
        normalizers = [*_steps(definition.get("normalizer"), "normalizers"), *_TIDY_SPACES]
        definition["normalizer"] = {"type": "Sequence", "normalizers": normalizers}
        definition["pre_tokenizer"] = steps[1]
    for step in steps:
        if step.get("type") == "Metaspace":
            step.pop("add_prefix_space", None)  # The older spelling of the scheme.
            step["prepend_scheme"] = scheme


def _remove_prepend(definition: Definition) -> bool:
    """Remove the normalizer with which older Llama files put a space before the text."""
    steps = _steps(definition.get("normalizer"), "normalizers")
    kept = [step for step in steps if step.get("type") != "Prepend"]
    if kept != steps:
        definition["normalizer"] = {"type": "Sequence", "normalizers": kept}
    return kept != steps


def _steps(component: Definition | None, key: str) -> list[Definition]:
    return [] if component is None else list(component.get(key, [component]))


def _edit_language_code(definition: Definition, settings: ModelFiles) -> Iterator[str]:
    side = settings.tokenizer_class.language_code
    if side is None:
        return
    code = settings.values["src_lang"] or settings.tokenizer_class.defaults["src_lang"]
    end = settings.piece("eos_token") or ""
    ids = {token["content"]: token["id"] for token in definition.get("added_tokens") or []}
    if code not in ids or end not in ids:
        raise ValueError(
            f"The settings of {settings.folder.origin} ask for the language {code!r}, but its "
            "tokenizer.json has no such token, or no end token. Mend src_lang, or pass the "
            "transformers tokenizer."
        )
    is_first = side == "before" and not settings.values.get("legacy_behaviour")
    before, after = ([code], [end]) if is_first else ([], [end, code])
    processor = template_processor(
        [*before, "$A", *after], [*before, "$A", "$B", *after], {code: ids[code], end: ids[end]}
    )
    if processor != definition.get("post_processor"):
        definition["post_processor"] = processor
        yield "src_lang"


def template_processor(
    single: list[str], pair: list[str], ids: dict[str, int], typed_one: Sequence[str] = ()
) -> Definition:
    """Write a post-processor as JSON.

    `$A` and `$B` stand for the texts. A pair ends with `typed_one`, whose type id is 1.
    """

    def step(name: str, type_id: int = 0) -> Definition:
        if name in ids:
            return {"SpecialToken": {"id": name, "type_id": type_id}}
        return {"Sequence": {"id": name.removeprefix("$"), "type_id": type_id}}

    return {
        "type": "TemplateProcessing",
        "single": list(map(step, single)),
        "pair": [*map(step, pair), *(step(name, 1) for name in typed_one)],
        "special_tokens": {
            piece: {"id": piece, "ids": [token_id], "tokens": [piece]}
            for piece, token_id in ids.items()
        },
    }
