"""Compare what two tokenizers state: their settings, and the rules by which they cut."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise, product
from math import isclose
from typing import Any, NamedTuple

from tokenseam._base.wording import count, escape_controls, listing, quoted
from tokenseam.alignment.inputs import InputOptions, align_input
from tokenseam.auditing.checks import Prober, Result
from tokenseam.auditing.template_checks import LONGER_CHATS, TOOL
from tokenseam.backends.base import Backend
from tokenseam.backends.chat.template import ChatTemplate
from tokenseam.backends.rules import MergeRules, Symbol, UnigramRules
from tokenseam.backends.settings import Role
from tokenseam.comparison.parting import Parting
from tokenseam.differences.pair import NO_ID, Pair
from tokenseam.differences.probes import DECODED_SAMPLES
from tokenseam.vocabulary.entries import Catalog, Entry, entry_text, quoted_spelling

# Some formats keep a score in 32 bits.
_SCORE_PRECISION = 1e-6
_LISTED_RULES = 20
_TOKENS_OVERLAPPED = 8
_OVERLAPS_PER_TOKEN = 2000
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
_SYSTEM, _QUESTION = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}
_TEXT_SAMPLES = [("a", InputOptions()), ("a", InputOptions(pair="b"))]
_LONGEST_SHOWN = 60

Value = str | int | None


class Setting(NamedTuple):
    """A setting's value in each tokenizer. It is `None` in one that has none."""

    old: Value
    new: Value


def compare_settings(pair: Pair) -> tuple[dict[str, Setting], list[Result]]:
    """Return the settings that changed, and findings about them and about the rules."""
    old, new = pair.old, pair.new
    old_values, new_values = _read_settings(old), _read_settings(new)
    if _form(old) == _form(new):
        old_values, new_values = {**_DEFAULTS, **old_values}, {**_DEFAULTS, **new_values}
    # These say nothing unless both have a limit, or both can write a chat.
    skipped = {*_TRUNCATION, _WRITTEN_CHAT} - (old_values.keys() & new_values.keys())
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
    results = [_explain(name, setting, pair) for name, setting in changed.items()]
    for side, names in unstated.items():
        message = f"Not compared: the {', '.join(names)}. That is known only of the {side} one."
        results.append(Result("setting-not-stated", "info", message))
    others = [*_compare_kinds(pair), *_compare_written_rules(pair), *_compare_decoders(pair)]
    return changed, results + others


def _compare_kinds(pair: Pair) -> Iterator[Result]:
    """Report the tokens that became special, or ceased to be."""
    for verb, pairs in (
        ("became special", pair.altered),
        ("ceased to be special", [one[::-1] for one in pair.altered]),
    ):
        if entries := [b for a, b in pairs if (a.kind, b.kind) == ("text", "special")]:
            pieces = listing([quoted(entry.piece) for entry in entries])
            message = f"{count(len(entries), 'token')} {verb}: {pieces}."
            yield Result("special-changed", "warning", message, entries[0].piece, entries)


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
            which = "" if name == "default" else f" “{escape_controls(name)}”"
            values[_CHAT_TEMPLATE + which] = source
    # One template can write two things, and mistral-common writes chats with none.
    with suppress(ValueError):
        template = ChatTemplate(backend, {"add_generation_prompt": True})
        values[_WRITTEN_CHAT], _ = template.write([_QUESTION])
    return values


def _write_template(backend: Backend, tokens: Sequence[int | str], texts: int) -> str:
    """Write a text as an ellipsis, unless the template repeats or reorders its texts."""
    is_in_order = "".join(one for one in tokens if isinstance(one, str)) == "AB"[:texts]
    return " ".join(
        backend.entry(one).piece if isinstance(one, int) else "…" if is_in_order else f"${one}"
        for one in tokens
    )


def _piece_or_id(backend: Backend, token_id: int | None) -> Value:
    entry = None if token_id is None else backend.engine.look_up(token_id)
    return entry.piece if entry else token_id  # Padding can be set to an id that no token has.


def _is_absence_meant(name: str, old: Backend, new: Backend) -> bool:
    """A bare vocabulary file has no place for a limit, so its having none is no change."""
    if name.startswith(_CHAT_TEMPLATE):
        formats = old.settings.chat_format, new.settings.chat_format
        try:
            return len([one.find("default") for one in formats if one and one.takes_template]) == 2
        except ValueError:  # Offline, a template that was never fetched is not known to be absent.
            return False
    return _form(old) == _form(new)


def _form(backend: Backend) -> tuple[object, ...]:
    """Tell forms apart, and a `tokenizer.json` alone from one with the model's settings."""
    return type(backend.engine), backend.settings.is_converted, backend.settings.has_model_settings


