"""Compare what two tokenizers are set to do besides cutting text."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from tokenseam._base.arrays import common_prefix_length
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, listing, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.chat.template import ChatTemplate
from tokenseam.backends.settings import Role
from tokenseam.differences.pair import TokenChanges

_ROLES: dict[Role, str] = {
    "bos": "start token",
    "eos": "end token",
    "pad": "padding token",
    "unk": "unknown token",
}
_CHAT_TEMPLATE, _WRITTEN_CHAT = "chat template", "way that a chat is written"
_AROUND_TEXT, _AROUND_PAIR = "tokens around a text", "tokens around a pair"
_DEFAULTS: dict[str, str | int] = {"padding side": "right", "padding type id": 0}
_TRUNCATION = ("truncation side", "truncation strategy", "stride")
# A change of the first would be told again by each of the others.
_IMPLIED = {
    _AROUND_TEXT: (_AROUND_PAIR, "type ids of a text", "type ids of a pair"),
    _AROUND_PAIR: ("type ids of a pair",),
    _CHAT_TEMPLATE: (_WRITTEN_CHAT,),
}
_CHAT = [{"role": "user", "content": "Hello"}]
_SHOWN_OF_TEMPLATE = 60

Value = str | int | None


class Setting(NamedTuple):
    """A setting's value in each tokenizer. It is `None` in one that has none."""

    old: Value
    new: Value


def compare_settings(old: Backend, new: Backend) -> tuple[dict[str, Setting], list[Finding]]:
    """Return the settings that changed, and findings about them."""
    old_values, new_values = _read_settings(old), _read_settings(new)
    if _form(old) == _form(new):
        old_values, new_values = {**_DEFAULTS, **old_values}, {**_DEFAULTS, **new_values}
    skipped: set[str] = set()
    if not (old_values.get(_WRITTEN_CHAT) and new_values.get(_WRITTEN_CHAT)):
        skipped.add(_WRITTEN_CHAT)
    if old.settings.limit is None or new.settings.limit is None:
        skipped.update(_TRUNCATION)
    changed = {}
    unstated: defaultdict[str, list[str]] = defaultdict(list)
    for name in old_values | new_values:
        setting = Setting(old_values.get(name), new_values.get(name))
        if setting.old == setting.new or name in skipped:
            continue
        if None in setting and not _is_absence_meant(name, old, new):
            unstated["old" if setting.new is None else "new"].append(name)
        else:
            changed[name] = setting
            skipped.update(_IMPLIED.get(name, ()))
    findings = [
        Finding("setting-changed", "warning", _describe(name, setting))
        for name, setting in changed.items()
    ]
    for side, names in unstated.items():
        message = (
            f"Not compared: the {', '.join(names)}. The two are in different forms, and only the "
            f"{side} one has {'that' if len(names) == 1 else 'those'}."
        )
        findings.append(Finding("setting-not-stated", "info", message))
    return changed, findings


def compare_kinds(changes: TokenChanges) -> list[Finding]:
    """Report the tokens that became special, or ceased to be."""
    findings = []
    for verb, pairs in (
        ("became special", changes.altered),
        ("ceased to be special", [pair[::-1] for pair in changes.altered]),
    ):
        if pieces := [quoted(b.piece) for a, b in pairs if (a.kind, b.kind) == ("text", "special")]:
            message = f"{count(len(pieces), 'token')} {verb}: {listing(pieces)}."
            findings.append(Finding("special-changed", "warning", message))
    return findings


def _read_settings(backend: Backend) -> dict[str, Value]:
    settings = backend.settings
    values: dict[str, Value] = {}
    for texts, noun in ((1, "text"), (2, "pair")):
        tokens, type_ids = zip(*backend.engine.layout(texts), strict=True)
        values[f"tokens around a {noun}"] = _write_template(backend, tokens, texts)
        values[f"type ids of a {noun}"] = None if None in type_ids else " ".join(map(str, type_ids))
    for role, name in _ROLES.items():
        values[name] = _piece_or_id(backend, settings.special_ids.get(role))
    if limit := settings.limit:
        strategy = "longest_first" if limit.cuts_longer_of_pair else "only one text"
        values["length limit"] = limit.tokens
        values.update(zip(_TRUNCATION, (limit.side, strategy, limit.stride), strict=True))
    for name, value in settings.padding.items():
        values[f"padding {name}"] = value if isinstance(value, int | None) else str(value)
    values["model's inputs"] = ", ".join(sorted(settings.input_names or ())) or None
    if chat_format := settings.chat_format:
        for name, source in chat_format.sources.items():
            label = _CHAT_TEMPLATE if name == "default" else f"{_CHAT_TEMPLATE} {quoted(name)}"
            values[label] = source
    # One template can write two things, and mistral-common writes chats with none.
    with suppress(ValueError):
        values[_WRITTEN_CHAT] = ChatTemplate(backend, {"add_generation_prompt": True}).write(_CHAT)
    return values


def _write_template(backend: Backend, tokens: Sequence[int | str], texts: int) -> str:
    """Write a text as an ellipsis, unless the template repeats or reorders its texts."""
    is_in_order = "".join(one for one in tokens if isinstance(one, str)) == "AB"[:texts]
    return " ".join(
        backend.entry(one).piece if isinstance(one, int) else "…" if is_in_order else f"${one}"
        for one in tokens
    )


def _piece_or_id(backend: Backend, token_id: int | None) -> Value:
    try:
        return None if token_id is None else backend.entry(token_id).piece
    except ValueError:  # Padding can be set to an id that the vocabulary lacks.
        return token_id


def _is_absence_meant(name: str, old: Backend, new: Backend) -> bool:
    """A bare vocabulary file has no place for a limit, so its having none is no change."""
    if name.startswith(_CHAT_TEMPLATE):
        formats = old.settings.chat_format, new.settings.chat_format
        return all(one is not None and one.takes_template for one in formats)
    return _form(old) == _form(new)


def _form(backend: Backend) -> tuple[object, ...]:
    """Tell forms apart, and a `tokenizer.json` alone from one with the model's settings."""
    return type(backend.engine), backend.settings.is_converted, backend.settings.has_model_settings


def _describe(name: str, setting: Setting) -> str:
    old, new = setting
    if name.startswith(_CHAT_TEMPLATE) and isinstance(old, str) and isinstance(new, str):
        old_part, new_part = _first_difference(old, new)
        return f"The {name} changed. The first change is from {old_part} to {new_part}."
    return f"The {name} changed from {_shown(old)} to {_shown(new)}."


def _shown(value: Value) -> str:
    if value is None:
        return "none"
    if isinstance(value, int):
        return f"{value:,}"
    return "none" if not value.strip("… ") else quoted(value, _SHOWN_OF_TEMPLATE)


def _first_difference(old: str, new: str) -> tuple[str, str]:
    start = max(common_prefix_length(old, new) - _SHOWN_OF_TEMPLATE // 3, 0)
    opening = "…" if start else ""
    return (
        quoted(opening + old[start:], _SHOWN_OF_TEMPLATE),
        quoted(opening + new[start:], _SHOWN_OF_TEMPLATE),
    )
