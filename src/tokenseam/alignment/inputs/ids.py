"""Place given tokens on the text or the symbols that they spell, and find their padding."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from tokenseam._base.arrays import Flags, Ints, as_ints, leading, lengths_of, trailing
from tokenseam._base.characters import common_prefix_length
from tokenseam._base.checks import MOST_CHARACTERS, check_length
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, quoted
from tokenseam.alignment.findings import check_double_start
from tokenseam.alignment.matching import Coverage, spell
from tokenseam.alignment.placement import Placement, SymbolRow, TokenTable
from tokenseam.backends.base import Backend
from tokenseam.backends.libraries.sequence import SequenceEngine, SymbolNames, Symbols

_CONTEXT = 12
# Escaped stray bytes: a character that lacks its end, one that lacks its start, or any one byte.
_BROKEN_CHARACTER = re.compile(
    "[\udcc2-\udcf4][\udc80-\udcbf]*|[\udc80-\udcbf]{1,3}|[\udc80-\udcff]"
)


def align_ids(backend: Backend, ids: Any, symbol_names: SymbolNames | None = None) -> Placement:
    tokens = TokenTable.look_up(read_ids(ids, backend), backend)
    if isinstance(backend.engine, SequenceEngine):
        return place_symbols(tokens, backend.engine, symbol_names)
    if symbol_names is not None:
        raise ValueError("symbol_names does not apply to text. Leave it out.")
    placement = check_double_start(place_tokens(tokens, backend), backend)
    return placement.with_findings(*check_decoding(placement, backend))


def check_decoding(placement: Placement, backend: Backend) -> Iterator[Finding]:
    """Say where the tokenizer's own decoder gives other text than the tokens spell.

    Decoders differ in the whitespace that they tidy, and in what they write for broken bytes.
    """
    has_text = ~placement.from_template & ~placement.tokens.is_kind("unknown")
    decoded = backend.engine.decode(placement.tokens.ids[has_text].tolist())
    if decoded is None:
        return
    drawn, theirs = _comparable(placement.text), _comparable(decoded)
    if drawn == theirs:
        return
    agreed = common_prefix_length(drawn, theirs)
    message = (
        f"The tokenizer decodes {_word_at(decoded, agreed)} where these ids spell "
        f"{_word_at(placement.text, agreed)}, so a reader of the model's output sees other text "
        "than is drawn here."
    )
    if any(entry.is_added and entry.kind == "text" for entry in placement.tokens.entries):
        message += " If that is an added token, spell it so that it decodes as itself."
    yield Finding("decode-differs", "warning", message)


def _comparable(text: str) -> str:
    return "".join(text.split()).replace("\ufffd", "")


def _word_at(text: str, place: int) -> str:
    """Quote the word that holds the comparable character at `place`, or else the last word."""
    word = ""
    for word in text.split():
        length = len(_comparable(word))
        if place < length or (place == length and word.endswith("\ufffd")):
            break
        place -= length
    return quoted(word[max(min(place, len(word)) - _CONTEXT, 0) :]) if word else "nothing"


def place_tokens(
    tokens: TokenTable,
    backend: Backend | None = None,
    *,
    without_text: Flags | None = None,
    segment_starts: Sequence[int] = (),
) -> Placement:
    """Write out the text that some tokens spell, and place them on it.

    Args:
        tokens: The tokens. Special ones get no text.
        backend: Knows where its vocabulary implies a space, or has put one in.
        without_text: Marks further tokens that get no text, such as padding.
        segment_starts: The tokens that start a text after the first, such as a packed document.
    """
    is_silent = tokens.is_kind("special")
    if without_text is not None:
        is_silent = is_silent | without_text
    slots = _spell_in_slots(tokens, is_silent, backend, set(segment_starts))
    spelling = spell(b"".join(slots), lengths_of(slots))
    is_token = spelling.first % 2 == 0
    first = np.where(is_token, spelling.first // 2, 0)
    stop = np.where(is_token, (spelling.stop + 1) // 2, 0)

    is_kept = np.ones(len(spelling.text), bool)
    for broken in _BROKEN_CHARACTER.finditer(spelling.text):
        is_kept[broken.start() + 1 : broken.end()] = False
        stop[broken.start()] = stop[broken.end() - 1]
    text, incomplete = _BROKEN_CHARACTER.subn("\ufffd", spelling.text)
    coverage = Coverage(first[is_kept], stop[is_kept])
    breaks = spelling.first[is_kept].searchsorted(np.multiply(2, segment_starts)).tolist()
    placement = Placement(text, tokens, is_silent, coverage, origin="ids", segment_breaks=breaks)
    placement = replace(placement, segment_tokens=[0, *segment_starts])
    if not incomplete:
        return placement
    message = (
        f"The {'ids' if tokens.has_ids else 'tokens'} hold "
        f"{count(incomplete, 'incomplete character')}, drawn as \ufffd. The tooltip and the table "
        "give the bytes."
    )
    return placement.with_findings(Finding("incomplete-character", "info", message))


def _spell_in_slots(
    tokens: TokenTable, is_silent: Flags, backend: Backend | None, segment_starts: set[int]
) -> list[bytes]:
    """Put token `i` in slot `2 * i`. The slot before it holds any space that is implied."""
    slots = [b""] * (2 * len(tokens))
    previous = None
    for index, (place, silent) in enumerate(
        zip(tokens.places.tolist(), is_silent.tolist(), strict=True)
    ):
        if index in segment_starts:
            previous = None
        if silent:
            continue
        entry = tokens.entries[place]
        slots[2 * index] = entry.bytes
        if backend is not None:
            if previous is None and backend.inserts_space:
                slots[2 * index] = entry.bytes.removeprefix(b" ")
            elif previous is not None and backend.implies_space(previous, entry):
                slots[2 * index - 1] = b" "
        previous = entry
    return slots


def read_ids(ids: Any, backend: Backend) -> Ints:
    """Accept a list, an array or a tensor, and a batch of one as `generate` returns it."""
    check_length(operator.length_hint(ids), "ids")
    values = ids.tolist() if hasattr(ids, "tolist") else ids
    try:
        values = list(islice(values, MOST_CHARACTERS + 1))  # An iterator may never end.
        if len(values) == 1 and isinstance(values[0], list):
            [values] = values
        values = list(map(operator.index, values))
    except TypeError:
        raise TypeError(
            f"The ids must be one sequence of whole numbers, not {values!r:.80}. Take one row of "
            "a batch, or use render_batch."
        ) from None
    check_length(len(values), "ids", is_lower_bound=len(values) == MOST_CHARACTERS + 1)
    size = backend.engine.vocab_size
    for position, value in enumerate(values):
        if not 0 <= value < size:
            raise ValueError(
                f"The id {value} at position {position} is not in {backend.name}, whose ids are 0 "
                f"to {size - 1:,}. Check the tokenizer, and remove any -100 padding."
            )
    return as_ints(values)


# Each symbol is one plain letter to the code that finds runs, lanes and lines.
_PLACEHOLDER = "x"


def align_sequence(
    backend: Backend, engine: SequenceEngine, sequence: Symbols, names: SymbolNames | None
) -> Placement:
    if isinstance(sequence, str):
        backend.require_text("A string")
    return place_symbols(
        TokenTable.look_up(engine.encode_symbols(sequence), backend), engine, names
    )


def place_symbols(
    tokens: TokenTable, engine: SequenceEngine, names: SymbolNames | None
) -> Placement:
    name_of = cache(_namer(engine, names))
    symbols = [engine.symbols_of(token_id) for token_id in tokens.distinct_ids]
    entries = [
        entry._replace(piece=" ".join(map(name_of, own)))
        for entry, own in zip(tokens.entries, symbols, strict=True)
    ]
    values = tuple(symbol for place in tokens.places.tolist() for symbol in symbols[place])
    first = np.repeat(np.arange(len(tokens)), lengths_of(symbols)[tokens.places])
    return Placement(
        _PLACEHOLDER * len(values),
        replace(tokens, entries=entries),
        np.zeros(len(tokens), bool),
        Coverage(first, first + 1),
        symbols=SymbolRow(values, list(map(name_of, values))),
    )


def _namer(engine: SequenceEngine, names: SymbolNames | None) -> Callable[[int], str]:
    if callable(names):
        return lambda symbol: (
            engine.default_name(symbol) if (name := names(symbol)) is None else str(name)
        )
    try:
        table = (
            names if isinstance(names, Mapping) else dict(enumerate([] if names is None else names))
        )
    except TypeError:
        raise TypeError(
            f"symbol_names must be a dict, a list or a function, not {type(names).__name__}."
        ) from None
    return lambda symbol: str(table[symbol]) if symbol in table else engine.default_name(symbol)


def find_padding(
    rows: Sequence[Ints], labels: Sequence[Ints] | None, backend: Backend
) -> list[Flags]:
    """Mark a run of pad tokens at either end of each row.

    Where the pad token also starts or ends a text, the one next to the text is the text's own if
    it has a label, if no row is without it, or if the rows differ in length.
    """
    # A bare `tokenizers.Tokenizer` does not name its pad token.
    candidates = [backend.pad_id, *map(backend.engine.id_of, ("[PAD]", "<pad>"))]
    pad_ids = [one for one in candidates if one is not None][:1]
    # A causal model's tokenizer with no pad token is nearly always given its end token for one.
    if backend.pad_id is None and not backend.template_ends()[1]:
        pad_ids += backend.end_ids()
    is_collated = len(set(map(len, rows))) == 1
    is_pad = [np.isin(ids, pad_ids) for ids in rows]
    paddings = [np.zeros(len(ids), bool) for ids in rows]
    has_second_use = not {*backend.start_ids(), *backend.end_ids()}.isdisjoint(pad_ids)
    for find_run, innermost in ((leading, -1), (trailing, 0)):
        runs = [np.flatnonzero(find_run(flags)) for flags in is_pad]
        # The longest row needs no padding, so a lone pad token at its edge starts or ends its text.
        all_have_own = min(map(len, runs)) == 1 or not is_collated
        for number, run in enumerate(runs):
            paddings[number][run] = True
            if has_second_use and len(run):
                own_labels = np.full(len(run), -1) if labels is None else labels[number][run]
                is_trained = own_labels >= 0
                paddings[number][run[innermost]] = not (all_have_own or is_trained[innermost])
                if len(run) == 2 and (labels is None or is_trained.all()) and find_run is leading:
                    paddings[number][run] = False  # That is a doubled start token.
    return paddings