def _explain(name: str, setting: Setting, pair: Pair) -> Result:
    old, new = setting
    # A padding token of its own, or a first template, changes no input that worked before.
    is_harmless = old is None and name.startswith((_ROLES["pad"], _CHAT_TEMPLATE))
    is_harmless |= name == _ROLES["pad"] and pair.new.pad_id in pair.added_ids
    parting = _first_parting(pair, _TEXT_SAMPLES) if name in (_AROUND_TEXT, _AROUND_PAIR) else None
    if not name.startswith((_CHAT_TEMPLATE, _WRITTEN_CHAT)):
        message = f"The {name} changed from {_shown(old)} to {_shown(new)}."
    elif None in setting:
        message = f"The {name} was {'added' if old is None else 'removed'}."
    else:
        parting = _first_parting(
            pair, _chat_samples(name.partition("“")[2].removesuffix("”") or None)
        )
        unseen = "" if parting else ", though no sample chat that both can write shows it"
        message = f"The {name} changed{unseen}."
    return Result("setting-changed", "info" if is_harmless else "warning", message, parting)


def _shown(value: Value) -> str:
    if value is None:
        return "none"
    if isinstance(value, int):
        return f"{value:,}"
    return "none" if not value.strip("… ") else quoted(value, _LONGEST_SHOWN)


def _chat_samples(template: str | None) -> Iterator[tuple[Any, InputOptions]]:
    """Yield chats of every kind, the shortest first, for the templates of this name."""
    starts = [[_QUESTION], [_SYSTEM, _QUESTION], *(chat[:2] for chat in LONGER_CHATS.values())]
    for tools, chat in product((None, [TOOL]), [*starts, *LONGER_CHATS.values()]):
        prompts = chat[-1]["role"] != "assistant"
        yield chat, InputOptions(add_generation_prompt=prompts, chat_template=template, tools=tools)


def _first_parting(pair: Pair, samples: Iterable[tuple[Any, InputOptions]]) -> Parting | None:
    for given, options in samples:
        with suppress(ValueError):  # A template may refuse a system message or tools.
            old, new = (align_input(one, given, **options) for one in (pair.old, pair.new))
            parting = Parting(old, new, pair.names, new_ids=pair.new_ids)
            if old.text != new.text or (isinstance(given, str) and not parting.same):
                return parting
    return None


def _compare_written_rules(pair: Pair) -> list[Result]:
    """Report the steps that both have, but with other settings."""
    old, new = pair.old.engine.written_rules(), pair.new.engine.written_rules()
    names = [name for name in old if name in new and _plain(old[name]) != _plain(new[name])]
    if not names:
        return []
    listed = listing(names, _LISTED_RULES)
    if _are_written_alike(pair):
        return [Result("rules-changed", "warning", f"Changed: {listed}.")]
    message = (
        f"Written differently: {listed}. Two forms often write one rule in two ways, so "
        "this counts only where a text shows it."
    )
    return [Result("rules-written-differently", "info", message)]


def _plain(rule: object) -> list[object]:
    """List the steps of a rule, however they are nested, without what changes only offsets."""
    if isinstance(rule, bytes) and rule.startswith(b"{"):
        rule = json.loads(rule)
    if isinstance(rule, list):
        return [step for part in rule for step in _plain(part)]
    if not isinstance(rule, dict):
        return [] if rule is None else [rule]
    if rule.get("type") == "Sequence":
        return _plain([part for name, part in rule.items() if name != "type"])
    return [{name: value for name, value in rule.items() if name != "trim_offsets"}]


def _compare_decoders(pair: Pair) -> list[Result]:
    """Report the first sample whose tokens the two turn back into different texts."""
    prober = Prober(pair.old)
    for sample in DECODED_SAMPLES:
        old_ids = prober.ids(sample)
        new_ids = pair.new_ids[old_ids].tolist()
        # Each library has its own way to write an unknown token.
        if not old_ids or NO_ID in new_ids or prober.has_kind(old_ids, "unknown"):
            continue
        old, new = pair.old.engine.decode(old_ids), pair.new.engine.decode(new_ids)
        if old is not None and new is not None and old != new:
            message = f"Tokens that were decoded to {quoted(old)} now give {quoted(new)}."
            return [Result("decoder-changed", "warning", message, sample)]
        if old != new and _are_written_alike(pair):
            message = f"The decoder was {'added' if old is None else 'removed'}."
            return [Result("decoder-changed", "warning", message, sample)]
    return []


