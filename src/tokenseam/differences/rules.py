"""Compare the rules by which two tokenizers cut and decode, since probes can miss a change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise, product
from math import isclose

from tokenseam._base.findings import Finding
from tokenseam._base.wording import listing, listing_of, quoted
from tokenseam.backends.rules import MergeRules, Symbol, UnigramRules
from tokenseam.differences.pair import NO_ID, Pair
from tokenseam.differences.probes import DECODED_SAMPLES
from tokenseam.vocabulary.entries import Catalog, Entry, entry_text, readable

# Some formats keep a score in 32 bits.
_SCORE_PRECISION = 1e-6
_TOKENS_OVERLAPPED = 8
_OVERLAPS_PER_TOKEN = 2000


def compare_written_rules(pair: Pair) -> list[Finding]:
    """Report the steps that both have, but with other settings."""
    old, new = pair.old.engine.written_rules(), pair.new.engine.written_rules()
    names = [name for name in old if name in new and old[name] != new[name]]
    if not names:
        return []
    if _are_written_alike(pair):
        return [Finding("rules-changed", "warning", f"Changed: {listing(names)}.")]
    message = (
        f"Written differently: {listing(names)}. Two forms often write one rule in two ways, so "
        "this counts only where a text shows it."
    )
    return [Finding("rules-written-differently", "info", message)]


def compare_decoders(pair: Pair) -> list[Finding]:
    """Report the first sample whose tokens the two turn back into different texts."""
    for sample in DECODED_SAMPLES:
        try:
            old_ids = pair.old.encode_ids([sample]).ids.tolist()
        except ValueError:  # A small vocabulary with no unknown token may lack the sample.
            continue
        new_ids = pair.tokens.new_ids[old_ids].tolist()
        # Each library has its own way to write an unknown token.
        if NO_ID in new_ids or any(pair.old.entry(i).kind == "unknown" for i in old_ids):
            continue
        old, new = pair.old.engine.decode(old_ids), pair.new.engine.decode(new_ids)
        if old is not None and new is not None and old != new:
            message = f"Tokens that were decoded to {quoted(old)} now give {quoted(new)}."
            return [Finding("decoder-changed", "warning", message)]
        if old != new and _are_written_alike(pair):
            message = f"The decoder was {'added' if old is None else 'removed'}."
            return [Finding("decoder-changed", "warning", message)]
    return []


def compare_models(pair: Pair) -> tuple[list[Finding], list[str]]:
    """Compare the merges or the scores. Also return texts in which a change is likely to show."""
    old, new = pair.old.engine, pair.new.engine
    if (fingerprint := pair.old.fingerprint()) and fingerprint == pair.new.fingerprint():
        return [], []
    if isinstance(old.piece_rules, UnigramRules) and isinstance(new.piece_rules, UnigramRules):
        changed = _compare_scores(pair, old.piece_rules, new.piece_rules)
        return _report("Scores changed, of {}.", changed), list(_overlapping(changed, pair))
    if not (old.merge_rules and new.merge_rules):
        return [], []
    moved, rebuilt = _compare_merges(pair, old.merge_rules, new.merge_rules)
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
    old, new = pair.old.derived(Catalog), pair.new.derived(Catalog)
    new_ids = pair.tokens.new_ids.tolist()
    return [
        (entry, new_id)
        for entry in old.entries
        if entry.kind in ("text", "byte") and entry.id not in old.added_ids
        if (new_id := new_ids[entry.id]) != NO_ID and new_id not in new.added_ids
    ]


def _report(sentence: str, changed: list[Entry]) -> list[Finding]:
    entries = list(dict.fromkeys(changed))
    finding = Finding("rules-changed", "warning", sentence.format(listing_of(entries, readable)))
    return [finding] if entries else []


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
