"""Compare what two tokenizers are set to do besides cutting text."""

from collections import defaultdict
from typing import NamedTuple

from tokenseam._base.arrays import common_prefix_length
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, listing, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.settings import Role
from tokenseam.differences.pair import TokenChanges

_ROLES: dict[Role, str] = {
    "bos": "start token",
    "eos": "end token",
    "pad": "padding token",
    "unk": "unknown token",
}
_CHAT_TEMPLATE, _SIDE = "chat template", "truncation side"
_AROUND_TEXT, _AROUND_PAIR = "tokens around a text", "tokens around a pair"
_SHOWN_OF_TEMPLATE = 60

Value = str | int | None


class Setting(NamedTuple):
    """A setting's value in each tokenizer. It is `None` in one that has none."""

    old: Value
    new: Value


def compare_settings(old: Backend, new: Backend) -> tuple[dict[str, Setting], list[Finding]]:
    """Return the settings that changed, and findings about them."""
    old_values, new_values = _read_settings(old), _read_settings(new)
    if old_values[_AROUND_TEXT] != new_values[_AROUND_TEXT]:
        old_values[_AROUND_PAIR] = new_values[_AROUND_PAIR] = None  # That would say it twice.
    if old.limit is None or new.limit is None:
        del old_values[_SIDE], new_values[_SIDE]
    changed = {}
    unstated: defaultdict[str, list[str]] = defaultdict(list)
    for name in old_values | new_values:
        setting = Setting(old_values.get(name), new_values.get(name))
        if setting.old == setting.new:
            continue
        if None in setting and not _is_absence_meant(name, old, new):
            unstated["old" if setting.new is None else "new"].append(name)
        else:
            changed[name] = setting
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
    def pieces(ids: list[int]) -> list[str]:
        return [backend.entry(token_id).piece for token_id in ids]

    before, after = backend.template_ends()
    values: dict[str, Value] = {_AROUND_TEXT: " ".join([*pieces(before), "…", *pieces(after)])}
    try:
        before, between, after = backend.template(2)
        written = [*pieces(before), "…", *pieces(between), "…", *pieces(after)]
        values[_AROUND_PAIR] = " ".join(written)
    except ValueError:  # The template repeats or reorders its texts.
        values[_AROUND_PAIR] = None
    for role, name in _ROLES.items():
        values[name] = _piece_or_id(backend, backend.special_ids.get(role))
    values["length limit"] = backend.limit.tokens if backend.limit else None
    values[_SIDE] = backend.limit.side if backend.limit else None
    for name, source in (backend.chat_format.sources if backend.chat_format else {}).items():
        values[_CHAT_TEMPLATE if name == "default" else f"{_CHAT_TEMPLATE} {quoted(name)}"] = source
    return values


def _piece_or_id(backend: Backend, token_id: int | None) -> Value:
    try:
        return None if token_id is None else backend.entry(token_id).piece
    except ValueError:  # Padding can be set to an id that the vocabulary lacks.
        return token_id


def _is_absence_meant(name: str, old: Backend, new: Backend) -> bool:
    """A bare vocabulary file has no place for a limit, so its having none is no change."""
    if name.startswith(_CHAT_TEMPLATE):
        return all(map(_takes_chat_template, (old, new)))
    return _form(old) == _form(new)


def _takes_chat_template(backend: Backend) -> bool:
    return backend.chat_format is not None and backend.chat_format.takes_template


def _form(backend: Backend) -> tuple[object, ...]:
    """Tell forms apart, and a `tokenizer.json` alone from one with the model's settings."""
    return type(backend), backend.is_converted, backend.has_model_settings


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