def compare_models(pair: Pair) -> tuple[list[Result], list[str]]:
    """Compare the merges or the scores. Also return texts in which a change is likely to show."""
    old, new = pair.old.engine, pair.new.engine
    if pair.shares_model:
        return [], []
    if (fingerprint := pair.old.fingerprint()) and fingerprint == pair.new.fingerprint():
        return [], []
    if isinstance(old.rules, UnigramRules) and isinstance(new.rules, UnigramRules):
        changed = _compare_scores(pair, old.rules, new.rules)
        return _report("Scores changed, of {}.", changed), list(_overlapping(changed, pair))
    if not (isinstance(old.rules, MergeRules) and isinstance(new.rules, MergeRules)):
        return [], []
    moved, rebuilt = _compare_merges(pair, old.rules, new.rules)
    found = _report("The order of the merges changed, near those that make {}.", moved)
    # One library lists a single way to make each token, and another allows every way.
    if _are_written_alike(pair):
        found += _report("Merges were added or removed that make {}.", rebuilt)
    # A word that is a token may be looked up whole, so only a longer word shows its merges.
    texts = [entry_text(entry) for entry in rebuilt if entry.kind == "text"]
    return found, [*_overlapping(moved + rebuilt, pair), *(text + text[-1] for text in texts)]


def _are_written_alike(pair: Pair) -> bool:
    """Tell whether the same rule would be written the same way in both."""
    forms = {(one.engine.library, one.settings.is_converted) for one in (pair.old, pair.new)}
    return len(forms) == 1


def _compare_scores(pair: Pair, old: UnigramRules, new: UnigramRules) -> list[Entry]:
    old_scores, new_scores = dict(old.pieces.values()), dict(new.pieces.values())
    return [
        entry
        for entry, new_id in _shared_tokens(pair)
        if entry.id in old_scores
        and new_id in new_scores
        and not isclose(old_scores[entry.id], new_scores[new_id], rel_tol=_SCORE_PRECISION)
    ]


def _compare_merges(
    pair: Pair, old: MergeRules, new: MergeRules
) -> tuple[list[Entry], list[Entry]]:
    """Return the tokens whose merges changed places, and those that other merges make."""
    tokens = _shared_tokens(pair)
    symbols: defaultdict[bytes, list[tuple[Symbol, Symbol]]] = defaultdict(list)
    for entry, new_id in tokens:
        symbols[entry.bytes].append((Symbol(entry.id, entry.bytes), Symbol(new_id, entry.bytes)))

    ranked, rebuilt = [], []
    for entry, _ in tokens:
        spelled = entry.bytes
        merges = [
            (old.merge(old_left, old_right), new.merge(new_left, new_right))
            for cut in range(1, len(spelled))
            if spelled[:cut] in symbols and spelled[cut:] in symbols
            for (old_left, new_left), (old_right, new_right) in product(
                symbols[spelled[:cut]], symbols[spelled[cut:]]
            )
        ]
        if ranks := [(a.rank, b.rank) for a, b in merges if a and b and a.id == entry.id]:
            ranked.append((min(ranks), entry))
        if any(bool(a) != bool(b) for a, b in merges):
            rebuilt.append(entry)
    ranked.sort()
    moved = [
        entry
        for ((_, earlier), first), ((_, later), second) in pairwise(ranked)
        if later < earlier
        for entry in (first, second)
    ]
    return moved, rebuilt


def _shared_tokens(pair: Pair) -> list[tuple[Entry, int]]:
    """Return each token of the old model that the new model also has, and its id there."""
    old_added, new_added = (set(one.engine.added_ids()) for one in (pair.old, pair.new))
    new_ids = pair.new_ids.tolist()
    return [
        (entry, new_id)
        for entry in pair.old.derived(Catalog).entries
        if entry.kind in ("text", "byte") and entry.id not in old_added
        if (new_id := new_ids[entry.id]) != NO_ID and new_id not in new_added
    ]


def _report(sentence: str, changed: list[Entry]) -> list[Result]:
    entries = list(dict.fromkeys(changed))
    message = sentence.format(listing(entries, write=quoted_spelling))
    return [Result("rules-changed", "warning", message, entries=entries)] if entries else []


def _overlapping(changed: list[Entry], pair: Pair) -> Iterator[str]:
    """Yield texts in which one of the changed tokens competes with another for some letters."""
    others = [entry_text(one) for one in pair.old.derived(Catalog).entries if one.kind == "text"]
    texts = [entry_text(entry) for entry in changed if entry.kind == "text"]
    for text in texts[:_TOKENS_OVERLAPPED]:
        yield from islice(_overlaps_of(text, others), _OVERLAPS_PER_TOKEN)


def _overlaps_of(text: str, others: Iterable[str]) -> Iterator[str]:
    for other, cut in product(others, range(1, len(text))):
        if other.startswith(text[cut:]):
            yield text[:cut] + other
        if other.endswith(text[:cut]):
            yield other + text[cut:]
